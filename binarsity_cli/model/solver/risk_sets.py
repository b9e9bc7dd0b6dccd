"""Cox's partial likelihood, with Breslow's rule for ties, as a sum over rows.

At event time t let d_t be the weight of the events, and r_t the weighted sum of exp(score) over the rows at
risk. The baseline hazard is the running sum H(t) of the rates d_t / r_t. A row that leaves at time t has

    loss  = event * (log(r_t / d_t) - score),
    slope = exp(score) H(t) - event,

which is a Poisson row's slope with H(t) as its exposure. So one pass sums the r_t, and after it the `Hazards`
serve as a family like any other. Only the Hessian needs a correction: with m_t the features' mean over the
rows at risk, weighted by exp(score), it is X' diag(exp(score) H) X - sum_t d_t m_t m_t'.

A row is at risk at every event time of its stratum up to the one at which it leaves. With row weights v,

    r_t = sum over the rows at risk of v exp(score),    m_t = sum over them of v exp(score) x / r_t.

Event times are the cells of a `Timeline`, and a row's target is 2 * cell + event. Its `from_here` sums over a
cell and the later ones of its stratum, which gives r_t, and `so_far` over a cell and the earlier ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Array, Indices, Matrix, Vector
from binarsity_cli.model.families.cox import Cox
from binarsity_cli.model.families.links import LARGEST_SCORE
from binarsity_cli.model.families.timeline import Runs, Timeline
from binarsity_cli.model.solver import speed
from binarsity_cli.model.solver.design import Effects
from binarsity_cli.model.solver.gram import Features, grouped_sums
from binarsity_cli.model.solver.rows import Rows
from binarsity_cli.model.solver.shard import Shard

_TINY = 1e-300
_EXACT_CELLS = 10_000_000
"""Spans times features, where the Hessian should be exact. Past that, event times share a span."""
_ROUGH_SHARE = 1 - 1e-6
"""Of the correction. With all of it, a step that is constant in each stratum would have no curvature."""

Total = Callable[..., np.ndarray]
"""`Rows.total`, or the same for a sample."""


class Hazards(Cox):
    """Cox's family at given scores. A row's loss is half its deviance: zero for a perfect model."""

    timeline: Timeline

    def __init__(self, timeline: Timeline, events: Matrix, risks: Matrix) -> None:
        """The sums of events and of exp(score) over the rows that leave in each cell.

        Each has a row for the training rows, and then one for any that are held out.
        """
        self.timeline = timeline
        self._events = events[0]
        at_risk = np.maximum(timeline.from_here(risks[0]), _TINY)
        self.rates = self._events / at_risk
        self.hazard = timeline.so_far(self.rates)
        self._log_risk = -np.log(np.maximum(self.rates, _TINY))
        if len(risks) > 1:
            # Verweij and van Houwelingen (1993): the loss of all rows less that of the training rows. What
            # held-out rows add to the training events' risk sets is charged to them, by their risk. With
            # r', d' the held-out rows' sums, such a row's loss is
            #     event * (log((r_t + r'_t) / (d_t + d'_t)) - score)
            #     + exp(score) * sum_(s <= t) d_s log(1 + r'_s / r_s) / r'_s.
            held_at_risk = np.maximum(timeline.from_here(risks[1]), _TINY)
            log_all_at_risk = np.log(at_risk + held_at_risk)
            self._held_log_risk = log_all_at_risk - np.log(np.maximum(events.sum(axis=0), _TINY))
            charged = self._events * (log_all_at_risk - np.log(at_risk))
            self._held_hazard = timeline.so_far(charged / held_at_risk)

    def __getstate__(self) -> dict[str, object]:
        """A worker needs only the tables that rows look up."""
        left_out = ("timeline", "rates", "_events")
        return {name: value for name, value in vars(self).items() if name not in left_out}

    @property
    def perfect_loss(self) -> float:
        return float(self._events @ np.log(np.maximum(self._events, _TINY)))

    def fitted(self, score: Vector, target: Vector) -> Vector:
        """The events that each row expects."""
        return self.mean(score) * self.hazard.take(target.astype(np.intp) >> 1)

    curvature = information = fitted

    def loss_and_slope(self, score: Vector, target: Vector) -> tuple[Vector, Vector]:
        cell, event = _cell_and_event(target)
        loss = event * (self._log_risk.take(cell) - score)
        if score.max(initial=0) > LARGEST_SCORE:  # Risks are clipped there, so the loss would fall for ever.
            loss += 2 * np.maximum(score - LARGEST_SCORE, 0)
        return loss, self.mean(score) * self.hazard.take(cell) - event

    def held_out_loss(self, score: Vector, target: Vector, loss: Vector) -> Vector:
        if not len(score):
            return loss
        cell, event = _cell_and_event(target)
        of_its_event = event * (self._held_log_risk.take(cell) - score)
        return of_its_event + self.mean(score) * self._held_hazard.take(cell)

    def hessian_correction(
        self,
        total: Total,
        held_out: int | None,
        effects: Sequence[Effects],
        features: Sequence[Features],
        exact: bool,
    ) -> Matrix:
        """sum_t d_t m_t m_t', shape (features, features). The first feature must be the intercept.

        Event times are pooled into spans, which leaves an upper bound on the Hessian. It is exact where each
        has a span of its own. The part along the intercept is left out, so that it keeps some curvature.
        With D_s = sum d_t and M_s = sum d_t m_t over the times of span s, and D and M their totals, this is

            sum_s M_s M_s' / D_s - M M' / D.

        A row adds to M_s its v exp(score) x, times the hazard that it lives through within the span: part of
        it if the row leaves there, and all of it if the row outlasts the span.
        """
        n_strata = len(self.timeline.starts) - 1
        if exact:
            n_spans = _EXACT_CELLS // sum(map(len, features))
        else:
            n_spans = max(min(speed.COX_SPANS_PER_STRATUM * n_strata, speed.COX_SPANS), 3 * n_strata)
        spans = self._spans(n_spans)
        within, leaving = total(_span_sums, spans.of_cell, spans.hazard_within, held_out, effects, features)
        outlasting = spans.by_stratum.running(leaving, -1) - leaving
        # For each span, the sum of d_t m_t. The intercept's entry is thus the sum of d_t.
        event_sums = within + spans.hazard[:, None] * outlasting
        scaled = event_sums / np.sqrt(np.maximum(event_sums[:, :1], _TINY))
        overall = event_sums.sum(axis=0)
        correction = scaled.T @ scaled - np.outer(overall, overall / max(overall[0], _TINY))
        return correction if exact else correction * _ROUGH_SHARE

    def correction_product(
        self, sample: Shard, held_out: int | None, effects: Sequence[Effects]
    ) -> Callable[[Vector], Vector]:
        """The same correction as X' C X: the function that multiplies one feature's values, by row, by C.

        With m_t the risk sets' means of those values, and m their mean weighted by d_t, a row that leaves at
        time t gets v exp(score) (sum_(s <= t) m_s d_s / r_s - H(t) m).
        """
        timeline = self.timeline
        cell, _ = _cell_and_event(sample.target)
        risk = self.mean(sample.full_score(effects)) * sample.weights(held_out)
        at_risk = np.maximum(timeline.from_here(np.bincount(cell, risk, len(timeline))), _TINY)
        curvature = risk * self.hazard.take(cell)

        def product(values: Vector) -> Vector:
            means = timeline.from_here(np.bincount(cell, risk * values, len(timeline))) / at_risk
            overall = curvature @ values / max(curvature.sum(), _TINY)
            return _ROUGH_SHARE * (
                risk * timeline.so_far(self.rates * means).take(cell) - curvature * overall
            )

        return product

    def risk_means(
        self, total: Total, effects: Sequence[Effects], features: Sequence[Features]
    ) -> "RiskMeans":
        """The first feature must be the intercept."""
        spans = self._spans(_EXACT_CELLS // sum(map(len, features)))
        _, leaving = total(_span_sums, spans.of_cell, spans.hazard_within, None, effects, features)
        at_risk = spans.by_stratum.running(leaving, -1)
        means = at_risk / np.maximum(at_risk[:, :1], _TINY)
        weighted = spans.hazard[:, None] * means
        earlier = spans.by_stratum.running(weighted, 1) - weighted
        return RiskMeans(spans.of_cell, spans.hazard_within, means, earlier)

    def _spans(self, count: int) -> "_Spans":
        """About so many, of equally many event times."""
        stratum_starts, n_cells = self.timeline.starts[:-1], len(self.timeline)
        evenly = np.linspace(0, n_cells, min(count, n_cells), endpoint=False).astype(np.intp)
        first_cells = np.union1d(stratum_starts, evenly)
        of_cell = np.searchsorted(first_cells, np.arange(n_cells), side="right") - 1
        return _Spans(
            of_cell,
            hazard_within=Runs(np.append(first_cells, n_cells)).running(self.rates, 1),
            hazard=np.add.reduceat(self.rates, first_cells),
            by_stratum=Runs(np.append(of_cell[stratum_starts], len(first_cells))),
        )


@dataclass(frozen=True)
class _Spans:
    """Runs of event times, each within one stratum."""

    of_cell: Indices
    hazard_within: Vector
    """For each cell, since the start of its span."""
    hazard: Vector
    """Over each whole span."""
    by_stratum: Runs


@dataclass(frozen=True)
class RiskMeans:
    """The means m_t, by span of event times, for the sandwich covariance."""

    span_of_cell: Indices
    hazard_within: Vector
    means: Matrix
    """Shape (spans, features)."""
    earlier: Matrix
    """The sum of the means times the hazard, over the stratum's earlier spans."""

    def correction(self, target: Vector, risk: Vector) -> Matrix:
        """What turns slope times feature into a score residual. Shape (features, rows).

        For a row that leaves at time t, that is event * m_t - exp(score) * sum_(s <= t) m_s d_s / r_s.
        """
        cell, event = _cell_and_event(target)
        span = self.span_of_cell[cell]
        return self.means[span].T * (event - risk * self.hazard_within[cell]) - self.earlier[span].T * risk


