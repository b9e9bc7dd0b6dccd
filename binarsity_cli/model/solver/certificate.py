"""The proof of optimality that a solver stops on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Certificate:
    kind: str
    """What `value` is. "kkt": the worst violation, as `objective` defines it. "local": the same among the
    steps that a search chose, for its objective with the ridge and the shrinkage. "gap": a duality gap,
    relative to the objective."""
    value: float
    tolerance: float

    @property
    def holds(self) -> bool:
        return self.value <= self.tolerance
