"""Errors over several draws, sizes and methods, and the rate at which they fall."""

import itertools
import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.notices import Progress, ignore
from binarsity_cli.kernel_quadrature.estimate import SquaredError, mean_error
from binarsity_cli.kernel_quadrature.rules import METHODS, Rule, check_request, draw_rules
from binarsity_cli.kernel_quadrature.targets import WeightFunction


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
            return 0.0 if self.method in METHODS and not METHODS[self.method].random else math.nan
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

    def rules(method: str, k: int) -> Iterator[Rule]:
        return draw_rules(g, method, k, draws, np.random.default_rng([list(METHODS).index(method), k, seed]))

    return collect_trials(plan, rules, draws, advance)


def collect_trials(
    plan: Sequence[tuple[str, int]],
    rules: Callable[[str, int], Iterator[Rule]],
    draws: int,
    advance: Progress,
) -> list[Trial]:
    """A trial for each method and size of the plan, from at most `draws` rules."""
    trials = []
    for done, (method, k) in enumerate(plan):
        errors: list[SquaredError] = []
        best = None
        for rule in rules(method, k):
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
