"""A logistic model as a scorecard: whole points for each bin and rule, and the reasons for a low total.

Each number is rounded once: here, or along a ramp for each row. Tables, `predict` and SQL only add them, and
so agree exactly.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
from msgspec import structs

from binarsity_cli.base import arrow
from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.refusals import require_range
from binarsity_cli.model.families.links import LOGIT
from binarsity_cli.model.fitted.cases import Case
from binarsity_cli.model.fitted.evidence import handful
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.ramps import RampsTerm
from binarsity_cli.model.fitted.rules import RulesTerm
from binarsity_cli.model.fitted.term import ColumnTerm, Term
from binarsity_cli.model.scoring.shared import SharedBins
from binarsity_cli.output.writers import Columns
from binarsity_cli.tables.columns import Batch

MOST_REASONS = 50


def whole_points(points: Any) -> Any:
    """Along a ramp. Databases round a half in different ways, but all floor alike."""
    return np.floor(points + 0.5)


@dataclass(frozen=True)
class Scale:
    """`points` at `odds` to 1 against the positive label, and `pdo` more each time those odds double."""

    points: float = 600
    odds: float = 50
    pdo: float = 20

    def __post_init__(self) -> None:
        require_range("--points", self.points, -1e6, 1e6)
        require_range("--odds", self.odds, 1e-6, 1e6)
        require_range("--pdo", self.pdo, 1, 1e5)

    @property
    def per_effect(self) -> float:
        """Points for one unit of the score, which is the log odds for the positive label."""
        return -self.pdo / math.log(2)


@dataclass(frozen=True, eq=False)
class Scorecard:
    """A row's total is `base`, plus the points of its bin in each column and of each rule that it meets."""

    model: StepModel
    scale: Scale
    reasons: int = 0
    has_total: bool = True
    """Whether an output of rows has the column `points`."""

    def __post_init__(self) -> None:
        if self.model.family.link is not LOGIT:
            raise InputError(
                f"points measure the odds of a label, which a {self.model.family.name} model does not give.",
                "Use a logistic model, or leave out --points, --odds, --pdo and --reasons.",
            )
        if self.model.offset:
            raise InputError(
                "the model has an offset, which no table of points can hold.",
                "Fit the existing score as a column instead, or leave out --points and --reasons.",
            )
        if (target := self.model.target).is_guess:
            raise InputError(
                f"points and reasons need the adverse label, and it is not certain whether that is "
                f"{quoted(str(target.negative))} or {quoted(str(target.positive))}.",
                "Fit the model again, with the adverse label as --positive.",
                f"target {quoted(target.name)}",
            )

    @classmethod
    def asked(cls, model: StepModel, reasons: int | None = None, **scale: float | None) -> "Scorecard | None":
        """From the flags, where None is one not given. Reasons alone are measured on the default scale."""
        require_range("--reasons", reasons, 1, MOST_REASONS)
        given = {name: value for name, value in scale.items() if value is not None}
        return cls(model, Scale(**given), reasons or 0, bool(given)) if given or reasons else None

    @property
    def base(self) -> int:
        scale = self.scale
        return round(scale.points + scale.per_effect * (self.model.intercept + math.log(scale.odds)))

    def points(self, effect: float) -> int:
        """Of a bin or a rule with this effect."""
        return round(self.scale.per_effect * effect)

    def in_points(self, term: Term) -> Term:
        """The same term, with points for its effects. Those along a ramp are rounded for each row."""
        if isinstance(term, ColumnTerm):
            exact = self.scale.per_effect * term.effects
            points = np.rint(exact) + 0.0
            if not isinstance(term, RampsTerm):
                return replace(term, effects=points)
            intervals = slice(len(term.is_sloped))
            points[intervals] = np.where(term.is_sloped, exact[intervals], points[intervals])
            ends = np.where(term.is_sloped, self.scale.per_effect * term.end_effects, points[intervals])
            return replace(term, effects=points, end_effects=ends)
        saved = term.saved()
        rules = [structs.replace(rule, effect=float(self.points(rule.effect))) for rule in saved.rules]
        return RulesTerm(structs.replace(saved, rules=rules))

    def best(self, term: Term) -> int:
        """The points that reasons are measured against: those of the best bin that is not thin.

        For rules, those of the best combination that a row can meet.
        """
        if isinstance(in_points := self.in_points(term), RulesTerm):
            return int(in_points.table.max())
        n_cases = self.model.fit.cases or self.model.fit.rows
        least = handful(n_cases) / max(n_cases, 1)
        bins = [case for case in term.cases(grouped=True) if case.has_bin]
        bins = [case for case in bins if case.share > least] or bins
        return self.points(min(min(case.effect, case.at_end.effect) for case in bins))

    @cached_property
    def best_points(self) -> list[int]:
        """For each of `terms`."""
        return [self.best(term) for term in self.model.by_importance]

    def figures(self, term: Term, cases: Sequence[Case]) -> dict[str, list[int]]:
        """Columns for a table of these cases. Rules lose points only together, so each has no loss."""
        points = [self.points(case.effect) for case in cases]
        if not self.reasons or len(term.columns) > 1:
            return {"points": points}
        best = self.best(term)
        return {"points": points, "points lost": [max(best - earned, 0) for earned in points]}

    @cached_property
    def terms(self) -> list[Term]:
        """In points and by importance. Of two that lose equally, the earlier is the earlier reason."""
        return [self.in_points(term) for term in self.model.by_importance]

    @property
    def reason_names(self) -> list[str]:
        return [f"reason_{rank}" for rank in range(1, self.reasons + 1)]

    def columns(self, batch: Batch) -> Columns:
        """`points` and the reasons. A column that loses nothing is no reason, so the last may be empty."""
        total, count = np.full(batch.n_rows, self.base), len(self.terms)
        # A key orders by the points lost, and then by the earlier term. Each row keeps its largest few.
        largest = np.zeros((self.reasons, batch.n_rows), np.int64)
        for place, points_by_row in enumerate(self._earned(batch)):
            total += (earned := points_by_row.astype(np.int64))
            key = (self.best_points[place] - earned) * count - place
            for kept in largest[: place + 1]:
                kept[:], key = np.maximum(kept, key), np.minimum(kept, key)
        names = arrow.from_strings([*(term.name for term in self.terms), ""])
        reasons = [arrow.take(names, np.where(key > 0, -key % max(count, 1), count)) for key in largest]
        return ({"points": total} if self.has_total else {}) | dict(
            zip(self.reason_names, reasons, strict=True)
        )

    def total(self, batch: Batch) -> Vector:
        return sum(self._earned(batch), np.full(batch.n_rows, float(self.base)))

    def record_columns(self, earned: Sequence[int]) -> dict[str, Any]:
        """The same for one record, from its points in each of `terms`."""
        lost = [best - points for best, points in zip(self.best_points, earned, strict=True)]
        ranked = sorted(range(len(lost)), key=lambda position: -lost[position])[: self.reasons]
        reasons = [self.terms[position].name for position in ranked if lost[position] > 0]
        columns: dict[str, Any] = {"points": np.array([self.base + sum(earned)])} if self.has_total else {}
        return columns | {name: [reason] for name, reason in zip_longest(self.reason_names, reasons)}

    @cached_property
    def shared_bins(self) -> SharedBins:
        return SharedBins([*self.terms, *(term for term in self.model.terms if len(term.columns) == 1)])

    def _earned(self, batch: Batch) -> Iterator[Vector]:
        codes = self.shared_bins.encode(batch)
        for term in self.terms:
            if isinstance(term, RulesTerm):
                yield self.shared_bins.effect(term, codes)
            else:
                values = batch.columns[term.name]
                yield whole_points(term.effect([term.columns[0].encode(values)], [values]))
