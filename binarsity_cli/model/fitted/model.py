"""A fitted model: an intercept and a small table of effects for each column."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.binning.bins import with_truths
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.fitted.baseline import Baseline
from binarsity_cli.model.fitted.residuals import Residuals
from binarsity_cli.model.fitted.stability import Bootstrap, Stability
from binarsity_cli.model.fitted.steps import StepsTerm
from binarsity_cli.model.fitted.term import ColumnTerm, Term
from binarsity_cli.model.outcomes import Target
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.tables.columns import ColumnSpec


class FitRecord(Struct, frozen=True):
    """The file's `fit`. A field with a default is an optional key."""

    strength: float = field(name="lambda")
    rule: str
    """cv, cv-1se, theory or given."""
    objective: float
    converged: bool
    binarsity: int
    """The number of steps and ramps."""
    certificate: Certificate
    iterations: int
    penalty: str
    solver: str
    bins: int
    seed: int
    rows: int
    rows_without_target: int
    rows_with_zero_weight: int
    rows_with_zero_exposure: int = 0
    cases: int | None = None
    """What the rows stand for, if some have a count or are copies."""
    effective_cases: float | None = None
    """How many independent cases of equal weight would give shares as exact, if not `rows`."""
    observed: float | None = None
    fitted: float | None = None
    """The weighted totals of the target and of the predictions."""
    radius: float | None = None
    norm: float | None = None
    method: str = "lasso"
    """Or search, guided (a search among the steps of a lasso), unpenalized (given bins) or combined."""
    optimum: str = "global"
    """A search's is local: no single swap improves it, but other steps might."""
    ridge: float | None = None
    max_steps: int | str | None = None
    max_bins: int | None = None
    min_share: float | None = None
    min_events: int | None = None
    monotone: str | None = None
    unpenalized: tuple[str, ...] = ()
    shape: str | None = None
    linear: tuple[str, ...] = ()
    depth: int | None = None
    interact: Sequence[str] = ()
    covers: str | None = None
    """The rules, found or not, that the certificate speaks for."""
    group: str | None = None
    """The column of --group, or a repeated key."""
    errors: str | None = None
    """Of a refit: model, sandwich, grouped, or none."""
    rows_checked: bool = False
    """Whether the fingerprint could have told that some of a refit's rows chose the bins."""
    dispersion: float | None = None
    """Of a Poisson model: Pearson's estimate of the variance over the mean."""


class Validation(Struct, frozen=True, eq=False):
    """The held-out mean loss of each model tried, from the smallest. A search has lambda 0."""

    folds: int
    one_split: bool
    """Whether only the first fold was held out."""
    group: str | None
    strengths: Vector = field(name="lambda")
    losses: Vector = field(name="loss")
    errors: tuple[float | None, ...] = field(name="standard_error")
    """None where the squares of the losses overflowed."""
    binarsities: Vector = field(name="binarsity")
    chosen: int = field()
    folds_held_out: int | None = None
    """If only some were."""
    additive_loss: float | None = None
    rules_loss: float | None = None
    compared_on: int | None = None
    """If rules were allowed: the best held-out loss without and with them, on this many of the folds."""
    grouped_by: tuple[str, ...] = ()
    """Without a `group`: the columns that are constant within a subject, whose rows shared a fold."""
    equal_rows_together: bool = False
    time: str | None = None
    """The column of --time."""
    trained_until: tuple[str, ...] = ()
    """With it: the last time that each fold was fitted on, from the earliest."""

    def __post_init__(self) -> None:
        if len({len(curve) for curve in (self.strengths, self.losses, self.errors, self.binarsities)}) > 1:
            raise ValueError("the curves differ in length")
        if self.chosen not in range(len(self.strengths)):
            raise ValueError("the chosen lambda is not on the curve")


class ScoreBins(Struct, frozen=True, eq=False):
    """The training rows by tenth of their score, without the exposure."""

    cuts: Vector
    rows: Vector

    def __post_init__(self) -> None:
        if len(self.rows) != len(self.cuts) + 1 or (self.cuts[1:] <= self.cuts[:-1]).any():
            raise ValueError("the cuts of the scores must increase, and number one less than their rows")
        if (self.rows < 0).any() or not self.rows.any():
            raise ValueError("the rows of the scores must be counts")


