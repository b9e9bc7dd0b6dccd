"""The bytes of a file or a stream, decompressed."""

import hashlib
import io
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from binarsity_cli.base.errors import InputError
from binarsity_cli.tables import limits
from binarsity_cli.tables.checksum import file_checksum

Pieces = Iterator[bytes]

_HEAD_BYTES = 4096
_COMPRESSION = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<lzma>\xfd7zXZ\x00)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)


class DamagedText(InputError):
    """An error in the bytes. Whoever counts lines adds the place."""


class Input:
    """A file that can be read again and again, or a stream that can be read once."""

    def __init__(self, source: str, single_pass: bool, resources: ExitStack) -> None:
        self.name = "standard input" if source == "-" else source
        self._resources = resources
        self._digest = hashlib.sha256()
        self._stream: Pieces | None = None
        self.path: Path | None = Path(source)
        if source == "-" or not Path(source).is_file():
            stream = self._hashed(_read(self._open_stream(source)))
            self.path, self._stream = (None, stream) if single_pass else (self.spool(stream), None)

    def _open_stream(self, source: str) -> BinaryIO:
        if source != "-":
            return self._resources.enter_context(open(source, "rb"))
        if sys.stdin is None:
            raise InputError("it is closed.", "Name a file, or pipe a table in.", self.name)
        return sys.stdin.buffer

    def _hashed(self, pieces: Pieces) -> Pieces:
        for piece in pieces:
            self._digest.update(piece)
            yield piece

    def checksum(self) -> str:
        return self._digest.hexdigest() if self.path is None else file_checksum(self.path)

    def spool(self, pieces: Iterable[bytes]) -> Path:
        """A temporary file of these bytes, which lasts while the table is open."""
        import tempfile

        try:
            folder = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="binarsity-"))
            path = Path(folder, "input")
            with open(path, "wb") as file:
                file.writelines(pieces)
        except OSError as error:
            cause = f"cannot keep a temporary copy ({error.strerror})."
            raise InputError(cause, "Set TMPDIR to a writable folder with room for it.", self.name) from error
        return path

    def pieces(self) -> tuple[bytes, Pieces, bool]:
        """The first few thousand bytes, all the bytes, and whether they were compressed."""
        if self.path is not None:
            raw = _read_file(self.path)
        elif self._stream is not None:
            raw, self._stream = self._stream, None
        else:
            raise RuntimeError("a table opened for a single pass was read twice")
        head, raw = peek(raw)
        match = _COMPRESSION.match(head)
        if match:
            return *peek(_decompress(raw, str(match.lastgroup))), True
        return head, raw, False


def peek(pieces: Pieces) -> tuple[bytes, Pieces]:
    """The first bytes, and the pieces as they were."""
    taken: list[bytes] = []
    try:
        for piece in pieces:
            taken.append(piece)
            if sum(map(len, taken)) >= _HEAD_BYTES:
                break
    except DamagedText as error:
        pieces = _failing(error)
    start = b"".join(taken)
    return start[:_HEAD_BYTES], chain([start], pieces)


def _failing(error: Exception) -> Pieces:
    yield b""
    raise error


def _read(file: Any) -> Pieces:
    return iter(partial(file.read1, limits.BATCH_BYTES), b"")


def _read_file(path: Path) -> Pieces:
    with open(path, "rb") as file:
        yield from _read(file)


class _PieceFile(io.RawIOBase):
    def __init__(self, pieces: Pieces) -> None:
        self._pieces = pieces
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def _decompress(raw: Pieces, codec: str) -> Pieces:
    file = io.BufferedReader(_PieceFile(raw))
    if codec == "zstd":
        return read_compressed(lambda: pa.CompressedInputStream(pa.PythonFile(file, "r"), "zstd"), 1 << 16)
    return read_compressed(lambda: __import__(codec).open(file))


def read_compressed(open_file: Callable[[], Any], size: int = 1 << 20) -> Pieces:
    import lzma
    import zipfile

    try:
        with open_file() as file:
            yield from iter(partial(file.read1, size), b"")
    except (
        EOFError,
        OSError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
        pa.ArrowInvalid,
    ) as error:
        cause = f"the compressed data is truncated or damaged ({str(error).rstrip('.')})."
        raise DamagedText(cause, "Write or copy the file again.") from error
