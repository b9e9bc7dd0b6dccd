"""95% intervals, from the influence of independent units: cases, or the groups that they come in.

With u the sum of weight times influence over a unit, and n units, a measure's variance is
n / (n - 1) * sum(u^2). The interval is Student's, on a scale on which the measure has no bounds: the logit
for a share, and the logarithm for a loss. Where a few units carry most of the variance, it is itself
uncertain, so the degrees of freedom are Satterthwaite's: 2 sum(u^2)^2 / (sum(u^4) - sum(u^2)^2 / n).
A sample most often misses a long tail, so on that side an interval reaches at least as far as the
Cornish-Fisher expansion, which adds skewness * (2 t^2 + 1) / 6 standard errors.
The logit does as much for a share.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.families.estimate import Bounds, Estimate
from binarsity_cli.model.families.measures import Scored
from binarsity_cli.model.scoring.groups import LOTS

Interval = tuple[float, float]
TAIL = 0.025
_WIDEST = 30.0
"""On the unbounded scale, where it is as good as no limit."""


@dataclass(frozen=True)
class Spread:
    """How the units' influences on one figure vary."""

    units: float
    effective_units: float
    """Kish's number: how many units of equal weight they are worth."""
    squares: float
    cubes: float = 0.0
    fourth_powers: float = 0.0
    """These two are left at zero where the figure's own size tells its variance, as that of a count does."""

    @property
    def error(self) -> float:
        """The standard error; NaN without two units."""
        if self.units < 2 or not math.isfinite(self.squares + self.fourth_powers):
            return math.nan
        return math.sqrt(self.squares * self.units / (self.units - 1))

    @property
    def quantile(self) -> float:
        from scipy.special import stdtrit

        freedom = self.units - 1 if self.fourth_powers else max(self.effective_units - 1, 1)
        unevenness = (
            self.fourth_powers / self.squares / self.squares - 1 / self.units if self.squares else 0.0
        )
        if unevenness > 0:
            freedom = min(freedom, max(2 / unevenness, 1))
        return float(stdtrit(freedom, 1 - TAIL))

    @property
    def skewness(self) -> float:
        return self.cubes / self.squares / math.sqrt(self.squares) if self.squares else 0.0


def interval(value: float, bounds: Bounds, spread: Spread, telling_share: float = 1.0) -> Interval | None:
    if math.isnan(spread.error):
        return None
    (low, high), quantile = bounds, spread.quantile
    margin = quantile * spread.error
    above, below = value - low, high - value
    if math.isfinite(high - low):
        if min(above, below) < 1e-12:
            # A perfect share shows no variance. Its limit is the exact one of so many trials without a miss.
            reach = (high - low) * (1 - TAIL ** (1 / max(spread.effective_units * telling_share, 1)))
            return (min(low, value), low + reach) if above < below else (high - reach, max(high, value))
        factor = math.exp(min(margin / above + margin / below, _WIDEST))
        lower, upper = (low + (high - low) * above / (above + below * by) for by in (factor, 1 / factor))
    elif 0 < above < math.inf:
        factor = math.exp(min(margin / above, _WIDEST))
        lower, upper = low + above / factor, low + above * factor
    elif 0 < below < math.inf:
        factor = math.exp(min(margin / below, _WIDEST))
        lower, upper = high - below * factor, high - below / factor
    else:
        lower, upper = value - margin, value + margin
    shift = spread.skewness * (2 * quantile**2 + 1) / 6 * spread.error
    if shift > 0 and high - low == math.inf:
        upper = max(upper, value + margin + shift)
    elif shift < 0 and low == -math.inf:
        lower = min(lower, value - margin + shift)
    return min(max(lower, low), value), max(min(upper, high), value)


def intervals(rows: Scored, estimates: Sequence[Estimate]) -> list[Interval | None]:
    """Of measures of these rows, in one pass."""
    with np.errstate(over="ignore", invalid="ignore"):
        spreads = _by_group(rows, estimates) if "group" in rows.others else _by_case(rows, estimates)
    return list(map(_of_estimate, estimates, spreads))


def _of_estimate(estimate: Estimate, spread: Spread) -> Interval | None:
    if estimate.optimism is None or not spread.error > 1e-12:
        limits = interval(estimate.value, estimate.bounds, spread, estimate.telling_share)
    else:
        limits = interval(estimate.value - estimate.optimism(spread.error), estimate.bounds, spread)
    if estimate.optimism is None or limits is None:
        return limits
    return max(limits[0], 0.0), max(limits[1], estimate.value)  # The largest gap cannot be negative.


def spread_of_groups(influences: Vector, weights: Vector) -> Spread:
    """From the sums of each group that holds a row."""
    squares, shares = influences**2, weights / weights.sum()
    powers = squares.sum(), squares @ influences, squares @ squares
    return Spread(len(weights), float(1 / (shares @ shares)), *(float(power) for power in powers))


def _by_case(rows: Scored, estimates: Sequence[Estimate]) -> list[Spread]:
    powers, squared_shares = np.zeros((len(estimates), 3)), 0.0
    for number, part in enumerate(rows.parts()):
        counts = part.column("count")
        case_weight = part.weight / counts
        squared_shares += float(counts @ (case_weight / rows.total_weight) ** 2)
        for sums, estimate in zip(powers, estimates, strict=True):
            by_case = case_weight * estimate.influence(number)
            squares = counts * by_case * by_case
            sums += squares.sum(), squares @ by_case, (squares * by_case) @ by_case
    return [Spread(rows.n_cases, 1 / squared_shares, *sums) for sums in powers.tolist()]


def _by_group(rows: Scored, estimates: Sequence[Estimate]) -> list[Spread]:
    is_held = np.zeros(LOTS, bool)
    for part in rows.parts():
        is_held[part.others["group"]] = True
    place_of_lot, n_groups = np.cumsum(is_held) - 1, int(is_held.sum())
    influences, weights = np.zeros((len(estimates), n_groups)), np.zeros(n_groups)
    for number, part in enumerate(rows.parts()):
        places = place_of_lot[part.others["group"]]
        weights += np.bincount(places, part.weight, n_groups)
        for sums, estimate in zip(influences, estimates, strict=True):
            sums += np.bincount(places, part.weight * estimate.influence(number), n_groups)
    return [spread_of_groups(sums, weights) for sums in influences]
