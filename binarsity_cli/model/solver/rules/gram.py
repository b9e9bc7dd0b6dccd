"""A Hessian X' W X between steps and rules that grows with them: only the rows of newcomers are computed.

Rules come and go in every round, so summing the whole matrix each time would cost most of the fit. The
entries between old features are only corrected, from the table's rows whose present curvature is far from
their W. A new rule moves few rows, but moves them far. If no row's W is off by more than a quarter, neither
is the curvature along any direction, and a Newton iteration leaves about a quarter of the error at most.

Every feature is written in terms of indicators, which are kept as one bit a row. W is rounded to 12 bits, so
that single precision adds up 4,096 rows exactly. Rules that are combinations of others, as many are, then
stay exactly so. A ramp is no indicator, and its values are looked up whenever they are needed.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.solver import speed
from binarsity_cli.model.solver.basis import Basis
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.hessian import Hessian, SummedHessian, count_active
from binarsity_cli.model.solver.problem import Point, Problem
from binarsity_cli.model.solver.ramps import Ramps
from binarsity_cli.model.solver.rules.block import RuleBlock
from binarsity_cli.model.solver.rules.clauses import Clause, Clauses, indicators
from binarsity_cli.model.solver.shard import Shard

_Key = Clauses | int
"""Of an indicator, or the number of a ramp."""

_WEIGHT_LEVELS = _BATCH_ROWS = 4096
"""Their product is 2^24, up to which single precision holds every integer."""
_DAMPING = 1e-5
"""Many rules are sums of others, and a singular Hessian would be factored afresh at every change."""


class GrowingGram:
    """It outlives the designs whose Hessians it gives."""

    def __init__(self, problem: Problem, sample: Shard) -> None:
        self._problem, self._sample = problem, sample
        self._training_rows = np.flatnonzero(sample.weights(problem.held_out))
        self._unit = 0.0
        self._weights = np.empty(0, np.float32)
        """W over the training rows, as whole multiples of the unit. Empty until the first `follow`."""
        self._summed_weights = self._weights
        """The W that the Gram matrix has so far."""
        self._slot: dict[_Key, int] = {}
        """Each indicator's row in the two arrays below."""
        self._bits = np.empty((0, -(-len(self._training_rows) // 8)), np.uint8)
        self._gram = np.empty((0, 0))

    @staticmethod
    def suits(design: Design) -> bool:
        return design.n_scores == 1 and design.spans.keys() <= {Basis.kind, Ramps.kind, RuleBlock.kind}

    def follow(self, point: Point, drift: float) -> bool:
        """Renew W in the rows where it is off by more than this share. True if the matrix starts afresh."""
        problem = self._problem
        if problem.family.quadratic and self._weights.size:
            return False
        curvatures = self._sample.curvatures(point.family, problem.held_out, point.effects)
        curvatures = curvatures[self._training_rows] / problem.total_weight
        unit_still_serves = 0 < curvatures.max() < (1 + drift) * _WEIGHT_LEVELS * self._unit
        if unit_still_serves:
            weights = _whole_units(curvatures, self._unit)
            is_off = np.abs(weights - self._weights) > drift * np.minimum(weights, self._weights)
            if is_off.mean() < speed.MOST_CORRECTED_ROWS:
                self._weights = np.where(is_off, weights, self._weights)
                return False
        self._unit = float(curvatures.max()) / _WEIGHT_LEVELS or 1.0
        self._weights, self._slot = _whole_units(curvatures, self._unit), {}
        return True

    def hessian(self, design: Design, indices: Indices) -> Matrix:
        """Between these coefficients, shape (indices, indices).

        Each feature is a main indicator, less a multiple of a centring one:

            feature    main                          centring                      multiple
            step       its bin and those above it    its whole chain               its centre
            level      its bin                       the column's averaged bins    minus its mean
            rule       the rule                      none

        With G the Gram matrix of the indicators and A that map, the Hessian is A G A'.
        """
        steps = design.steps.select(indices[indices < design.steps.size])
        columns, starts, stops = (steps.column - 1).tolist(), steps.start.tolist(), steps.stop.tolist()
        main_keys: list[_Key] = [()]  # The intercept is the rule without a clause.
        main_keys += [(Clause(columns[j], starts[j], stops[j]),) for j in range(1, len(steps))]
        for block in design.blocks[1:]:
            span = design.spans[block.kind]
            chosen = indices[(indices >= span.start) & (indices < span.stop)] - span.start
            main_keys += [block.keys[index] for index in chosen.tolist()]

        averaged = {column - 1: Clause.among(column - 1, bins) for column, bins in steps.averaged.items()}
        takes_mean = ~steps.is_step & np.isin(columns, list(averaged))
        multiple = np.where(takes_mean, -steps.mean, steps.centre)
        is_centred = np.flatnonzero(multiple)
        centring_keys: list[Clauses] = [
            (averaged[columns[j]] if takes_mean[j] else Clause(columns[j], 0, stops[j]),)
            for j in is_centred.tolist()
        ]

        slots = self._hold([*main_keys, *centring_keys], design.ramps)
        main_slots, centring_slots = slots[: len(main_keys)], slots[len(main_keys) :]
        features_by_slot = self._gram[main_slots]
        features_by_slot[is_centred] -= multiple[is_centred, None] * self._gram[centring_slots]
        hessian = features_by_slot.take(main_slots, axis=1)
        hessian[:, is_centred] -= multiple[is_centred] * features_by_slot.take(centring_slots, axis=1)
        hessian *= self._unit
        return hessian

    def _hold(self, wanted: Sequence[_Key], ramps: Ramps | None) -> Indices:
        """Keep just these indicators, and give the slot of each."""
        distinct = dict.fromkeys(wanted)
        old = [key for key in distinct if key in self._slot]
        new = [key for key in distinct if key not in self._slot]
        kept = np.array([self._slot[key] for key in old], np.intp)
        new_rules = [() if isinstance(key, int) else key for key in new]
        new_bits = (
            np.packbits(met, axis=1) for met in indicators(new_rules, self._sample.codes, self._training_rows)
        )
        self._bits = np.concatenate([self._bits[kept], *new_bits])
        self._slot = {key: slot for slot, key in enumerate([*old, *new])}
        gram = np.zeros((len(distinct), len(distinct)))
        gram[: len(old), : len(old)] = self._gram[kept].take(kept, axis=1)
        if old:
            changes = self._weights - self._summed_weights
            changed = np.flatnonzero(changes)
            if changed.size:
                self._add_rows(gram, range(len(old)), changed, changes[changed], ramps)
        if new:
            every_row = np.arange(len(self._weights))
            self._add_rows(gram, range(len(old), len(gram)), every_row, self._weights, ramps)
        self._gram, self._summed_weights = gram, self._weights
        return np.array([self._slot[key] for key in wanted])

    def _add_rows(
        self, gram: Matrix, slots: range, rows: Indices, weights: np.ndarray, ramps: Ramps | None
    ) -> None:
        """Add these training rows to the entries of the slots with each other, and with all earlier ones."""
        numbers = sorted(
            key for key, slot in self._slot.items() if isinstance(key, int) and slot < slots.stop
        )
        held_ramps = ramps.select(np.array(numbers)) if ramps and numbers else None
        ramp_slots = [self._slot[number] for number in numbers]
        # Strips that end at the diagonal skip most of the symmetric half.
        edges = [*slots[:: speed.RULE_HESSIAN_STRIP], slots.stop]
        strips = [slice(start, stop) for start, stop in itertools.pairwise(edges)]
        for start in range(0, len(rows), _BATCH_ROWS):
            batch, batch_weights = rows[start : start + _BATCH_ROWS], weights[start : start + _BATCH_ROWS]
            values = _unpacked(self._bits[: slots.stop], batch).astype(np.float32)
            if held_ramps is not None:
                values[ramp_slots] = held_ramps.on_rows(self._sample.codes, self._training_rows[batch])
            for strip in strips:
                gram[strip, : strip.stop] += (values[strip] * batch_weights) @ values[: strip.stop].T
        for strip in strips:
            gram[: strip.start, strip] = gram[strip, : strip.start].T


def _whole_units(curvatures: Vector, unit: float) -> np.ndarray:
    return np.clip(np.rint(curvatures / unit), 1, _WEIGHT_LEVELS).astype(np.float32)


def _unpacked(bits: np.ndarray, positions: Indices) -> np.ndarray:
    """The bits at these increasing positions of each row. A run from the start of a byte is far quicker."""
    first, last = positions[0], positions[-1]
    if first % 8 == 0 and last - first + 1 == len(positions):
        return np.unpackbits(bits[:, first // 8 : last // 8 + 1], axis=1, count=len(positions))
    return (bits.take(positions // 8, axis=1) >> (7 - positions % 8).astype(np.uint8)) & 1


class GrowingHessian:
    """The `HessianSource` of one solve: the growing matrix for as long as it serves, then a summed one."""

    def __init__(self, problem: Problem, gram: GrowingGram) -> None:
        self._problem, self._gram, self._summed = problem, gram, SummedHessian(problem)
        self._is_growing = gram.suits(problem.design)
        self._drift = speed.FIRST_RULE_DRIFT
        self._was_rejected, self._n_failures = False, 0

    def working_set_size(self, point: Point) -> int:
        rules = point.coefficients[point.design.spans.get(RuleBlock.kind, slice(0))]
        n_in_use = int(np.count_nonzero(rules))
        n_waiting = min(len(rules) - n_in_use, speed.new_rules_per_round(n_in_use))
        return count_active(point) + n_waiting + speed.SPARE_STEPS_WITH_RULES

    def reject_sample(self, sample_size: int) -> None:
        self._was_rejected = True
        self._summed.reject_sample(sample_size)

    def hessian(self, point: Point, indices: Indices) -> Hessian:
        if self._is_growing:
            is_renewed = self._gram.follow(point, self._drift)
            self._n_failures += self._was_rejected and not is_renewed
            self._is_growing = self._n_failures <= speed.RULE_HESSIAN_PATIENCE
            self._was_rejected, self._drift = False, speed.LATER_RULE_DRIFT
        if self._is_growing:
            sample_size = min(self._problem.speed.rule_sample, self._problem.rows.n_rows)
            hessian = Hessian(self._gram.hessian(point.design, indices), sample_size, speed.RULE_HESSIAN_COST)
        else:
            hessian = self._summed.hessian(point, indices)
        np.fill_diagonal(hessian.matrix, hessian.matrix.diagonal() * (1 + _DAMPING))
        return hessian
