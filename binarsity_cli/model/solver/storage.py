"""Where a shard's arrays live: in memory up to a budget, then in a temporary file."""

import mmap
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Self

import numpy as np

from binarsity_cli.base.writes import writing_temporary

Kept = Callable[[], np.ndarray]
"""Gives the array back."""
Keep = Callable[[np.ndarray], Kept]


@dataclass(frozen=True)
class InMemory:
    array: np.ndarray

    def __call__(self) -> np.ndarray:
        return self.array


class Spill:
    """A `Keep` with a budget in bytes. Its file has no name, so it vanishes however the process ends."""

    def __init__(self, budget: int) -> None:
        self._left = budget
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file is not None:
            with suppress(OSError):  # After a failed write, closing tries that write again.
                self._file.close()

    def __call__(self, array: np.ndarray) -> Kept:
        with self._lock, writing_temporary("set TMPDIR to a folder with more room, or raise --memory"):
            if array.nbytes <= self._left:
                self._left -= array.nbytes
                return InMemory(array)
            if self._file is None:
                self._file = tempfile.TemporaryFile(prefix="binarsity-")  # noqa: SIM115
            offset = -(-self._file.tell() // mmap.ALLOCATIONGRANULARITY) * mmap.ALLOCATIONGRANULARITY
            self._file.seek(offset)
            self._file.write(np.ascontiguousarray(array).data)
            self._file.flush()
        descriptor, size, dtype, shape = self._file.fileno(), array.nbytes, array.dtype, array.shape

        def mapped() -> np.ndarray:
            # Mapped anew for each use, so that its pages leave this process when the pass moves on.
            pages = mmap.mmap(descriptor, size, access=mmap.ACCESS_READ, offset=offset)
            return np.frombuffer(pages, dtype).reshape(shape)

        return mapped
