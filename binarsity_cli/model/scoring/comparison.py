"""`--against`: by how much a model beats an incumbent on the same rows, and how sure that is.

The rows are dealt at random into groups, and each measure's difference is taken again without each group in
turn: the delete-a-group jackknife. It serves every measure alike, and heeds that the rows are shared.
"""

from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.hashing import keyed_uniform
from binarsity_cli.model.families.measures import PART_ROWS, Measures, Scored

_GROUPS = 100
_LONG_TABLE = 30_000
"""From this many rows, each group is measured on its own: as good, and one pass instead of a hundred."""
_FEWEST_GROUPS, _EVENTS_A_GROUP = 10, 30


@dataclass(frozen=True)
class Difference:
    value: float
    """The model's measure less the incumbent's."""
    interval: tuple[float, float] | None
    """95%."""


@dataclass(frozen=True)
class Comparison:
    measures: Measures
    """The incumbent's."""
    differences: dict[str, Difference]


def compare(rows: Scored, siblings: int = 1) -> tuple[Measures, Comparison]:
    """The rows hold the incumbent's scores, on the model's scale. Also gives the model's measures.

    Where this is one of many `siblings`, fewer groups keep the time in bounds.
    """
    from scipy.special import stdtrit

    ours, theirs = _measured(rows)
    names = [name for name, value in ours.items() if value is not None and theirs[name] is not None]
    whole = _differences(ours, theirs, names)
    count, is_long = (
        min(_GROUPS, len(rows), max(_FEWEST_GROUPS, 10 * _GROUPS // siblings)),
        len(rows) >= _LONG_TABLE,
    )
    if is_long:
        events = sum(np.count_nonzero(rows.family.events(part.target)) for part in rows.parts())
        count = int(np.clip(events // _EVENTS_A_GROUP, _FEWEST_GROUPS, _GROUPS))
    margins = np.full(len(names), np.nan)
    if count > 2:
        group = _dealt(len(rows), count)
        some = (rows.only(np.flatnonzero((group == at) == is_long)) for at in range(count))
        spread = np.std([_differences(*_measured(own), names) for own in some], axis=0, ddof=1)
        margins = stdtrit(count - 1, 0.975) * spread * (1 if is_long else count - 1) / count**0.5
    found = {
        name: Difference(value, (value - margin, value + margin) if np.isfinite(margin) else None)
        for name, value, margin in zip(names, whole.tolist(), margins.tolist(), strict=True)
    }
    return ours, Comparison(theirs, found)


def _measured(rows: Scored) -> tuple[Measures, Measures]:
    baseline, theirs = rows.best_constant(), replace(rows, score=rows.others["incumbent"])
    return rows.family.measures(rows, baseline), rows.family.measures(theirs, baseline)


def _differences(ours: Measures, theirs: Measures, names: list[str]) -> Vector:
    return np.subtract(*(np.array([own[name] for name in names], float) for own in (ours, theirs)))


def _dealt(n_rows: int, count: int) -> np.ndarray:
    """Groups of all but equal size."""
    parts = (np.arange(start, min(start + PART_ROWS, n_rows)) for start in range(0, n_rows, PART_ROWS))
    return np.concatenate([(np.argsort(keyed_uniform(own, 0, 0)) % count).astype(np.uint8) for own in parts])
