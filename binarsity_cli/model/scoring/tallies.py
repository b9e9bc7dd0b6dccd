"""The lines of a report: some rows' observed and predicted means, and an interval for the observed one.

The interval is for the mean that these rows would have in the long run. Its variance is that of the
residuals, so a prediction outside it is a sign of poor calibration. For the mean of new rows, whose
predictions vary as well, the target itself takes the residual's place.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.families.estimate import SHARE
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.families.measures import ByRow, Scored
from binarsity_cli.model.scoring.groups import LOTS
from binarsity_cli.model.scoring.intervals import TAIL, Interval, Spread, interval, spread_of_groups
from binarsity_cli.model.scoring.sizes import FEWEST_CASES

_MOST_CELLS, _FEWEST_LOTS = 1 << 20, 64
"""Groups need two sums for each line and lot, so with many lines they share fewer lots."""
_ROUNDING = 1e-9
_EXPOSURE, _RESIDUAL = 2, 5


@dataclass(frozen=True)
class Tally:
    """Some cases. From `exposure` on these are weighted means, and `observed` is NaN where it is withheld."""

    rows: int
    weight: float
    exposure: float
    observed: float
    predicted: float
    interval: Interval | None = None
    """Of `observed`."""

    def withheld(self) -> "Tally":
        return replace(self, observed=math.nan, interval=None)

    def discreet(self) -> "Tally":
        """Without the observed target, if it is that of a handful of cases."""
        return self if self.rows >= FEWEST_CASES else self.withheld()

    @property
    def observed_rate(self) -> float:
        return self.observed / self.exposure

    @property
    def predicted_rate(self) -> float:
        return self.predicted / self.exposure

    @property
    def rate_interval(self) -> Interval | None:
        return self.interval and (self.interval[0] / self.exposure, self.interval[1] / self.exposure)

    @property
    def ratio(self) -> float | None:
        """Actual over expected."""
        return self.observed / self.predicted if self.predicted and not math.isnan(self.observed) else None


@dataclass(frozen=True)
class Addends:
    """What each row of a part adds to its line. One part may go to the lines of many columns."""

    by_line: Matrix
    """Shape (rows, sums). First cases, weight, and the weighted exposure, target, prediction and residual.
    Without groups there follow r^2, r x, x^2, r^3 and r^4, for a case's weighted residual r and exposure x.
    """
    groups: np.ndarray | None

    @classmethod
    def of(cls, part: Scored, for_new_rows: bool = False) -> "Addends":
        counts, weight = part.column("count"), part.weight
        observed, predicted = (weight * values for values in part.family.compared(part))
        residual = observed if for_new_rows else observed - predicted
        exposure = weight * part.column("exposure")
        totals = [counts, weight, exposure, observed, predicted, residual]
        if "group" in part.others:
            return cls(np.column_stack(totals), part.others["group"])
        with np.errstate(over="ignore", invalid="ignore"):
            by_case = residual / counts
            squares = residual * by_case
            errors = [
                squares,
                by_case * exposure,
                exposure**2 / counts,
                squares * by_case,
                squares * by_case**2,
            ]
        return cls(np.array(totals + errors).T.copy(), None)


class Ledger:
    """Sums by line, from which any line or mix of lines gets its `Tally`."""

    def __init__(self, family: Family, n_lines: int, has_groups: bool, lines_in_all: int = 0) -> None:
        """`lines_in_all` counts those of all the ledgers that are in memory together."""
        self._family, self._has_groups = family, has_groups
        self._totals = np.zeros((6, n_lines))
        n_lots = min(max(_MOST_CELLS // max(n_lines, lines_in_all), _FEWEST_LOTS), LOTS)
        self._errors = np.zeros((2, n_lines, n_lots) if has_groups else (5, n_lines))

    @classmethod
    def of(
        cls, rows: Scored, n_lines: int = 1, line_of: ByRow | None = None, for_new_rows: bool = False
    ) -> "Ledger":
        ledger = cls(rows.family, n_lines, "group" in rows.others)
        for part in rows.parts():
            lines = np.zeros(len(part), np.intp) if line_of is None else np.asarray(line_of(part))
            ledger.add(lines, Addends.of(part, for_new_rows))
        return ledger

    @property
    def cases(self) -> Vector:
        return self._totals[0]

    @property
    def weights(self) -> Vector:
        return self._totals[1]

    @property
    def exposures(self) -> Vector:
        return self._totals[_EXPOSURE]

    def add(self, lines: Indices, addends: Addends) -> None:
        from scipy.sparse import csc_array

        # One product with the lines' indicators is several times faster than a count for each sum.
        n_rows, n_lines = len(lines), len(self.cases)
        indicators = csc_array((np.ones(n_rows), lines, np.arange(n_rows + 1)), (n_lines, n_rows))
        totals, errors = np.split((indicators @ addends.by_line).T, [len(self._totals)])
        self._totals += totals
        if addends.groups is None:
            self._errors += errors
            return
        n_lots = self._errors.shape[-1]
        cells = lines * n_lots + addends.groups.astype(np.intp) % n_lots
        for sums, values in zip(self._errors, addends.by_line.T[[_RESIDUAL, _EXPOSURE]], strict=True):
            np.add.at(sums.reshape(-1), cells, values)

    def mixed(self, shares: Vector) -> Tally | None:
        """Of this share of each line, and withheld for a handful of cases. None if that is no row."""
        lines = np.flatnonzero(shares * self.cases)
        if not len(lines):
            return None
        tally = self.tally(lines, shares[lines])
        return tally if shares @ self.cases > FEWEST_CASES - 1e-6 else tally.withheld()

    def tally(self, lines: Indices | list[int], shares: Vector | None = None) -> Tally:
        shares = np.ones(len(lines)) if shares is None else shares
        cases, weight, exposure, observed, predicted, residual = (self._totals[:, lines] @ shares).tolist()
        tally = Tally(round(cases), weight, exposure / weight, observed / weight, predicted / weight)
        if cases < FEWEST_CASES - 1e-6:
            return tally
        with np.errstate(all="ignore"):
            spread = self._spread(lines, shares, tally, residual / exposure)
        return replace(tally, interval=self._interval(tally.observed, spread))

    def _spread(self, lines: Indices | list[int], shares: Vector, tally: Tally, gap: float) -> Spread:
        """`gap` is the residual for each unit of exposure, which is no part of the noise."""
        weight = np.float64(tally.weight)
        if self._has_groups:
            residuals, exposures = shares @ self._errors[:, lines]
            is_held = exposures > 0
            return spread_of_groups((residuals - gap * exposures)[is_held] / weight, exposures[is_held])
        squares, products, exposure_squares = self._errors[:3, lines] @ shares**2 / weight**2
        centred = squares - 2 * gap * products + gap * gap * exposure_squares
        if centred < 1e-12 * squares:  # Equal residuals leave only rounding.
            centred = 0.0
        # The higher powers give only the shape of the residuals, which is taken from them as they are.
        scaled = shares / weight * math.sqrt(centred / squares if squares else 0.0)
        cubes, fourth_powers = (self._errors[power, lines] @ scaled**power for power in (3, 4))
        figures = tally.exposure * tally.exposure / exposure_squares, centred, cubes, fourth_powers
        return Spread(round(self.cases[lines].sum()), *map(float, figures))

    def _interval(self, observed: float, spread: Spread) -> Interval | None:
        family = self._family
        bounds = SHARE if family.has_classes else family.link.bounds
        is_count = family.has_classes or family.event_name == "events"
        if not math.isfinite(spread.effective_units):
            return None
        if observed == 0 and bounds == (0, math.inf):
            # No events: Poisson's exact limit. No claims say nothing of how large one could be.
            return (0.0, -math.log(TAIL) / spread.effective_units) if is_count and spread.units > 1 else None
        return interval(
            observed, bounds, replace(spread, cubes=0.0, fourth_powers=0.0) if is_count else spread
        )


@dataclass(frozen=True)
class Slicing:
    """Cuts rows, from the highest key down, where a running total reaches each of some marks.

    The rows whose key lies on a mark are shared out evenly, so their order does not matter. For that, rows
    fall into cells: above the first such key, on it, between it and the next, and so on.
    """

    key: ByRow
    marks: Vector
    keys_at_marks: Vector

    @classmethod
    def at(cls, rows: Scored, key: ByRow, size: ByRow, marks: Vector) -> "Slicing":
        keys_at_marks, is_ahead = np.empty(len(marks)), np.ones(len(marks), bool)
        for keys, piece in rows.running(key, lambda part: np.atleast_2d(size(part))):
            if len(keys):
                places = np.searchsorted(piece[0, 1:], marks[is_ahead] * (1 - _ROUNDING))
                keys_at_marks[is_ahead] = keys.take(places, mode="clip")
                is_ahead[is_ahead] = places == len(keys)
        return cls(key, marks, keys_at_marks)

    @property
    def n_cells(self) -> int:
        return 2 * len(np.unique(self.keys_at_marks)) + 1

    def cells(self, part: Scored) -> Indices:
        edges, negated = np.unique(-self.keys_at_marks), -np.asarray(self.key(part))
        passed = Intervals(edges).encode(negated).astype(np.intp)
        return 2 * passed - (np.append(np.nan, edges)[passed] == negated)

    def shares_above(self, sizes: Vector) -> Matrix:
        """From the cells' total sizes, the share of each that comes before each mark: (marks, cells)."""
        room = self.marks[:, None] - (np.cumsum(sizes) - sizes)
        slack = _ROUNDING * self.marks[:, None]
        shares = np.divide(room, sizes, out=np.zeros(room.shape), where=sizes > 0)
        return np.where(room >= sizes - slack, 1.0, np.where(room <= slack, 0.0, shares))