def sum_risk_sets(
    timeline: Timeline, rows: Rows, held_out: int | None, effects: Sequence[Effects]
) -> Hazards:
    """One pass over the rows. The events do not depend on the scores, and are summed only once."""
    if (timeline, held_out) not in rows.cache:
        rows.cache[timeline, held_out] = _sum_by_cell(rows, len(timeline), held_out, None)
    risks = _sum_by_cell(rows, len(timeline), held_out, effects)
    return Hazards(timeline, rows.cache[timeline, held_out], risks)


def _sum_by_cell(rows: Rows, n_cells: int, held_out: int | None, effects: Sequence[Effects] | None) -> Matrix:
    sums = np.zeros(n_cells if held_out is None else 2 * n_cells)
    for slots, values in rows.map(_cell_terms, n_cells, held_out, effects):
        np.add.at(sums, slots, values)
    return sums.reshape(-1, n_cells)


def _cell_terms(
    shard: Shard, n_cells: int, held_out: int | None, effects: Sequence[Effects] | None
) -> tuple[Indices, Vector]:
    """Cells, and the risks to add to them; or without effects the events. Held-out rows have a second run."""
    slots, event = _cell_and_event(shard.target)
    slots[shard.rows_of(held_out)] += n_cells
    values = event.astype(np.float64) if effects is None else Cox.link.mean(shard.full_score(effects))
    values = shard.weighted(values, None)
    values[shard.rows_after(held_out)] = 0
    if len(slots) < speed.COX_ROWS_PER_CELL * n_cells:
        return slots, values
    sums = np.bincount(slots, values).astype(np.float64)
    return np.arange(len(sums)), sums


def _cell_and_event(target: Vector) -> tuple[Indices, Indices]:
    code = target.astype(np.intp)
    return code >> 1, code & 1


def _span_sums(
    shard: Shard,
    span_of_cell: Indices,
    hazard_within: Vector,
    held_out: int | None,
    effects: Sequence[Effects],
    features: Sequence[Features],
) -> Array:
    """Shape (2, spans, features), by the span in which rows leave.

    The features are weighted first by the events that the row expects within that span, and then by its risk.
    """
    cell, _ = _cell_and_event(shard.target)
    risk = Cox.link.mean(shard.full_score(effects)) * shard.weights(held_out)
    weightings = np.array([risk * hazard_within.take(cell), risk])
    return grouped_sums(shard.codes, span_of_cell.take(cell), span_of_cell[-1] + 1, weightings, features)
