"""Weighted measures of predictions, from which each family picks its own.

They are summed over parts of the rows, so that a long table needs no temporary array of its own length.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.families.estimate import POSITIVE, Bounds, Estimate, Estimates
from binarsity_cli.model.families.links import best_level

if TYPE_CHECKING:
    from binarsity_cli.model.families.family import Family

ByRow = Callable[["Scored"], np.ndarray | Sequence[np.ndarray]]
"""One or several values for each row of a part."""

PART_ROWS = 1 << 16
_COPIED_ROWS = 1 << 20
_ABSENT = {"count": 1.0, "exposure": 1.0, "offset": 0.0}


class _Gathered(Mapping[str, np.ndarray]):
    """Some rows of each column, fetched when first read. In a ranking's order that is slow."""

    def __init__(self, columns: Mapping[str, np.ndarray], rows: Indices) -> None:
        self._columns, self._rows = columns, rows
        self._fetched: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._fetched:
            self._fetched[name] = self._columns[name][self._rows]
        return self._fetched[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


@dataclass(frozen=True, eq=False)
class Scored:
    """Rows with a target and a score. Read the columns from `parts`, which heeds the selection."""

    family: "Family"
    target: Vector
    score: Vector
    """With the offset, and without the exposure. With many classes, a row of scores for each row."""
    others: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Where there are any: weight, count, exposure, offset, incumbent, points and group; for survival,
    the time, the stratum and the baseline hazard.

    The weight is that of all the row's cases together.
    """
    selection: Indices | None = None
    level: float | Vector | None = None
    """Added to the score of each part, which spares a long table a second array of scores."""

    def __len__(self) -> int:
        return len(self.target if self.selection is None else self.selection)

    def take(self, rows: slice | Indices, is_lazy: bool = False) -> "Scored":
        rows = rows if self.selection is None else self.selection[rows]
        others: Mapping[str, np.ndarray]
        if is_lazy and not isinstance(rows, slice):
            others = _Gathered(self.others, rows)
        else:
            others = {name: values[rows] for name, values in self.others.items()}
        score = self.score[rows] if self.level is None else self.score[rows] + self.level
        return Scored(self.family, self.target[rows], score, others)

    def only(self, rows: Indices) -> "Scored":
        """Copies no more than a few parts."""
        if len(rows) <= _COPIED_ROWS:
            return self.take(rows)
        return replace(self, selection=rows if self.selection is None else self.selection[rows])

    def parts(self) -> Iterator["Scored"]:
        return map(self.part, range(max(-(-len(self) // PART_ROWS), 1)))

    def part(self, number: int) -> "Scored":
        """The latest is kept, so that the measures which ask for it in turn share its predictions."""
        if len(self) <= PART_ROWS:
            return self
        if number not in self._latest_part:
            self._latest_part.clear()
            self._latest_part[number] = self.take(self.span(number))
        return self._latest_part[number]

    @staticmethod
    def span(number: int) -> slice:
        """The rows of that part."""
        return slice(number * PART_ROWS, (number + 1) * PART_ROWS)

    @cached_property
    def shared(self) -> dict[str, Estimate]:
        """On a baseline: measures of the targets alone, which every model of these rows has in common."""
        return {}

    @cached_property
    def _latest_part(self) -> dict[int, "Scored"]:
        return {}

    def column(self, name: str) -> Vector:
        return self.others[name] if name in self.others else np.full(len(self), _ABSENT[name])

    @property
    def weight(self) -> Vector:
        return self.others["weight"] if "weight" in self.others else self.column("count")

    @property
    def precision(self) -> Vector | float:
        """What the exposure makes each row's loss weigh."""
        return self.family.precision(self.others["exposure"]) if "exposure" in self.others else 1.0

    @cached_property
    def n_cases(self) -> int:
        return (
            round(sum(part.others["count"].sum() for part in self.parts()))
            if "count" in self.others
            else len(self)
        )

    @cached_property
    def full_score(self) -> Vector:
        return self.score + np.log(self.others["exposure"]) if "exposure" in self.others else self.score

    @cached_property
    def prediction(self) -> Vector:
        return self.family.mean(self.full_score)

    @cached_property
    def total_weight(self) -> float:
        return float(sum(part.weight.sum() for part in self.parts()))

    def totals(self, of: ByRow) -> Vector:
        return np.sum([np.atleast_2d(of(part)) @ part.weight for part in self.parts()], axis=0)

    def average(self, of: ByRow) -> float:
        return float(self.totals(of)[0] / self.total_weight)

    def mean(self, of: Callable[["Scored"], np.ndarray], bounds: Bounds = POSITIVE) -> Estimate:
        value = max(self.average(of), bounds[0])
        return Estimate(value, lambda number: (of(self.part(number)) - value) / self.total_weight, bounds)

    @cached_property
    def varies(self) -> bool:
        """Whether the target does."""
        return bool(np.ptp([(part.target.min(), part.target.max()) for part in self.parts()]) > 0)

    def loss(self) -> Estimate:
        """Half the mean deviance."""
        return self.mean(
            lambda part: self.family.loss_and_slope(part.full_score.T, part.target)[0] * part.precision
        )

    def best_constant(self) -> "Scored":
        """The same rows, predicted by their exposure, their offset and an intercept alone."""
        family, offset = self.family, self.others.get("offset")
        bare = replace(self, score=np.broadcast_to(0.0, self.target.shape) if offset is None else offset)
        if offset is None or family.has_closed_null:
            sums = bare.totals(
                lambda part: np.vstack(family.null_terms(part.target, part.full_score)) * part.precision
            )
            level = family.link.scores(sums[:-1] / sums[-1])
        else:

            def mean_slope(level: float) -> float:
                return bare.average(
                    lambda part: family.loss_and_slope(part.full_score + level, part.target)[1]
                )

            level = best_level(mean_slope)
        if offset is not None and len(self) > PART_ROWS:
            return replace(bare, level=level)
        return replace(
            self, score=np.broadcast_to(level, self.score.shape) if offset is None else offset + level
        )

    def explained(self, loss: Estimate) -> Estimate | None:
        """The share of these rows' loss that a model with the given one removes.

        They are predicted by the best constant, so to first order its own error does not move their loss.
        """
        whole = self.loss()
        if not (self.varies and whole.value):
            return None
        left = loss.over(whole)
        return left.mapped(1 - left.value, -1, (-math.inf, 1.0))

    def errors(self) -> Estimates:
        squared = self.mean(lambda part: (part.prediction - part.target) ** 2)
        root = math.sqrt(squared.value)
        return {
            "rmse": squared.mapped(root, 0.5 / root if root else 0.0, POSITIVE),
            "mae": self.mean(lambda part: np.abs(part.prediction - part.target)),
        }

    def running(self, key: ByRow, of: ByRow) -> Iterator[tuple[Vector, Matrix]]:
        """Running weighted totals from the highest key down, at the end of each run of equal keys.

        They come in pieces: the runs' keys, and totals of shape (values, 1 + runs). Each piece starts where
        the last ended, the first at zero.
        """
        keys = np.empty(len(self))
        for start, part in zip(range(0, len(self), PART_ROWS), self.parts(), strict=True):
            keys[start : start + PART_ROWS] = key(part)
        order, total = np.argsort(keys)[::-1], np.zeros((len(of(self.take(slice(0, 1)))), 1))
        last = total
        for start in range(0, len(self), PART_ROWS):
            part, ahead = (
                self.take(order[start : start + PART_ROWS], is_lazy=True),
                keys[order[start : start + PART_ROWS + 1]],
            )
            sums = total + np.cumsum(np.array(of(part)) * part.weight, axis=1)
            is_end = np.append(ahead[1:] != ahead[:-1], True)[: len(part)]
            piece = np.hstack([last, sums.compress(is_end, axis=1)])
            yield ahead[: len(part)].compress(is_end), piece
            total, last = sums[:, -1:], piece[:, -1:]

    def running_at(self, key: ByRow, of: ByRow, marks: Vector) -> Matrix:
        """The same totals where the first reaches each mark. Rows with equal keys are shared out evenly."""
        totals = np.zeros((len(of(self.take(slice(0, 1)))), len(marks)))
        for _, piece in self.running(key, of):
            is_ahead = marks >= piece[0, 0]
            totals[:, is_ahead] = [np.interp(marks[is_ahead], piece[0], running) for running in piece]
        return totals
