"""A command and its function give the same result, with every flag in use somewhere."""

import json
import re
from pathlib import Path

import numpy as np
import pandas
import pytest

import binarsity_cli
from binarsity_cli import InputError
from binarsity_cli.base.spelling import argument_name
from binarsity_cli.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FEATURES = {"columns_from": "names.txt", "bins": 6}
READING = {
    "categorical": ["fleet"],
    "numeric": ["age"],
    "missing": [-999, "nil"],
    "delimiter": "semicolon",
    "quote": "none",
    "encoding": "cp1252",
    "decimal": "comma",
    "percent": "points",
    "date_order": "dmy",
    "century": 1950,
    "header": True,
    "skip_lines": 1,
    "empty_rows": "skip",
    "keep_index": True,
    "keep_totals": True,
}
SMALL = {"max_steps": 4, "max_bins": 3, "min_share": 0.1, "min_events": 5, "monotone": "auto", "folds": 2}
SHAPES = {"increasing": ["day"], "decreasing": ["age"], "unpenalized": ["fleet"], "keep_identifiers": True}
LINES = {"shape": "steps", "linear": ["age"], "strength": 0.03, "bootstrap": 10}
GIVEN = {"special": {"debt": [-999]}, "cuts": {"age": [35, 55]}, "exclude": ["rate"], "seed": 3}
THEORY = {"strength": "theory", "sigma": 0.2, "confidence": 2.0, "penalty": "btv", "solver": "fista"}
TWEEDIE = {"family": "tweedie", "power": 1.3, "exposure": "years", "weight": "time", "strength": 0.02}
CARD = {"points": 500.0, "odds": 20.0, "pdo": 40.0, "reasons": 2}
CALLS = [
    ("fit", ["a.csv"], {"target": "bad", "positive": 0, **FEATURES, **SMALL}, "out.json"),
    ("fit", ["a.csv"], {"target": "bad", "strength": 0.03, **FEATURES, **SHAPES, **GIVEN}, "out.json"),
    (
        "fit",
        ["a.csv"],
        {"target": "years", "radius": 9.0, "max_iterations": 9000, **FEATURES, **THEORY},
        "out.json",
    ),
    ("fit", ["a.csv"], {"target": "claims", "memory": "1kB", **FEATURES, **TWEEDIE}, "out.json"),
    ("fit", ["a.csv"], {"target": "time", "event": "died", "strata": "grade", "strength": 0.1}, "out.json"),
    ("fit", ["a.csv"], {"target": "bad", "offset": "years", "count": "claims", "strength": 0.1}, "out.json"),
    ("fit", ["a.csv"], {"target": "bad", "interact": ["age:job"], "group": "day", **FEATURES}, "out.json"),
    ("fit", ["a.csv"], {"target": "bad", "depth": 2, "strength": 0.03, **FEATURES}, "out.json"),
    ("fit", ["a.csv"], {"target": "bad", **FEATURES, **LINES}, "out.json"),
    (
        "fit",
        ["a.csv"],
        {"target": "bad", "order": {"grade": ["low", "mid", "high"]}, "strength": 0.01},
        "out.json",
    ),
    ("fit", ["a.csv"], {"target": "bad", "time": "day", "folds": 2, **FEATURES}, "out.json"),
    ("fit", ["a.csv"], {"target": "bad", "bins_from": "card.json"}, "out.json"),
    ("fit", ["german.csv"], {"config": "options.toml", "bins": 4, **READING}, "out.json"),
    (
        "binarize",
        ["a.csv"],
        {"bins": 3, "keep": ["bad"], "exclude": ["time"], "save_bins": "b.json"},
        "out.csv",
    ),
    ("binarize", ["a.csv"], {"use_bins": "bins.json", "format": "codes", "seed": 1}, "out.parquet"),
    ("predict", ["card.json", "a.csv"], {"keep": ["job"], "contributions": True, **CARD}, "out.csv"),
    ("predict", ["tariff.json", "a.csv"], {"rate": True, "keep": ["job"]}, "out.csv"),
    ("explain", ["tariff.json"], {"rate": True}, "out.sql"),
    ("combine", ["tariff.json", "loading.json"], {}, "out.json"),
    ("predict", ["tariff.json", "a.csv"], {"interval": 0.8}, "out.csv"),
    ("predict", ["survival.json", "a.xlsx"], {"horizon": 1.0, "sheet": "loans"}, "out.csv"),
    ("evaluate", ["card.json", "a.csv"], {"by": "job", "against": "rate", "format": "table"}, "out.txt"),
    (
        "evaluate",
        ["card.json", "a.csv"],
        {"points": 500.0, "odds": 20.0, "pdo": 40.0, "group": "day"},
        "out.json",
    ),
    (
        "evaluate",
        ["tariff.json", "a.csv"],
        {"target": "time", "exposure": "rate", "count": "claims"},
        "out.txt",
    ),
    ("evaluate", ["survival.json", "a.csv"], {"horizon": 1.0}, "out.json"),
    ("drift", ["card.json", "a.csv"], {"by": "fleet", "fail_above": 5.0, "format": "json"}, "out.txt"),
    ("explain", ["card.json"], {"base": "largest", **CARD}, "out.html"),
    (
        "explain",
        ["card.json"],
        {"format": "sql", "table": "t", "keep": ["id"], "dialect": "sqlite"},
        "out.txt",
    ),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, loans, models):
    folder, rows = tmp_path_factory.mktemp("inputs"), loans[:300]
    rows.to_csv(folder / "a.csv", index=False)
    rows[:40].replace("=cook", "cook").to_excel(folder / "a.xlsx", index=False, sheet_name="loans")
    german = rows.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%y")
    (folder / "german.csv").write_text("Kredite für 2023\n" + german, encoding="cp1252")
    (folder / "names.txt").write_text("age\ndebt\njob\nday\nfleet\nrate\n")
    options = (
        'target = "bad"\nlambda = 0.02\nbins = 9\ncuts = ["age=35,55"]\nexclude = "time,grade"\nquiet = true'
    )
    (folder / "options.toml").write_text(options)
    models["card"].save(folder / "card.json")
    models["claims"].save(folder / "tariff.json")
    binarsity_cli.fit(rows, "time", columns=["age"], family="tweedie", strength=0.01).save(
        folder / "loading.json"
    )
    models["survival"].save(folder / "survival.json")
    binarsity_cli.binarize(rows, bins=3, save_bins=folder / "bins.json")
    return folder


