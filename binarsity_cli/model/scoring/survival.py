"""Kaplan and Meier's estimate of survival, for groups of rows by their predicted risk."""

import math

import numpy as np

from binarsity_cli.base.arrays import Matrix, Vector
from binarsity_cli.model.families.estimate import SHARE, Estimate
from binarsity_cli.model.families.measures import Scored
from binarsity_cli.model.families.timeline import tied

_CURVE_POINTS, _FEWEST_AT_RISK = 300, 10


def by_risk(rows: Scored, count: int) -> list[Scored]:
    """Groups of about equal weight, from the lowest scores up. Equal scores stay together."""
    whole = rows.take(slice(None))
    cuts = np.quantile(whole.score, np.arange(1, count) / count, weights=whole.weight, method="inverted_cdf")
    group = np.searchsorted(cuts, whole.score).astype(np.uint8)
    groups = (np.flatnonzero(group == number) for number in range(count))
    return [rows.only(members) for members in groups if len(members)]


def kaplan_meier(rows: Scored, times: Vector) -> Vector:
    """At each of the times. It is NaN past the last follow-up, unless no one is left."""
    whole, times = rows.take(slice(None)), tied(times)
    distinct, inverse = np.unique(whole.others["time"], return_inverse=True)
    leaving, events = (np.bincount(inverse, whole.weight * counted) for counted in (1, whole.target))
    survival = np.append(1, np.cumprod(np.maximum(1 - events / np.cumsum(leaving[::-1])[::-1], 0)))
    at_times = survival[np.searchsorted(distinct, times, side="right")]
    return np.where((times > distinct[-1]) & (at_times > 1e-12), np.nan, at_times)


def survival_to(rows: Scored, horizon: float) -> Estimate:
    """The same at one time. Its influence gives Greenwood's variance, where the rows are independent."""
    value, whole = float(kaplan_meier(rows, np.array([horizon]))[0]), rows.take(slice(None))
    times, place = np.unique(whole.others["time"], return_inverse=True)
    at_risk = np.cumsum(np.bincount(place, whole.weight)[::-1])[::-1]
    is_counted = times <= tied(np.array([horizon]))
    events = np.bincount(place, whole.weight * whole.target) * is_counted
    per_survivor = np.divide(is_counted, at_risk - events, out=np.zeros(len(times)), where=at_risk > events)
    influence = value * (
        np.cumsum(events / at_risk * per_survivor)[place] - whole.target * per_survivor[place]
    )
    # Without an event, the limit rests on those who were followed all the way.
    followed = float(whole.weight @ (whole.others["time"] >= horizon) / at_risk[0]) if value else 1.0
    return Estimate(value, lambda number: influence[Scored.span(number)], SHARE, followed)


def median_time(rows: Scored) -> float:
    middle = (rows.n_cases - 1) / 2
    return float(_times_at(rows, np.array([math.floor(middle), math.ceil(middle)])).mean())


def survival_curve(rows: Scored) -> Matrix:
    """Times, and the survival from each of them on. It ends where a handful of rows would make it plunge."""
    last = rows.n_cases - 1 - min(_FEWEST_AT_RISK - 1, rows.n_cases // 10)
    times = np.unique(np.append(0, _times_at(rows, np.floor(np.linspace(0, last, _CURVE_POINTS)))))
    return np.array([times, kaplan_meier(rows, times)])


def _times_at(rows: Scored, ranks: Vector) -> Vector:
    """Of the cases with these ranks, from zero for the shortest."""
    whole = rows.take(slice(None))
    time = whole.others["time"]
    if "count" not in whole.others:
        return np.sort(time)[ranks.astype(np.intp)]
    order = np.argsort(time)
    return time[order[np.searchsorted(np.cumsum(whole.others["count"][order]), ranks, side="right")]]
