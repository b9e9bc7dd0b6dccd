"""What to select and how."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.refusals import (
    refuse_given,
    require_choice,
    require_number,
    require_seed,
    whole_number,
)

NORMS = {"frobenius": "Frobenius", "spectral": "spectral"}
"""Each norm, and its name in prose."""
_MOST_DRAWS = 1_000_000
_MOST_SAMPLES = 10**12
_MOST_SIZES = _MOST_FOLDS = 100


@dataclass(frozen=True)
class Constraints:
    """Columns that a subset must hold, and columns that it explains but may not hold."""

    include: tuple[int, ...] = ()
    forbid: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.include or self.forbid)


UNCONSTRAINED = Constraints()


@dataclass(frozen=True)
class SelectionOptions:
    k: int
    methods: tuple[str, ...] = ("dpp-swap",)
    draws: int = 1
    """Subsets from each random method."""
    norm: str = "frobenius"
    samples: int | None = None
    """Draws with replacement in one subset of `leverage`, `length-squared` or `uniform`; None for k."""
    effective_sparsity: float | None = None
    """Theta: `dpp` is conditioned on the fewest columns whose leverage sums to k - 1 + 1/theta."""
    search_steps: int | None = None
    """Swaps that `dpp-swap` makes beyond its first local optimum; None for as long as they pay."""
    seed: int = 0
    constraints: Constraints = UNCONSTRAINED

    def __post_init__(self) -> None:
        if self.norm not in NORMS:
            raise InputError(f"unknown norm {self.norm!r}.", "Choose frobenius or spectral.", "--norm")
        whole_number("-k", self.k)
        require_seed(self.seed)
        require_number("--effective-sparsity", self.effective_sparsity)
        _require_within("--draws", whole_number("--draws", self.draws), 1, _MOST_DRAWS)
        _require_within("--samples", self.samples, 1, _MOST_SAMPLES)
        _require_within("--search-steps", self.search_steps, 0, _MOST_DRAWS)
        if self.effective_sparsity is not None and not 1 <= self.effective_sparsity < math.inf:
            raise InputError(
                f"{self.effective_sparsity} is out of range.",
                "Pass a finite number of at least 1, such as 2.",
                "--effective-sparsity",
            )


@dataclass(frozen=True)
class Plan:
    """What is asked beyond the best k columns."""

    smaller: tuple[int, ...] = ()
    """Further sizes for the curve, increasing and below k."""
    explained: float | None = None
    """The share to reach. It decides k."""
    folds: int | None = None
    include: Sequence[str] = ()
    forbid: Sequence[str] = ()
    """Each entry is a name or a list `A,B`."""
    axis: Literal["columns", "rows"] = "columns"

    def __post_init__(self) -> None:
        require_choice("--axis", str(self.axis), ("columns", "rows"))
        require_number("--explained", self.explained)
        _require_within("--folds", self.folds, 2, _MOST_FOLDS)
        if len(self.smaller) >= _MOST_SIZES or min(self.smaller, default=1) < 1:
            raise InputError("the list is out of range.", f"Pass up to {_MOST_SIZES} sizes from 1 up.", "-k")
        if self.explained is not None and not 0 < self.explained <= 1:
            remedy = "Pass a share above 0 and at most 1, such as 0.9 for 90%."
            raise InputError(f"{self.explained:g} is out of range.", remedy, "--explained")
        if self.axis == "rows":
            refuse_given({"--folds": self.folds}, "tests a panel of columns, and --axis rows makes none")

    @property
    def n_folds(self) -> int:
        """Several sizes cannot be compared on the training rows alone. 1 means that none is held out."""
        return self.folds or (5 if self.smaller and self.axis == "columns" else 1)


def _require_within(flag: str, value: int | None, lowest: int, highest: int) -> None:
    if value is not None and not lowest <= whole_number(flag, value) <= highest:
        raise InputError(f"{value} is out of range.", f"Pass a number from {lowest} to {highest:,}.", flag)
