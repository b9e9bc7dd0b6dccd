"""Survival: Cox's proportional hazards, with Breslow's rule for ties.

In the solver a target is 2 * cell + event, with the cells of a `Timeline`. A row's loss depends on who else
is at risk, so the loss itself is in `solver/risk_sets.py`, which sums the risk sets before each pass.
"""

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Vector
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.families.links import HAZARD
from binarsity_cli.model.families.measures import Measures, Scored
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

    def measures(self, rows: Scored, baseline: Scored) -> Measures:
        whole = rows.take(slice(None))
        keys, is_event = moments(whole.others["time"], whole.others.get("stratum")), whole.target > 0
        order = np.lexsort((~is_event, keys))
        keys, is_event, weight, score = keys[order], is_event[order], whole.weight[order], whole.score[order]
        del order
        events = np.flatnonzero(is_event)
        # An event is compared with all who outlived it in its stratum, and those censored at the same time.
        at_risk = np.searchsorted(keys, keys[events])
        later = events[np.searchsorted(keys[events], keys[events], side="right") - 1] + 1
        if np.iscomplexobj(keys):  # The real part is the stratum.
            ends = np.searchsorted(keys.real, keys.real[events], side="right")
            starts = np.append(np.flatnonzero(np.diff(keys.real, prepend=-1)), len(keys))
        else:
            ends, starts = np.full(len(events), len(keys)), np.array([0, len(keys)])
        del keys
        risk = Runs(starts).running(weight * self.mean(score - score.max()), -1)[at_risk]
        loss = weight[events] @ (np.log(risk) - (score[events] - score.max())) / weight.sum()
        del risk, at_risk
        concordance = _concordance(self.mean(score), weight, events, later, ends)
        return {"concordance": concordance, "partial_log_loss": float(loss)}


def _concordance(
    risk: Vector, weight: Vector, events: Indices, starts: Indices, stops: Indices
) -> float | None:
    """Harrell's: how often an event's risk is above those of the rows in its range. A tie counts half.

    The rows are split by one bit of their rank after another, as in a wavelet matrix, and each range follows
    its event. That takes n log n time in whole-array steps.
    """

    def within(values: Vector, counted: Vector) -> float:
        running = np.append(0, np.cumsum(values))
        return float(counted @ (running[stops] - running[starts]))

    ranks = np.unique(risk, return_inverse=True)[1].astype(np.uint32)
    event_ranks, event_weight, below = ranks[events], weight[events], 0.0
    pairs = within(weight, event_weight)
    if not pairs:
        return None
    for bit in reversed(range(int(ranks.max()).bit_length())):
        is_low, is_high = ((ranks >> bit) & 1) == 0, ((event_ranks >> bit) & 1) == 1
        below += within(weight * is_low, event_weight * is_high)
        lows = np.append(0, np.cumsum(is_low))
        starts, stops = (np.where(is_high, lows[-1] + end - lows[end], lows[end]) for end in (starts, stops))
        ranks, weight = (np.concatenate([values[is_low], values[~is_low]]) for values in (ranks, weight))
    return min((below + within(weight, event_weight) / 2) / pairs, 1.0)


FAMILY = Cox
