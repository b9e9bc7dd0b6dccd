"""`fit --bootstrap`, on planted cuts and on noise."""

import numpy as np
import pandas as pd
import pytest

import binarsity_cli
from binarsity_cli.api.inputs import opened
from binarsity_cli.api.reading import read_options
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.solver.speed import Speed
from binarsity_cli.model.solver.storage import InMemory
from binarsity_cli.model.training.data import Resources, prepare
from binarsity_cli.model.training.resampling import resampled
from binarsity_cli.model.training.settings import FitSettings
from tests.policies import FEATURES, fit, policies, term


def planted(seed, n_rows=500, size=1.5):
    rng = np.random.default_rng(seed)
    x, cut = rng.random(n_rows), rng.uniform(0.3, 0.7)
    return pd.DataFrame(
        {"x": x, "z": rng.random(n_rows), "y": size * (x >= cut) + rng.normal(size=n_rows)}
    ), cut


def stability(frame, **options):
    document = binarsity_cli.fit(frame, "y", threads=1, **options).to_dict()
    return {item["column"]["name"]: item["stability"] for item in document["terms"]}


def test_a_planted_cut_comes_back_and_nothing_else_is_stable():
    frame, truth = planted(0, 1000)
    found = stability(frame, bootstrap=12)
    best = max(found["x"]["cuts"], key=lambda cut: cut["found"] - abs(cut["cut"] - truth))
    low, high = best["interval"]
    assert found["x"]["kept"] == 1 and best["found"] > 0.9 and low <= truth <= high < low + 0.12
    assert all(cut["found"] < 0.8 for cut in found.get("z", {"cuts": []})["cuts"])


def test_the_interval_of_a_cut_holds_the_truth_in_nearly_every_table():
    holds = []
    for seed in range(10):
        frame, truth = planted(seed, 300, 1.0)
        ((low, high),) = (
            cut["interval"]
            for cut in stability(frame[["x", "y"]], bootstrap=12, max_steps=1, strength=0)["x"]["cuts"]
        )
        holds.append(low <= truth <= high)
    assert sum(holds) >= 9


def test_a_cut_between_ordered_levels_is_named_by_the_level_above_it():
    frame, grades = planted(1, 400)[0], list("GFEDCBA")
    frame = frame.assign(grade=np.resize(grades, 400), day=np.arange(400))
    frame = frame.assign(y=frame.z + frame.grade.isin(list("CBA")))[["grade", "day", "y"]]
    found = stability(frame, order={"grade": grades}, time="day", folds=2, bootstrap=10)["grade"]["cuts"]
    assert {"cut": "C", "found": 1, "interval": ["C", "C"]} in found


def test_cuts_forced_on_pure_noise_are_not_stable():
    for seed in range(2):
        found = stability(planted(seed, 400, 0.0)[0], bootstrap=12, max_steps=2, strength=0)
        cuts = [cut for of_term in found.values() for cut in of_term["cuts"]]
        assert cuts and all(cut["found"] < 0.8 for cut in cuts)


@pytest.mark.parametrize(
    ("options", "variance_of_total"),
    [({}, 300), ({"group": "shop"}, 30 * 10**2), ({"count": "n"}, 300 * 4)],
)
def test_a_resample_draws_whole_cases_once_on_average(options, variance_of_total):
    frame = planted(0, 300)[0].assign(shop=np.arange(300) // 10, n=4)
    settings = FitSettings("y", columns=["x"], bootstrap=10, folds=2, **options)
    with opened(frame, read_options()) as table, prepare(table, settings, Resources()) as data:
        draws = [resampled(data, 0, number, InMemory, Speed()) for number in range(200)]
        totals = np.array([draw.rows.total(Shard.bin_counts)[0] for draw in draws])
        whole = data.rows.total(Shard.bin_counts)[0]
    assert abs(totals.mean() - whole) < 3 * np.sqrt(variance_of_total / 200)
    assert totals.var() == pytest.approx(variance_of_total, rel=0.3)


def test_the_band_of_a_mean_difference_is_as_wide_as_its_standard_error_says():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"arm": ["a", "b"] * 200, "y": rng.normal(size=400) + [0, 1] * 200})
    band = stability(frame, bootstrap=80, strength=1e-6)["arm"]["band"]
    # Each centred effect is half the difference of two means of 200 rows.
    assert np.subtract(band["high"], band["low"]) == pytest.approx([2 * 1.96 * 0.05] * 2, rel=0.2)


@pytest.mark.parametrize(
    "flags",
    [
        "lapsed --depth 2 --lambda 0.03",
        "region --lambda 0.03",
        "years --event ended --lambda 0.05",
        "years --event ended --lambda 0 --max-steps 2",
    ],
)
def test_the_model_is_unchanged_and_every_format_shows_the_resamples(binarsity, flags):
    target, *flags = flags.split()
    frame = policies(150).assign(
        ended=lambda rows: rows.claims > 0, years=lambda rows: rows.years / rows.cost**8
    )
    frame = frame[list({*FEATURES, target, *(["ended"] * (target == "years")), "cost"})]
    plain, _ = fit(binarsity, frame, target, "--bins", 8, *flags)
    model, outcome = fit(binarsity, frame, target, "--bins", 8, "--bootstrap", 10, *flags)
    assert all(item.pop("stability") for item in model["terms"]) and model["terms"] == plain["terms"]
    assert "10 resamples" in outcome.err and "of the resamples" in binarsity("explain", "model.json").out
    assert (
        "How often each cut"
        in binarsity("explain", "model.json", "--format", "html", "--base", "largest").out
    )
    loaded = binarsity_cli.load("model.json")
    assert loaded.bins().cut_found.between(0, 1).any() and loaded.plot().axes[0].collections
    assert term(loaded.to_dict(), "cost")["stability"]["kept"] > 0.5


def test_a_refit_has_errors_and_takes_no_bootstrap(binarsity):
    fit(binarsity, planted(0, 100)[0], "y", "--lambda", 0.1)
    outcome = binarsity(
        *[
            "fit",
            "train.csv",
            "--target",
            "y",
            "--bins-from",
            "model.json",
            "--bootstrap",
            "10",
            "-o",
            "b.json",
        ],
        status=2,
    )
    assert "--bootstrap" in outcome.err
