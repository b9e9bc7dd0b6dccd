"""Cox's loss at given scores. One more sum over the shards turns each row's slope into a Poisson row's.

With r_t the weighted sum of exp(score) over the rows at risk at time t, and d_t the weight of its events, the
baseline hazard is the running sum of d_t / r_t. A row expects exp(score) times that hazard in events.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.families.cox import Cox
from binarsity_cli.model.families.links import LARGEST_SCORE
from binarsity_cli.model.families.timeline import Runs, Timeline
from binarsity_cli.model.solver.design import Effects
from binarsity_cli.model.solver.gram import Features, grouped_sums
from binarsity_cli.model.solver.rows import Rows
from binarsity_cli.model.solver.shard import Shard

_TINY = 1e-300
_SPANS, _MOST_SPANS, _EXACT_CELLS = 8, 256, 10_000_000


class Hazards(Cox):
    """The loss of a row is half its deviance: the partial likelihood less that of a perfect model."""

    def __init__(self, timeline: Timeline, events: Matrix, risks: Matrix) -> None:
        """The sums are by cell: over the training rows, and then over any that are held out."""
        self.timeline: Timeline = timeline
        trained, at_risk = events[0], np.maximum(timeline.from_here(risks[0]), _TINY)
        self.rates = trained / at_risk
        self.hazard = timeline.so_far(self.rates)
        self._log_risk = -np.log(np.maximum(self.rates, _TINY))
        self._events = trained
        if len(risks) > 1:
            # Verweij and van Houwelingen (1993): the loss of all rows less that of the training rows. What
            # held-out rows add to the training events' risk sets is charged to them, by their risk.
            more = np.maximum(timeline.from_here(risks[1]), _TINY)
            self._held_risk = np.log(at_risk + more) - np.log(np.maximum(trained + events[1], _TINY))
            self._held_hazard = timeline.so_far(trained * (np.log(at_risk + more) - np.log(at_risk)) / more)

    def __getstate__(self) -> dict[str, object]:
        """A worker needs only the tables that rows look up."""
        return {name: own for name, own in vars(self).items() if name not in ("timeline", "rates", "_events")}

    @property
    def perfect_loss(self) -> float:
        return float(self._events @ np.log(np.maximum(self._events, _TINY)))

    def fitted(self, score: Vector, target: Vector) -> Vector:
        return self.mean(score) * self.hazard.take(target.astype(np.intp) >> 1)

    curvature = information = fitted

    def loss_and_slope(self, score: Vector, target: Vector) -> tuple[Vector, Vector]:
        cell, event = _decoded(target)
        loss = event * (self._log_risk.take(cell) - score)
        if score.max(initial=0) > LARGEST_SCORE:  # Risks are clipped there, so the loss would fall for ever.
            loss += 2 * np.maximum(score - LARGEST_SCORE, 0)
        return loss, self.mean(score) * self.hazard.take(cell) - event

    def held_out_loss(self, score: Vector, target: Vector, loss: Vector) -> Vector:
        if not len(score):
            return loss
        cell, event = _decoded(target)
        return event * (self._held_risk.take(cell) - score) + self.mean(score) * self._held_hazard.take(cell)

    def coupling(
        self,
        total: Callable[..., np.ndarray],
        held_out: int | None,
        effects: Sequence[Effects],
        features: Sequence[Features],
        exact: bool,
    ) -> Matrix:
        """What the rows' own curvatures overstate, since each event compares only the rows at risk.

        Event times are pooled into spans, which leaves an upper bound on the Hessian. It is exact where each
        has a span of its own. The first feature is the intercept; it keeps its curvature, and does no harm.
        """
        size, n_strata = sum(map(len, features)), len(self.timeline.starts) - 1
        count = _EXACT_CELLS // size if exact else max(min(_SPANS * n_strata, _MOST_SPANS), 3 * n_strata)
        firsts, span, since_start, by_stratum = self._spans(count)
        ending, leaving = total(_span_sums, span, since_start, held_out, effects, features)
        later = by_stratum.running(leaving, -1) - leaving
        means = ending + np.add.reduceat(self.rates, firsts)[:, None] * later
        scaled, whole = means / np.sqrt(np.maximum(means[:, :1], _TINY)), means.sum(axis=0)
        return scaled.T @ scaled - np.outer(whole, whole / max(whole[0], _TINY))

    def _spans(self, count: int) -> tuple[Indices, Indices, Vector, Runs]:
        """About so many: each one's first cell, each cell's span and hazard within it, and each stratum's."""
        starts, n_cells = self.timeline.starts[:-1], len(self.timeline)
        firsts = np.union1d(
            starts, np.linspace(0, n_cells, min(count, n_cells), endpoint=False).astype(np.intp)
        )
        span = np.searchsorted(firsts, np.arange(n_cells), side="right") - 1
        since_start = Runs(np.append(firsts, n_cells)).running(self.rates, 1)
        return firsts, span, since_start, Runs(np.append(span[starts], len(firsts)))

    def risk_means(
        self, total: Callable[..., np.ndarray], effects: Sequence[Effects], features: Sequence[Features]
    ) -> "RiskMeans":
        """The first feature is the intercept."""
        firsts, span, since_start, by_stratum = self._spans(_EXACT_CELLS // sum(map(len, features)))
        at_risk = by_stratum.running(total(_span_sums, span, since_start, None, effects, features)[1], -1)
        means = at_risk / np.maximum(at_risk[:, :1], _TINY)
        gained = np.add.reduceat(self.rates, firsts)[:, None] * means
        return RiskMeans(span, since_start, means, by_stratum.running(gained, 1) - gained)

    def coupled_product(
        self, sample: Shard, held_out: int | None, effects: Sequence[Effects]
    ) -> Callable[[Vector], Vector]:
        """The same for one feature at a time, given and returned by row."""
        cell, timeline = _decoded(sample.target)[0], self.timeline
        risk = self.mean(sample.full_score(effects)) * sample.weights(held_out)
        at_risk = np.maximum(timeline.from_here(np.bincount(cell, risk, len(timeline))), _TINY)
        curvature = risk * self.hazard.take(cell)

        def product(values: Vector) -> Vector:
            means = timeline.from_here(np.bincount(cell, risk * values, len(timeline))) / at_risk
            overall = curvature @ values / max(curvature.sum(), _TINY)
            return risk * timeline.so_far(self.rates * means).take(cell) - curvature * overall

        return product


@dataclass(frozen=True)
class RiskMeans:
    """Each feature's mean over the rows at risk, by span of event times."""

    span: Indices
    since_start: Vector
    means: Matrix
    earlier: Matrix
    """The sum of the means times the hazard, over the stratum's earlier spans."""

    def correction(self, target: Vector, risk: Vector) -> Matrix:
        """What turns slope times feature into a score residual. Shape (features, rows)."""
        cell, event = _decoded(target)
        span = self.span[cell]
        return self.means[span].T * (event - risk * self.since_start[cell]) - self.earlier[span].T * risk


def hazards(timeline: Timeline, rows: Rows, held_out: int | None, effects: Sequence[Effects]) -> Hazards:
    size, sides = len(timeline), 1 + (held_out is not None)
    if (timeline, held_out) not in rows.kept:
        rows.kept[timeline, held_out] = _by_cell(rows, sides * size, size, held_out, None).reshape(
            sides, size
        )
    risks = _by_cell(rows, sides * size, size, held_out, effects).reshape(sides, size)
    return Hazards(timeline, rows.kept[timeline, held_out], risks)


def _by_cell(rows: Rows, length: int, *arguments: object) -> Vector:
    sums = np.zeros(length)
    for slots, values in rows.map(_cell_sums, *arguments):
        np.add.at(sums, slots, values)
    return sums


def _cell_sums(
    shard: Shard, size: int, held_out: int | None, effects: Sequence[Effects] | None
) -> tuple[Indices, Vector]:
    """The risks, or without effects the events. Held-out rows have a second run of cells."""
    slots, event = _decoded(shard.target)
    slots[shard.rows_of(held_out)] += size
    values = event.astype(np.float64) if effects is None else Cox.link.mean(shard.full_score(effects))
    values = shard.weighted(values, None)
    if len(slots) < 8 * size:
        return slots, values
    return np.arange(len(sums := np.bincount(slots, values))), sums.astype(np.float64)


def _decoded(target: Vector) -> tuple[Indices, Indices]:
    code = target.astype(np.intp)
    return code >> 1, code & 1


def _span_sums(
    shard: Shard,
    span: Indices,
    since_start: Vector,
    held_out: int | None,
    effects: Sequence[Effects],
    features: Sequence[Features],
) -> np.ndarray:
    """By the span in which rows leave: the features times their hazard within it, and times their risk."""
    cell = _decoded(shard.target)[0]
    risk = Cox.link.mean(shard.full_score(effects)) * shard.weights(held_out)
    return grouped_sums(
        shard.codes, span.take(cell), span[-1] + 1, np.array([risk * since_start.take(cell), risk]), features
    )
