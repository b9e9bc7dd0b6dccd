import pickle
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import ignore
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.table import memory_table, open_table

NOON = datetime(2024, 1, 31, 12, 0, 0, 100_000)
STORED = [
    (pa.array([3, None], pa.uint8()), "3"),
    (pa.array([2**63 + 1, None], pa.uint64()), "9223372036854775809"),
    (pa.array([0.1, np.nan]), "0.1"),
    (pa.array([Decimal("1234567.89"), None]), "1234567.89"),
    (pa.array([True, None]), "TRUE"),
    (pa.array(["a", None]).dictionary_encode(), "a"),
    (pa.DictionaryArray.from_arrays(pa.array([1, None], pa.int8()), ["unused", "a"]), "a"),
    (pa.array(["NA", "a"], pa.large_string()), "NA\na"),
    (pa.array(["a", ""], pa.string_view()), "a"),
    (pa.array([b"a", None]), "a"),
    (pa.array(["1.5", "NA"]), "1.5"),
    (pa.array(["007", None]), "007"),
    (pa.array([date(1969, 7, 20), None]), "1969-07-20"),
    (pa.array([datetime(2024, 1, 31), None], pa.timestamp("ns")), "2024-01-31"),
    (pa.array([NOON, None], pa.timestamp("ns")), "2024-01-31 12:00:00.1"),
    (pa.array([NOON, None], pa.timestamp("ms", "Asia/Tokyo")), "2024-01-31T21:00:00.1+09:00"),
    (pa.array([time(9, 30), None]), "09:30"),
    (pa.array([timedelta(minutes=2), None]), "0 days 00:02:00"),
    (pa.nulls(2), "NA"),
]


@pytest.mark.parametrize(("array", "cell"), STORED, ids=[str(array.type) for array, _ in STORED])
def test_a_stored_type_reads_like_its_csv_form_from_parquet_and_from_memory(read, array, cell):
    expected = read(f"x\n{cell}\n" + "\n" * ("\n" not in cell))
    stored = read(pa.table({"x": array}))
    assert (stored.specs, stored.columns) == (expected.specs, expected.columns)
    table = memory_table({"x": array})
    assert read.gather(table.batches(table.specs(["x"])), []).columns == expected.columns


def test_a_dictionary_is_text_even_if_it_looks_numeric(read):
    assert read(pa.table({"x": pa.array(["1", "2"]).dictionary_encode()})).columns == {"x": ["1", "2"]}


def test_a_stored_pandas_index_is_left_out_unless_it_has_a_name(read):
    frame = pd.DataFrame({"a.b": [1, 2, 3]}, index=[5, 9, 6])
    reading = read(pa.Table.from_pandas(frame))
    assert reading.columns == {"a.b": [1, 2, 3]}
    assert "index" in reading.notes
    assert list(read(pa.Table.from_pandas(frame.rename_axis("id"))).columns) == ["a.b", "id"]


def test_what_cannot_be_read_is_refused(read):
    assert "--exclude" in read.refusal(pa.table({"x": [[1], [2]]}))
    assert "not text" in read.refusal(pa.table({"x": [b"\xff\xfe", b"a"]}))
    assert 'row 3, column "x": "12k"' in read.refusal(pa.table({"x": ["1", "2", "12k"]}))
    assert "no rows" in read.refusal(pa.table({"x": pa.array([], pa.float64())}))
    assert "duplicate" in read.refusal(pa.table([[1], [2]], names=["x", "x"]))
    whole = read.save(pa.table({"x": range(1000)})).read_bytes()
    assert "truncated or damaged" in read.refusal(whole[:-20])
    assert "truncated or damaged" in read.refusal(whole[:5] + b"\xff" * 40 + whole[45:])


@pytest.fixture
def folder(tmp_path):
    """Rows 0 to 119 in twelve parts, whose types and column orders differ."""
    (path := tmp_path / "parts").mkdir()
    for part in range(12):
        x = pa.array(range(10 * part, 10 * part + 10), pa.int32() if part % 2 else pa.float64())
        table = pa.table({"x": x, "g": ["a"] * 10 if part else pa.nulls(10)})
        parquet.write_table(
            table.select([part % 2, 1 - part % 2]), path / f"part.{part}.parquet", row_group_size=4
        )
    parquet.write_table(table.slice(0, 0), path / "part.12.parquet")
    (path / "_SUCCESS").touch()
    return path


def test_a_folder_reads_in_natural_order(read, folder):
    reading = read(folder)
    assert reading.columns == {"x": list(range(120)), "g": [None] * 10 + ["a"] * 110}
    assert reading.places[21].endswith("part.2.parquet, row 2")


