"""The standard errors of a refit: their coverage by simulation, and when there are none."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import binarsity_cli
from tests.policies import fit, term

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
COLUMNS = list("abcdefijkl")


@pytest.fixture
def bins(tmp_path):
    terms = [{"kind": "steps", "column": {"name": name, "kind": "number"}, "cuts": [0]} for name in COLUMNS]
    head = {"format": "binarsity-model", "format_version": 1, "family": "gaussian", "terms": terms}
    (path := tmp_path / "bins.json").write_text(
        json.dumps(head | {"target": {"name": "-", "kind": "number"}})
    )
    return path


def features(rng, n_rows):
    """Only the first has an effect, a jump of 0.5."""
    frame = pd.DataFrame(rng.normal(size=(n_rows, 10)), columns=COLUMNS)
    return frame, 0.5 * (frame.a >= 0)


def survey_weights(rng):
    frame, score = features(rng, 800)
    return frame.assign(y=score + rng.normal(size=800), w=rng.lognormal(3, 0.7, 800)), {"weight": "w"}


def claim_counts(rng):
    frame, score = features(rng, 800)
    claims = 1 + rng.poisson(9, 800)
    frame = frame.assign(y=rng.gamma(2 * claims, np.exp(score) / (2 * claims)), w=claims)
    return frame, {"weight": "w", "family": "gamma"}


def exposures(rng):
    frame, score = features(rng, 800)
    claims = 1 + rng.poisson(rng.exponential(3, 800))
    return frame.assign(y=rng.gamma(2 * claims, np.exp(score) / 2), n=claims), {
        "exposure": "n",
        "family": "gamma",
    }


def counts(rng):
    frame, score = features(rng, 3000)
    frame = np.sign(frame).assign(y=rng.random(3000) < 1 / (1 + np.exp(-score)))
    return frame.value_counts().reset_index(name="n"), {"count": "n"}


def groups(rng):
    frame, score = features(rng, 200)
    frame = frame.assign(y=score + rng.normal(size=200), g=np.arange(200)).loc[np.repeat(np.arange(200), 4)]
    return frame.assign(y=frame.y + rng.normal(size=800) / 2), {"group": "g"}


def copies(rng):
    frame, score = features(rng, 200)
    return pd.concat([frame.assign(y=score + rng.normal(size=200))] * 3), {}


def weighted_survival(rng):
    frame, score = features(rng, 800)
    life, watch = rng.exponential(np.exp(-score)), rng.exponential(2, 800)
    frame = frame.assign(y=np.minimum(life, watch), died=life < watch, w=rng.lognormal(3, 0.5, 800))
    return frame, {"weight": "w", "event": "died"}


def jumps_and_errors(frame, bins, **options):
    terms = binarsity_cli.fit(frame, "y", bins_from=bins, bins=2, threads=1, **options).to_dict()["terms"]
    jumps = [np.diff(item["effects"])[0] for item in terms]
    return np.array([jumps, [max(item["standard_errors_against_largest"]) for item in terms]])


@pytest.mark.parametrize(
    "table", [survey_weights, claim_counts, exposures, counts, groups, copies, weighted_survival]
)
def test_intervals_cover_the_truth_92_to_98_times_in_100(bins, table):
    rng, covered = np.random.default_rng(0), []
    for _ in range(40):
        frame, options = table(rng)
        jumps, errors = jumps_and_errors(frame, bins, **options)
        covered.append(np.abs(jumps - 0.5 * np.eye(10)[0]) < 1.96 * errors)
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("table", [survey_weights, claim_counts, weighted_survival])
def test_errors_depend_neither_on_the_scale_of_the_weights_nor_on_whether_they_are_whole(bins, table):
    frame, options = table(np.random.default_rng(0))
    frame["w"] = frame.w.round()
    expected = jumps_and_errors(frame, bins, **options)
    for weights in (frame.w * 137.5, frame.w * 0.005, frame.w + 1e-6 * (frame.index == 0)):
        assert jumps_and_errors(frame.assign(w=weights), bins, **options) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("grouped", [False, True])
def test_coxs_sandwich_equals_a_loop_over_risk_sets(bins, grouped):
    frame, options = weighted_survival(np.random.default_rng(0))
    frame = frame.head(120).assign(y=frame.y.round(1), s=np.arange(120) % 2, g=np.arange(120) // 3)
    jumps, errors = jumps_and_errors(frame, bins, **options, strata="s", group="g" if grouped else None)
    x, weight = (frame[COLUMNS] >= 0).to_numpy(float), frame.w.to_numpy()
    risk, hessian, residuals = weight * np.exp(x @ jumps), np.zeros((10, 10)), np.zeros_like(x)
    for row in np.flatnonzero(frame.died):
        share = risk * ((frame.y >= frame.y[row]) & (frame.s == frame.s[row])).to_numpy()
        share /= share.sum()
        centred = x - share @ x
        hessian += weight[row] * (centred.T * share) @ centred
        residuals[row] += weight[row] * centred[row]
        residuals -= weight[row] * share[:, None] * centred
    residuals = residuals.reshape(40, 3, 10).sum(axis=1) if grouped else residuals
    influence = np.linalg.solve(hessian, residuals.T)
    assert errors == pytest.approx(np.linalg.norm(influence, axis=1), rel=1e-6)


def noise(seed, n_rows=2000):
    rng = np.random.default_rng(seed)
    return features(rng, n_rows)[0].assign(y=rng.integers(2, size=n_rows))


def has_errors(binarsity, frame, source="chosen.json"):
    model, outcome = fit(binarsity, frame, "y", "--bins-from", source, "-q")
    found = any("standard_errors" in item for item in model["terms"])
    assert found == ("chose the bins" not in outcome.err) == (model["fit"]["errors"] != "none")
    return found


def test_the_rows_that_chose_the_bins_get_no_errors(binarsity):
    frame = noise(0)
    model, _ = fit(binarsity, frame, "y", "--max-steps", 12, "--lambda", 0)
    Path("chosen.json").write_text(json.dumps(model))
    for same in (frame, frame.sample(frac=1, random_state=0), frame.head(1200), pd.concat([noise(1), frame])):
        assert not has_errors(binarsity, same)
    assert has_errors(binarsity, frame.assign(y=noise(2).y))
    assert has_errors(binarsity, noise(1))
    Path("model.json").rename("refitted.json")
    assert has_errors(binarsity, noise(1), "refitted.json") and not has_errors(
        binarsity, frame, "refitted.json"
    )
    del model["terms"][0], model["terms"][0]["cuts"][0]
    Path("edited.json").write_text(json.dumps(model))
    assert not has_errors(binarsity, frame, "edited.json")


def test_bins_that_the_user_forced_have_errors_on_the_same_rows(binarsity):
    frame = noise(0, 300)
    fit(binarsity, frame, "y", "--unpenalized", "a", "--cuts", "a=0", "--lambda", 1)
    Path("model.json").rename("chosen.json")
    assert has_errors(binarsity, frame)


def test_a_refit_inherits_the_repeated_key_of_its_model(binarsity):
    frame = groups(np.random.default_rng(0))[0].rename(columns={"g": "customer_id"})
    fit(binarsity, frame.assign(y=frame.y + (frame.a > 0)), "y", "--max-steps", 1)
    Path("model.json").rename("chosen.json")
    frame = groups(np.random.default_rng(1))[0].rename(columns={"g": "customer_id"})
    model, _ = fit(binarsity, frame, "y", "--bins-from", "chosen.json")
    assert (model["fit"]["errors"], model["fit"]["group"]) == ("grouped", "customer_id") and term(model, "a")


def test_too_few_groups_give_no_errors_and_an_unknown_source_keeps_its_caveat(binarsity, bins):
    frame = noise(0, 200).assign(g=np.arange(200) % 4)
    model, outcome = fit(binarsity, frame, "y", "--bins-from", bins, "--group", "g")
    assert model["fit"]["errors"] == "none" and "4 groups are too few" in outcome.err
    assert "valid only if these rows played no part" in fit(binarsity, frame, "y", "--bins-from", bins)[1].err
