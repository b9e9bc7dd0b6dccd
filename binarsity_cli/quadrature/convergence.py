"""Errors over several draws, sizes and methods, and the rate at which they fall."""

import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.notices import Progress, ignore
from binarsity_cli.quadrature.estimate import SquaredError, mean_error
from binarsity_cli.quadrature.rules import METHODS, Rule, check_request, draw_rules
from binarsity_cli.quadrature.targets import WeightFunction


@dataclass(frozen=True)
class Trial:
    """The draws of one method at one size."""

    method: str
    k: int
    errors: tuple[SquaredError, ...]
    best: Rule

    @property
    def mean(self) -> SquaredError:
        return mean_error(self.errors)

    @property
    def median(self) -> float:
        return statistics.median(error.value for error in self.errors)

    @property
    def standard_error(self) -> float:
        """Of the mean; NaN for a single random draw."""
        if len(self.errors) == 1:
            return math.nan if METHODS[self.method].random else 0.0
        return statistics.stdev(error.value for error in self.errors) / math.sqrt(len(self.errors))


def run_trials(
    g: WeightFunction,
    methods: Sequence[str],
    sizes: Sequence[int],
    draws: int,
    seed: int,
    advance: Progress = ignore,
) -> list[Trial]:
    """Each method and size has its own random stream, so a trial does not depend on which others are run."""
    plan = list(itertools.product(methods, sizes))
    for method, k in plan:
        check_request(g.space, method, k)
    trials = []
    for done, (method, k) in enumerate(plan):
        rng = np.random.default_rng([list(METHODS).index(method), k, seed])
        errors: list[SquaredError] = []
        best = None
        for rule in draw_rules(g, method, k, draws, rng):
            errors.append(rule.error)
            if best is None or rule.error.upper < best.error.upper:
                best = rule
            advance(f"{method}, k = {k}", (done + len(errors) / draws) / len(plan))
        assert best is not None
        trials.append(Trial(method, k, tuple(errors), best))
    return trials


def fitted_slopes(trials: Sequence[Trial]) -> dict[str, float | None]:
    """For each method, the slope of log mean squared error against log k over the sizes that are resolved."""
    slopes: dict[str, float | None] = {}
    for method in dict.fromkeys(trial.method for trial in trials):
        usable = [trial for trial in trials if trial.method == method and trial.mean.resolved]
        sizes, errors = [math.log(t.k) for t in usable], [math.log(t.mean.value) for t in usable]
        slopes[method] = statistics.linear_regression(sizes, errors).slope if len(set(sizes)) > 1 else None
    return slopes
