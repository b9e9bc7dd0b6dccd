import gzip
import sys
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

import binarsity_cli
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
        (pyreadstat.write_dta, "%tcHH:MM:SS", 3_660_000, "01:01:00"),
        (pyreadstat.write_dta, "%tcHH:MM:SS", 90_060_000, "1960-01-02 01:01:00"),
        (pyreadstat.write_dta, "%tq", 241, "2020-04"),
        (pyreadstat.write_dta, "%tdCCYY-NN-DD", 366, "1961-01-01"),
        (pyreadstat.write_xport, "MONYY7.", 31, "1960-02-01"),
        (pyreadstat.write_xport, "TIME8.", 3660, "01:01:00"),
        (pyreadstat.write_xport, "DOLLAR8.2", 31, "31"),
        (pyreadstat.write_sav, "MOYR8", 18 * 86400, "1582-11-01"),
        (pyreadstat.write_sav, "DTIME12", 18 * 86400, "18"),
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


LABELLED = [pyreadstat.write_sav, pyreadstat.write_dta]


def save(write, path, codes, labels, **declared):
    write(pd.DataFrame({"v": codes}), path, variable_value_labels={"v": labels}, **declared)
    return path


def test_a_label_that_one_row_holds_is_not_saved(path):
    frame = pd.DataFrame({"g": [1, 2] * 50 + [3], "y": [0, 1, 2, 5] * 25 + [9]})
    pyreadstat.write_sav(frame, path, variable_value_labels={"g": {1: "own", 2: "rent", 3: "Ada Byron"}})
    saved = str(binarsity_cli.fit(path, "y", strength=0.01).to_dict())
    assert "rent" in saved
    assert "Ada" not in saved


@pytest.mark.parametrize("write", LABELLED)
@pytest.mark.parametrize("labels", [{1: "Yes", 2: "No"}, {0: "Yes", 1: "No"}])
@pytest.mark.parametrize("positive", [None, "Yes", "No"])
def test_a_target_is_read_by_its_labels(path, write, labels, positive):
    yes, no = labels
    frame = pd.DataFrame({"x": [0] * 40 + [1] * 40, "y": [yes] * 10 + [no] * 30 + [yes] * 30 + [no] * 10})
    write(frame, path, variable_value_labels={"y": labels})
    model = binarsity_cli.fit(path, "y", positive=positive, strength=1e-6)
    expected = [0.75, 0.25] if positive == "No" else [0.25, 0.75]
    assert model.predict({"x": [0, 1]}) == pytest.approx(expected, abs=0.01)
    by_label = frame.assign(y=frame.y.map(labels))
    assert model.evaluate(frame)["measures"] == model.evaluate(by_label)["measures"]


@pytest.mark.parametrize("write", LABELLED)
def test_a_target_of_three_labels_has_classes(path, write):
    frame = pd.DataFrame({"x": [0, 1, 2] * 30, "y": [1, 2, 3] * 18 + [2, 3, 1, 3, 1, 2] * 6})
    write(frame, path, variable_value_labels={"y": {1: "car", 2: "bus", 3: "train"}})
    model = binarsity_cli.fit(path, "y", strength=0.01)
    assert model.predict({"x": [0, 1, 2]}).tolist() == ["car", "bus", "train"]


def test_a_target_of_0_and_1_keeps_its_event_and_knows_its_labels(read, path):
    (spec,) = read(save(pyreadstat.write_sav, path, [0, 1], {0: "repaid", 1: "default"}), target="v").specs
    assert (spec.level_named("default"), spec.level_named("1")) == ("1", "1")
    assert read("v\ndefault\nrepaid\n1\n", [spec]).columns["v"] == [1, 0, 1]


@pytest.mark.parametrize(
    ("measure", "labels", "feature", "target"),
    [
        ("nominal", {1: "low", 2: "mid", 3: "high"}, ["low", "mid", "high"], ["low", "mid", "high"]),
        ("ordinal", {1: "low", 2: "mid", 3: "high"}, [1, 2, 3], ["low", "mid", "high"]),
        ("scale", {1: "low", 2: "mid", 3: "high"}, [1, 2, 3], [1, 2, 3]),
        ("nominal", {1: "low"}, ["low", "2", "3"], ["low", "2", "3"]),
        ("nominal", {}, ["1", "2", "3"], ["1", "2", "3"]),
    ],
)
def test_the_measure_decides_the_kind(read, path, measure, labels, feature, target):
    save(pyreadstat.write_sav, path, [1, 2, 3], labels, variable_measure={"v": measure})
    assert (read(path).columns["v"], read(path, target="v").columns["v"]) == (feature, target)


def test_an_ordinal_column_is_shown_and_scored_by_its_labels(read, path):
    save(pyreadstat.write_sav, path, [1, 2], {1: "low", 2: "high"}, variable_measure={"v": "ordinal"})
    (spec,) = read(path).specs
    assert spec.show(2) == "high"
    assert read("v\nhigh\n1\n", [spec]).columns["v"] == [2, 1]


@pytest.mark.parametrize("write", LABELLED)
@pytest.mark.parametrize("token", ["99", "refused"])
def test_a_missing_token_may_be_the_code_or_the_label(read, path, write, token):
    for labels, expected in (({1: "own", 99: "refused"}, "own"), ({99: "refused"}, 1)):
        save(write, path, [1, 99] * 2, labels)
        reading = read(path, missing=(token,))
        assert reading.columns["v"] == [expected, None] * 2
        assert read(path, read(path).specs, missing=(token,)).columns["v"] == [expected, None] * 2
        assert read("v\n1\n99\nrefused\n", reading.specs).columns["v"] == [expected, None, None]


