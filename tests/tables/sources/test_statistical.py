import gzip
import sys
from datetime import date

import pandas as pd
import pyreadstat
import pytest

from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.sources import memory

WRITERS = [pyreadstat.write_sav, pyreadstat.write_dta, pyreadstat.write_xport, pyreadstat.write_por]
FRAME = pd.DataFrame(
    {
        "X": [1.5, None, 3],
        "WORD": ["a", "", "NA"],
        "DAY": [date(1970, 1, 3), None, date(1959, 12, 31)],
        "SEEN": pd.to_datetime(["1970-01-01 00:01:00", None, "1970-01-02 00:00:00"]),
    }
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved"


@pytest.mark.parametrize("write", WRITERS)
def test_numbers_text_and_dates_come_back(read, path, write):
    write(FRAME, path)
    reading = read(path)
    assert list(reading.kinds.values()) == ["number", "text", "date", "datetime"]
    assert list(reading.columns.values()) == [
        [1.5, None, 3],
        ["a", None, "NA"],
        [2, None, -3654],
        [60, None, 86400],
    ]
    assert read(gzip.compress(path.read_bytes())).columns == reading.columns


@pytest.mark.parametrize("write", WRITERS[:3])
def test_a_truncated_file_is_refused(read, path, write):
    write(pd.concat([FRAME] * 50), path)
    assert "truncated" in read.refusal(path.read_bytes()[:-501])


@pytest.mark.parametrize(
    ("write", "display", "stored", "shown"),
    [
        (pyreadstat.write_dta, "%tm", 721, "2020-02"),
        (pyreadstat.write_dta, "%tq", 241, "2020-04"),
        (pyreadstat.write_dta, "%tdCCYY-NN-DD", 366, "1961-01-01"),
        (pyreadstat.write_xport, "MONYY7.", 31, "1960-02-01"),
        (pyreadstat.write_xport, "TIME8.", 3660, "01:01:00"),
        (pyreadstat.write_xport, "DOLLAR8.2", 31, "31"),
        (pyreadstat.write_sav, "MOYR8", 18 * 86400, "1582-11-01"),
    ],
)
def test_a_display_format_says_what_a_number_counts(read, path, write, display, stored, shown):
    write(pd.DataFrame({"x": [float(stored), None]}), path, variable_format={"x": display})
    reading = read(path)
    value, absent = reading.columns["x"]
    assert (reading.specs[0].show(value), absent) == (shown, None)


def test_an_old_stata_file_keeps_its_float32(read, path):
    pd.DataFrame({"x": [0.1, 0.7]}, dtype="float32").to_stata(path, version=114, write_index=False)
    assert read(path).specs == [ColumnSpec("x", "number", float32=True)]


def test_labels_are_levels_and_declared_missing_values_are_missing(read, path):
    frame = pd.DataFrame({"home": [1, 2, 9], "age": [30, 99, -1], "y": [0, 1, 0]})
    labels = {
        "home": {1: "own", 2: "rent", 9: "refused"},
        "age": {99: "99+"},
        "y": {0: "repaid", 1: "default"},
    }
    missing = {"home": [9], "age": [{"lo": -9, "hi": -1}]}
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges=missing)
    reading = read(path, target="y")
    assert reading.columns == {"home": ["own", "rent", None], "age": [30, 99, None], "y": [0, 1, 0]}
    assert '"99+" for 99' in reading.notes
    flagged = read(path, numeric=("home",), categorical=("age",))
    assert (flagged.columns["home"], flagged.columns["age"]) == ([1, 2, None], ["30", "99+", None])
    # Alone, this row would have a label for its age and none for its home.
    pyreadstat.write_sav(pd.DataFrame({"home": [3, 1], "age": [99, 99]}), path, variable_value_labels=labels)
    assert read(path, saved=reading.specs[:2]).columns == {"home": ["3", "own"], "age": [99, 99]}


def test_the_lettered_missing_values_of_stata_are_missing(read, path):
    pyreadstat.write_dta(pd.DataFrame({"x": [1.5, "a"]}), path, missing_user_values={"x": ["a"]})
    assert read(path).columns == {"x": [1.5, None]}


def test_limits_and_the_extra_are_named(read, path, monkeypatch):
    pyreadstat.write_sav(FRAME, path)
    monkeypatch.setattr(memory, "MAX_LOADED_CELLS", 11)
    assert "limit of 11 cells" in read.refusal(path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    assert ".[stats]" in read.refusal(path)
