"""Measures of a ranking: the area under its curve, its widest gap, and its average precision.

Rows are taken from the highest key down. Each spends one amount and gains another: a negative and a positive
label for the ROC curve, the exposure and the target for the Lorenz curve. One sort gives the three exact
values, and an outline of the curve. A row's influence is looked up in the outline, so a long table needs no
second sort. For the area it is the row's placement value, as in DeLong's variance.
"""

from functools import lru_cache, partial
from statistics import NormalDist

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.model.families.estimate import SHARE, SIGNED_SHARE, Estimate
from binarsity_cli.model.families.measures import ByRow, Scored

_OUTLINE_STEPS = 2048
"""Along each axis. Rows within one step count as tied, in their influence alone."""


class Ranking:
    def __init__(self, rows: Scored, key: ByRow) -> None:
        """Both of the family's ranked amounts must have a total above zero."""
        self._rows, self._key = rows, key
        self._totals = totals = rows.totals(rows.family.ranked)[:, None]
        self._rarer_share = float(min(totals.min() / rows.total_weight, 1.0))
        self._area = self._precision = 0.0
        self._gap_key, self._gap_shares = np.inf, np.zeros(2)
        outline = []
        for keys, piece in rows.running(key, rows.family.ranked):
            if not len(keys):
                continue
            shares = piece / totals
            self._area += float(np.diff(shares[0]) @ (shares[1, 1:] + shares[1, :-1]) / 2)
            self._precision += float(np.diff(shares[1]) @ (piece[1, 1:] / piece[:, 1:].sum(axis=0)))
            gaps = _gap(shares[:, 1:])
            if gaps.max() > _gap(self._gap_shares):
                self._gap_key, self._gap_shares = keys[gaps.argmax()], shares[:, 1 + gaps.argmax()].copy()
            ends = np.flatnonzero(_ends_a_step(shares[:, 1:]))
            outline.append(np.vstack([keys[ends], shares[:, 1 + ends]]))
        points = np.hstack(outline)
        points = points[:, _ends_a_step(points[1:])]
        self._negated_keys = -points[0]
        self._shares = np.hstack([np.zeros((2, 1)), points[1:]])
        """Spent and gained before each step, and after the last: shape (2, steps + 1)."""
        negated_keys = self._negated_keys

        @lru_cache(maxsize=1)
        def placed(number: int) -> tuple[Matrix, Indices]:
            """Each row's two amounts as shares of their totals, and its step."""
            part = rows.part(number)
            steps = np.searchsorted(negated_keys[:-1], -np.asarray(key(part)))
            return np.array(rows.family.ranked(part)) / totals, steps

        self._placed = placed

    def area(self) -> Estimate:
        """A tie counts half."""
        area = min(self._area, 1.0)
        spent_above, gained_above = (self._shares[:, 1:] + self._shares[:, :-1]) / 2

        def influence(number: int) -> Vector:
            (spent, gained), steps = self._placed(number)
            return spent * (gained_above - area)[steps] + gained * (1 - spent_above - area)[steps]

        return Estimate(area, influence, SHARE, self._rarer_share)

    @staticmethod
    def gini(area: Estimate) -> Estimate:
        return area.mapped(round(2 * area.value - 1, 13) + 0.0, 2, SIGNED_SHARE)

    def widest_gap(self) -> Estimate:
        """Kolmogorov and Smirnov's statistic. To first order, the key at which it lies does not move."""
        spent_above, gained_above = self._gap_shares
        gap = float(gained_above - spent_above)

        def influence(number: int) -> Vector:
            spent, gained = self._placed(number)[0]
            is_above = np.asarray(self._key(self._rows.part(number))) >= self._gap_key
            return np.sign(gap) * (gained * (is_above - gained_above) - spent * (is_above - spent_above))

        value = min(abs(gap), 1.0)
        return Estimate(value, influence, SIGNED_SHARE, self._rarer_share, partial(_optimism, value))

    def average_precision(self) -> Estimate:
        """A row moves its own precision's weight in the mean, and the precision at every lower key."""
        average, (all_spent, all_gained) = min(self._precision, 1.0), self._totals[:, 0]
        taken = self._shares[:, 1:] * self._totals
        precision = taken[1] / taken.sum(axis=0)
        leverage = np.diff(self._shares[1]) / taken.sum(axis=0)
        by_spent = -all_spent * np.cumsum((leverage * precision)[::-1])[::-1]
        by_gained = all_gained * np.cumsum((leverage * (1 - precision))[::-1])[::-1] + precision - average

        def influence(number: int) -> Vector:
            (spent, gained), steps = self._placed(number)
            return spent * by_spent[steps] + gained * by_gained[steps]

        return Estimate(average, influence, SHARE, self._rarer_share)


def _optimism(gap: float, error: float) -> float:
    """Near its peak the gap is a parabola, -c t^2 / 2, plus a Brownian motion of variance v t.

    That raises the peak by about (v^2 / c)^(1/3). Here c and v are those of two normal laws with this gap and
    standard error. Heavily tied scores have no optimism at all, so half of it is allowed for.
    """
    normal, share = NormalDist(), min(max((1 + gap) / 2, 0.501), 0.999)
    midpoint = normal.inv_cdf(share)
    curvature, variance = 2 * midpoint / normal.pdf(midpoint), error**2 / (share * (1 - share))
    return float(min((variance**2 / curvature) ** (1 / 3) / 2, gap))


def _gap(shares: Matrix) -> Vector:
    """Rounded, so that the first of equal gaps wins however they were summed."""
    return np.abs(shares[1] - shares[0]).round(13)


def _ends_a_step(shares: Matrix) -> Mask:
    steps = np.floor(shares.sum(axis=0) * _OUTLINE_STEPS + 1e-6)
    return np.append(steps[1:] != steps[:-1], True)
