"""The settings of a fit, by topic, and which of them go together. Imports nothing heavy.

The command's flags, its help and the keys of a config file are all made from these fields. None leaves a
choice to the data or to the default. Columns are named as the user typed them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Union, get_args

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.spelling import alternatives
from binarsity_cli.model.families import FAMILIES, FOR_TIMES, family_named
from binarsity_cli.model.training.options import POSITIVE, between, one_of, option, options_of, whole

if TYPE_CHECKING:
    from binarsity_cli.model.families.family import Family
    from binarsity_cli.model.fitted.model import StepModel

PenaltyName = Literal["centered", "btv"]
SolverName = Literal["newton", "fista"]
Names = Sequence[str]
ByColumn = Mapping[str, Sequence[object]]
GivenBins = Union[Path, "StepModel", None]
RULES = ("cv", "cv-1se", "theory")
DEFAULT_BINS = 128
DEFAULT_MEMORY = 2 * 10**9
MAX_BINS = 4096
check_bins = whole(2, MAX_BINS)
_check_power = between(1, 2, "Pass a power between 1 and 2; for the ends use `--family poisson` or gamma.")


def _check_strength(flag: str, value: str | float) -> None:
    if value not in RULES and (isinstance(value, str) or not 0 <= value < 1e300):
        remedy = f"Pass {', '.join(RULES)} or a number that is not negative."
        raise InputError(f"{quoted(str(value))} is not allowed.", remedy, flag)


def _check_steps(flag: str, value: str | int) -> None:
    if value != "cv" and not (hasattr(value, "__index__") and 0 <= int(value) < 10**9):
        raise InputError(
            f"{quoted(str(value))} is not allowed.", "Pass a whole number of steps, or cv.", flag
        )


def _check_share(flag: str, value: float) -> None:
    if not 0 <= value <= 0.5:
        cause = (
            f"{value:g} leaves no room for two bins." if 0.5 < value <= 1 else f"{value:g} is out of range."
        )
        raise InputError(cause, "Pass a share from 0 to 0.5: 0.05 means 5%.", flag)


@dataclass(frozen=True)
class TargetSettings:
    """What to predict"""

    target: str = option(MISSING, "The column to predict.", "COL")
    family: str | None = option(
        None,
        f"The kind of target: {', '.join(FAMILIES)}.",
        "NAME",
        one_of(FAMILIES),
        shown="logistic for two values, multinomial for more labels, cox with --event, else gaussian",
    )
    positive: str | None = option(
        None, "The label whose probability is predicted, or that of the event.", "LABEL"
    )
    power: float | None = option(None, "The Tweedie power, between 1 and 2.", "P", _check_power, shown="1.5")
    weight: str | None = option(None, "The row is one case that matters this much.", "COL")
    count: str | None = option(None, "The row stands for this many identical cases.", "COL")
    exposure: str | None = option(None, "Multiplies the prediction, as years insured do claims.", "COL")
    event: str | None = option(None, "For survival: whether the target's time ended in the event.", "COL")
    strata: str | None = option(None, "For survival: each value has a baseline hazard of its own.", "COL")
    offset: str | None = option(None, "An existing score to add to, such as log odds.", "COL")


@dataclass(frozen=True, kw_only=True)
class ColumnSettings:
    """Columns to use"""

    exclude: Names = option((), "Columns to leave out.", "A,B")
    columns: Names | None = option(
        None, "Use only the columns named in this file, one a line.", "F", flag="--columns-from"
    )
    keep_identifiers: bool = option(False, "Keep keys as features, and levels that few rows hold.")


@dataclass(frozen=True, kw_only=True)
class BudgetSettings:
    """A small model"""

    max_steps: str | int | None = option(
        None,
        "The best model with at most N steps; cv takes the smallest that is about as good as any.",
        "N|cv",
        _check_steps,
    )
    max_bins: int | None = option(
        None, "At most N bins a column, missing and special ones aside.", "N", check_bins
    )
    min_share: float | None = option(
        None, "Each bin holds at least this share of the rows.", "0.05", _check_share
    )
    min_events: int | None = option(
        None, "Each bin holds at least N positive labels or claims.", "N", whole(0)
    )


@dataclass(frozen=True, kw_only=True)
class RuleSettings:
    """Rules over several columns"""

    depth: int | None = option(
        None, "Find rules over up to this many columns at once.", "1|2|3", whole(1, 3), shown="1"
    )
    interact: Names = option((), "Allow rules over these sets of columns alone.", "A:B,C:D")


@dataclass(frozen=True, kw_only=True)
class ShapeSettings:
    """Shape of the effects"""

    shape: str | None = option(
        None,
        "ramps lets an effect run along straight lines as well as jump; steps lets it only jump.",
        "ramps|steps",
        one_of(("ramps", "steps")),
        shown="ramps; steps in a small model",
    )
    linear: Names = option((), "Columns that stay in as one line each, unshrunk.", "A,B")
    bins: int = option(DEFAULT_BINS, "Bins of a numeric column before any are merged.", "N", check_bins)
    bins_from: GivenBins = option(
        None, "Fit this model's bins without a penalty, and give standard errors.", "MODEL.json"
    )
    order: ByColumn = option(
        dict,
        "A text column's levels from first to last, so that only neighbours fuse. Repeatable.",
        "COL=A,B,C",
    )
    increasing: Names = option((), "Columns whose effect may only rise.", "A,B")
    decreasing: Names = option((), "Columns whose effect may only fall.", "A,B")
    monotone: str | None = option(
        None,
        "auto lets each other ordered column only rise or only fall, as fits best.",
        "auto|none",
        one_of(("auto", "none")),
    )
    unpenalized: Names = option((), "Columns that stay in, unshrunk, with all their bins.", "A,B")
    special: ByColumn = option(
        dict, "Codes, or levels outside an order, that get their own bins. Repeatable.", "COL=-999,-1"
    )
    cuts: ByColumn = option(
        dict,
        "A column's cuts: forced in a small model or with --unpenalized, else candidates. Repeatable.",
        "COL=18,25,65",
    )


@dataclass(frozen=True, kw_only=True)
class PenaltySettings:
    """Penalty and validation"""

    strength: str | float = option(
        "cv",
        "The penalty's strength: a number, cv (the best in validation), cv-1se (fewer steps) or theory.",
        "RULE",
        _check_strength,
        flag="--lambda",
    )
    folds: int | None = option(
        None, "Cross-validation folds.", "N", whole(2, 100), shown="5; one split on a large table"
    )
    group: str | None = option(None, "Rows with the same value stay in one fold.", "COL")
    time: str | None = option(
        None, "Judge each fold on rows that are later, by this column, than all it was fitted on.", "COL"
    )
    bootstrap: int | None = option(
        None, "Fit N resamples too, to see which columns and cuts come back.", "N", whole(10, 2000)
    )
    seed: int = option(0, "Seed of every random choice.", "N", whole(0))
    splits: Sequence[tuple[Sequence[int], Sequence[int]]] = ()
    """In place of folds: row numbers to train on and to hold out. They may overlap, repeat or omit rows."""


@dataclass(frozen=True, kw_only=True)
class SolverSettings:
    """The published estimator, and solvers (seldom needed)"""

    penalty: PenaltyName | None = option(
        None,
        "centered, or btv, which also shrinks the intercept and takes text levels in sorted order.",
        "NAME",
        one_of(get_args(PenaltyName)),
        shown="centered",
    )
    confidence: float | None = option(
        None, "For --lambda theory: a larger A makes its bound surer.", "A", POSITIVE, shown="3"
    )
    sigma: float | None = option(None, "For --lambda theory: the noise's standard deviation.", "S", POSITIVE)
    solver: SolverName = option(
        "newton",
        "newton, or fista, which is slower and takes --radius.",
        "NAME",
        one_of(get_args(SolverName)),
    )
    radius: float | None = option(None, "For fista: the largest norm of the bins' effects.", "R", POSITIVE)
    max_iterations: int | None = option(
        None,
        "Give up the final fit after this many.",
        "N",
        whole(1, 10**9),
        shown="300 full Newton steps; fista 100000",
    )


@dataclass(frozen=True)
class FitSettings(
    SolverSettings,
    PenaltySettings,
    ShapeSettings,
    RuleSettings,
    BudgetSettings,
    ColumnSettings,
    TargetSettings,
):
    @property
    def validates(self) -> bool:
        return self.strength in ("cv", "cv-1se") and self.bins_from is None

    @property
    def searches(self) -> bool:
        return any(getattr(self, item.name) is not None for item in fields(BudgetSettings))

    @property
    def wants_smallest(self) -> bool:
        """Whether the smallest model within one standard error of the best is chosen."""
        return self.max_steps == "cv" or self.strength == "cv-1se"

    @property
    def is_published(self) -> bool:
        """Whether this is the talk's estimator."""
        return self.chosen_penalty == "btv" or self.solver == "fista"

    @property
    def has_ramps(self) -> bool:
        """The theorems count steps, and without a penalty steps alone fit as well as anything can."""
        keeps_to_steps = self.searches or self.is_published or self.strength in (0, "theory")
        return self.shape != "steps" and not keeps_to_steps and self.bins_from is None

    @property
    def needs_support(self) -> bool:
        """Whether effects must rest on enough cases. A given lambda and the talk's estimator are spared."""
        return (self.validates or self.searches) and not self.is_published

    @property
    def named_family(self) -> "Family | None":
        name = self.family or (FOR_TIMES if self.event is not None else None)
        return None if name is None else family_named(name, self.power)

    @property
    def chosen_penalty(self) -> PenaltyName:
        """The ball is defined for the slides' penalty alone."""
        return self.penalty or ("centered" if self.radius is None else "btv")

    def check(self) -> None:
        """Refuse values out of range, and pairs that clash whatever the data."""
        for flag, (item, declared) in options_of(self).items():
            if declared.check and (value := getattr(self, item.name)) is not None:
                declared.check(flag, value)
        rule, solver = f"`--lambda {self.strength}`", f"`--solver {self.solver}`"
        shaping = [
            *options_of(BudgetSettings),
            "--unpenalized",
            "--linear",
            "--shape ramps",
            "--depth 2",
            "--depth 3",
            "--interact",
        ]
        if self.bins_from is not None:
            choosing = [*shaping, "--increasing", "--decreasing", "--monotone auto", "--cuts", "--special"]
            choosing += ["--order", "--folds", "--time", "--penalty btv", "--solver fista"]
            choosing += ["--lambda"] * (self.strength not in ("cv", 0))
            choosing = [words for words in choosing if words != "--linear"] + ["--shape steps"]
            choosing += ["--bootstrap"]
            self._refuse(choosing, "--bins-from", "it in the fit that chooses the bins")
        if self.splits:
            self._refuse(("--time",), "a list of splits", "a number of folds")
        if self.penalty == "btv":
            self._refuse(shaping, "`--penalty btv`", "`--penalty centered`")
        if not self.validates and (self.strength != 0 or isinstance(self.max_steps, str | None)):
            self._refuse(list(options_of(BudgetSettings)), rule, "`--lambda cv`, or 0 with `--max-steps N`")
        if self.shape == "ramps":
            self._refuse([*options_of(BudgetSettings)], "`--shape ramps`", "`--shape steps`")
        if self.strength in (0, "theory"):
            self._refuse(("--shape ramps",), rule, "another --lambda")
        if self.strength != "theory":
            self._refuse(("--confidence", "--sigma"), rule, "`--lambda theory`")
        if not self.validates and self.bins_from is None:
            self._refuse(("--folds", "--group", "--time"), rule, alternatives("--lambda", ["cv", "cv-1se"]))
        if self.solver == "fista":
            self._refuse(
                ("--increasing", "--decreasing", "--monotone auto", "--offset", *shaping),
                solver,
                "`--solver newton`",
            )
        else:
            self._refuse(("--radius",), solver, "`--solver fista`")
        if self.penalty == "centered":
            self._refuse(("--radius",), "`--penalty centered`", "`--penalty btv`")
        if family := self.named_family:
            self.check_family(family)

    def check_family(self, family: "Family") -> None:
        """Refuse the options that this family, given or detected, does not take."""
        cause = " (chosen by --event)" if family.has_time else " (chosen from the target)"
        named = f"`--family {family.name}`" + ("" if self.family else cause)
        takers: dict[str, list[str]] = {}
        for name in FAMILIES:
            for flag in family_named(name).takes:
                takers.setdefault(flag, []).append(name)
        for flag, families in takers.items():
            if flag not in family.takes:
                self._refuse((flag,), named, alternatives("--family", families))
        self._refuse(family.refuses, named, "another family")
        if family.has_time and self.event is None:
            remedy = (
                "Pass the time as --target, and the column that tells an event from censoring as --event."
            )
            raise InputError(f"`--family {family.name}` needs --event.", remedy)
        if "--sigma" in family.takes and self.strength == "theory" and self.sigma is None:
            raise InputError(
                "`--lambda theory` needs --sigma for least squares.",
                "Pass the noise's standard deviation as --sigma.",
            )

    def _refuse(self, typed: Sequence[str], clash: str, needed: str) -> None:
        """Each of `typed` is a flag, or a flag and one of its values."""
        for words in typed:
            flag, _, wanted = words.partition(" ")
            value = getattr(self, options_of(self)[flag][0].name)
            if str(value) == wanted if wanted else value not in (None, (), [], {}):
                shown = f"`{words}`" if wanted else flag
                raise InputError(f"{shown} does not go with {clash}.", f"Leave out {shown}, or use {needed}.")


TOPICS = FitSettings.__bases__[::-1]
"""The first line of each one's docstring is its heading in `--help`."""
