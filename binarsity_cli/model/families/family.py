"""All that the rest of the package may know about a family. Nothing else tests a family's name."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from binarsity_cli.base.arrays import Mask, Vector
from binarsity_cli.model.families.estimate import POSITIVE, Estimates
from binarsity_cli.model.families.links import LOG, Link
from binarsity_cli.model.families.measures import Scored
from binarsity_cli.model.families.timeline import Timeline


class Family(ABC):
    """A loss is half the unit deviance, so that a perfect prediction costs zero."""

    name: ClassVar[str]
    link: ClassVar[Link]
    takes: ClassVar[tuple[str, ...]] = ()
    """Its share of the options that only some families take, as they are typed."""
    refuses: ClassVar[tuple[str, ...]] = ()
    """Options that most families take, and this one does not."""
    version: ClassVar[int] = 1
    """The first format of the model file that can hold it."""
    has_time: ClassVar[bool] = False
    """Whether the target is a time to an event, which may have been cut short."""
    has_classes: ClassVar[bool] = False
    """Whether the target is the number of a label, and each label has a score."""
    n_scores: int = 1
    has_labels: ClassVar[bool] = False
    """Whether the target is two labels, coded 0 and 1, and the prediction a probability."""
    event_name: ClassVar[str | None] = None
    """What `events` counts, unless that is every row."""
    target_rule: ClassVar[str] = "must be finite"
    """What `allows` asks of a target, to end the sentence "a NAME target ..."."""
    separating_bin: ClassVar[str] = "one class only, or no events"
    """What a bin holds if its best effect is infinite."""
    aliasing_terms: ClassVar[str] = "others"
    """What may determine a bin, so that it has no effect to estimate."""
    quadratic: ClassVar[bool] = False
    """Whether the curvature is the same at every score."""
    timeline: Timeline | None = None
    """Set while a loss that compares the rows at risk is being fitted: see `solver/risk_sets.py`."""
    has_intercept: ClassVar[bool] = True
    """Whether adding a constant to every row's score changes the loss."""
    may_separate: ClassVar[bool] = False
    """Whether columns together can order the targets perfectly, so that the best effects are infinite."""
    has_rough_hessian: ClassVar[bool] = False
    """Whether the solver's Hessian is a cheap approximation, and only its information matrix exact."""
    has_costly_hessian = False
    """Whether the Hessian's cost grows with its size even on a long table."""
    has_dispersion: ClassVar[bool] = True
    """Whether the variance has a factor that must be estimated."""
    reports_dispersion: ClassVar[bool] = False
    """Whether the family takes that factor to be one, so that its estimate tells how well the family fits."""
    has_closed_null: ClassVar[bool] = True
    """Whether `null_terms` gives the best constant even on top of an offset."""
    curvature_bound: ClassVar[float] = np.inf
    decades: ClassVar[int] = 8
    """How far lambda may fall: room for a weak column to enter beside one a million times stronger."""
    headline: ClassVar[tuple[str, ...]] = ("deviance",)
    """The measures that a short report shows, the chief one first."""
    typical_loss: ClassVar[float] = np.inf
    """What one row's noise is worth, if that is less than its mean loss."""
    power: float | None = None
    """The variance is proportional to the mean to this power."""

    @property
    def has_events(self) -> bool:
        """Whether only some rows can support a rise."""
        return self.has_classes or self.event_name is not None

    @property
    def has_log_effects(self) -> bool:
        """Whether an effect is the logarithm of a ratio, and so has no unit."""
        return self.has_classes or self.link.ratio is not None

    @property
    def is_multiplicative(self) -> bool:
        """Whether the prediction is a base rate times a multiplier for each effect."""
        return self.link is LOG

    def allows(self, target: Vector) -> Mask:
        return np.isfinite(target)

    def events(self, target: Vector) -> Vector:
        """How many events each row stands for, for --min-events."""
        return np.ones(len(target))

    def events_by_score(self, target: Vector) -> Vector:
        """The events that raise each score, in the shape of the scores."""
        return self.events(target)

    def precision(self, exposure: Vector) -> Vector:
        """What the exposure makes a row's loss weigh.

        The model is of the rate, target / exposure, with the exposure as its weight. That loss is the one of
        the target itself, with log(exposure) in its score, times exposure^(power - 1): one for Poisson.
        """
        return exposure ** ((self.power or 1) - 1)

    def observed(self, target: Vector) -> Vector:
        """What `fitted` estimates."""
        return target

    def fitted(self, score: Vector, target: Vector) -> Vector:
        return self.mean(score)

    def compared(self, rows: Scored) -> list[Vector]:
        """What a report sets side by side: the observed value of each row, and the predicted one."""
        return [rows.target, rows.prediction]

    def summary(self, score: Vector) -> Vector:
        """One number for each row, whose spread `drift` follows."""
        return score

    def mean(self, score: Vector) -> Vector:
        return self.link.mean(score)

    def saved_intercept(self, intercept: np.ndarray) -> float | Vector:
        """As a model holds it."""
        return float(intercept)

    @abstractmethod
    def loss_and_slope(self, score: Vector, target: Vector) -> tuple[Vector, Vector]:
        """Each row's loss and its derivative in the score."""

    @abstractmethod
    def curvature(self, score: Vector, target: Vector) -> Vector:
        """Each row's second derivative in the score, or any positive stand-in for it."""

    def held_out_loss(self, score: Vector, target: Vector, loss: Vector) -> Vector:
        """What held-out rows cost in validation, given what they would cost in training."""
        return loss

    @property
    def perfect_loss(self) -> float:
        """The total that the objective counts, and the rows' losses leave out."""
        return 0.0

    def information(self, score: Vector, target: Vector) -> Vector:
        """The expectation of the curvature."""
        return self.curvature(score, self.mean(score))

    def null_terms(self, target: Vector, offset: Vector) -> tuple[Vector, Vector]:
        """Row terms whose weighted sums have the best constant's mean as their ratio."""
        return target, np.ones(len(target))

    def named_loss(self, loss: float) -> tuple[str, float]:
        """A mean loss under the name and on the scale that people use for this family."""
        return "deviance", 2 * max(loss, 0.0)

    def ranked(self, rows: Scored) -> list[Vector]:
        """What a ranking curve spends and what it gains, as rows are taken from the highest score down."""
        return [rows.column("exposure"), rows.target]

    def estimates(self, rows: Scored, baseline: Scored) -> Estimates:
        """The measures that `evaluate` reports. `baseline` holds the same rows, predicted by a constant."""
        loss = rows.loss()
        deviance = loss.mapped(2 * loss.value, 2, POSITIVE)
        return {"deviance": deviance, "deviance_explained": baseline.explained(loss)} | rows.errors()