def test_parts_cover_the_table_and_survive_pickling(read, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    with open_table("parts", ReadOptions(), ignore, ignore) as table:
        specs = table.specs(["x"])
        parts = [*table.parts(), table.part(7, 33), table.part(119, 500), table.part(5, 5)]
    assert [part.n_rows for part in parts] == [4, 4, 2] * 12 + [26, 1, 0]
    monkeypatch.chdir(folder)
    for part in pickle.loads(pickle.dumps(parts)):
        rows = list(range(part.first_row, part.first_row + part.n_rows))
        assert read.gather(part.batches(specs), specs).columns.get("x", []) == rows
        assert all(batch.columns["x"][0] == batch.first_row for batch in part.batches(specs))


def test_folders_named_key_equals_value_give_a_column(read, tmp_path):
    table = pa.table({"x": [1, 2, 3], "year": [2023, 2024, None], "city": ["a b", "c/d", "c/d"]})
    parquet.write_to_dataset(table, tmp_path / "hive", partition_cols=["year", "city"])
    assert read(tmp_path / "hive").columns == table.to_pydict()


def test_parts_of_different_tables_are_refused(read, folder, tmp_path):
    parquet.write_table(pa.table({"x": ["one"], "g": ["a"]}), folder / "z.parquet")
    assert "disagree on its type" in read.refusal(folder)
    parquet.write_table(pa.table({"x": [1]}), folder / "z.parquet")
    assert 'z.parquet: this part and the first differ in the columns "g"' in read.refusal(folder)
    (tmp_path / "none").mkdir()
    assert "no Parquet files" in read.refusal(tmp_path / "none")


def test_a_large_row_group_is_never_held_whole(tmp_path):
    values = np.random.default_rng(0).normal(size=2_000_000)
    parquet.write_table(pa.table({"x": values}), tmp_path / "x.parquet", len(values), use_dictionary=False)
    before = pa.total_allocated_bytes()
    with open_table(tmp_path / "x.parquet", ReadOptions(), ignore, ignore) as table:
        held = [pa.total_allocated_bytes() - before for _ in table.batches(table.specs(["x"]))]
    assert max(held) < values.nbytes / 3


def test_a_frame_or_an_array_in_memory_is_a_table(read):
    frame = pd.DataFrame({0: pd.array([1, None], "Int64"), "mixed": [2.5, "NA"], "g": pd.Categorical([3, 4])})
    for data, expected in [
        (frame, {"0": [1, None], "mixed": [2.5, None], "g": ["3", "4"]}),
        (np.array([[1, 2], [3, 4]]), {"x0": [1, 3], "x1": [2, 4]}),
        ([[1.5, "a"], [None, "b"]], {"x0": [1.5, None], "x1": ["a", "b"]}),
    ]:
        table = memory_table(data)
        specs = table.specs(table.names)
        assert read.gather(table.batches(specs), specs).columns == expected
        assert read.gather(table.part(1, 2).batches(specs), specs).columns == {
            name: values[1:] for name, values in expected.items()
        }


def test_masked_cells_are_missing(read):
    matrix = np.ma.masked_equal([[1, -9], [-9, -9], [3, -9]], -9)
    words = np.ma.masked_equal(["a", "hidden", "b"], "hidden")
    mixed = np.ma.array([1.5, "junk", 2], object, mask=[0, 1, 0])
    for data, expected in [
        (matrix, {"x0": [1, None, 3], "x1": [None] * 3}),
        ({"x": matrix[:, 0], "g": words}, {"x": [1, None, 3], "g": ["a", None, "b"]}),
        ({"x": mixed, "listed": list(matrix[:, 0])}, {"x": [1.5, None, 2], "listed": [1, None, 3]}),
    ]:
        table = memory_table(data)
        specs = table.specs(table.names)
        assert read.gather(table.batches(specs), specs).columns == expected


@pytest.mark.parametrize("data", [np.zeros(3), {"a": [1], "b": [1, 2]}])
def test_what_is_not_a_table_is_refused(data):
    with pytest.raises(InputError):
        memory_table(data)


def test_int96_timestamps_reach_the_end_of_the_calendar(read, tmp_path):
    moments = pa.array([datetime(9999, 12, 31), datetime(1, 1, 1)], pa.timestamp("us"))
    parquet.write_table(pa.table({"x": moments}), tmp_path / "a", use_deprecated_int96_timestamps=True)
    reading = read(tmp_path / "a")
    assert list(map(reading.specs[0].show, reading.columns["x"])) == ["9999-12-31", "0001-01-01"]


def test_a_page_whose_checksum_fails_is_refused(read, tmp_path):
    path = tmp_path / "a"
    parquet.write_table(pa.table({"x": ["abc", "def"]}), path, compression="none", write_page_checksum=True)
    assert "checksum" in read.refusal(path.read_bytes().replace(b"abc", b"abd", 1))


@pytest.mark.parametrize("given", ["", "loans", "loans/data", "loans/data/year=2024"])
@pytest.mark.parametrize(
    ("name", "log"),
    [
        ("Delta", "_delta_log/0.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
        ("Iceberg", "metadata/v1.metadata.json"),
    ],
)
def test_a_folder_with_a_log_of_changes_is_refused_by_name(read, tmp_path, name, log, given):
    part, log = tmp_path / "loans/data/year=2024/a.parquet", tmp_path / "loans" / log
    for path in (part, log):
        path.parent.mkdir(parents=True)
        parquet.write_table(pa.table({"x": [1]}), path)
    assert f"in {name} format" in read.refusal(tmp_path / given)


def test_a_footer_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr("binarsity_cli.tables.sources.parquet.MAX_FOOTER_BYTES", 10)
    assert "past the limit" in read.refusal(pa.table({"x": [1]}))
