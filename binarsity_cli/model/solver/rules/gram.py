"""A Hessian between steps and rules that grows with them: only the rows of newcomers are computed.

Features are kept as bits. The rows' curvatures are rounded to 12 bits, so that single precision adds them up
exactly; rules that are combinations of others, as many are, then stay exactly so.
"""

from collections.abc import Sequence

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix
from binarsity_cli.model.solver.problem import Point, Problem
from binarsity_cli.model.solver.rules.clauses import Clause, Clauses, indicators
from binarsity_cli.model.solver.shard import Shard

_LEVELS = _BATCH_ROWS = 4096
_AT_ONCE = 256


class GrowingGram:
    def __init__(self, problem: Problem, sample: Shard) -> None:
        self._problem, self._sample = problem, sample
        self._rows = np.flatnonzero(sample.weights(problem.held_out))
        self._curvatures = np.zeros(len(self._rows))
        self._slot: dict[Clauses, int] = {}
        self._bits = np.empty((0, -(-len(self._rows) // 8)), np.uint8)
        self._gram = np.empty((0, 0))

    def follow(self, point: Point, change: float) -> bool:
        """Start afresh if the rows' curvatures have changed by more than this share."""
        problem = self._problem
        if problem.family.quadratic and self._slot:
            return False
        effects = point.design.applied(point.coefficients)
        now = (
            self._sample.curvatures(point.family, problem.held_out, effects)[self._rows]
            / problem.total_weight
        )
        if is_stale := bool(np.abs(now - self._curvatures).sum() > change * now.sum()):
            self._curvatures, self._slot = now, {}
        return is_stale

    def hessian(self, point: Point, indices: Indices) -> Matrix:
        """A step is the indicator of some bins, less its centre times the indicator of its whole chain.

        A level's indicator has no centre, but takes its mean in the column's averaged bins.
        """
        basis, rules = point.design.steps, point.design.blocks[-1].keys
        steps = basis.select(indices[indices < basis.size])
        columns, starts, stops = (own[1:].tolist() for own in (steps.column - 1, steps.start, steps.stop))
        features: list[Clauses] = [(), *((Clause(*own),) for own in zip(columns, starts, stops, strict=True))]
        features += [rules[index - basis.size] for index in indices[len(steps) :].tolist()]
        averaged = {column - 1: Clause.among(column - 1, bins) for column, bins in steps.averaged.items()}
        has_mean = ~steps.is_step & np.isin(steps.column - 1, list(averaged))
        centre = np.where(has_mean, -steps.mean, steps.centre)
        centred = np.flatnonzero(centre)
        chains: list[Clauses] = [
            (averaged[columns[at - 1]] if has_mean[at] else Clause(columns[at - 1], 0, stops[at - 1]),)
            for at in centred.tolist()
        ]
        slots = self._hold([*features, *chains])
        own, chain = slots[: len(features)], slots[len(features) :]
        half = self._gram[own]
        half[centred] -= centre[centred, None] * self._gram[chain]
        hessian = half.take(own, axis=1)
        hessian[:, centred] -= centre[centred] * half.take(chain, axis=1)
        return hessian

    def _hold(self, features: Sequence[Clauses]) -> Indices:
        """Keep just these features, and give the place of each."""
        wanted = dict.fromkeys(features)
        old, new = ([own for own in wanted if (own in self._slot) == is_old] for is_old in (True, False))
        kept = np.array([self._slot[own] for own in old], np.intp)
        met = indicators(new, self._sample.codes, self._rows)
        self._bits = np.concatenate([self._bits[kept], *(np.packbits(own, axis=1) for own in met)])
        gram = np.zeros((len(wanted), len(wanted)))
        gram[: len(old), : len(old)] = self._gram[kept].take(kept, axis=1)
        unit = self._curvatures.max() / _LEVELS or 1.0
        weights = np.maximum(np.rint(self._curvatures / unit), 1).astype(np.float32)
        spans = [slice(start, start + _AT_ONCE) for start in range(len(old), len(wanted), _AT_ONCE)]
        for start in range(0, len(weights) * bool(new), _BATCH_ROWS):
            own = weights[start : start + _BATCH_ROWS]
            bits = self._bits[:, start // 8 : (start + _BATCH_ROWS) // 8]
            values = np.unpackbits(bits, axis=1, count=len(own)).astype(np.float32)
            for span in spans:
                gram[span, : span.stop] += (values[span] * own) @ values[: span.stop].T
        gram[len(old) :] *= unit
        for span in spans:
            gram[: span.start, span] = gram[span, : span.start].T
        self._gram, self._slot = gram, {own: at for at, own in enumerate([*old, *new])}
        return np.array([self._slot[own] for own in features])
