"""The distribution of an output: its deviation, quantiles and probabilities, each with an interval.

No indicator is fitted. Many draws of the inputs go through the fitted function. The ends of an interval are
the same figure with every fitted value moved to that end of its own interval, plus the error of the draws.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Matrix, Vector
from binarsity_cli.base.errors import listed
from binarsity_cli.kernel_quadrature.box.deviation import counted_deviation, far_share, fitted_deviation
from binarsity_cli.kernel_quadrature.box.draws import Sample
from binarsity_cli.kernel_quadrature.box.emulator import MOMENT_DRAWS, likeliest_emulator
from binarsity_cli.kernel_quadrature.box.evidence import Basis, Counts, choose_basis, follows_laws
from binarsity_cli.kernel_quadrature.box.surface import Surface

_FEWEST_TAIL_DRAWS, _MOST_TAIL_DRAWS = 2**15, 2**18
_WORK = 2**27
"""Draws times runs times inputs: a few seconds."""
_TIE, _DISCRETE_TIE = 1e-6, 1e-4
"""As a share of the values' deviation. A fit returns a value that equals the threshold only that closely."""
_NONE_UNKNOWN = 1e-12
_HEAVY = 0.25
"""Of the variance, from the farthest values."""
_PLOTTED_TAIL = 1e-3
_PLOTTED_POINTS = 201


@dataclass(frozen=True)
class Figure:
    value: float
    interval: tuple[float, float]

    @property
    def half_width(self) -> float:
        return max(self.value - self.interval[0], self.interval[1] - self.value)


@dataclass(frozen=True)
class Distribution:
    basis: Basis
    is_whole: bool
    """Whether the output takes only whole numbers."""
    deviation: Figure
    quantiles: dict[float, Figure]
    """By level."""
    above: dict[float, Figure]
    """The probability of passing the threshold, if there is one."""
    thresholds: Vector
    curve: Matrix
    """For the plot, three rows: the probability above each of `thresholds`, and its interval's ends."""
    doubts: list[str]
    """Reasons not to trust the mean and the deviation."""
    cautions: list[str]
    """About the quantiles and the probability."""


def describe(
    surface: Surface, unexplored: float, levels: Sequence[float], threshold: float | None, seed: int
) -> Distribution:
    """`unexplored` is the share of the box that is far from every run."""
    asked = [] if threshold is None else [threshold]
    tails = Tails(surface, unexplored, draw_count(surface) if levels or asked else MOMENT_DRAWS, seed)
    quantiles = {level: tails.quantile(level) for level in levels}
    above = {value: tails.probability(value) for value in asked}
    thresholds = tails.plotted([*asked, *(figure.value for figure in quantiles.values())])
    return Distribution(
        tails.basis,
        tails.emulator.is_whole,
        tails.deviation(),
        quantiles,
        above,
        thresholds,
        tails.above(thresholds),
        list(tails.doubts()),
        list(tails.cautions(quantiles, above)),
    )


def draw_count(surface: Surface) -> int:
    affordable = _WORK // (len(surface.rows) * surface.box.dim)
    return min(max(2 ** (affordable.bit_length() - 1), _FEWEST_TAIL_DRAWS), _MOST_TAIL_DRAWS)


def _figure(value: float, low: float, high: float) -> Figure:
    return Figure(float(value), (float(min(low, value)), float(max(high, value))))


