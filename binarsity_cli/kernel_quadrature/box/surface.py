"""A function fitted to one column of runs: its mean, its shares of variance and its values.

This is Gaussian process regression, and the mean is Bayesian quadrature: a weighted sum of the values. The
weights are shrunk towards equal ones, by more as the kernel promises less. The interval is the wider of the
kernel's and a jackknife's. The shares are Sobol's indices of the fitted function.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import stdtrit

from binarsity_cli.base.arrays import EPSILON, Array, Indices, Matrix, Vector
from binarsity_cli.kernel_quadrature.box import kernel
from binarsity_cli.kernel_quadrature.box.inputs import Box
from binarsity_cli.kernel_quadrature.box.likelihood import likeliest_system
from binarsity_cli.kernel_quadrature.box.plateau import find_plateau
from binarsity_cli.kernel_quadrature.box.repeats import distinct_runs
from binarsity_cli.kernel_quadrature.box.system import fixed_system

LEVEL = 0.95
_EFFICIENT = 0.75
"""The plain average is used whole when the optimal weights leave this share of its squared error."""
_POINT_WIDENING = 1.25
"""The kernel was fitted to the left-out runs too, so their misses are a little smaller than new ones."""
_POINTS_AT_ONCE = 1024
_ROUNDING = 64 * EPSILON


@dataclass(frozen=True)
class Mean:
    integral: float
    interval: tuple[float, float]
    weights: Vector
    """For each row that was given. Copies of a run share its weight, and a failed run has none."""
    error_squared: float
    """Of those weights, for a function of unit scale."""

    @property
    def half_width(self) -> float:
        """To the farther end of the interval."""
        return max(self.integral - self.interval[0], self.interval[1] - self.integral)

    def widened(self, down: float, up: float) -> "Mean":
        """`down` is negative or zero."""
        return replace(self, interval=(self.interval[0] + down, self.interval[1] + up))


class Surface:
    """`values` are NaN where a run failed. Every result is in their units.

    To save time, the search for the kernel may be limited to `most_searched` of the runs.
    """

    def __init__(self, box: Box, points: Array, values: Vector, most_searched: int | None = None) -> None:
        self.box = box
        self.finished = ~np.isnan(values)
        # A pasted copy of a run is no evidence that the function is smooth or free of noise.
        self.points, self.values, leaders, self._run_of_row = distinct_runs(
            box, points[self.finished], values[self.finished]
        )
        self.rows = np.flatnonzero(self.finished)[leaders]
        """One for each distinct run."""
        self._centre = float(np.median(self.values))
        self._unit = float(np.abs(self.values - self._centre).max())
        self.is_constant = self._unit <= _ROUNDING * abs(self._centre)
        if self.is_constant:
            self._unit, self.values = 0.0, np.full(len(self.values), self._centre)
        self._average = np.bincount(self.sample) / len(self.sample)
        self.is_exact = len(self.sample) > len(self.rows)
        """Whether discrete nodes were run again, and always gave the same value."""
        self.unknown = max(1 - float(box.probabilities(self.points).sum()), 0) if self.is_exact else 1.0
        """The share of the box whose value no run has given."""
        self.plateau = find_plateau(self.values, LEVEL, self.unknown)
        self._scaled = (self.values - self._centre) / (self._unit or 1)
        features = box.features(self.points)
        if self.is_constant:
            self._system = fixed_system(features)
        else:
            self._system = likeliest_system(features, self._scaled, not self.is_exact, most_searched)
        self._coefficients = self._system.coefficients(self._scaled)
        self._scale = self._system.scale(self._scaled)
        self._misses = self._coefficients * self._system.left_out_variances
        self._freedom = max(len(self.rows) - box.dim - 1, 1)

    @property
    def sample(self) -> Indices:
        """The runs, each as often as it counts in an average. Discrete nodes repeat as they are likely."""
        return self._run_of_row if self.box.is_discrete else np.arange(len(self.rows))

    @property
    def spread(self) -> float:
        """The standard deviation of the values."""
        return self._unit * float(self._scaled.std())

    @property
    def noise(self) -> float:
        """The standard deviation of what the kernel takes for noise."""
        return self._unit * float(np.sqrt(self._scale * self._system.nugget))

    @property
    def misses(self) -> Vector:
        """Each run's value less its prediction from the others."""
        return self._unit * self._misses

    @property
    def relative_error(self) -> float:
        """The root mean square of the misses, over the standard deviation of the values."""
        return float(np.sqrt(np.mean(self._misses**2) / (self._scaled.var() or 1)))

    @property
    def standard_misses(self) -> Vector:
        """The misses in units of their own standard errors."""
        return self._misses / np.sqrt((self._scale or 1) * self._system.left_out_variances)

    @cached_property
    def mean(self) -> Mean:
        system, equal = self._system, self._average
        # A kernel that promises little over the plain average, or predicts badly, is a poor model of the
        # function. The average is then safer, and under the kernel it costs little.
        efficiency = system.error_squared / system.error_squared_of(equal)
        shrinkage = min(1, efficiency / (_EFFICIENT * max(1 - self.relative_error**2, 0.25))) ** 2
        shrinkage *= self.unknown
        weights = shrinkage * equal + (1 - shrinkage) * system.weights
        error_squared = system.error_squared_of(weights)
        integral = self._centre + self._unit * float(weights @ self._scaled)
        half_width = 0.0
        if not self.is_constant:
            by_kernel = _student(self._freedom) * np.sqrt(self._scale * error_squared)
            scaled = max(by_kernel, self._jackknife_half_width()) * self._skew_widening()
            scaled += self._scaled.std() * sum(each.law_error for each in self.box.inputs)
            half_width = float(self._unit * scaled + np.spacing(abs(integral)))
        return Mean(integral, self._interval(integral, half_width), self._by_row(weights), error_squared)

    def _interval(self, integral: float, half_width: float) -> tuple[float, float]:
        low, high = integral - half_width, integral + half_width
        if self.plateau:
            low, high = min(low, self.plateau.interval[0]), max(high, self.plateau.interval[1])
        if np.isin(self.values, (0, 1)).all():  # The mean of an indicator is a probability.
            low, high = max(low, min(integral, 0.0)), min(high, max(integral, 1.0))
        return low, high

    def _jackknife_half_width(self) -> float:
        """Leaving a run out moves the integral by its weight times its miss.

        That sees what the kernel's own error does not: a function that is harder in one place, such as a
        steep corner. Satterthwaite's degrees of freedom widen it when a few runs make up the sum.
        """
        squares = np.square(self._system.weights * self._misses)
        freedom = min(self._freedom, 3 * squares.sum() ** 2 / (squares @ squares))
        return _student(freedom) * float(np.sqrt(self.unknown * squares.sum()))

    def _skew_widening(self) -> float:
        """Runs that miss the top of a peak understate the mean and its error together."""
        skewness = np.mean((self._scaled - self._scaled.mean()) ** 3) / self._scaled.std() ** 3
        return min(float(np.hypot(1, skewness / 2)), 2)

    @property
    def plain_mean(self) -> Mean:
        """The average of the runs, with an interval that holds that of `mean`."""
        equal = self._average
        integral = self._centre + self._unit * float(equal @ self._scaled)
        low, high = self.mean.interval
        half_width = max(integral - low, high - integral)
        interval = (low, high) if self.is_constant else self._interval(integral, half_width)
        return Mean(integral, interval, self._by_row(equal), self._system.error_squared_of(equal))

    def mean_of_sample(self) -> Mean:
        """`mean`, unless it is farther from the plain average than runs that follow the laws allow.

        A kernel that was fitted to a jump can swing widely in the tail of an unbounded input.
        """
        plain, values = self.plain_mean, self._scaled[self.sample]
        if self.is_constant:
            return self.mean
        standard_error = self._unit * float(values.std(ddof=1)) / len(values) ** 0.5
        half_width = _student(len(values) - 1) * standard_error * self._skew_widening()
        if abs(self.mean.integral - plain.integral) <= half_width:
            return self.mean
        return replace(plain, interval=self._interval(plain.integral, half_width))

    @cached_property
    def shares(self) -> tuple[Vector, Vector]:
        """Each input's share of the fitted function's variance: alone, and with all its interactions."""
        if self.is_constant:
            return np.zeros(self.box.dim), np.zeros(self.box.dim)
        system = self._system
        alone, shared, together = kernel.variances(system.spectrum, system.features, self._coefficients)
        variance = alone.sum() + max(together, shared.max(), 0)
        return alone / variance, (alone + shared.clip(0)) / variance

    def main_effect(self, axis: int, x: Vector) -> Vector:
        """The fitted function's mean over the other inputs, less its mean over all."""
        system, each = self._system, self.box.inputs[axis]
        by_degree = system.spectrum[axis] * (self._coefficients @ system.features[axis])
        return self._unit * (each.polynomials(each.to_standard(x))[:, 1:] @ by_degree)

    def at(self, points: Array) -> tuple[Vector, Vector]:
        """The fitted values, and half the width of the interval for a new run at each point."""
        values, variances = np.empty((2, len(points)))
        for start in range(0, len(points), _POINTS_AT_ONCE):
            rows = slice(start, start + _POINTS_AT_ONCE)
            cross, variances[rows] = self._system.predict(self.box.features(points[rows]))
            values[rows] = self._system.weights @ self._scaled + cross @ self._coefficients
        bounds = self.reach * self._unit * np.sqrt(self._scale * variances)
        return self._centre + self._unit * values, bounds

    @cached_property
    def reach(self) -> float:
        """Half the width of the interval at a point, in the kernel's standard errors."""
        seen = float(np.quantile(np.abs(self.standard_misses), LEVEL))
        return _POINT_WIDENING * max(_student(self._freedom), seen)

    @property
    def deviance(self) -> float:
        """Minus twice the log likelihood for each run, up to a constant, to compare fits to the same runs."""
        system = self._system
        return float(
            2 * np.log(self._unit) + np.log(self._scale) + system.log_determinant / (system.size - 1)
        )

    def posterior(self, count: int, rng: np.random.Generator) -> Callable[[Array], tuple[Vector, Matrix]]:
        """From features to the fitted values, and to `count` functions that the fit's error may be.

        This is Matheron's rule: draw a function from the kernel, fit it at the nodes, and keep the miss.
        The errors are in units of `spread`.
        """
        system = self._system
        normals = rng.standard_normal((self.box.dim, kernel.DEGREE, count))
        drawn = partial(kernel.draw_functions, system.spectrum, normals)
        at_nodes = np.column_stack([self._scaled, drawn(system.features) + system.draw_noise(count, rng)])
        constants, coefficients = system.weights @ at_nodes, system.coefficients(at_nodes)
        size = np.sqrt(self._scale / (self._scaled.var() or 1))

        def evaluate(features: Array) -> tuple[Vector, Matrix]:
            fitted = constants + system.cross(features) @ coefficients
            return self._centre + self._unit * fitted[:, 0], size * (drawn(features) - fitted[:, 1:])

        return evaluate

    def _by_row(self, weights: Vector) -> Vector:
        by_row = np.zeros(len(self.finished))
        by_row[self.finished] = (weights / np.bincount(self._run_of_row))[self._run_of_row]
        return by_row


def _student(freedom: float) -> float:
    """Half the width of the interval, in standard errors."""
    return float(stdtrit(freedom, (1 + LEVEL) / 2))
