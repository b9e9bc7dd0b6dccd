import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from binarsity_cli.base.notices import ignore
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.table import memory_table, open_table

ROWS = [[("north", "south", "east")[n // 20], 20 + n * 7 % 45, 100 + n] for n in range(60)]
NAMES = ["region", "age", "y"]
CLEAN = dict(zip(NAMES, map(list, zip(*ROWS, strict=True)), strict=True))
TOTAL = ["Total", None, 7770]
GROUPS = [
    row
    for group in (ROWS[:20], ROWS[20:40], ROWS[40:])
    for row in [*group, ["Zwischenstand", None, sum(y for *_, y in group)]]
]
FORMS = {
    "last": [*ROWS, TOTAL],
    "first": [TOTAL, *ROWS],
    "both": [TOTAL, *ROWS, TOTAL],
    "any language": [*ROWS, ["Yhteensä", None, 7770]],
    "no label": [*ROWS, [None, None, 7770]],
    "beside a mean": [*ROWS, ["Σ", 41.5, 7770]],
    "rounded parts": [*ROWS, ["Σ", None, 7772]],
    "above a mean": [*ROWS, TOTAL, ["Mean", 41.5, 129.5]],
    "subtotals": GROUPS,
    "subtotals and a total": [*GROUPS, TOTAL],
}
LONG = np.arange(140_000) * 37 % 101 + 0.5
"""More rows than are held back while a total is sought, in three batches."""


def as_csv(rows):
    return pd.DataFrame(rows, columns=NAMES, dtype=object).to_csv(index=False)


@pytest.mark.parametrize("kind", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("form", FORMS)
def test_rows_of_totals_are_skipped_with_a_warning(read, tmp_path, form, kind):
    frame, path = pd.DataFrame(FORMS[form], columns=NAMES), tmp_path / f"a.{kind}"
    {"csv": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}[kind](path, index=False)
    reading = read(path)
    assert reading.columns == CLEAN
    assert "row of totals" in reading.warnings


@pytest.mark.parametrize(
    "last", [",Total,7770", 'Total,,"7,770"', "Total,,7.770", "Total,,7770\n\nSource: us"]
)
def test_the_label_and_the_sum_may_be_spelt_in_any_way(read, small_batches, last):
    reading = read(f"{as_csv(ROWS)}{last}\n")
    assert reading.columns == CLEAN
    assert "line 62 " in reading.warnings


def test_a_total_may_be_rounded_and_its_parts_may_have_both_signs(read):
    values = np.random.default_rng(0).normal(size=(40, 2)).round(4) * [1000, 1] + [0, 100]
    for column, places in zip(values.T, (1, 0), strict=True):
        text = "y\n" + "".join(f"{value:.4f}\n" for value in column) + f"{column.sum():.{places}f}\n"
        assert read(text).columns["y"] == pytest.approx(column)


def test_a_label_settles_a_table_too_small_for_its_sums_to_tell(read):
    assert read("g,y\na,1\nb,2\nc,4\nTotal,7\n").columns["y"] == [1, 2, 4]
    assert read("g,y\na,1\nb,2\nc,4\nd,7\n").columns["y"] == [1, 2, 4, 7]
    assert read("g,y\na,1\nb,2\nc,4\nTotal,9\n").columns["y"] == [1, 2, 4, 9]


def test_small_honest_tables_keep_every_row():
    random = np.random.default_rng(0)
    columns = [
        [2**n for n in range(30)],
        [1, 2, 3],
        [1, 2, 3, 6],
        [5] * 8,
        [0] * 9,
        [1, 1, 2, 4, 8, 16, 32, 64],
    ]
    for size in range(3, 40):
        columns += [
            random.poisson(0.5, size),
            random.integers(-3, 4, size),
            np.sort(random.integers(1, 99, size)),
        ]
    columns += [[1, 2, 3] * 20]
    said = []
    for values in columns:
        memory_table({"x": np.array(values), "y": 2 * np.array(values)}, warn=said.append).specs(["x", "y"])
    assert not said


def test_subtotals_that_cannot_be_found_are_still_named(read):
    halves = [[*half, sum(half)] for half in (LONG[:4000], LONG[4000:9000])]
    rows = [*halves[0], *halves[1], sum(LONG[:9000])]
    assert "Subtotals seem to stand above it" in read(pa.table({"y": rows, "z": rows})).warnings


def test_the_flag_keeps_the_row_and_scoring_keeps_it_with_a_warning(read):
    text = as_csv(FORMS["last"])
    kept, scored = read(text, keep_totals=True), read(text, read(as_csv(ROWS)).specs)
    assert kept.columns["y"][-1] == scored.columns["y"][-1] == 7770
    assert not kept.warnings
    assert "line 62 looks like a row of totals" in scored.warnings


@pytest.mark.parametrize("form", FORMS)
def test_a_frame_loses_its_totals_as_a_file_does(read, form):
    said = []
    table = memory_table(pd.DataFrame(FORMS[form], columns=NAMES), warn=said.append)
    specs = table.specs(NAMES)
    assert read.gather(table.batches(specs), specs).columns == CLEAN
    assert "looks like a row of totals" in said[0]


@pytest.mark.parametrize("form", FORMS)
def test_the_cases_of_a_stream_are_its_rows_without_totals(read, small_batches, form):
    specs, said = read(as_csv(ROWS)).specs, []
    with open_table(read.save(as_csv(FORMS[form])), ReadOptions(), ignore, said.append) as table:
        assert read.gather(table.cases(specs), specs).columns == CLEAN
    assert "The total is skipped" in said[0]


@pytest.mark.parametrize(
    ("above", "below"),
    [([sum(LONG)], []), ([], [sum(LONG)]), ([sum(LONG)], [sum(LONG)]), ([], [sum(LONG), 50.5])],
    ids=["first", "last", "both", "above a mean"],
)
def test_a_long_stream_loses_its_totals_too(above, below):
    table = memory_table({"y": np.array([*above, *LONG, *below])})
    batches = list(table.cases([ColumnSpec("y", "number")]))
    assert len(batches) > 2
    assert np.array_equal(np.sort(np.concatenate([batch.columns["y"] for batch in batches])), np.sort(LONG))


@pytest.mark.parametrize("row", [0, len(LONG)])
def test_the_parts_of_a_long_parquet_file_leave_out_its_total(tmp_path, row):
    stored = pa.table({"y": np.insert(LONG, row, sum(LONG))})
    parquet.write_table(stored, tmp_path / "a.parquet", row_group_size=50_000)
    with open_table(tmp_path / "a.parquet", ReadOptions(), ignore, ignore) as table:
        specs = table.specs(["y"])
        batches = [batch for part in table.parts() for batch in part.batches(specs)]
        assert np.array_equal(np.concatenate([batch.columns["y"] for batch in batches]), LONG)
        assert table.n_rows == len(LONG)


def test_a_fit_is_that_of_the_table_without_its_total(binarsity, tmp_path):
    def predictions(rows):
        (tmp_path / "a.csv").write_text(as_csv(rows))
        fitted = binarsity("fit", tmp_path / "a.csv", "--target", "y", "--lambda", 0.01, "-q", "-o", "m.json")
        (tmp_path / "a.csv").write_text(as_csv(ROWS))
        return binarsity("predict", "m.json", tmp_path / "a.csv").out, "totals" in fitted.err

    assert predictions(FORMS["last"]) == (predictions(ROWS)[0], True)