class Tails:
    """What the fit and the runs say, put together as the basis demands."""

    def __init__(self, surface: Surface, unexplored: float, n_draws: int, seed: int) -> None:
        self.surface, self.emulator = surface, likeliest_emulator(surface)
        self.is_sample = follows_laws(surface, unexplored)
        self.basis = choose_basis(self.emulator.surface, self.is_sample)
        self.outputs = self.emulator.outputs(n_draws, seed)
        self.counts = Counts(np.sort(surface.values[surface.sample]))

    def deviation(self) -> Figure:
        if self.basis is Basis.RUNS:
            return _figure(*counted_deviation(self.surface))
        value, low, high = fitted_deviation(self.emulator, self.outputs, self.surface.spread)
        if self.basis is Basis.BOTH and self.is_sample:
            counted, least, most = counted_deviation(self.surface)
            if not least <= value <= most:
                return _figure(counted, min(low, least), max(high, most))
        return _figure(value, low, high)

    def above(self, thresholds: Vector) -> Matrix:
        """Rows of estimates, lower ends and upper ends."""
        counted, least, most = self.counts.above(thresholds)
        if self.basis is Basis.RUNS:
            return np.array([counted, least, np.minimum(most, counted + self.surface.unknown)])
        tie = _DISCRETE_TIE if self.surface.box.is_discrete else _TIE
        outputs, passed = self.outputs, thresholds + tie * self.surface.spread
        shares = outputs.runs.above(passed)[0]
        low = np.min([np.subtract(*each.above(passed)) for each in outputs.lower], axis=0)
        high = np.max([np.add(*each.above(passed)) for each in outputs.upper], axis=0)
        if self.basis is Basis.BOTH:
            low, high = np.minimum(low, least), np.maximum(high, most)
            if self.is_sample:
                shares = np.where((least <= shares) & (shares <= most), shares, counted)
        return np.array([shares, low, high]).clip(0, 1)

    def probability(self, threshold: float) -> Figure:
        thresholds = np.array([threshold])
        share, low, high = self.above(thresholds)[:, 0]
        if share in (0, 1):  # Only what the fit has not seen could cross, and only the runs limit that.
            _, least, most = self.counts.above(thresholds)
            unknown = self.surface.unknown
            low, high = min(low, max(least[0], share - unknown)), max(high, min(most[0], share + unknown))
        return _figure(share, low, high)

    def quantile(self, level: float) -> Figure:
        outputs = self.outputs
        value = outputs.runs.quantiles(np.array([level]))[0]
        low = min(_quantile_bounds(each, level)[0] for each in outputs.lower)
        high = max(_quantile_bounds(each, level)[1] for each in outputs.upper)
        if self.basis is Basis.FIT:
            return _figure(value, low, high)
        counted, least, most = self.counts.quantile(level)
        if self.basis is Basis.RUNS or (self.is_sample and not least <= value <= most):
            value = counted
        lowest, highest = self._beyond_runs(low, high)
        least, most = least if np.isfinite(least) else lowest, most if np.isfinite(most) else highest
        if self.basis is Basis.RUNS:
            return _figure(value, least, most)
        return _figure(value, min(low, least), max(high, most))

    def _beyond_runs(self, low: float, high: float) -> tuple[float, float]:
        """Where the runs give no limit: the fit's ends, or twice as far from the median as the last run."""
        values, plateau = self.counts.values, self.surface.plateau
        if plateau and self.surface.is_constant:
            return plateau.level + plateau.extremes[0], plateau.level + plateau.extremes[1]
        if np.isin(values, (0, 1)).all():
            return 0, 1
        return min(low, 2 * values[0] - np.median(values)), max(high, 2 * values[-1] - np.median(values))

    def plotted(self, marks: Sequence[float]) -> Vector:
        """Even steps over the bulk of the distribution, and over the marks unless they are far beyond it."""
        low, high = self.counts.values[[0, -1]]
        if self.basis is not Basis.RUNS:
            low, high = self.outputs.runs.quantiles(np.array([_PLOTTED_TAIL, 1 - _PLOTTED_TAIL]))
        width = max(high - low, 1e-9 * abs(high)) if high > low else abs(high) or 1
        ends = [low, high, *(mark for mark in marks if low - 2 * width < mark < high + 2 * width)]
        if self.emulator.is_whole and max(np.abs(ends)) < 1e15:  # Each step then holds as many whole numbers.
            step = np.ceil((np.ptp(ends) + 1) / _PLOTTED_POINTS)
            return np.arange(np.floor(min(ends)) - 0.5 - step, max(ends) + 2 * step, step)
        return np.linspace(min(ends) - width / 20, max(ends) + width / 20, _PLOTTED_POINTS)

    def doubts(self) -> Iterator[str]:
        surface = self.surface
        pairs = zip(surface.box.inputs, surface.shares[1], strict=True)
        heavy = [each.name for each, share in pairs if share > 0.01 and each.has_heavy_tail]
        if heavy and far_share(self.outputs, surface.spread) > _HEAVY:
            yield (
                f"the heavy tail of {listed(heavy)} gives much of the variance from beyond every run. "
                "The mean and the deviation may be far off, or not exist. Rely on --quantiles instead."
            )

    def cautions(self, quantiles: dict[float, Figure], above: dict[float, Figure]) -> Iterator[str]:
        values = self.counts.values
        if (quantiles or above) and self.basis is not Basis.FIT and not self.is_sample:
            yield (
                "the fit is rough and the nodes do not follow the inputs' laws, so the tails' intervals "
                "cannot be trusted. Run the nodes that -k proposes."
            )
        for threshold, figure in above.items():
            if not values[0] <= threshold < values[-1] and self.surface.unknown > _NONE_UNKNOWN:
                yield self._beyond_caution(threshold, figure.value)
        unbounded = [level for level in quantiles if not np.isfinite(self.counts.quantile(level)).all()]
        if unbounded and self.basis is not Basis.FIT:
            yield (
                f"the fit is rough, and {len(values)} runs cannot bound the quantile at "
                f"{', '.join(map(str, unbounded))}. The far end of its interval is a guess. Use --add."
            )

    def _beyond_caution(self, threshold: float, probability: float) -> str:
        values = self.counts.values
        side = "above" if threshold >= values[-1] else "at or below"
        most = min(self.counts.above(values[-1:])[2][0], self.surface.unknown)
        finding = f"no run is {side} {threshold:.15g}"
        if probability not in (0, 1):
            finding += ", so the probability takes the function to continue smoothly beyond them"
        elif self.basis is not Basis.RUNS:
            finding += ", nor is any draw through the fit"
        return f"{finding}. The runs alone allow a share of up to {most:.2g} there."


def _quantile_bounds(sample: Sample, level: float) -> Vector:
    """For the error of the draws alone."""
    margin = sample.above(sample.quantiles(np.array([level])))[1][0]
    return sample.quantiles(np.array([level - margin, level + margin]))
