"""`compare`, against `evaluate` and against the results' own files."""

import hashlib
import io
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from binarsity_cli import InputError, compare, drift, evaluate, fit, quadrature, select_columns
from binarsity_cli.tables import limits

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SAVED = next(Path(__file__).parents[1].rglob("tweedie-v1.json")).parent
FEATURES = {"columns": ["age", "debt", "job", "floor"], "bins": 8, "threads": 1}


def draw(seed, n=400):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"age": random.uniform(18, 80 + 20 * seed, n), "floor": random.integers(0, 4, n)})
    table["debt"] = random.choice([np.nan, -9, *range(20)], n)
    table["job"] = random.choice(["a", "b", "c", None, *["new"] * seed], n)
    score = (
        table.age / 30
        - 2
        + (table.job == "a") * (1 + 2 * (table.age > 50))
        + (table.debt > 9)
        - table.floor / 3
    )
    return table.assign(
        bad=1 * (score + random.logistic(size=n) > 0),
        grade=np.array(["x", "y", "z"])[np.digitize(score + random.normal(size=n), [-0.5, 1])],
        claims=random.poisson(np.exp(score / 2)),
        time=random.exponential(np.exp(-score)),
        years=random.uniform(0.5, 2, n),
        shop=random.integers(0, 40, n),
    )


TRAIN, TEST = draw(0), draw(1)


@pytest.fixture(scope="module")
def models():
    return [fit(TRAIN, "bad", strength=strength, **FEATURES) for strength in (0.08, 0.01, 0.03)]


@pytest.mark.parametrize(
    ("target", "shared", "variants"),
    [
        ("bad", {}, [{"depth": 2}, {"categorical": "floor", "special": {"debt": [-9]}}, {"offset": "years"}]),
        ("bad", {"weight": "years", "count": "claims"}, [{"missing": [-9]}, {"shape": "steps"}]),
        ("grade", {}, [{}, {"strength": 0.05}]),
        ("claims", {"exposure": "years"}, [{"family": "poisson"}, {"family": "tweedie"}]),
        ("time", {"event": "bad", "strata": "grade"}, [{}, {"strength": 9}]),
    ],
)
def test_each_model_gets_the_measures_and_interval_of_evaluate(
    monkeypatch, tmp_path, target, shared, variants
):
    fitted = [fit(TRAIN, target, **FEATURES, **{"strength": 0.02} | shared | more) for more in variants]
    TEST.assign(**{target: TEST[target].mask(TEST.index % 7 == 0)}).to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.setattr(limits, "BATCH_ROWS", 150)
    document = compare(fitted, on=tmp_path / "t.csv").to_dict()
    for model, row in zip(fitted, document["results"], strict=True):
        report = evaluate(model, tmp_path / "t.csv")
        assert {key: row[key] for key in report["measures"]} == pytest.approx(report["measures"], rel=1e-12)
        assert [row["lower"], row["upper"]] == pytest.approx(report["intervals"][document["figure"]])
        assert row["rows"] == report["rows"]
    assert (document["figure"] == "rmse") == (target == "claims")  # Their deviances do not compare.


@pytest.mark.parametrize(("figure", "group"), [("log_loss", None), ("auc", "shop")])
def test_the_difference_from_the_best_is_that_of_evaluate_against_it(models, figure, group):
    table = compare(*models, on=TEST, figure=figure, group=group).table
    best = table[figure].idxmax() if figure == "auc" else table[figure].idxmin()
    assert table.difference[best] == 0 and np.isnan(table.difference_lower[best])
    for number in set(table.index) - {best}:
        report = evaluate(models[number], TEST, against=models[best], group=group)
        gap, row = report["against"]["differences"][figure], table.loc[number]
        assert [row.difference, row.difference_lower, row.difference_upper] == pytest.approx(
            [gap["value"], *gap["interval"]]
        )


def test_the_command_writes_the_same_table_in_each_format(binarsity, models):
    names = ["./a.json", "<b>.json", "c.json"]
    for model, name in zip(models, names, strict=True):
        model.save(name)
    TEST.to_csv("t.csv", index=False)
    outcome = binarsity("compare", *names, "--on", "t.csv")
    table = pd.read_csv(io.StringIO(outcome.out))
    assert list(table)[:3] == ["result", "lambda", "binarsity"] and list(table.result) == names
    assert list(table["lambda"]) == [0.08, 0.01, 0.03] and outcome.err.count("unseen level") == 1
    for output in ("o.parquet", "o.json", "o.html"):
        binarsity("compare", *names, "--on", Path("t.csv").absolute(), "-o", output)
    pd.testing.assert_frame_equal(pd.read_parquet("o.parquet"), table)
    document, page = json.loads(Path("o.json").read_text()), Path("o.html").read_text()
    pd.testing.assert_frame_equal(pd.DataFrame(document["results"]), table)
    assert document["provenance"]["input_sha256"] == hashlib.sha256(Path("t.csv").read_bytes()).hexdigest()
    assert page.count("<circle") == 6 and "<b>" not in page and str(Path.cwd()) not in page + str(document)