def flags(arguments):
    for name, value in arguments.items():
        flag = "--lambda" if name == "strength" else "--" + name.replace("_", "-")
        if value is True:
            yield flag
        elif isinstance(value, dict):
            yield from (f"{flag}={key}={','.join(map(str, items))}" for key, items in value.items())
        else:
            yield f"{flag}={','.join(map(str, value)) if isinstance(value, list) else value}"


def content(path):
    """A report also records how it was asked for, which differs."""
    written = Path(path).read_bytes()
    if b'"provenance"' not in written:
        return written
    report = json.loads(written)
    del report["provenance"]["options"]
    return report


@pytest.mark.parametrize(("name", "inputs", "arguments", "output"), CALLS)
def test_the_function_writes_what_the_command_writes(
    binarsity, folder, monkeypatch, name, inputs, arguments, output
):
    monkeypatch.chdir(folder)
    binarsity(name, *inputs, *flags(arguments), "--threads", 1, "-o", "command-" + output)
    result = getattr(binarsity_cli, name)(*inputs, **arguments, threads=1, output=output)
    assert content(output) == content("command-" + output)
    if result is not None:
        result.save("saved-" + output, **({"format": arguments.get("format")} if name == "drift" else {}))
        assert content("saved-" + output) == content(output)


@pytest.mark.parametrize("name", sorted({call[0] for call in CALLS}))
def test_every_flag_is_among_the_calls_above(name):
    used = {argument for command, _, arguments, _ in CALLS if command == name for argument in arguments}
    shared = {*READING, "sheet", "config", "output", "threads", "quiet", "json", "help_reading"}
    on_the_cluster = {"scheduler"}  # Tested below.
    options = [
        option
        for option in main.root_command(name).commands[name].params
        if option.param_type_name == "option"
    ]
    assert {argument_name(max(option.opts, key=len)) for option in options} <= used | shared | on_the_cluster


@pytest.mark.xdist_group("cluster")
def test_python_fits_and_scores_on_dask(cluster, loans, tmp_path):
    loans.to_parquet(tmp_path / "a.parquet", row_group_size=500)
    options = {"columns": ["age", "job"], "strength": 0.02, "threads": 1}
    model = binarsity_cli.fit(tmp_path / "a.parquet", "bad", scheduler=cluster.scheduler_address, **options)
    assert model.to_dict() == binarsity_cli.fit(loans, "bad", **options).to_dict()
    binarsity_cli.predict(
        model, tmp_path / "a.parquet", output=tmp_path / "parts", scheduler=cluster.scheduler_address
    )
    assert np.array_equal(pandas.read_parquet(tmp_path / "parts")["prediction"], model.predict(loans))


