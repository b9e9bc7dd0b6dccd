"""Theorem 1 or 2 on replicates of one design, then the error with other numbers of rows and of columns."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from binarsity_cli.base.arrays import Matrix
from binarsity_cli.base.errors import InputError
from binarsity_cli.oracle.estimators import Estimator, exact_estimate
from binarsity_cli.oracle.kappa import SLIDES_CONE, Bracket, RestrictedEigenvalue
from binarsity_cli.oracle.replicate import Replicate, run_replicate
from binarsity_cli.oracle.scenario import NOISE_STREAM, Instance, Scenario, make_instance
from binarsity_cli.oracle.slopes import Slope, slope_of_draws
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

    @property
    def log_term(self) -> float:
        """The confidence plus log(d). The square of lambda is proportional to it, over n."""
        return self.instance.scenario.confidence + math.log(self.instance.steps.n_bins)


@dataclass(frozen=True)
class RegressionStudy:
    main: Simulation
    by_size: list[Simulation]
    by_width: list[Simulation]
    """At the rows of `main`, with its truth and its draws of the noise. Only the idle columns differ."""

    @property
    def asymptotic(self) -> list[Simulation]:
        """The sizes that the slope is fitted on: the large ones, or all if fewer than two are large."""
        large = [each for each in self.by_size if each.rows >= _ASYMPTOTIC_ROWS]
        return large if len(large) > 1 else self.by_size

    @property
    def slope_in_rows(self) -> Slope | None:
        return error_slope(self.asymptotic)

    @property
    def slope_in_bins(self) -> Slope | None:
        """Of log mean error against log(confidence + log d)."""
        if not self.by_width:
            return None
        return slope_of_draws([each.log_term for each in self.by_width], _errors(self.by_width), 1.0)


def error_slope(simulations: Sequence[Simulation]) -> Slope | None:
    """Of log mean error against log n."""
    return slope_of_draws([each.rows for each in simulations], _errors(simulations), -1.0)


def _errors(simulations: Sequence[Simulation]) -> Matrix:
    """Of as many draws as they all have, shape (simulations, draws)."""
    count = min(len(each.draws) for each in simulations)
    return np.array([[draw.error for draw in each.draws[:count]] for each in simulations])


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
    widths: Sequence[int] = (),
) -> RegressionStudy:
    """`sizes` are other numbers of rows, and `widths` other numbers of simulated columns."""
    if widths and min(*widths, scenario.features) < scenario.jumps:
        raise InputError(
            f"with fewer columns than its {scenario.jumps} jumps, the truth would change with the width.",
            "Raise --widths and --features, or lower --jumps.",
        )
    fewer = min(replicates, _REPLICATES_AT_OTHER_SIZES)
    by_width = []
    for features in sorted(set(widths) - {scenario.features}, reverse=True):
        instance = make_instance(replace(scenario, features=features), scenario.rows)
        by_width.append(_simulate(instance, fewer, estimator, workers, sharpen=False))
    sizes = default_sizes(scenario) if sizes is None else sizes
    simulations: list[Simulation] = []
    for rows in sorted({*sizes, scenario.rows}, reverse=True):  # So that too many rows are refused at once.
        instance, is_main = make_instance(scenario, rows), rows == scenario.rows
        count = replicates if is_main else fewer
        simulations.insert(0, _simulate(instance, count, estimator, workers, sharpen=is_main))
    main = next(each for each in simulations if each.rows == scenario.rows)
    if by_width:
        by_width.append(replace(main, draws=main.draws[:fewer]))
    return RegressionStudy(main, simulations, sorted(by_width, key=lambda each: each.log_term))


def _simulate(
    instance: Instance, count: int, estimator: Estimator, workers: Workers, sharpen: bool
) -> Simulation:
    steps, scenario = instance.steps, instance.scenario
    draws = workers.map(
        f"{steps.n_rows:,} rows, {steps.n_columns:,} columns",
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
