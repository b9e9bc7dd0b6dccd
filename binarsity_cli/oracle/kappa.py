"""A bracket for the restricted eigenvalue, whose minimisation is not convex.

kappa^2(K) is the least |Z h|^2 / (n |h_K|^2) over the cone pen(h outside K) <= c pen(h_K). Any h in the cone
bounds it from above. Dropping the cone bounds it from below, and so does duality, sign pattern by pattern.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg
from scipy.optimize import nnls

from binarsity_cli.base.arrays import Indices, Vector
from binarsity_cli.oracle.steps import Steps

SLIDES_CONE = 3.0
_ZERO = 1e-11
_LARGEST_GRAM = 2500
_MOST_PATTERNS = 16
_MOST_ROWS_FOR_PATTERNS = 20_000
_ROUNDS, _STEPS_PER_ROUND = 12, 60
_CONSTRAINT_WEIGHT = 30.0


@dataclass(frozen=True)
class Bracket:
    """Of kappa squared."""

    low: float
    high: float


@dataclass(frozen=True)
class _Direction:
    """A vector h with |h_K| = 1, as inner products between the scores of its two parts."""

    inside: float
    cross: float
    outside: float
    penalty_ratio: float
    """pen(h_K) / pen(h outside K)."""

    def ratio(self, cone: float) -> float:
        """The least ratio that rescaling the outer part reaches within the cone."""
        share = min(max(-self.cross / self.outside, 0), cone * self.penalty_ratio) if self.outside else 0.0
        return self.inside + 2 * share * self.cross + share**2 * self.outside


@dataclass(frozen=True)
class _Dual:
    """The signed correlations of a unit vector with the steps: the least in K, the largest outside."""

    inside: float
    outside: float

    def floor(self, cone: float) -> float:
        """Under |Z h|^2 / n, for every h of this sign pattern in the cone with pen(h_K) = 1."""
        return max(0.0, self.inside - cone * self.outside) ** 2


class RestrictedEigenvalue:
    def __init__(self, steps: Steps, support: Indices, cones: Sequence[float] = ()) -> None:
        """The bracket is valid at any cone constant, and is sharpened at those in `cones`."""
        self._steps, self._support = steps, support
        self._directions: list[_Direction] = []
        self._duals: dict[tuple[int, ...], list[_Dual]] = {}
        others = np.setdiff1d(steps.usable, support)
        column = steps.basis.column
        self._without_cone(others[np.isin(column[others], column[support])][:_LARGEST_GRAM])
        is_small = len(others) <= min(_LARGEST_GRAM, max(steps.n_rows, 300))
        self._floor = self._without_cone(others) if is_small else 0.0
        if steps.n_rows > _MOST_ROWS_FOR_PATTERNS:
            return
        for cone in cones:
            bracket = self.bracket(cone)
            if bracket.low < bracket.high / 4:
                for pattern in itertools.islice(self._patterns(), _MOST_PATTERNS):
                    self._solve_pattern(pattern, cone)

    def bracket(self, cone: float = SLIDES_CONE) -> Bracket:
        high = min(direction.ratio(cone) for direction in self._directions)
        low = self._floor
        if len(self._duals) == 2 ** (len(self._support) - 1):
            floor = min(max(dual.floor(cone) for dual in duals) for duals in self._duals.values())
            low = max(low, floor * float(self._steps.basis.weight[self._support].min()) ** 2)
        return Bracket(*(value if value > _ZERO else 0.0 for value in (min(low, high), high)))

    def _patterns(self) -> Iterator[tuple[int, ...]]:
        return ((1, *rest) for rest in itertools.product((1, -1), repeat=len(self._support) - 1))

    def _without_cone(self, others: Indices) -> float:
        """The least ratio when only these other steps are free: an eigenvalue of a Schur complement."""
        size = len(self._support)
        gram = self._steps.gram(np.concatenate([self._support, others]))
        regression = np.zeros((0, size))
        if len(others):
            between = gram[size:, :size]
            regression = scipy.linalg.lstsq(gram[size:, size:], between, cond=1e-13, lapack_driver="gelsy")[0]
        values, vectors = np.linalg.eigh(gram[:size, :size] - gram[:size, size:] @ regression)
        self._add_direction(vectors[:, 0], others, -regression @ vectors[:, 0])
        return float(values[0])

    def _add_direction(self, inside: Vector, others: Indices, outside: Vector) -> None:
        steps, parts = self._steps, np.zeros((2, self._steps.basis.size))
        parts[0, self._support] = inside
        np.add.at(parts[1], others, outside)
        parts /= np.linalg.norm(inside)
        scores = np.array([steps.score(part) for part in parts])
        (inner, cross), (_, outer) = (scores @ scores.T / steps.n_rows).tolist()
        ratio = steps.basis.norm(parts[0]) / max(steps.basis.norm(parts[1]), 1e-300)
        self._directions.append(_Direction(inner, cross, outer, ratio))

    def _solve_pattern(self, pattern: tuple[int, ...], cone: float) -> None:
        """Minimise |Z h| for these signs of h_K and pen(h_K) = 1, taking in the steps that help most.

        Both bounds are evaluated afresh from the outcome, so they stay valid when it is inexact.
        """
        steps, size = self._steps, len(pattern)
        indices, signs = self._support, np.array(pattern, dtype=float)
        duals = self._duals.setdefault(pattern, [_Dual(0.0, 0.0)])
        for _ in range(_ROUNDS):
            units = signs / steps.basis.weight[indices]
            columns = steps.columns(indices) * units
            amounts = _least_combination(columns / math.sqrt(steps.n_rows), size, cone)
            score, values, used = columns @ amounts, amounts * units, indices
            reached = float(np.mean(score**2))
            if reached < _ZERO / 100:
                break
            correlations = steps.correlations(score) / math.sqrt(reached)
            inside = float(np.min(signs[:size] * correlations[self._support]))
            correlations[self._support] = 0
            duals.append(_Dual(inside, float(np.abs(correlations).max())))
            if duals[-1].floor(cone) > 0.8 * reached:
                break
            kept = (amounts > 0) | (np.arange(len(amounts)) < size)
            fresh = np.argsort(-np.abs(correlations), kind="stable")[:_STEPS_PER_ROUND]
            fresh = fresh[correlations[fresh] != 0]
            indices = np.concatenate([indices[kept], fresh])
            signs = np.concatenate([signs[kept], -np.sign(correlations[fresh])])
        self._add_direction(values[:size], used[size:], values[size:])


def _least_combination(columns: np.ndarray, size: int, cone: float) -> Vector:
    """Non-negative amounts of the shortest sum: about 1 in the first `size` columns, then up to `cone`."""
    factor = np.linalg.qr(columns, mode="r") if len(columns) > columns.shape[1] else columns
    is_first = np.arange(columns.shape[1] + 1) < size
    system = np.vstack(
        [np.pad(factor, ((0, 0), (0, 1))), _CONSTRAINT_WEIGHT * np.array([is_first, ~is_first])]
    )
    goal = np.concatenate([np.zeros(len(factor)), _CONSTRAINT_WEIGHT * np.array([1, cone])])
    return nnls(system, goal, maxiter=50 * len(is_first))[0][:-1]
