import csv
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from binarsity_cli.base.errors import InputError
from binarsity_cli.output import writers
from binarsity_cli.output.writers import table_writer


@pytest.mark.parametrize(
    "name", ["t.csv", "t.TSV", "t.parquet", "t.csv.gz", "t.csv.zst", "t.tsv.bz2", "t.csv.xz"]
)
def test_batches_read_back_in_every_format(read, tmp_path, name):
    with table_writer(tmp_path / name) as writer:
        writer.write({"a,\tb": np.array([0.1, np.nan]), "g": pa.array(["007", "x"]), "n": np.uint8([1, 0])})
        writer.write({"a,\tb": np.array([1e308]), "g": pa.array(['say "a,\tb"\nc']), "n": np.uint8([2])})
    assert read(tmp_path / name).columns == {
        "a,\tb": [0.1, None, 1e308],
        "g": ["007", "x", 'say "a,\tb"\nc'],
        "n": [1, 0, 2],
    }


@given(st.lists(st.floats(), min_size=1))
def test_floats_come_back_exactly_and_a_missing_one_keeps_its_row(tmp_path, values):
    with table_writer(tmp_path / "t.csv") as writer:
        writer.write({"x": np.array(values)})
    _, *rows = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    np.testing.assert_array_equal([float(cell or "nan") for (cell,) in rows], values)


def test_standard_output_is_csv_quoted_only_where_needed(capfd):
    with table_writer(None) as writer:
        writer.write({"id": pa.array(["00123"]), "prediction": np.array([0.5])})
        writer.write({"id": pa.array([[1, 2]]), "prediction": np.array([2.0])})
    assert capfd.readouterr().out == 'id,prediction\n00123,0.5\n"[1, 2]",2\n'


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(InputError, match=r'"\.xlsx"'), table_writer(tmp_path / "t.xlsx"):
        pytest.fail("the work started")


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.parquet"])
@pytest.mark.parametrize("ids", [[], ["a", None, "c"], ['"x",\ty', None, "two\nlines"]])
@pytest.mark.parametrize("width", [1, 3])
def test_indicators_are_written_as_their_columns_would_be(tmp_path, name, ids, width):
    leading, names = {"id": pa.array(ids)} if ids else {}, ["a=[1,2)", "b", "c"][:width]
    ones = np.array([[0, width - 1], [-1, -1], [-1, width // 2]])
    columns = {label: (ones == place).any(axis=1).astype(np.int8) for place, label in enumerate(names)}
    paths = tmp_path / name, tmp_path / f"plain-{name}"
    with table_writer(paths[0], cells_at_once=2) as writer, table_writer(paths[1]) as plain:
        for _ in range(40):
            writer.write_indicators(writers.Indicators(leading, names, ones))
            plain.write(leading | columns)
    content = (lambda path: parquet.ParquetFile(path).read()) if name == "t.parquet" else Path.read_bytes
    assert content(paths[0]) == content(paths[1])
    assert name != "t.parquet" or parquet.ParquetFile(paths[0]).num_row_groups > 1
