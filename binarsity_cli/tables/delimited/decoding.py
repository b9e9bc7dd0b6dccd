"""From any encoding and any line ends to UTF-8 whose lines end in a line feed."""

import codecs
import math
import re
from itertools import chain
from pathlib import Path

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import Notify, ignore
from binarsity_cli.tables.sources.streams import DamagedText, Pieces, peek

_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
"""With UTF-8, so that a stray NUL in it is reported as one."""
_NARROW_SAMPLE = re.compile(rb"(?:[\x80-\xff]{1,99}[\x80-\xbf]{,3}[\0-\x7f]{,1200}){1,3}")
"""The first few characters outside ASCII, whole. A bad byte after them is an error, not another encoding."""
_WIDE_SAMPLE = re.compile(rb"(?s)(?:.{4})*..[^\xd8-\xdb]{2}|")
"""Whole characters: it does not end on the first half of a surrogate pair."""
_ASCII = bytes(range(128))
_REMEDY = "Pass its encoding with --encoding, or save it as UTF-8."


def as_utf8(pieces: Pieces, encoding: str | None, notify: Notify) -> Pieces:
    pieces = _decode(peek(pieces)[1], encoding) if encoding else _decode_unnamed(pieces, notify)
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


def read_lines(path: Path) -> list[str]:
    """The lines of a small text file, without their ends. It is decoded as a table is."""
    try:
        text = b"".join(as_utf8(iter([path.read_bytes()]), None, ignore))
    except OSError as error:
        raise InputError(f"{error.strerror}.", "Check the path.", str(path)) from error
    except DamagedText as error:
        raise InputError(error.cause, "Save it as UTF-8.", str(path)) from error
    return [line.decode() for line in text.splitlines()]


def read_names(path: Path) -> list[str]:
    if not (names := [line for line in read_lines(path) if line.strip()]):
        raise InputError("it names no column.", "Write one name a line.", str(path))
    return names


def _decode_unnamed(pieces: Pieces, notify: Notify) -> Pieces:
    """ASCII passes as it is, however long, and the first other bytes are the sample."""
    head, pieces = peek(pieces)
    if b"\0" in head or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield from _decode(pieces, _detect(_WIDE_SAMPLE.findall(head)[0], _WIDE, notify))
        return
    for piece in pieces:
        if piece.isascii():
            yield piece
            continue
        other = piece.lstrip(_ASCII)
        head, rest = peek(chain([other], pieces))
        encoding = _detect(_NARROW_SAMPLE.findall(head)[0], _NARROW, notify)
        yield from _decode(chain([piece.removesuffix(other) + next(rest)], rest), encoding)
        return


def _detect(sample: bytes, encodings: list[str], notify: Notify) -> str:
    from charset_normalizer import from_bytes

    # The library ranks by likeness to prose, which cells lack. So no reading is too odd to count, but
    # Windows-1252, which fits almost any bytes, comes last, and so does a reading without cells or lines.
    matches = from_bytes(sample, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False)
    ranked = sorted(matches, key=lambda m: (m.encoding == "cp1252", not re.search("[,;|\t\r\n]", str(m))))
    encoding = ranked[0].encoding if ranked else "utf_8"
    if encoding == "cp1252":
        notify("the file is not UTF-8, and is read as Windows-1252 (see --encoding).")
    elif encoding != "utf_8":
        notify(f"the file is read as {encoding.upper().replace('_', '-')} (see --encoding).")
    return encoding.replace("_", "-")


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
