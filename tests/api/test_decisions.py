"""Cut-offs, swap sets, double lift, bands and a table's own columns, against pandas."""

import logging

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_tweedie_deviance

from binarsity_cli import InputError, drift, evaluate, fit
from tests.policies import FEATURES, policies

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RANDOM = np.random.default_rng(5)
NEW = policies(800, seed=4).assign(
    bad=lambda table: table.lapsed == "yes",
    bureau=lambda table: 10 * ((500 + 3 * table.age + RANDOM.normal(0, 40, 800)) // 10),
    w=RANDOM.uniform(0.5, 2, 800),
    price=RANDOM.uniform(5, 15, 800),
)


def fitted(target, **options):
    return fit(policies(), target, columns=FEATURES, strength=0.02, bins=8, threads=1, **options)


@pytest.fixture(scope="module")
def card():
    return fitted("lapsed", positive="yes")


@pytest.fixture(scope="module")
def tariff():
    return fitted("paid", family="tweedie", exposure="years")


def leaves(document):
    if isinstance(document, dict | list):
        items = document.values() if isinstance(document, dict) else document
        return [leaf for item in items for leaf in leaves(item)]
    return [document]


def share_taken(key, size, total):
    """Of each row, when rows are taken from the lowest key up to this total size, and ties are shared."""
    by_key = size.groupby(key).sum()
    return key.map(((total - (by_key.cumsum() - by_key)) / by_key).clip(0, 1)).round(9)


@pytest.mark.parametrize("weight", [None, "w"])
def test_cutoffs_and_swap_sets_equal_pandas(card, weight):
    scale = {"points": 500, "odds": 20, "pdo": 40}
    points, size = card.score(NEW, **scale).points, NEW.w if weight else pd.Series(1.0, NEW.index)
    cutoffs = evaluate(card, NEW, weight=weight, against="bureau", **scale)["cutoffs"]
    starts = [line["points"] for line in cutoffs]
    assert 8 < len(starts) <= 30 and starts == sorted(set(starts)) and cutoffs[0]["approved"] == 1

    def bad_rate(shares):
        return np.average(NEW.bad, weights=size * shares) if shares.sum() >= 5 else None

    for line, end in zip(cutoffs, [*starts[1:], np.inf], strict=True):
        ours, swap = points >= line["points"], line["swap"]
        theirs = share_taken(-NEW.bureau, size, size[ours].sum())
        assert line["approved"] == pytest.approx(np.average(ours, weights=size))
        assert line["bad_rate"] == pytest.approx(bad_rate(ours))
        assert line["bad_declined"] == pytest.approx(np.average(~ours, weights=size * NEW.bad))
        assert line["band"]["rows"] == (ours & (points < end)).sum() >= 5
        assert line["band"]["bad_rate"] == pytest.approx(bad_rate(ours & (points < end)))
        for side, shares in (("in", ours * (1 - theirs)), ("out", ~ours * theirs)):
            assert swap[side]["share"] == pytest.approx(np.average(shares, weights=size))
            assert swap[side]["bad_rate"] == pytest.approx(bad_rate(shares))
        is_private = any(swap[side]["share"] and swap[side]["bad_rate"] is None for side in ("in", "out"))
        assert swap["incumbent_bad_rate"] == (None if is_private else pytest.approx(bad_rate(theirs)))


def test_an_incumbent_may_be_a_score_or_a_probability_in_either_direction(card, caplog):
    chance = 1 / (1 + np.exp((NEW.bureau - 620) / 60))
    with caplog.at_level(logging.INFO, "binarsity_cli"):
        forms = [chance, 1 - chance, -NEW.bureau, NEW.bureau]
        reports = [evaluate(card, NEW.assign(old=old), against="old", points=600) for old in forms]
    assert "probability of the other label" in caplog.text and 'higher makes "yes" less likely' in caplog.text
    kinds = [(report["against"]["is_score"], report["against"]["is_reversed"]) for report in reports]
    assert kinds == [(False, False), (False, True), (True, False), (True, True)]
    measures = reports[0]["against"]["measures"]
    for report in reports[1:]:
        unknown = dict.fromkeys(["log_loss", "brier", "accuracy"] * report["against"]["is_score"])
        assert report["against"]["measures"] == pytest.approx(measures | unknown)
        assert leaves(report["cutoffs"]) == pytest.approx(leaves(reports[0]["cutoffs"]))
    assert "Swap set" in reports[3].to_html() and "swapped out" in str(reports[3])


@pytest.mark.parametrize("n_rows", [3, 12])
def test_no_cutoff_of_a_short_table_tells_of_a_handful(card, n_rows):
    report = evaluate(card, NEW[:n_rows], against="bureau", points=600)
    for line in report["cutoffs"]:
        for cases in (line, line["band"], line["swap"]["in"], line["swap"]["out"]):
            assert cases["rows"] >= 5 or (cases["bad_rate"], cases["interval"]) == (None, None)
    assert "nan" not in (str(report) + report.to_html()).split()


@pytest.mark.parametrize("kind", ["tariff", "ratio", "difference"])
def test_double_lift_equals_pandas(tariff, kind):
    model, target = (tariff, NEW.paid) if kind == "tariff" else (fitted("years"), NEW.years)
    size = NEW.years if kind == "tariff" else pd.Series(1.0, NEW.index)
    ours, theirs = pd.Series(model.predict(NEW)), NEW.price - 10 * (kind == "difference")
    key = ours - theirs if kind == "difference" else ours / theirs
    report = evaluate(model, NEW, against=theirs)
    shares = np.diff([share_taken(key, size, size.sum() * tenth / 10) for tenth in range(11)], axis=0)
    expected = shares @ np.column_stack([target, ours, theirs]) / shares.sum(axis=1, keepdims=True)
    lift = pd.DataFrame(report["double_lift"])
    assert lift[["observed", "predicted", "incumbent"]].to_numpy() == pytest.approx(expected)
    assert "Double lift" in report.to_html()


@pytest.mark.parametrize("command", [evaluate, drift])
def test_by_bands_a_numeric_column_but_not_periods_or_a_few_values(card, command):
    table = NEW.assign(month=202401 + NEW.index % 30, few=NEW.index % 20)
    *bands, missing = command(card, table, by="income")["groups"]
    assert (missing["value"], missing["rows"]) == ("(missing)", NEW.income.isna().sum())
    cuts = [float(band["value"].split("<")[1]) for band in bands[:-1]]
    sizes = np.bincount(np.digitize(NEW.income.dropna(), cuts))
    assert [band["rows"] for band in bands] == sizes.tolist() and len(bands) == 10 and sizes.min() > 20
    assert [len(command(card, table, by=name)["groups"]) for name in ("month", "few")] == [30, 20]


def test_bands_of_a_long_column_do_not_depend_on_its_order(card):
    table = pd.concat([NEW] * 100).assign(amount=RANDOM.lognormal(8, 1, 80_000))
    groups = [drift(card, rows, by="amount")["groups"] for rows in (table, table.sort_values("amount"))]
    lines = [[(group["value"], group["rows"]) for group in report] for report in groups]
    assert lines[0] == lines[1] and all(2000 < rows < 16_000 for _, rows in lines[0])


def test_a_model_is_told_its_target_and_exposure(card, tariff, tmp_path):
    NEW.rename(columns={"paid": "losses", "years": "time"}).to_csv(path := tmp_path / "t.csv", index=False)
    told = evaluate(tariff, path, "losses", exposure="time")
    assert told["target"] == "losses"
    assert told["measures"] == pytest.approx(evaluate(tariff, NEW)["measures"])
    per_unit = fitted("paid", family="poisson")
    deviance = mean_tweedie_deviance(NEW.paid, per_unit.predict(NEW) * NEW.years, power=1)
    assert evaluate(per_unit, path, "losses", exposure="time")["measures"]["deviance"] == pytest.approx(
        deviance
    )
    for model, options, message in (
        (card, {"exposure": "time"}, "does not predict a rate"),
        (tariff, {"target": "absent"}, "absent"),
        (card, {"target": "age"}, "to make its predictions"),
        (tariff, {"points": 600}, "odds of a label"),
    ):
        with pytest.raises(InputError, match=message):
            evaluate(model, path, **options)


def test_repeating_each_customers_row_does_not_narrow_any_interval(caplog):
    train = policies().assign(customer=lambda table: table.index // 2)
    model = fit(train, "lapsed", positive="yes", columns=FEATURES, group="customer", folds=2, bins=8)
    once = NEW.assign(customer=NEW.index)
    reports = [
        evaluate(model, table, against="bureau", points=600) for table in (once, pd.concat([once] * 4))
    ]
    for part in ("intervals", "against"):
        assert leaves(reports[1][part]) == pytest.approx(leaves(reports[0][part]))
    lines = [[*report["calibration"], *report["columns"][0]["bins"][:2]] for report in reports]
    assert leaves([line["interval"] for line in lines[1]]) == pytest.approx(
        leaves([line["interval"] for line in lines[0]])
    )
    with caplog.at_level(logging.INFO, "binarsity_cli"):
        ungrouped = evaluate(model, pd.concat([NEW] * 4))
    assert 'lacks "customer"' in caplog.text
    widths = [np.ptp(report["intervals"]["auc"]) for report in (ungrouped, reports[1])]
    assert widths[1] / widths[0] == pytest.approx(2, rel=0.05)
