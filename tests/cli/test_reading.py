"""One table, saved in several ways, through every command that reads tables."""

import gzip
import io
import re
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import binarsity_cli


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "income": random.lognormal(8, 1, 60).round(2),
            "ratio": np.where(random.random(60) < 0.1, np.nan, random.normal(size=60).round(3)),
            "rooms": random.integers(1, 6, 60),
            "city": random.choice(["Köln", "NA", "[red]a, b"], 60),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, 60), "D"),
        }
    )
    effects = (
        np.log(table["income"])
        + table["ratio"].fillna(1)
        + (table["city"] == "NA")
        + table["day"].dt.month / 3
    )
    return table.assign(y=effects.round(2))


def german(frame, path):
    text = frame.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y", lineterminator="\r\n")
    path.write_bytes(f"Bericht\r\n\r\n{text};;;;;;\r\n".encode("cp1252"))


def accounting(frame, path):
    dressed = frame.assign(income=frame["income"].map("${:,.2f}".format))
    path.write_bytes(
        gzip.compress(dressed.to_csv(index=False, na_rep="#N/A", date_format="%m/%d/%Y").encode())
    )


FORMS = {
    "german.csv": german,
    "accounting.csv.gz": accounting,
    "unicode.txt": lambda frame, path: frame.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "typed.parquet": lambda frame, path: frame.astype({"city": "category", "rooms": "Int8"}).to_parquet(path),
    "sheet.xlsx": lambda frame, path: frame.to_excel(path, startrow=2),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_command_gives_the_result_of_the_clean_file(binarsity, frame, name):
    def results(data):
        binarsity("fit", data, "--target", "y", "--lambda", 0.01, "--bins", 8, "-o", f"{data}.json")
        return [
            binarsity("predict", f"{data}.json", "clean.csv").out,
            binarsity("predict", "clean.csv.json", data).out,
            binarsity("binarize", data, "--bins", 4).out,
            binarsity("select-columns", data, "-k", 2, "--impute", "mean", "--standardize").out,
        ]

    frame.to_csv("clean.csv", index=False)
    FORMS[name](frame, Path(name))
    expected = results("clean.csv")
    assert pd.read_csv(io.StringIO(expected[0]))["prediction"].corr(frame["y"]) > 0.9
    assert results(name) == expected


def test_kept_identifiers_of_bytes_are_written_as_text(binarsity):
    key = uuid.UUID(int=2**128 - 2)
    table = pa.table({"x": [1], "key": pa.array([key.bytes], pa.uuid()), "raw": [b"\xff\x00"]})
    parquet.write_table(table, "keys.parquet")
    out = binarsity("binarize", "keys.parquet", "--keep", "key,raw", "--format", "codes").out
    assert out == f"key,raw,x\n{key},ff00,0\n"


def test_an_output_may_neither_join_the_input_folder_nor_replace_the_config(binarsity):
    Path("parts").mkdir()
    parquet.write_table(pa.table({"x": [1, 2]}), "parts/one.parquet")
    Path("run.toml").write_text("bins = 2")
    assert "input folder" in binarsity("binarize", "parts", "-o", "parts/two.parquet", status=2).err
    binarsity("binarize", "parts", "--config", "run.toml", "--save-bins", "run.toml", status=2)
    assert Path("run.toml").read_text() == "bins = 2"


@pytest.mark.parametrize("by", [(), ("--by", "day")])
@pytest.mark.parametrize("command", ["evaluate", "drift"])
def test_a_row_of_totals_is_not_measured(binarsity, command, by):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"day": ["2024-01-05", "2024-02-05"] * 40, "x": random.integers(10, 99, 80)})
    rows["y"] = rows["x"] + random.integers(0, 9, 80)
    rows.to_csv("a.csv", index=False)
    binarsity("fit", "a.csv", "--target", "y", "--exclude", "day", "--lambda", 0.01, "-o", "m.json")
    clean = binarsity(command, "m.json", "a.csv", *by)
    rows.loc[80] = ["Total", rows["x"].sum(), rows["y"].sum()]
    rows.to_csv("a.csv", index=False)
    summed = binarsity(command, "m.json", "a.csv", *by)
    assert summed.out == clean.out
    assert "The total is skipped" in summed.err
    assert binarsity(command, "m.json", "a.csv", "--keep-totals").out != clean.out


@pytest.mark.parametrize("excluded", [(), ("--exclude", "at")])
@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_periods_go_by_the_local_calendar(binarsity, name, excluded):
    moments = pd.DatetimeIndex(["2024-01-01 00:00", "2024-02-01 00:30"] * 30, tz="Europe/Paris")
    rows = pd.DataFrame({"at": moments, "x": [0, 1, 2] * 20})
    rows["y"] = rows["x"] + np.tile([0, 5], 30)
    (rows.to_csv if name == "a.csv" else rows.to_parquet)(name, index=False)
    binarsity("fit", name, "--target", "y", *excluded, "--lambda", 0.01, "-o", "m.json")
    for command in ("evaluate", "drift"):
        lines = binarsity(command, "m.json", name, "--by", "at").out.splitlines()
        assert [line.split()[:2] for line in lines if re.match(r"\d{4}-\d\d ", line)] == [
            ["2024-01", "30"],
            ["2024-02", "30"],
        ]


def followed(time):
    """Half of 200 cases end in the event, and no column tells which."""
    rows = {"x": [0, 0, 1, 1] * 50, "time": time, "event": [1, 0] * 100}
    return rows, binarsity_cli.fit(rows, "time", event="event", family="cox", strength=10.0)


def nelson_aalen(time, horizon):
    events = time[::2]
    return sum(1 / np.sum(time >= moment) for moment in events if moment <= horizon)


def test_a_horizon_is_in_days_where_the_times_were_durations():
    days = np.random.default_rng(0).integers(1, 900, 200)
    _, model = followed(pd.to_timedelta(days, "D"))
    assert model.survival({"x": [0]}, 365) == pytest.approx(np.exp(-nelson_aalen(days, 365)))
    _, model = followed(pd.to_timedelta(days, "s"))
    with pytest.warns(UserWarning, match="365` is in seconds"):
        model.survival({"x": [0]}, 365)


def test_times_that_differ_only_by_rounding_are_tied():
    random = np.random.default_rng(0)
    tenths, start = random.integers(1, 8, 200), random.integers(400, 900, 200)
    subtracted = (start + tenths) / 10 - start / 10
    assert len(set(subtracted)) > 7
    rows, model = followed(subtracted)
    for horizon in (1, 3, 7):
        expected = np.exp(-nelson_aalen(tenths, horizon))
        assert model.survival({"x": [0]}, horizon / 10) == pytest.approx(expected)
    assert model.evaluate(rows) == model.evaluate(rows | {"time": tenths / 10})
