"""`evaluate` and `drift` on a table of counts give what they give on the expanded table."""

import json
from pathlib import Path

import numpy as np
import pytest

from binarsity_cli import load
from tests.policies import FEATURES, fit, policies

COUNTED = policies(150, seed=3).assign(
    n=np.random.default_rng(0).integers(1, 9, 150),
    old=lambda t: 0.9 - t.age / 100,
    w=lambda t: t.weight + 0.5,
)
EXPANDED = COUNTED.loc[COUNTED.index.repeat(COUNTED.n)].drop(columns="n")


def fit_with_count(binarsity, target, *flags):
    named = [name for name in ("years", "w", "lapsed") if name in flags]
    train = policies().assign(w=lambda t: t.weight + 0.5)[[*FEATURES, target, *named]]
    model, _ = fit(binarsity, train, target, "--lambda", 0.02, *flags)
    Path("model.json").write_text(json.dumps(model | {"count": {"name": "n", "kind": "number"}}))


def report(binarsity, command, frame, *flags):
    frame.to_csv("new.csv", index=False)
    document = json.loads(binarsity(command, "model.json", "new.csv", "--json", *flags).out)
    del document["provenance"]
    return document


def leaves(document):
    if isinstance(document, dict | list):
        items = document.values() if isinstance(document, dict) else document
        return [leaf for item in items for leaf in leaves(item)]
    return [document]


@pytest.mark.parametrize(
    "flags",
    [
        "lapsed",
        "cost --weight w",
        "paid --family tweedie --exposure years",
        "years --event lapsed --positive yes",
    ],
)
def test_a_counted_table_gives_the_report_of_the_expanded_one(binarsity, flags):
    fit_with_count(binarsity, *flags.split())
    for command, more in (("evaluate", ["--against", "old"]), ("drift", ["--by", "weight"])):
        counted, expanded = (report(binarsity, command, frame, *more) for frame in (COUNTED, EXPANDED))
        assert counted["rows"] == len(EXPANDED)
        assert leaves(counted) == pytest.approx(leaves(expanded), abs=1e-9)


@pytest.mark.parametrize("command", ["evaluate", "drift"])
def test_a_missing_count_column_is_noted_and_a_fraction_is_refused(binarsity, command):
    fit_with_count(binarsity, "lapsed")
    EXPANDED.to_csv("new.csv", index=False)
    assert "each row is one case" in binarsity(command, "model.json", "new.csv").err
    EXPANDED.assign(n=1.5).to_csv("new.csv", index=False)
    assert 'line 2, column "n"' in binarsity(command, "model.json", "new.csv", status=2).err


def test_billions_of_cases_get_the_paired_tests_interval(binarsity):
    fit_with_count(binarsity, "lapsed")
    table = COUNTED.assign(n=COUNTED.n * 10**7)
    found = report(binarsity, "evaluate", table, "--against", "old")["against"]["differences"]["brier"]
    lapsed = table.lapsed == "yes"
    gaps = (load("model.json").predict(table) - lapsed) ** 2 - (table.old - lapsed) ** 2
    error = np.sqrt(np.cov(gaps, fweights=table.n) / table.n.sum())
    assert np.diff(found["interval"])[0] / 2 == pytest.approx(1.96 * error, rel=1e-4)


def test_intervals_do_not_depend_on_the_scale_of_the_weights(binarsity):
    fit_with_count(binarsity, "lapsed", "--weight", "w")
    found, rescaled = (
        report(binarsity, "evaluate", COUNTED.assign(w=COUNTED.w * scale), "--against", "old")["against"]
        for scale in (1, 137.5)
    )
    assert leaves(found) == pytest.approx(leaves(rescaled))


def test_python_takes_counts_by_name_or_by_value_for_any_model(binarsity):
    fit(binarsity, policies()[[*FEATURES, "cost"]], "cost", "--lambda", 0.02)
    model = load("model.json")
    expanded = leaves(model.evaluate(EXPANDED))
    for count in ("n", COUNTED.n.to_numpy()):
        assert leaves(model.evaluate(COUNTED, count=count)) == pytest.approx(expanded)