class MarkedColumn(Struct, frozen=True):
    name: str
    checksum: str
    cuts: tuple[float, ...] = ()


class Fingerprint(Struct, frozen=True):
    """Of the rows that chose the bins: see `training/fingerprint.py`."""

    columns: tuple[MarkedColumn, ...]
    sketch: Annotated[str, Meta(pattern="^([0-9a-f]{2})*$")] = ""


class ColumnChecksum(Struct, frozen=True):
    name: str
    kind: str
    checksum: str


class Provenance(Struct, frozen=True):
    """How a model was made, under the keys of a report's provenance: see `training/provenance.py`."""

    version: str
    options: dict[str, str | bool | int | float | list[str]]
    seed: int | None
    input_sha256: str
    columns: tuple[ColumnChecksum, ...] = ()


class EstimatorRecord(Struct, frozen=True):
    """What a scikit-learn estimator knew of its X and y, which a loaded one must know too."""

    width: int
    names: tuple[str, ...] = ()
    """Of X's columns in order, if it named them."""
    classes: tuple[str | bool | int | float, ...] = ()
    """As y held them, in the order of the model's labels."""
    dtype: str | None = None
    """Of the classes, as numpy writes it."""


@dataclass(frozen=True)
class Dropped:
    column: str
    reason: str


@dataclass(frozen=True, eq=False)
class Part:
    """One of the models that a combined model is the product of."""

    name: str
    model: "StepModel"


@dataclass(frozen=True, eq=False)
class StepModel:
    """The mean of a row is exposure * inverse link(offset + intercept + the effect of each term)."""

    family: Family
    target: Target
    intercept: Any
    """A number; with many classes, an array of one for each."""
    terms: Sequence[Term]
    fit: FitRecord
    validation: Validation | None
    dropped: Sequence[Dropped]
    weight: ColumnSpec | None = None
    exposure: ColumnSpec | None = None
    offset: ColumnSpec | None = None
    scores: ScoreBins | None = None
    baseline: Baseline | None = None
    count: ColumnSpec | None = None
    fingerprint: Fingerprint | None = None
    estimator: EstimatorRecord | None = None
    residuals: Residuals | None = None
    bootstrap: Bootstrap | None = None
    stability: Mapping[tuple[str, ...], Stability] = dataclasses.field(default_factory=dict)
    """After a bootstrap, by the names of a term's columns."""
    parts: Sequence[Part] = ()
    """If it was combined. They explain it, and play no part in scoring."""
    provenance: Provenance | None = None

    @cached_property
    def column_terms(self) -> dict[str, ColumnTerm]:
        """By the name of the column."""
        return {term.name: term for term in self.terms if isinstance(term, ColumnTerm)}

    def stability_of(self, term: Term) -> Stability | None:
        return self.stability.get(term.column_names)

    @property
    def by_class(self) -> list["StepModel"]:
        """A model of one score for each class; or just this one."""
        views = [
            replace(
                self,
                intercept=float(self.intercept[number]),
                terms=[term.of_class(number) for term in self.terms],
            )
            for number in range(len(self.target.labels))
        ]
        return views or [self]

    @property
    def features(self) -> list[ColumnSpec]:
        """The columns that have an effect."""
        return list(dict.fromkeys(column.spec for term in self.terms for column in term.columns))

    @property
    def specs(self) -> list[ColumnSpec]:
        """The columns that scoring needs."""
        steps = [term for term in self.terms if isinstance(term, StepsTerm)]
        read = {term.name: with_truths(term.column.spec, term.histogram.cuts) for term in steps}
        others = [spec for spec in (self.exposure, self.offset) if spec]
        return [read.get(spec.name, spec) for spec in self.features] + others

    @property
    def by_importance(self) -> list[Term]:
        """Without the empty terms of columns that act through rules alone."""
        in_rules = {column.name for term in self.terms if len(term.columns) > 1 for column in term.columns}
        shown = [
            term
            for term in self.terms
            if term.importance or len(term.columns) > 1 or term.name not in in_rules
        ]
        return sorted(shown, key=lambda term: -term.importance)
