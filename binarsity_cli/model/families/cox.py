"""Survival: Cox's proportional hazards, with Breslow's rule for ties.

In the solver a target is 2 * cell + event, with the cells of a `Timeline`. A row's loss depends on who else
is at risk, so the loss itself is in `solver/risk_sets.py`, which sums the risk sets before each pass.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from binarsity_cli.base.arrays import Mask, Vector
from binarsity_cli.model.families.concordance import Pairs
from binarsity_cli.model.families.estimate import SHARE, Estimate, Estimates
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.families.links import HAZARD
from binarsity_cli.model.families.measures import Scored
from binarsity_cli.model.families.timeline import Runs, Timeline, moments

_MANY_STRATA = 256
"""Each adds a dense product to the Hessian."""


class Cox(Family):
    name = "cox"
    link = HAZARD
    takes = ("--event", "--strata", "--positive")
    refuses = ("--penalty btv",)
    version = 2
    has_time = True
    has_dispersion = has_intercept = False
    may_separate = has_rough_hessian = True
    event_name = "events"
    target_rule = "is a time, and cannot be negative"
    separating_bin = "no events, or none but the earliest"
    aliasing_terms = "other bins or the strata"
    headline = ("concordance", "partial_log_loss")
    decades = 5
    typical_loss = 0.5

    def __init__(self, timeline: Timeline | None = None) -> None:
        self.timeline = timeline
        self.has_costly_hessian = timeline is not None and len(timeline.starts) > _MANY_STRATA

    def allows(self, target: Vector) -> Mask:
        return target >= 0

    def events(self, target: Vector) -> Vector:
        return (target.astype(np.intp) & 1).astype(np.float64)

    observed = events

    def loss_and_slope(self, score: Vector, target: Vector) -> tuple[Vector, Vector]:
        raise NotImplementedError("only `Hazards`, at given scores, has a loss")

    def curvature(self, score: Vector, target: Vector) -> Vector:
        raise NotImplementedError("only `Hazards`, at given scores, has a curvature")

    def null_terms(self, target: Vector, offset: Vector) -> tuple[Vector, Vector]:
        return np.ones(len(target)), np.ones(len(target))  # Any level is as good, so it is zero.

    def named_loss(self, loss: float) -> tuple[str, float]:
        return "partial log loss", loss

    def compared(self, rows: Scored) -> list[Vector]:
        """The event, and the events that the baseline and the score predict within the follow-up."""
        return [rows.target, rows.prediction * rows.others["hazard"]]

    def estimates(self, rows: Scored, baseline: Scored) -> Estimates:
        risk_sets = _RiskSets(rows.take(slice(None)))
        return {"concordance": risk_sets.concordance(), "partial_log_loss": risk_sets.partial_loss()}


class _RiskSets:
    """The rows in order of stratum and time, with each time's events first."""

    def __init__(self, rows: Scored) -> None:
        keys, is_event = moments(rows.others["time"], rows.others.get("stratum")), rows.target > 0
        index: type[np.signedinteger] = np.int32 if len(rows) < 2**31 else np.int64
        self._rows, self._order = rows, np.lexsort((~is_event, keys)).astype(index)
        keys = keys[self._order]
        self._events = events = np.flatnonzero(is_event[self._order]).astype(index)
        # An event is compared with all who outlived it in its stratum, and those censored at the same time.
        self._first_at_risk = np.searchsorted(keys, keys[events]).astype(index)
        self._first_later = events[np.searchsorted(keys[events], keys[events], side="right") - 1] + 1
        self._strata = np.array([0, len(keys)])
        if np.iscomplexobj(keys):  # The real part is the stratum.
            self._strata = np.append(np.flatnonzero(np.diff(keys.real, prepend=-1)), len(keys))

    def concordance(self) -> Estimate | None:
        pairs = self._pairs()
        total = pairs.total()
        if not total:
            return None
        event_share = float(pairs.weight[self._events].sum() / pairs.weight.sum())
        influence = self._by_part(lambda: self._pairs().influence())
        return Estimate(min(pairs.concordant() / total, 1.0), influence, SHARE, event_share)

    def partial_loss(self) -> Estimate:
        events, total_weight = self._events, self._rows.total_weight
        event_weight = self._rows.weight[self._order[events]]
        loss = float(event_weight @ self._at_events()[0]) / total_weight

        def influence() -> Vector:
            """A row has its own loss if it is an event, and adds to the risk set of every earlier event."""
            losses, at_risk = self._at_events()
            hazards = np.bincount(self._first_at_risk, event_weight / at_risk, len(self._order))
            slopes = Runs(self._strata).running(hazards.astype(np.float64, copy=False), 1)
            del hazards
            slopes *= HAZARD.mean(self._scores())
            slopes[events] += losses
            # The loss grows with the size of the table, which is no matter of chance.
            slopes -= loss + event_weight.sum() / total_weight
            slopes /= total_weight
            return slopes

        return Estimate(loss, self._by_part(influence))

    def _scores(self) -> Vector:
        scores = self._rows.score[self._order]
        scores -= scores.max()
        return scores

    def _at_events(self) -> tuple[Vector, Vector]:
        """Each event's loss, and the total risk of its risk set."""
        risks = HAZARD.mean(self._scores())
        risks *= self._rows.weight[self._order]
        at_risk = Runs(self._strata).running(risks, -1)[self._first_at_risk]
        return np.log(at_risk) - self._scores()[self._events], at_risk

    def _pairs(self) -> Pairs:
        risks = HAZARD.mean(self._rows.score)
        ranks = _dense_ranks(risks)[self._order]
        del risks
        stops = self._strata[np.searchsorted(self._strata, self._events, side="right")].astype(
            self._order.dtype
        )
        return Pairs(ranks, self._rows.weight[self._order], self._events, self._first_later, stops)

    def _by_part(self, in_order_of_time: Callable[[], Vector]) -> Callable[[int], Vector]:
        @cache
        def by_row() -> Vector:
            sorted_values = in_order_of_time()
            values = np.empty(len(sorted_values))
            values[self._order] = sorted_values
            return values

        return lambda number: by_row()[Scored.span(number)]


def _dense_ranks(values: Vector) -> np.ndarray:
    """As the inverse of `np.unique`, in half its memory."""
    order, ranks = np.argsort(values), np.zeros(len(values), np.uint32)
    values = values[order]
    ranks[order[1:]] = np.cumsum(values[1:] != values[:-1], dtype=np.uint32)
    return ranks


FAMILY = Cox
