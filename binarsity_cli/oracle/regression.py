"""Theorem 1 or 2 on replicates of one design, then the error at other sizes."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from binarsity_cli.oracle.estimators import Estimator, exact_estimate
from binarsity_cli.oracle.kappa import SLIDES_CONE, Bracket, RestrictedEigenvalue
from binarsity_cli.oracle.replicate import Replicate, run_replicate
from binarsity_cli.oracle.scenario import NOISE_STREAM, Instance, Scenario, make_instance
from binarsity_cli.oracle.theorems import Inequalities, observed_cone
from binarsity_cli.oracle.verdicts import Check
from binarsity_cli.oracle.workers import Workers, spawned_seeds

_REPLICATES_AT_OTHER_SIZES = 20
_ASYMPTOTIC_ROWS = 2000
"""With fewer, the penalty shrinks whole jumps away and the error falls more slowly."""
_FEWEST_DEFAULT_ROWS, _MOST_DEFAULT_CELLS = 20, 2_000_000
_HEAVY_CELLS = 500_000


@dataclass(frozen=True)
class Simulation:
    """The replicates at one size."""

    instance: Instance
    draws: list[Replicate]
    kappa: Bracket
    checks: list[Check]
    zero_error: float

    @property
    def rows(self) -> int:
        return self.instance.steps.n_rows

    @property
    def mean_error(self) -> float:
        return statistics.fmean(draw.error for draw in self.draws)

    @property
    def standard_error(self) -> float:
        errors = [draw.error for draw in self.draws]
        return statistics.stdev(errors) / math.sqrt(len(errors)) if len(errors) > 1 else math.nan

    @property
    def rate(self) -> float:
        """log(d) / n."""
        return math.log(self.instance.steps.n_bins) / self.rows


@dataclass(frozen=True)
class RegressionStudy:
    main: Simulation
    by_size: list[Simulation]

    @property
    def asymptotic(self) -> list[Simulation]:
        """The sizes that the slope is fitted on: the large ones, or all if fewer than two are large."""
        large = [each for each in self.by_size if each.rows >= _ASYMPTOTIC_ROWS]
        return large if len(large) > 1 else self.by_size


def error_slope(simulations: Sequence[Simulation]) -> float | None:
    """Of log mean error against log n."""
    points = [(math.log(each.rows), math.log(each.mean_error)) for each in simulations if each.mean_error > 0]
    return statistics.linear_regression(*zip(*points, strict=True)).slope if len(points) > 1 else None


def default_sizes(scenario: Scenario) -> list[int]:
    """From a quarter of the rows to eight times as many, while they exist and stay cheap."""
    columns = scenario.features if scenario.table is None else len(scenario.table)
    most = min(scenario.most_rows, max(scenario.rows, _MOST_DEFAULT_CELLS // columns))
    doublings = [int(scenario.rows * 2**power) for power in range(-6, 4)]
    sizes = [size for size in doublings if _FEWEST_DEFAULT_ROWS <= size <= most]
    return sizes[-6:]


def check_regression(
    scenario: Scenario,
    replicates: int,
    sizes: Sequence[int] | None,
    workers: Workers,
    estimator: Estimator = exact_estimate,
) -> RegressionStudy:
    sizes = default_sizes(scenario) if sizes is None else sizes
    simulations: list[Simulation] = []
    for rows in sorted({*sizes, scenario.rows}, reverse=True):  # So that too many rows are refused at once.
        instance, is_main = make_instance(scenario, rows), rows == scenario.rows
        count = replicates if is_main else min(replicates, _REPLICATES_AT_OTHER_SIZES)
        simulations.insert(0, _simulate(instance, count, estimator, workers, sharpen=is_main))
    return RegressionStudy(next(each for each in simulations if each.rows == scenario.rows), simulations)


def _simulate(
    instance: Instance, count: int, estimator: Estimator, workers: Workers, sharpen: bool
) -> Simulation:
    steps, scenario = instance.steps, instance.scenario
    draws = workers.map(
        f"{steps.n_rows:,} rows",
        partial(run_replicate, instance, estimator),
        spawned_seeds(scenario.seed, (NOISE_STREAM, steps.n_rows), count),
        heavy=steps.codes.size >= _HEAVY_CELLS,
    )
    cones = [SLIDES_CONE]
    rhos = [draw.rho for draw in draws if draw.rho < 1]
    if scenario.model.has_ball and rhos:
        cones.append(observed_cone(float(np.max(rhos))))
    kappa = RestrictedEigenvalue(steps, instance.support, cones if sharpen else ())
    inequalities = Inequalities(instance, draws, kappa)
    return Simulation(instance, draws, kappa.bracket(), inequalities.checks(), inequalities.zero_error)
