"""Outputs that appear whole or not at all."""

import errno
import io
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.writes import NO_ROOM, failed_write, writing
from binarsity_cli.output.extensions import require_extension

Inputs = Sequence[str | Path]


@contextmanager
def atomic_file(path: Path | None, inputs: Inputs = (), holds: str | None = None) -> Iterator[BinaryIO]:
    """A file that replaces `path` when the block ends without error. None is standard output.

    A pipe or a device cannot be replaced, so it is written directly. `holds` is the format, which the
    name must not contradict.
    """
    if path is None or str(path) in ("-", "/dev/stdout"):
        _refuse_input(Path("/dev/stdout"), inputs)
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with writing(path):
        _refuse_input(path, inputs)
        if path.is_dir():
            raise InputError("this is a folder.", "Give the name of a file to write.", str(path))
        if holds:
            require_extension(path, holds)
        is_stream = str(path).startswith(("/dev/stderr", "/dev/fd/")) or (
            path.exists() and not path.is_file()
        )
        target = Path(os.path.realpath(path))
        if target.is_file() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    if is_stream:
        with _opened(path, "a", path) as file:
            yield file
        return
    with writing(path):
        staging = _nearest_existing(target.parent) / _staging_name()
    try:
        with _opened(staging, "x", path) as file:
            with suppress(OSError):
                shutil.copymode(target, staging)
            yield file
        with writing(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            staging.replace(target)
    finally:
        with suppress(OSError):
            staging.unlink()


@contextmanager
def atomic_folder(path: Path, inputs: Inputs = (), holds: str = "folder") -> Iterator[Path]:
    """A staging folder whose files move into `path` when the block ends without error.

    Other files in `path` are left alone.
    """
    with writing(path):
        _refuse_input(path, inputs)
        target = Path(os.path.realpath(path))
        home = _nearest_existing(target)
        if home != target:
            require_extension(path, holds)
    staging = home / _staging_name()
    try:
        with writing(path):
            staging.mkdir()
        with _named_as(staging, path):
            yield staging
        with writing(path):
            if target.exists():
                _move_files(staging, path, inputs)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                staging.rename(target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def optional_folder(path: Path | None, inputs: Inputs = ()) -> Iterator[Path | None]:
    """For a report, which takes the place of the one that is in `path`.

    A file of the earlier report is removed, unless it has been changed or is an input.
    """
    if path is None:
        yield None
        return
    from binarsity_cli.output.manifest import record_files, unchanged_files

    with atomic_folder(path, inputs) as staging:
        yield staging
        stale = [file for file in unchanged_files(path) if not (staging / file.name).exists()]
        record_files(staging)
    for file in stale:
        if not any(_is_same(source, file) for source in inputs):
            with writing(file):
                file.unlink(missing_ok=True)


def standard_output() -> TextIO:
    """Standard output anew: buffered, in UTF-8, and naming itself when a write fails."""
    raw = _NamedFile(sys.stdout.fileno(), "w", closefd=False)
    raw.output, raw.otherwise = "standard output", "send the output elsewhere"
    return io.TextIOWrapper(io.BufferedWriter(raw), encoding="utf-8")


@contextmanager
def _named_as(staging: Path, folder: Path) -> Iterator[None]:
    """A failed write in the staging folder is reported under the name that the user gave."""
    try:
        yield
    except InputError as error:
        if error.place.startswith(str(staging)):
            error.place = str(folder) + error.place.removeprefix(str(staging))
        raise
    except OSError as error:
        if error.errno in NO_ROOM or str(error.filename).startswith(str(staging)):
            raise failed_write(error, folder) from error
        raise


def _nearest_existing(path: Path) -> Path:
    """Missing folders are made last, so that a failure leaves none behind."""
    return next(folder for folder in (path, *path.parents) if folder.exists())


def _staging_name() -> str:
    return f".binarsity-{os.urandom(6).hex()}.tmp"


def _move_files(staging: Path, folder: Path, inputs: Inputs) -> None:
    moves = {file: folder / file.relative_to(staging) for file in staging.rglob("*") if file.is_file()}
    for destination in moves.values():
        _refuse_input(destination, inputs)
        if destination.is_dir():
            raise InputError("this is a folder.", "Move it away, or choose another output.", str(destination))
    for file, destination in moves.items():
        destination.parent.mkdir(parents=True, exist_ok=True)
        file.replace(destination)


def _refuse_input(path: Path, inputs: Inputs) -> None:
    for source in inputs:
        is_part = path.suffix == ".parquet" and Path(source).resolve() in path.resolve().parents
        if is_part and not path.exists():
            cause = "the output would become a part of the input folder."
            raise InputError(cause, "Choose an output outside it.", str(path))
        if is_part or _is_same(source, path):
            raise InputError("the output would overwrite an input.", "Choose another output.", str(path))


def _is_same(source: str | Path, path: Path) -> bool:
    try:
        status = os.fstat(0) if str(source) == "-" else os.stat(source)
        return (path.is_file() or path.is_dir()) and os.path.samestat(status, path.stat())
    except OSError:
        return False


class _NamedFile(io.FileIO):
    """A file whose errors name the output that the user asked for."""

    output: Path | str
    otherwise = "choose another output"

    def write(self, data: Any) -> int:
        with writing(self.output, self.otherwise):
            return super().write(data)


@contextmanager
def _opened(path: Path, mode: str, output: Path) -> Iterator[BinaryIO]:
    with writing(output):
        raw = _NamedFile(path, mode)
    raw.output = output
    file = io.BufferedWriter(raw)
    try:
        yield file
        with writing(output):
            file.close()
    finally:
        raw.close()  # After an error this discards what is buffered, which might fail again or block.
