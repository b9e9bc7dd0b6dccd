"""What to select and how."""

import math
from dataclasses import dataclass

from binarsity_cli.base.errors import InputError

NORMS = {"frobenius": "Frobenius", "spectral": "spectral"}
"""Each norm, and its name in prose."""
_MOST_DRAWS = 1_000_000
_MOST_SAMPLES = 10**12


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

    def __post_init__(self) -> None:
        if self.norm not in NORMS:
            raise InputError(f"unknown norm {self.norm!r}.", "Choose frobenius or spectral.", "--norm")
        _require_within("--draws", self.draws, 1, _MOST_DRAWS)
        _require_within("--samples", self.samples, 1, _MOST_SAMPLES)
        _require_within("--search-steps", self.search_steps, 0, _MOST_DRAWS)
        if self.effective_sparsity is not None and not 1 <= self.effective_sparsity < math.inf:
            raise InputError(
                f"{self.effective_sparsity} is out of range.",
                "Pass a finite number of at least 1, such as 2.",
                "--effective-sparsity",
            )


def _require_within(flag: str, value: int | None, lowest: int, highest: int) -> None:
    if value is not None and not lowest <= value <= highest:
        raise InputError(f"{value} is out of range.", f"Pass a number from {lowest} to {highest:,}.", flag)