@pytest.mark.parametrize(
    ("name", "inputs", "arguments", "output"), [call for call in CALLS if call[0] in ("binarize", "predict")]
)
def test_without_an_output_a_table_is_returned(folder, monkeypatch, name, inputs, arguments, output):
    monkeypatch.chdir(folder)
    function = getattr(binarsity_cli, name)
    assert function(*inputs, **arguments, output="table.parquet") is None
    pandas.testing.assert_frame_equal(function(*inputs, **arguments), pandas.read_parquet("table.parquet"))


def test_a_result_keeps_the_index_of_its_data_frame(models, loans):
    rows = loans[5:50:3]
    assert models["card"].score(rows, points=600, keep="job").index.equals(rows.index)
    assert binarsity_cli.binarize(rows[["age"]], bins=3).index.equals(rows.index)


def test_a_report_is_its_json_its_text_and_its_page(binarsity, folder, models, loans, tmp_path):
    report = models["card"].evaluate(loans[:300])
    assert str(report) == binarsity("evaluate", folder / "card.json", folder / "a.csv").out
    document = json.loads(binarsity("evaluate", folder / "card.json", folder / "a.csv", "--json").out)
    assert report.to_dict()["provenance"]["model_sha256"] == document.pop("provenance")["model_sha256"]
    assert report == document
    report.save(tmp_path / "page.html")
    assert "<polyline" in (tmp_path / "page.html").read_text() and "srcdoc" in report._repr_html_()


def test_drift_says_when_it_failed(models, loans):
    assert not models["card"].drift(loans, fail_above=0.25).failed
    with pytest.warns(UserWarning, match='above 0.25 for "age"'):
        assert models["card"].drift(loans.assign(age=20), fail_above=0.25).failed


def test_bins_from_takes_a_model_as_it_takes_its_file(folder, models, loans):
    from_model, from_file = (
        binarsity_cli.fit(loans[:300], "bad", bins_from=source)
        for source in (models["card"], folder / "card.json")
    )
    assert (
        from_model.to_dict() == from_file.to_dict() and from_model.to_dict()["fit"]["method"] == "unpenalized"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"strength": -1}, "`strength`: "),
        ({"radius": 1, "penalty": "btv"}, '`radius` does not go with `solver="newton"`'),
        ({"date_order": "ddmm"}, "`date_order`: "),
        ({"columns": ["agee"]}, "for `columns`"),
        ({"folds": [([0], [9999])]}, "`folds`: "),
        ({"skip_lines": "2"}, "`skip_lines`: "),
    ],
)
def test_an_error_names_the_argument_and_no_flag(loans, arguments, message):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        binarsity_cli.fit(loans, "bad", **arguments)
    assert "--" not in str(caught.value)


def test_the_remedy_of_an_error_can_be_pasted_into_the_call():
    table = {"day": ["01/02/2020", "03/04/2020"] * 30, "y": [0.0, 1.5, 0.5, 2.5] * 15}
    with pytest.raises(InputError, match='`date_order="dmy"`'):
        binarsity_cli.fit(table, "y")
    assert binarsity_cli.fit(table, "y", date_order="dmy", strength=0).columns == ["day"]


def test_an_unknown_argument_is_a_type_error_that_names_the_function(loans):
    with pytest.raises(TypeError, match=r"fit\(\) got an unexpected keyword argument 'dateorder'"):
        binarsity_cli.fit(loans, "bad", dateorder="dmy")


def test_an_output_never_replaces_an_input(folder):
    with pytest.raises(InputError, match="overwrite an input"):
        binarsity_cli.drift(folder / "card.json", folder / "a.csv").save(folder / "card.json")


@pytest.mark.parametrize("name", ["evaluate", "drift"])
def test_a_report_records_the_commands_options_under_the_same_keys(binarsity, models, loans, name):
    models["card"].save("card.json")
    loans.to_parquet("loans.parquet")
    binarsity(name, "card.json", "loans.parquet", "--by", "job", "-o", "report.json")
    typed = json.loads(Path("report.json").read_text())["provenance"]["options"]
    report = getattr(binarsity_cli.load("card.json"), name)("loans.parquet", by="job")
    passed = report.to_dict()["provenance"]["options"]
    assert {key: value for key, value in passed.items() if value} == {
        key: value for key, value in typed.items() if value
    }
