"""Arrow's views, encodings and extension types as the few types that the rest of the reader knows."""

import numpy as np
import pyarrow as pa
from pyarrow import types

from binarsity_cli.base import arrow


def plain(array: pa.Array) -> pa.Array:
    """The same values. Those that only pandas or Python can spell become text, as in a CSV file."""
    stored = array.type
    if types.is_dictionary(stored):
        values = plain(array.dictionary)
        if types.is_dictionary(values.type):
            values = arrow.cast(values, values.type.value_type)
        is_same = values.type == stored.value_type
        return (
            array
            if is_same
            else pa.DictionaryArray.from_arrays(array.indices, values, ordered=stored.ordered)
        )
    if types.is_run_end_encoded(stored):
        rows = np.arange(array.offset, array.offset + len(array))
        return arrow.take(plain(array.values), np.searchsorted(array.run_ends.to_numpy(), rows, "right"))
    if types.is_string_view(stored) or types.is_binary_view(stored):
        return arrow.cast(array, pa.large_string() if types.is_string_view(stored) else pa.large_binary())
    if not isinstance(stored, pa.BaseExtensionType):
        return array
    if stored.extension_name in ("pandas.period", "pandas.interval"):
        codes, values = stored.to_pandas_dtype().__from_arrow__(array).factorize()
        # A year is its January, so that no period is read as a number.
        texts = [f"{text}-01" if text.isdigit() else text for text in map(str, values)]
        return arrow.take(arrow.from_strings([*texts, ""]), codes % (len(values) + 1))
    if stored.extension_name == "arrow.uuid":
        return arrow.from_strings([str(value or "") for value in array.to_pylist()])
    return arrow.cast(array.storage, pa.bool_()) if stored == pa.bool8() else plain(array.storage)


def register_pandas_types() -> None:
    """Until pandas has converted a Period, Arrow takes one in a file for a mere integer."""
    import pandas

    pa.array(pandas.PeriodIndex([], freq="M").array)
