"""`--against`: what an incumbent's column holds, and by how much a model beats it on the same rows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.model.families.estimate import Estimates, Measures
from binarsity_cli.model.families.measures import PART_ROWS, Scored
from binarsity_cli.model.families.ranking import Ranking
from binarsity_cli.model.outcomes import LARGEST
from binarsity_cli.model.scoring.intervals import Interval, intervals
from binarsity_cli.tables.columns import Batch

_OF_RANKING = ("auc", "gini", "ks", "average_precision")


@dataclass(frozen=True)
class Difference:
    value: float
    """The model's measure less the incumbent's."""
    interval: Interval | None


@dataclass(frozen=True)
class Comparison:
    measures: Measures
    """The incumbent's."""
    differences: dict[str, Difference]


@dataclass(frozen=True)
class Incumbent:
    column: str
    is_score: bool = False
    """Whether it only ranks the rows, as a scorecard's points do."""
    is_reversed: bool = False
    """Whether it falls as the chance of the positive label rises."""

    def estimates(self, rows: Scored, baseline: Scored) -> Estimates:
        estimates = rows.family.estimates(replace(rows, score=rows.others["incumbent"]), baseline)
        unknown = [name for name in estimates if self.is_score and name not in _OF_RANKING]
        return estimates | dict.fromkeys(unknown)


def incumbent_values(part: Scored, batch: Batch, name: str) -> Vector:
    """On the scale of the model's scores. With two labels they stay as they are, until `oriented`."""
    values, family = np.asarray(batch.columns[name], np.float64), part.family
    low, high = (-math.inf, math.inf) if family.has_labels else family.link.bounds
    wrong = np.flatnonzero(~((values >= low) & (values <= high) & (np.abs(values) < LARGEST)))
    if wrong.size:
        value = values[wrong[0]]
        cause = "the prediction is missing." if np.isnan(value) else f"{value:g} cannot be a prediction."
        wanted = "a probability or a score" if family.has_labels else "a mean of the target"
        wanted = "a hazard ratio" if family.has_time else wanted
        remedy = f"For --against, give each row {wanted}, as predict does."
        raise InputError(cause, remedy, batch.place(wrong[0], name))
    if family.has_labels:
        return values
    # In single precision, dividing by the exposure leaves equal rates tied.
    rates = (values / part.others["exposure"]).astype(np.float32) if "exposure" in part.others else values
    return family.link.scores(rates.astype(np.float64))


def oriented(rows: Scored, column: str, positive: str | None, note: Notify) -> Incumbent:
    """With two labels, find what the incumbent's values are, and turn them in place into rising scores."""
    if not rows.family.has_labels:
        return Incumbent(column)
    values = rows.others["incumbent"]
    is_score = bool(values.min() < 0 or values.max() > 1)
    incumbent = Incumbent(column, is_score, _is_reversed(rows, is_score))
    sign = -1 if incumbent.is_reversed else 1
    if is_score:  # A power of two keeps every digit, and within one the link keeps scores apart.
        values *= sign * 2.0 ** -math.ceil(math.log2(max(-values.min(), values.max())))
    else:
        for start in range(0, len(values), PART_ROWS):
            chances = values[start : start + PART_ROWS]
            chances[:] = sign * rows.family.link.scores(chances)
    name, label = quoted(column), quoted(str(positive))
    if is_score:
        direction = "less" if incumbent.is_reversed else "more"
        note(f"{name} is read as a score, where higher makes {label} {direction} likely.")
    elif incumbent.is_reversed:
        note(f"{name} is lower for {label}, so it is read as the probability of the other label.")
    return incumbent


def _is_reversed(rows: Scored, is_score: bool) -> bool:
    """A weak probability can rank backwards by chance. So it must do that clearly, or fit better reversed."""
    if not rows.varies:
        mean = rows.average(lambda part: part.others["incumbent"])
        return is_score and rows.average(lambda part: (part.others["incumbent"] - mean) * part.score) < 0
    area = Ranking(rows, lambda part: part.others["incumbent"]).area()
    if is_score or area.value >= 0.5 - 1e-12:
        return area.value < 0.5 - 1e-12
    if rows.average(lambda part: (part.others["incumbent"] - 0.5) * (part.target - 0.5)) < 0:
        return True
    (interval,) = intervals(rows, [area])
    return interval is not None and interval[1] < 0.5
