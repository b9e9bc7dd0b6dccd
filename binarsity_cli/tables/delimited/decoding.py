"""From any encoding and any line ends to UTF-8 whose lines end in a line feed."""

import codecs
from itertools import chain

from binarsity_cli.base.notices import Notify
from binarsity_cli.tables.sources.streams import DamagedText, Pieces, peek

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_FALLBACK = "cp1252"
_REMEDY = "Pass its encoding with --encoding, or save it as UTF-8."


def as_utf8(pieces: Pieces, encoding: str | None, notify: Notify) -> Pieces:
    head, pieces = peek(pieces)
    if encoding is None and (encoding := _declared(head)) not in (None, "utf-8"):
        notify(f"the file is read as {encoding.upper()} (see --encoding).")
    pieces = _decode(pieces, encoding, notify)
    start = next(pieces, b"")
    while start.startswith(codecs.BOM_UTF8):
        start = start.removeprefix(codecs.BOM_UTF8)
    # Old Macs end lines with a carriage return. Line feeds inside quotes may come with them.
    sample = start[: 1 << 16]
    is_mac = b"\r\n" not in sample and sample.count(b"\r") > sample.count(b"\n")
    for piece in chain([start], pieces):
        if (position := piece.find(b"\0")) >= 0:
            yield piece[:position]
            raise DamagedText("a NUL byte: this is not a text table, or it is damaged.", _REMEDY)
        yield piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if is_mac else piece


def _declared(head: bytes) -> str | None:
    """The encoding that a byte order mark gives, or that the zeros of UTF-16 give away."""
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 and min(even, odd) < max(even, odd) / 10:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _decode(pieces: Pieces, encoding: str | None, notify: Notify) -> Pieces:
    """With no encoding given, the first bytes outside ASCII choose between UTF-8 and Windows-1252."""
    decoder = None if encoding is None else codecs.getincrementaldecoder(encoding)()
    for piece in chain(filter(None, pieces), [b""]):
        if decoder is None:
            if piece.isascii():
                yield piece
                continue
            while _ends_undecided(piece) and (more := next(pieces, b"")):
                piece += more
            encoding = "utf-8" if _has_utf8(piece) or b"\0" in piece else _FALLBACK
            if encoding == _FALLBACK:
                notify("the file is not UTF-8, and is read as Windows-1252 (see --encoding).")
            decoder = codecs.getincrementaldecoder(encoding)()
        try:
            yield decoder.decode(piece, final=not piece).encode()
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                yield error.object[: error.start].decode(str(encoding), "replace").encode()
            cause = (
                f"bytes that are not {encoding} text."
                if piece
                else "the file is truncated inside a character."
            )
            raise DamagedText(cause, _REMEDY) from error


def _ends_undecided(piece: bytes) -> bool:
    """Whether the only bytes outside ASCII are so near the end that they may be a part of one character."""
    return piece[:-3].isascii() and piece[-1] > 127


def _has_utf8(piece: bytes) -> bool:
    """Whether UTF-8 characters outnumber the bytes that cannot be UTF-8."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(piece)
    broken = text.count("\ufffd") - piece.count("\ufffd".encode())
    return len(text) - len(text.encode("ascii", "ignore")) > 2 * broken
