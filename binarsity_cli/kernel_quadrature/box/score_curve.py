"""A stand-in for a law whose quantiles scipy finds by a search, at up to a tenth of a second each.

The normal score is smooth in the logarithm of the distance from the law's lower end, or in the inverse
hyperbolic sine if it has none. So a Chebyshev series needs few values of the distribution function, and
Newton's method inverts it. The rare points beyond the series are left to scipy.
"""

import math

import numpy as np
from numpy.polynomial import Chebyshev

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.errors import InputError
from binarsity_cli.kernel_quadrature.box.law import Law

_LAST_SCORE = 4.0
_DEGREE, _LAST_TERMS = 80, 8
_TOLERANCE = 1e-6
"""In the normal score."""
_NEWTON_STEPS = 4


class ScoreCurve:
    def __init__(self, law: Law) -> None:
        self._law = law
        self._low, self._median, self._high = law.at_scores(np.array([-_LAST_SCORE, 0, _LAST_SCORE]))
        self._unit = min(self._median - self._low, self._high - self._median) / _LAST_SCORE
        ends = self._compress(np.array([self._low, self._high]))
        self._series = Chebyshev.interpolate(lambda u: law.scores(self._expand(u)), _DEGREE, ends)
        self.error = float(np.abs(self._series.coef[-_LAST_TERMS:]).sum())
        """An estimate, in the normal score."""

    def scores(self, x: Vector) -> Vector:
        scores, is_covered = np.empty(len(x)), (self._low <= x) & (x <= self._high)
        scores[is_covered] = self._series(self._compress(x[is_covered]))
        scores[~is_covered] = self._law.scores(x[~is_covered])
        return scores

    def at_scores(self, scores: Vector) -> Vector:
        x, is_covered = np.empty(len(scores)), np.abs(scores) <= _LAST_SCORE
        (grid, on_grid), slope = self._series.linspace(1024), self._series.deriv()
        u = np.interp(scores[is_covered], on_grid.real, grid.real)
        for _ in range(_NEWTON_STEPS):
            u -= (self._series(u) - scores[is_covered]) / slope(u)
        x[is_covered] = self._expand(u)
        x[~is_covered] = self._law.at_scores(scores[~is_covered])
        return x

    def _compress(self, x: Vector) -> Vector:
        end = self._law.support[0]
        return np.log(x - end) if math.isfinite(end) else np.arcsinh((x - self._median) / self._unit)

    def _expand(self, u: Vector) -> Vector:
        end = self._law.support[0]
        return end + np.exp(u) if math.isfinite(end) else self._median + self._unit * np.sinh(u)


def score_curve(law: Law) -> ScoreCurve | None:
    """None if the law has a formula for its quantiles, or if the series does not converge."""
    if law.has_quantile_formula:
        return None
    try:
        with np.errstate(all="ignore"):
            curve = ScoreCurve(law)
    except InputError:  # scipy fails that far in a tail, where the nodes may never go.
        return None
    return curve if curve.error < _TOLERANCE else None