def test_a_code_that_is_declared_missing_is_missing_in_new_data(read, path):
    save(pyreadstat.write_sav, path, [30, 999], {}, missing_ranges={"v": [999]})
    assert read("v\n999\n40\n", read(path).specs).columns["v"] == [None, 40]


@pytest.mark.parametrize("write", LABELLED)
def test_codes_and_labels_both_match_and_codes_stay_apart(read, path, write):
    reading = read(save(write, path, [1, 8, 9] * 2, {1: "own", 8: "other", 9: "other"}), keep=["v"])
    levels = ["own", "other (8)", "other (9)"]
    assert reading.columns["v"] == reading.kept["v"] == levels * 2
    for scored in ("v\n1\n8\n9.0\n", pa.table({"v": [1.0, 8.0, 9.0]}), pa.table({"v": levels})):
        assert read(scored, reading.specs).columns["v"] == levels
    assert read(path, missing=("8",)).columns["v"] == ["own", None, "other (9)"] * 2


def test_a_file_that_numbers_its_labels_otherwise_is_read_by_its_labels(read, path):
    saved = read(save(pyreadstat.write_dta, path, [1, 2] * 2, {1: "own", 2: "rent"})).specs
    save(pyreadstat.write_dta, path, [1, 2], {1: "boat", 2: "own"})
    assert read(path, saved).columns["v"] == ["boat", "own"]


def test_labels_that_are_the_codes_of_others_draw_a_warning(read, path):
    reading = read(save(pyreadstat.write_dta, path, [1, 2, 3] * 2, {1: "0", 2: "1", 3: "2+"}))
    assert (reading.columns["v"], reading.warnings) == (["0", "1", "2+"] * 2, "")
    for scored, level in (("v\n1\n", "1"), (pa.table({"v": np.array([1])}), "0")):
        found = read(scored, reading.specs)
        assert found.columns["v"] == [level]
        assert "ambiguous" in found.warnings


def test_the_lettered_missing_values_of_stata_are_missing(read, path):
    pyreadstat.write_dta(pd.DataFrame({"x": [1.5, "a"]}), path, missing_user_values={"x": ["a"]})
    assert read(path).columns == {"x": [1.5, None]}


def test_limits_and_the_extra_are_named(read, path, monkeypatch):
    pyreadstat.write_sav(FRAME, path)
    monkeypatch.setattr(memory, "MAX_LOADED_CELLS", 11)
    assert "limit of 11 cells" in read.refusal(path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    assert ".[stats]" in read.refusal(path)


@pytest.mark.parametrize("measure", ["ordinal", "nominal"])
@pytest.mark.parametrize("codes", [[2, 3, 1], [99, 1, 2]])
def test_a_missing_code_does_not_cover_the_label_that_another_file_gives_it(read, path, measure, codes):
    def saved(codes):
        labels = dict(zip(codes, ["Never", "Often", "Refused"], strict=True))
        return save(pyreadstat.write_sav, path, codes * 2, labels, variable_measure={"v": measure})

    expected = [1, 2, None] if measure == "ordinal" else ["Never", "Often", None]
    for token in ("99", "Refused"):
        specs = read(saved([1, 2, 99]), missing=(token,)).specs
        assert read(saved(codes), specs).columns["v"] == expected * 2
    specs = read(saved([1, 2, 99])).specs
    for token in (str(codes[2]), "Refused"):
        assert read(saved(codes), specs, missing=(token,)).columns["v"] == expected * 2


@pytest.mark.parametrize(
    ("labels", "expected"),
    [({1: "high", 2: "new", 3: "low"}, [3, None, 1]), ({1: "low", 2: "middle", 3: "high"}, [1, 2, 3])],
    ids=["renumbered", "reworded"],
)
def test_an_unknown_label_does_not_take_another_labels_code_in_silence(read, path, labels, expected):
    spec = ColumnSpec("x", "number", labels=(("1", "low"), ("2", "mid"), ("3", "high")), ordinal=True)
    pyreadstat.write_sav(pd.DataFrame({"x": [1, 2, 3]}), path, variable_value_labels={"x": labels})
    reading = read(path, [spec])
    assert reading.columns["x"] == expected
    assert f'is "{labels[2]}" here, but was "mid"' in reading.warnings


def test_a_bare_code_in_a_renumbered_file_does_not_take_its_old_label(read, path):
    spec = ColumnSpec("x", "text", labels=(("1", "red"), ("2", "blue")))
    pyreadstat.write_sav(pd.DataFrame({"x": [1, 2]}), path, variable_value_labels={"x": {1: "blue"}})
    assert read(path, [spec]).columns["x"] == ["blue", "2"]


def test_an_ordinal_measure_that_is_read_as_text_keeps_its_order(read, path):
    about = {"variable_value_labels": {"x": {2: "low", 10: "high"}}, "variable_measure": {"x": "ordinal"}}
    pyreadstat.write_sav(pd.DataFrame({"x": [10, 2, 5]}), path, **about)
    assert read(path, categorical=("x",)).specs[0].order == ("low", "5", "high")
