"""Between Arrow and numpy by their buffers.

pyarrow's `to_numpy`, `array` and `scalar` import pandas, which would add about 350 ms to every start.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray
from pyarrow import compute

from binarsity_cli.base.arrays import Indices, Mask


def cast(array: pa.Array, target: pa.DataType) -> pa.Array:
    """The array in another type. Numbers are rounded; text that does not parse raises `ArrowInvalid`."""
    return array if array.type == target else compute.cast(array, target, safe=False)


def take(array: pa.Array, rows: Indices) -> pa.Array:
    return compute.take(array, from_numpy(rows))


def trim(cells: pa.Array) -> pa.Array:
    """Strings without their outer spaces, and null where nothing is left."""
    offsets, data = string_bytes(compute.ascii_trim_whitespace(cells))
    return from_string_bytes(offsets, data, np.diff(offsets) == 0)


def is_in(array: pa.Array, values: pa.Array) -> Mask:
    flags = compute.is_in(array, values)
    return _bits(flags.buffers()[1], flags)


def is_null(array: pa.Array) -> Mask:
    if array.null_count in (0, len(array)):
        return np.full(len(array), array.null_count > 0)
    return ~_bits(array.buffers()[0], array)


def _bits(buffer: pa.Buffer, array: pa.Array) -> Mask:
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), count=array.offset + len(array), bitorder="little")
    return bits[array.offset :].view(np.bool_)


def to_numpy(array: pa.Array, dtype: DTypeLike, null: float) -> np.ndarray:
    """The values of an array stored as `dtype`, with `null` for each null. No copy is made without nulls."""
    values = np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]
    return np.where(is_null(array), null, values) if array.null_count else values


def from_numpy(values: np.ndarray) -> pa.Array:
    """A one-dimensional array as Arrow, with null for NaN."""
    if values.dtype.kind == "b":
        return pa.Array.from_buffers(pa.bool_(), len(values), [None, _bitmap(values)])
    if values.dtype.kind not in "iuf":
        return pa.array(values, from_pandas=True)
    dtype = values.dtype.newbyteorder("=") if values.itemsize <= 8 else np.dtype(np.float64)
    values = np.ascontiguousarray(values, dtype)
    present = values == values
    buffers = [None if present.all() else _bitmap(present), pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(dtype), len(values), buffers)


def _bitmap(flags: Mask) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def from_strings(texts: Sequence[str]) -> pa.Array:
    """Text as Arrow, with null for the empty string."""
    encoded = [text.encode() for text in texts]
    lengths = np.fromiter(map(len, encoded), np.int32, len(encoded))
    offsets = np.zeros(len(encoded) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    buffers = [_bitmap(lengths > 0), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def string_bytes(array: pa.Array) -> tuple[NDArray[np.int32], bytes]:
    """The cells of a string array end to end, and the n + 1 offsets that divide them."""
    _, offset_buffer, data = array.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(array) + 1, 4 * array.offset)
    start, stop = int(offsets[0]), int(offsets[-1])
    return offsets - start, data[start:stop].to_pybytes() if stop > start else b""


def from_string_bytes(offsets: NDArray[np.int32], data: bytes, null: Mask) -> pa.Array:
    buffers = [_bitmap(~null), pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(null), buffers)


def distinct(array: pa.Array) -> tuple[NDArray[np.int32], pa.Array]:
    """The values that occur, and each row's index among them, which is -1 for a null."""
    if not pa.types.is_dictionary(array.type):
        encoded = compute.dictionary_encode(array)
        return to_numpy(encoded.indices, np.int32, -1), encoded.dictionary
    codes = to_numpy(cast(array.indices, pa.int32()), np.int32, -1)
    used = np.flatnonzero(np.bincount(codes + 1)[1:])
    renumbered = np.full(len(array.dictionary) + 1, -1, np.int32)
    renumbered[used] = np.arange(len(used))
    return renumbered[codes], take(array.dictionary, used)


def whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)
