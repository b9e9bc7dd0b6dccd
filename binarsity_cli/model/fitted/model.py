"""A fitted model: an intercept and a small table of effects for each column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.outcomes import Target
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.tables.columns import ColumnSpec


@dataclass(frozen=True, eq=False)
class Histogram:
    """The intervals before fusion, and the training rows in each."""

    cuts: Vector
    rows: Vector


@dataclass(frozen=True, eq=False)
class Term:
    """One column's effects, which average zero over the training rows. A value with no bin gets that zero."""

    column: BinnedColumn
    """Fused intervals are merged; fused levels have equal effects."""
    effects: Vector
    rows: Vector
    """Training rows in each bin; with row weights, their sum."""
    histogram: Histogram | None = None
    """For ordered columns."""
    direction: int = 0

    @classmethod
    def fused(cls, column: BinnedColumn, effects: Vector, rows: Vector, direction: int) -> "Term":
        """From the effects and rows of the original bins."""
        bins = column.bins
        if not isinstance(bins, Intervals):
            return cls(column, effects, rows)
        jumps = np.flatnonzero(np.diff(effects[: bins.n_ordered]))
        starts = np.concatenate([[0], jumps + 1, np.arange(bins.n_ordered, bins.size)])
        merged = BinnedColumn(column.spec, Intervals(bins.cuts[jumps], bins.specials, bins.has_missing))
        histogram = Histogram(bins.cuts, rows[: bins.n_ordered])
        return cls(merged, effects[starts], np.add.reduceat(rows, starts), histogram, direction)

    @property
    def n_steps(self) -> int:
        """Intervals and the bins beside them, or groups of levels."""
        return len(self.effects) if self.histogram else len(np.unique(self.effects))

    @property
    def importance(self) -> float:
        """The mean size of the effect over the training rows."""
        return float(np.average(np.abs(self.effects), weights=self.rows))


@dataclass(frozen=True)
class FitRecord:
    strength: float
    rule: str
    """cv, cv-1se, theory or given."""
    objective: float
    converged: bool
    binarsity: int
    certificate: Certificate
    iterations: int
    penalty: str
    solver: str
    bins: int
    seed: int
    rows: int
    rows_without_target: int
    rows_with_zero_weight: int
    radius: float | None = None
    norm: float | None = None


@dataclass(frozen=True, eq=False)
class Validation:
    """The held-out mean loss (half the deviance) at each lambda tried, largest lambda first."""

    folds: int
    one_split: bool
    """Whether only the first fold was held out."""
    group: str | None
    strengths: Vector
    losses: Vector
    errors: Vector
    binarsities: Vector
    chosen: int


@dataclass(frozen=True)
class Dropped:
    column: str
    reason: str


@dataclass(frozen=True, eq=False)
class StepModel:
    """The mean of a row is exposure * inverse link(intercept + the effect of its bin in each term)."""

    family: Family
    target: Target
    intercept: float
    terms: Sequence[Term]
    fit: FitRecord
    validation: Validation | None
    dropped: Sequence[Dropped]
    weight: ColumnSpec | None = None
    exposure: ColumnSpec | None = None

    @property
    def specs(self) -> list[ColumnSpec]:
        """The columns that scoring needs."""
        return [term.column.spec for term in self.terms] + ([self.exposure] if self.exposure else [])