def test_other_data_is_named_but_other_options_and_formats_are_not(binarsity, models):
    TRAIN.to_parquet("t.parquet")
    models[0].save("frame.json")
    fit("t.parquet", "bad", strength=0.02, columns=["age", "job"], bins=5, output="file.json")
    fit(
        TRAIN.assign(age=TRAIN.age.mask(TRAIN.index == 9, 33)),
        "bad",
        strength=0.01,
        **FEATURES,
        output="edit.json",
    )
    assert binarsity("compare", "frame.json", "file.json").err == ""
    outcome = binarsity("compare", "frame.json", "edit.json", "file.json")
    assert (
        '2 different sets of data: "frame.json", "file.json"; "edit.json". They differ in "age"'
        in outcome.err
    )
    first, edited, last = pd.read_csv(io.StringIO(outcome.out)).input_sha256
    assert first == last != edited


def test_models_of_one_table_with_no_column_in_common_are_of_the_same_data():
    table = TRAIN[["age", "debt", "bad", "years"]].assign(older=TRAIN.age + 1, owes=1 * (TRAIN.debt > 9))
    pair = [fit(table, target, max_steps=1, strength=0, bins=8) for target in ("older", "owes")]
    used = [{column.name for column in model.fitted.provenance.columns} for model in pair]
    assert used[0].isdisjoint(used[1]) and "input_sha256" not in compare(pair).table


def test_a_sweep_is_one_whether_the_command_or_python_ran_it(binarsity):
    binarsity("quadrature", "--space", "sobolev", "-k", 8, "-o", "typed")
    table = compare("typed", quadrature(space="sobolev", k=4)).table
    assert list(table)[:2] == ["result", "k"] and list(table.k) == [8, 4]


def test_the_tails_of_quadrature_are_figures_with_their_intervals(binarsity):
    x = (np.arange(16) + 0.5) / 16
    runs = {"range": {"x": (0, 1)}, "nodes": x[:, None], "quantiles": [0.9], "above": 0.5}
    results = [quadrature(**runs, values=slope * x) for slope in (1, 2)]
    truths = {"quantiles[0.9]": [0.9, 1.8], "above[0.5]": [0.5, 0.75], "deviation": [12**-0.5, 3**-0.5]}
    for figure, truth in truths.items():
        table = compare(*results, figure=figure).table
        assert list(table[figure]) == pytest.approx(truth, abs=0.005)
        assert (table.lower <= truth).all() and (table.upper >= truth).all()
        assert (table.upper - table.lower < 0.05).all()


def test_released_models_compare_without_a_provenance(binarsity):
    paths = [SAVED / f"{name}.json" for name in ("tweedie-v1", "ramps-v3", "combined-v3")]
    outcome = binarsity("compare", *paths)
    steps = [json.loads(path.read_text())["fit"]["binarsity"] for path in paths]
    assert list(pd.read_csv(io.StringIO(outcome.out)).binarsity) == steps and "no checksum" in outcome.err


def test_reports_give_their_options_and_figures(models):
    sweeps = {
        ("k", "frobenius_ratio"): [select_columns(TRAIN[["age", "time", "years"]], k=k) for k in (1, 2)],
        ("order", "error_squared"): [quadrature(space="sobolev", order=order, k=4) for order in (1, 2)],
        ("input_sha256", "rows"): [drift(models[1], TEST[:n]) for n in (100, 200)],
        ("group", "mean_target"): [evaluate(models[1], TEST, group=group) for group in (None, "shop")],
    }
    for (option, figure), reports in sweeps.items():
        comparison = compare(reports)
        assert list(comparison.table)[1] == option and "<circle" in comparison.to_html()
        assert list(comparison.table[figure]) == [report.to_dict()[figure] for report in reports]


def test_what_does_not_compare_is_refused(binarsity, models):
    models[0].save("a.json")
    TEST.to_csv("t.csv", index=False)
    fit(TRAIN, "bad", strength=0.1, weight="years", **FEATURES, output="w.json")
    drift("a.json", "t.csv", output="folder/report.json")
    for arguments, message in {
        "a.json folder": 'different kinds: models ("a.json"); reports of drift ("folder")',
        "folder --on t.csv": "only models can be scored",
        "a.json w.json --on t.csv": 'a.json has none, and w.json has "years"',
        "a.json --on t.csv --figure r2": "Pass one of auc,",
        "a.json t.csv": "A table goes after --on",
        "a.json .": "cannot read its report.json",
    }.items():
        assert message in binarsity("compare", *arguments.split(), "-o", "o.csv", status=2).err
    assert not Path("o.csv").exists()
    assert compare("a.json", "w.json", on="t.csv", weight="years").best in ("a.json", "w.json")
    with pytest.raises(InputError, match="overwrite"):
        compare("folder", output="folder/report.json")


def test_figures_that_flatter_or_measure_other_things_draw_a_warning(models):
    with pytest.warns(UserWarning, match="On training rows"):
        compare(models, on=TRAIN)
    panels = [select_columns(TRAIN[["age", "floor", "time"]], 1, target=name) for name in ("age", "time")]
    with pytest.warns(UserWarning, match="differ in `?target"):
        compare(panels)


def test_losses_of_different_folds_draw_a_warning():
    table = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [9000, 4000, 4000, 9000]})
    plain, small, thorough = (
        fit(table, "y", count="n", **options)
        for options in ({}, {"max_steps": 1}, {"max_steps": 1, "folds": 5})
    )
    with pytest.warns(UserWarning, match="fewer folds"):
        compare(plain, small)
    with warnings.catch_warnings(action="error"):
        compare(plain, thorough)


def test_panels_of_one_budget_are_told_apart_by_their_costs():
    rows = TRAIN[["age", "floor"]]
    panels = [select_columns(rows, costs={"age": cost, "floor": 1}, budget=1) for cost in (1, 2)]
    assert compare(panels).table["costs-checksum"].nunique() == 2
