"""The figures that a run must keep up. A floor is the published figure, less the noise of its kind.

`floors.json` has them by suite, row and figure. For a figure of which less is better, the floor is a limit
from above.
"""

import json
from dataclasses import dataclass
from pathlib import Path

FILE = Path(__file__).with_name("floors.json")
Floors = dict[str, dict[str, dict[str, float]]]


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    new_floor: float
    """What its floor becomes if this run is published."""
    less_is_better: bool = True

    def keeps_to(self, floor: float) -> bool:
        return self.value <= floor if self.less_is_better else self.value >= floor

    def described(self, floor: float) -> str:
        text = f"{self.name} at {'most' if self.less_is_better else 'least'} {floor:,.5g}"
        return text if self.keeps_to(floor) else f"**{text}, but is {self.value:,.5g}**"


def time_ratio(ours: float, theirs: float) -> Figure:
    """Two timings of one run may drift apart by a third on a shared machine."""
    return Figure("time ratio", ours / theirs, 1.35 * ours / theirs)


def memory(megabytes: float) -> Figure:
    return Figure("MB", megabytes, 1.2 * megabytes)


def loss(value: float, name: str = "loss") -> Figure:
    """Fits are seeded, but another processor's rounding may tip a near tie in validation."""
    return Figure(name, value, 1.01 * value)


def score(value: float, name: str = "score") -> Figure:
    """An AUC, a concordance or a share."""
    return Figure(name, value, value - 0.01, less_is_better=False)


def rough(value: float, name: str) -> Figure:
    """A size or an error that such a near tie moves more than it does a loss."""
    return Figure(name, value, 1.15 * value)


def at_most(value: float, limit: float, name: str) -> Figure:
    """What is right or wrong whatever was published, such as the difference from an exact answer."""
    return Figure(name, value, limit)


def load_floors() -> Floors:
    return json.loads(FILE.read_text()) if FILE.exists() else {}


def save_floors(floors: Floors) -> None:
    """A row on each line, so that a change reads well."""
    suites = [
        f' "{suite}": {{\n'
        + ",\n".join(f"  {json.dumps(work)}: {json.dumps(own)}" for work, own in rows.items())
        for suite, rows in sorted(floors.items())
    ]
    FILE.write_text("{\n" + "\n },\n".join(suites) + "\n }\n}\n")
