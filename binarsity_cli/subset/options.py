"""What to select and how."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from binarsity_cli.base.arrays import Array, Indices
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


@dataclass(frozen=True, eq=False)
class Budget:
    costs: Array
    """Of each column."""
    limit: float

    def spent(self, subset: Sequence[int] | Indices) -> float:
        return math.fsum(self.costs[list(subset)])

    def left(self, subset: Sequence[int] | Indices) -> float:
        """With room for rounding, so that 0.3 buys 0.1 and 0.2."""
        return self.limit * (1 + 1e-12) - self.spent(subset)

    @cached_property
    def divisors(self) -> Array:
        """The costs, with a free column at a millionth of the cheapest other."""
        return np.maximum(self.costs, 1e-6 * self.costs.min(where=self.costs > 0, initial=1))

    def most_columns(self, constraints: "Constraints") -> int:
        others = np.sort(np.delete(self.costs, [*constraints.include, *constraints.forbid]))
        affordable = np.cumsum(others) <= self.left(constraints.include) + 1e-9 * self.limit
        return len(constraints.include) + int(affordable.sum())


@dataclass(frozen=True)
class Constraints:
    """Columns that a subset must hold, and columns that it explains but may not hold."""

    include: tuple[int, ...] = ()
    forbid: tuple[int, ...] = ()
    budget: Budget | None = None
    """It decides the size in place of k."""

    def __bool__(self) -> bool:
        return bool(self.include or self.forbid or self.budget)

    def within(self, budget: Budget) -> "Constraints | None":
        """With the columns that are too dear for any panel forbidden. None if the budget buys no panel."""
        left = budget.left(self.include)
        too_dear = set(np.flatnonzero(budget.costs > left).tolist()).difference(self.include)
        forbid = tuple(sorted(too_dear.union(self.forbid)))
        return (
            None
            if left < 0 or len(forbid) == len(budget.costs)
            else Constraints(self.include, forbid, budget)
        )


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
    target: Sequence[str] = ()
    """The columns to predict, named as in `include`."""
    group: str | None = None
    time: str | None = None
    costs: Sequence[tuple[str, object]] | None = None
    """Each column's name and cost."""
    budget: float | None = None

    def __post_init__(self) -> None:
        require_choice("--axis", str(self.axis), ("columns", "rows"))
        require_number("--explained", self.explained)
        _require_within("--folds", self.folds, 2, _MOST_FOLDS)
        if len(self.smaller) >= _MOST_SIZES or min(self.smaller, default=1) < 1:
            raise InputError("the list is out of range.", f"Pass up to {_MOST_SIZES} sizes from 1 up.", "-k")
        if self.explained is not None and not 0 < self.explained <= 1:
            remedy = "Pass a share above 0 and at most 1, such as 0.9 for 90%."
            raise InputError(f"{self.explained:g} is out of range.", remedy, "--explained")
        require_number("--budget", self.budget)
        if self.budget is not None and not 0 <= self.budget < math.inf:
            raise InputError(f"{self.budget:g} is out of range.", "Pass a positive number.", "--budget")
        if self.axis == "rows":
            tests = {"--folds": self.folds, "--group": self.group, "--time": self.time}
            refuse_given(tests, "tests a panel of columns, and --axis rows makes none")
            aims = {"--target": self.target, "--budget": self.budget}
            refuse_given(aims, "is for a panel of columns, and --axis rows makes none")

    @property
    def n_folds(self) -> int:
        """1 means that no row is held out. The training rows alone cannot judge several sizes or a target."""
        needs_folds = self.smaller or self.target or self.group is not None or self.time is not None
        return self.folds or (5 if needs_folds and self.axis == "columns" else 1)


def _require_within(flag: str, value: int | None, lowest: int, highest: int) -> None:
    if value is not None and not lowest <= whole_number(flag, value) <= highest:
        raise InputError(f"{value} is out of range.", f"Pass a number from {lowest} to {highest:,}.", flag)
