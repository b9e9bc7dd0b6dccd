import subprocess
import sys
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.table import memory_table

WORDS = ["b", None, "a", "b"]
KEY = uuid.UUID(int=7)


def encoded(values, index_type):
    return pa.DictionaryArray.from_arrays(pa.array([0, None, 1, 0], index_type), values)


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (encoded(pa.array(["b", "a"], pa.string_view()), pa.uint32()), WORDS),  # As polars gives them.
        (encoded(pa.array(["b", "a"]).dictionary_encode(), pa.uint8()), WORDS),
        (pa.array(WORDS, pa.binary_view()), WORDS),
        (pa.RunEndEncodedArray.from_arrays([2, 3, 4, 5], WORDS)[1:], WORDS),
        (pa.array([KEY.bytes, None], pa.uuid()), [str(KEY), None]),
        (pa.array([1, 0, None], pa.bool8()), ["true", "false", None]),
        (pd.cut(pd.Series([1, None, 7]), [0, 5, 10]), ["(0, 5]", None, "(5, 10]"]),
        (pd.arrays.IntervalArray.from_breaks([0, 1, 2]), ["(0, 1]", "(1, 2]"]),
    ],
)
def test_views_encodings_and_extension_types_are_text(read, values, levels):
    table = memory_table({"x": values})
    specs = table.specs(["x"])
    assert read.gather(table.batches(specs), specs).columns == {"x": levels}


def test_json_in_parquet_is_text(read):
    cells = ['{"a": 1}', None, "[]"]
    assert read(pa.table({"x": pa.array(cells, pa.json_())})).columns == {"x": cells}


MONTHS = pd.Series(["1970-03", None, "1969-12"], dtype="period[M]")


@pytest.mark.parametrize(
    "months", [MONTHS, MONTHS.astype(object), np.array(["1970-03", "NaT", "1969-12"], "datetime64[M]")]
)
def test_stored_months_are_months(read, months):
    table = memory_table({"x": months})
    specs = table.specs(["x"])
    assert specs[0].kind == "month"
    assert read.gather(table.batches(specs), specs).columns == {"x": [2, None, -1]}


def test_a_model_that_holds_periods_as_numbers_still_gets_them(read):
    assert read(pa.table({"x": MONTHS}), saved=[ColumnSpec("x", "number")]).columns == {"x": [2, None, -1]}
    assert read(pa.table({"x": MONTHS.dt.asfreq("Y")})).columns == {"x": [0, None, -12]}


def test_periods_in_parquet_are_read_by_a_process_that_has_not_met_pandas(tmp_path):
    pd.DataFrame({"x": MONTHS, "day": MONTHS.dt.asfreq("D")}).to_parquet(tmp_path / "a")
    command = [sys.executable, "-m", "binarsity_cli", "binarize", tmp_path / "a", "--keep", "day"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert "x=[1970-0" in lines[0]
    assert "1970-03-31" in lines[1]
