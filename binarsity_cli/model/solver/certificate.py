"""The proof of optimality that a solver stops on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Certificate:
    """`kind` is "kkt" (see `Problem.violation`) or "gap" (relative to the objective)."""

    kind: str
    value: float
    tolerance: float

    @property
    def holds(self) -> bool:
        return self.value <= self.tolerance
