"""From any encoding and any line ends to UTF-8 whose lines end in a line feed."""

import codecs
import re
from itertools import chain
from pathlib import Path

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import Notify, ignore
from binarsity_cli.tables.streams import DamagedText, Pieces, peek

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
_ENCODINGS = [*_UNICODE, "cp1252"]
"""Cells are too unlike prose to tell more code pages apart."""
_PLAIN_BYTES = bytes(range(1, 128))
_WIDEST_UNIT = 4
_LINE_END = re.compile(rb"(?<!\0)\n(?!\0)")
_REMEDY = "Pass its encoding with --encoding, or save it as UTF-8."


def as_utf8(pieces: Pieces, encoding: str | None, notify: Notify, warn: Notify) -> Pieces:
    pieces = peek(pieces)[1]
    pieces = _decode(pieces, encoding) if encoding else _decode_unnamed(pieces, notify, warn)
    start = next(pieces, b"")
    while start.startswith(codecs.BOM_UTF8):
        start = start.removeprefix(codecs.BOM_UTF8)
    # Old Macs end lines with a carriage return. Line feeds inside quotes may come with them.
    sample = start[: 1 << 16]
    is_mac = b"\r\n" not in sample and sample.count(b"\r") > sample.count(b"\n")
    for piece in chain([start], pieces):
        position = piece.find(b"\0")
        if position >= 0:
            yield piece[:position]
            raise DamagedText("a NUL byte: this is not a text table, or it is damaged.", _REMEDY)
        yield piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if is_mac else piece


def read_lines(path: Path) -> list[str]:
    """The lines of a small text file, without their ends. It is decoded as a table is."""
    try:
        text = b"".join(as_utf8(iter([path.read_bytes()]), None, ignore, ignore))
    except OSError as error:
        raise InputError(f"{error.strerror}.", "Check the path.", str(path)) from error
    except DamagedText as error:
        raise InputError(error.cause, "Save it as UTF-8.", str(path)) from error
    return [line.decode() for line in text.splitlines()]


def read_names(path: Path) -> list[str]:
    names = [line for line in read_lines(path) if line.strip()]
    if not names:
        raise InputError("it names no column.", "Write one name a line.", str(path))
    return names


def _decode_unnamed(pieces: Pieces, notify: Notify, warn: Notify) -> Pieces:
    """ASCII passes as it is, however long, and the first line with other bytes decides the encoding.

    So a bad byte further down is an error with its line, and does not garble every accent above it.
    """
    for piece in pieces:
        if piece.isascii() and b"\0" not in piece[:100]:
            yield piece
            continue
        start = (len(piece) - len(piece.lstrip(_PLAIN_BYTES))) // _WIDEST_UNIT * _WIDEST_UNIT
        head, rest = peek(chain([piece[start:]], pieces))
        line_end = _LINE_END.search(head, _WIDEST_UNIT)
        encoding = _detect(head[: line_end.end()] if line_end else head, notify, warn)
        yield from _decode(chain([piece[:start] + next(rest)], rest), encoding)
        return


def _detect(sample: bytes, notify: Notify, warn: Notify) -> str:
    import chardet

    detected = chardet.detect(
        sample, include_encodings=_ENCODINGS, compat_names=False, no_match_encoding=None
    )
    encoding = (detected["encoding"] or "utf-8").removesuffix("-sig")
    if encoding == "cp1252":
        warn(
            "the file is not UTF-8, and is read as Windows-1252, the code page of Western Europe. "
            "Pass `--encoding cp1252` if that is right, or else its own, such as cp1251."
        )
    elif encoding != "utf-8":
        notify(f"the file is read as {encoding.upper()} (see --encoding).")
    return encoding


def _decode(pieces: Pieces, encoding: str) -> Pieces:
    decoder = codecs.getincrementaldecoder(encoding)()
    for piece in chain(filter(None, pieces), [b""]):
        try:
            yield decoder.decode(piece, final=not piece).encode()
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                yield error.object[: error.start].decode(encoding, "replace").encode()
            if not piece:
                raise DamagedText("the file is truncated inside a character.", _REMEDY) from error
            raise DamagedText(f"bytes that are not {encoding} text.", _REMEDY) from error
