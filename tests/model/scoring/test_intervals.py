"""Intervals against simulation, finite differences and statsmodels."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight
from statsmodels.regression.linear_model import WLS

from binarsity_cli.model.families.estimate import UNBOUNDED
from binarsity_cli.model.families.measures import Scored
from binarsity_cli.model.scoring.intervals import intervals
from binarsity_cli.model.scoring.survival import survival_to
from binarsity_cli.model.scoring.tallies import Ledger
from binarsity_cli.model.scoring.tenths import tenths
from tests.simulated import FAMILIES, coverage, draw, estimates


@pytest.mark.parametrize("family", FAMILIES)
def test_a_rows_influence_is_the_derivative_in_its_weight(family):
    random = np.random.default_rng(1)
    rows = draw(family, 80, random, weighted=True)
    rows = replace(rows, score=rows.score.round(1))  # With ties.
    if family == "cox":
        rows.others.update(time=rows.others["time"].round(1), stratum=np.arange(80) % 3)
    direction = random.normal(size=80)
    direction -= direction.mean()
    above, below = (
        estimates(replace(rows, others=rows.others | {"weight": rows.weight + step * direction}))
        for step in (1e-6, -1e-6)
    )
    for name, estimate in estimates(rows).items():
        slope = (above[name].value - below[name].value) / 2e-6
        assert estimate.influence(0) @ direction == pytest.approx(slope, abs=1e-6), name
        assert estimate.influence(0) @ rows.weight == pytest.approx(0, abs=1e-9), name


@pytest.mark.parametrize(
    ("family", "group_size"), [("logistic", 1), ("logistic", 5), ("poisson", 5), ("gaussian", 1)]
)
def test_intervals_hold_the_truth_about_95_times_in_100(family, group_size):
    covered = coverage(family, 500, 400, group_size=group_size)
    measures = {name: share for name, share in covered.items() if name != "ks difference"}
    assert {name: share for name, share in measures.items() if not 0.92 <= share <= 0.98} == {}
    assert min(covered.values()) >= 0.92


def test_intervals_that_ignored_the_groups_would_be_too_narrow():
    assert coverage("gaussian", 500, 100, heeds_groups=False, group_size=10)["r2"] < 0.87


@pytest.mark.parametrize("group_size", [1, 5])
def test_a_tenths_interval_holds_its_true_mean_about_95_times_in_100(group_size):
    random, held = np.random.default_rng(0), []
    for _ in range(60):
        lines = tenths(draw("poisson", 1000, random, group_size), by_rate=True)
        held += [line.interval[0] <= line.predicted <= line.interval[1] for line in lines]
    assert 0.92 <= np.mean(held) <= 0.98


def test_grouped_and_weighted_errors_are_statsmodels_sandwich():
    rows = draw("gaussian", 6000, np.random.default_rng(2), group_size=4, weighted=True)

    def sandwich(values):
        fitted = WLS(values, np.ones(6000), rows.weight)
        return 1.96 * fitted.fit(cov_type="cluster", cov_kwds={"groups": rows.others["group"]}).bse[0]

    residuals = rows.target - rows.score
    mae, line = replace(estimates(rows)["mae"], bounds=UNBOUNDED), Ledger.of(rows).tally([0])
    for value, (low, high), values in (
        (mae.value, intervals(rows, [mae])[0], np.abs(residuals)),
        (line.observed, line.interval, residuals),
    ):  # The longer arm also allows for skewness.
        assert min(value - low, high - value) == pytest.approx(sandwich(values), rel=0.005)


def test_survival_has_greenwoods_variance():
    rows = draw("cox", 200, np.random.default_rng(3))
    rows.others["time"] = rows.others["time"].round(1)
    curve, ours = SurvfuncRight(rows.others["time"], rows.target), survival_to(rows, 0.8)
    last = np.searchsorted(curve.surv_times, 0.8, side="right") - 1
    assert ours.value == pytest.approx(curve.surv_prob[last])
    assert np.linalg.norm(ours.influence(0)) == pytest.approx(curve.surv_prob_se[last])


def test_a_perfect_share_and_no_events_get_the_exact_limits():
    target = (np.arange(50) < 10).astype(float)
    rows = Scored(FAMILIES["logistic"], target, 4 * target - 2)
    measured = rows.family.estimates(rows, rows.best_constant())
    for name, trials in (("accuracy", 50), ("auc", 10), ("ks", 10)):
        exact = stats.binomtest(trials, trials).proportion_ci().low
        exact = 2 * exact - 1 if name == "ks" else exact
        assert intervals(rows, [measured[name]])[0] == pytest.approx((exact, 1))
    no_claims = Scored(FAMILIES["poisson"], np.zeros(50), np.full(50, -3.0))
    assert Ledger.of(no_claims).tally([0]).interval == pytest.approx((0, stats.chi2.ppf(0.975, 2) / 2 / 50))


def test_survival_without_an_event_has_no_loss_and_no_concordance():
    rows = replace(draw("cox", 20, np.random.default_rng(0)), target=np.zeros(20))
    measured = rows.family.estimates(rows, rows)
    assert measured["concordance"] is None and intervals(rows, [measured["partial_log_loss"]]) == [(0, 0)]


def test_one_group_gives_no_interval():
    rows = draw("gaussian", 20, np.random.default_rng(0), group_size=20)
    assert intervals(rows, [estimates(rows)["rmse"]]) == [None]
