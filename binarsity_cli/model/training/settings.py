"""The options of a fit, and which of them go together. Imports nothing heavy."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, get_args

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.families import FAMILIES, family_named

if TYPE_CHECKING:
    from binarsity_cli.model.families.family import Family

PenaltyName = Literal["centered", "btv"]
SolverName = Literal["newton", "fista"]
RULES = ("cv", "cv-1se", "theory")
DEFAULT_BINS = 128
DEFAULT_MEMORY = 2 * 10**9
MAX_BINS = 4096
MAX_FOLDS = 100


@dataclass(frozen=True)
class FitSettings:
    """None leaves a choice to the data or to the default. Columns are named as the user typed them."""

    target: str
    family: str | None = None
    positive: str | None = None
    power: float | None = None
    bins: int = DEFAULT_BINS
    columns: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    keep_identifiers: bool = False
    weight: str | None = None
    exposure: str | None = None
    group: str | None = None
    increasing: Sequence[str] = ()
    decreasing: Sequence[str] = ()
    special: Mapping[str, Sequence[object]] = field(default_factory=dict)
    cuts: Mapping[str, Sequence[object]] = field(default_factory=dict)
    strength: str | float = "cv"
    """One of RULES, or lambda itself."""
    folds: int | None = None
    splits: Sequence[tuple[Sequence[int], Sequence[int]]] = ()
    """In place of folds: row numbers to train on and to hold out. They may overlap, repeat or omit rows."""
    confidence: float | None = None
    sigma: float | None = None
    penalty: PenaltyName | None = None
    solver: SolverName = "newton"
    radius: float | None = None
    max_iterations: int | None = None
    seed: int = 0

    @property
    def validates(self) -> bool:
        return self.strength in ("cv", "cv-1se")

    @property
    def named_family(self) -> "Family | None":
        return None if self.family is None else family_named(self.family, self.power)

    @property
    def chosen_penalty(self) -> PenaltyName:
        """The ball is defined for the slides' penalty alone."""
        return self.penalty or ("centered" if self.radius is None else "btv")

    def check(self) -> None:
        """Refuse values out of range, and pairs that clash whatever the data."""
        for flag, value, choices in (
            ("--family", self.family, FAMILIES),
            ("--penalty", self.penalty, get_args(PenaltyName)),
            ("--solver", self.solver, get_args(SolverName)),
        ):
            if value is not None and value not in choices:
                raise InputError(
                    f"{quoted(str(value))} is unknown.", f"Pass one of {', '.join(choices)}.", flag
                )
        if self.strength not in RULES and (isinstance(self.strength, str) or not 0 <= self.strength < 1e300):
            remedy = f"Pass {', '.join(RULES)} or a number that is not negative."
            raise InputError(f"{quoted(str(self.strength))} is not allowed.", remedy, "--lambda")
        check_bins(self.bins)
        _whole("--folds", self.folds, 2, MAX_FOLDS)
        _whole("--max-iterations", self.max_iterations, 1, 10**9)
        _whole("--seed", self.seed, 0, math.inf)
        for flag, number in (
            ("--confidence", self.confidence),
            ("--sigma", self.sigma),
            ("--radius", self.radius),
        ):
            if number is not None and not 0 < number < 1e150:
                raise InputError(f"{number:g} is out of range.", "Pass a positive number.", flag)
        if self.power is not None and not 1 < self.power < 2:
            remedy = "Pass a power between 1 and 2; for the ends use --family poisson or gamma."
            raise InputError(f"{self.power:g} is out of range.", remedy, "--power")
        self._check_pairs()
        if family := self.named_family:
            self.check_family(family)

    def _check_pairs(self) -> None:
        rule, solver = f"--lambda {self.strength}", f"--solver {self.solver}"
        if self.strength != "theory":
            _refuse({"--confidence": self.confidence, "--sigma": self.sigma}, rule, "--lambda theory")
        if not self.validates:
            _refuse({"--folds": self.folds, "--group": self.group}, rule, "--lambda cv or cv-1se")
        if self.solver == "fista":
            constraints = {"--increasing": self.increasing or None, "--decreasing": self.decreasing or None}
            _refuse(constraints, solver, "--solver newton")
        else:
            _refuse({"--radius": self.radius}, solver, "--solver fista")
        if self.penalty == "centered":
            _refuse({"--radius": self.radius}, "--penalty centered", "--penalty btv")

    def check_family(self, family: "Family") -> None:
        """Refuse the options that this family, given or detected, does not take."""
        named = f"--family {family.name}" + ("" if self.family else " (chosen from the target)")
        given = {
            "--positive": self.positive,
            "--power": self.power,
            "--sigma": self.sigma,
            "--exposure": self.exposure,
            "--solver fista": self.solver == "fista" or None,
            "--lambda theory": self.strength == "theory" or None,
        }
        for flag in [flag for flag in given if given[flag] is not None and flag not in family.takes]:
            *others, last = (name for name in FAMILIES if flag in family_named(name).takes)
            _refuse({flag: True}, named, f"--family {', '.join(others)}{' or ' * bool(others)}{last}")
        if "--sigma" in family.takes and self.strength == "theory" and self.sigma is None:
            raise InputError(
                "--lambda theory needs --sigma for least squares.",
                "Pass the noise's standard deviation as --sigma.",
            )


def check_bins(bins: int) -> None:
    _whole("--bins", bins, 2, MAX_BINS)


def _whole(flag: str, value: int | None, least: int, most: float) -> None:
    if value is not None and not (hasattr(value, "__index__") and least <= value <= most):
        allowed = f"from {least} to {most:,}" if math.isfinite(most) else f"of {least} or more"
        raise InputError(f"{value} is out of range.", f"Pass a whole number {allowed}.", flag)


def _refuse(options: Mapping[str, object], clash: str, needed: str) -> None:
    for flag, value in options.items():
        if value is not None:
            raise InputError(f"{flag} does not go with {clash}.", f"Leave out {flag}, or use {needed}.")
