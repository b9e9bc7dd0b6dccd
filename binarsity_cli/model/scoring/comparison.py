"""`--against`: by how much a model beats an incumbent on the same rows, and how sure that is.

The cases are dealt at random into groups, and each measure's difference is taken again without each group in
turn: the delete-a-group jackknife. It serves every measure alike, and heeds that the rows are shared.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.hashing import keyed_uniform
from binarsity_cli.model.families.measures import PART_ROWS, Measures, Scored

_GROUPS = 100
_LONG_TABLE = 30_000
"""From this many rows, each group is measured on its own: as good, and one pass instead of a hundred."""
_MOST_EXPANDED = 1 << 20
"""Up to this many cases, counted rows are written out, and dealt just as the expanded table's are."""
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
    if "count" in rows.others and rows.n_cases <= _MOST_EXPANDED:
        rows = _expanded(rows)
    count, is_long = (
        min(_GROUPS, rows.n_cases, max(_FEWEST_GROUPS, 10 * _GROUPS // siblings)),
        rows.n_cases >= _LONG_TABLE,
    )
    if is_long:
        events = sum(part.column("count") @ (rows.family.events(part.target) != 0) for part in rows.parts())
        count = int(np.clip(events // _EVENTS_A_GROUP, _FEWEST_GROUPS, _GROUPS))
    margins = np.full(len(names), np.nan)
    if count > 2:
        if "count" in rows.others:
            samples = _counted_groups(rows, count)
        else:
            group = _dealt(len(rows), count)
            samples = (rows.only(np.flatnonzero((group == number) == is_long)) for number in range(count))
        spread = np.std([_differences(*_measured(part), names) for part in samples], axis=0, ddof=1)
        margins = stdtrit(count - 1, 0.975) * spread * (1 if is_long else count - 1) / count**0.5
    differences = {
        name: Difference(value, (value - margin, value + margin) if np.isfinite(margin) else None)
        for name, value, margin in zip(names, whole.tolist(), margins.tolist(), strict=True)
    }
    return ours, Comparison(theirs, differences)


def _measured(rows: Scored) -> tuple[Measures, Measures]:
    baseline, theirs = rows.best_constant(), replace(rows, score=rows.others["incumbent"])
    return rows.family.measures(rows, baseline), rows.family.measures(theirs, baseline)


def _differences(ours: Measures, theirs: Measures, names: list[str]) -> Vector:
    return np.subtract(*(np.array([measures[name] for name in names], float) for measures in (ours, theirs)))


def _expanded(rows: Scored) -> Scored:
    """A row for each case."""
    counts = rows.take(slice(None)).others["count"].astype(np.intp)
    cases = rows.take(np.repeat(np.arange(len(rows)), counts))
    others = dict(cases.others)
    counts_of_cases = others.pop("count")
    if "weight" in others:
        others["weight"] = others["weight"] / counts_of_cases
    return replace(cases, others=others)


def _counted_groups(rows: Scored, n_groups: int) -> Iterator[Scored]:
    """Each row's cases are spread over the groups by a multinomial draw."""
    whole, random = rows.take(slice(None)), np.random.default_rng(0)
    left = whole.others["count"].astype(np.int64)
    for groups_left in range(n_groups, 0, -1):
        drawn = random.binomial(left, 1 / groups_left)
        left -= drawn
        group, counts = whole.take(np.flatnonzero(drawn)), drawn[drawn > 0].astype(np.float64)
        sizes = {"weight": group.weight / group.others["count"] * counts, "count": counts}
        yield replace(group, others=group.others | sizes)


def _dealt(n_rows: int, count: int) -> np.ndarray:
    """Groups of all but equal size."""
    parts = (np.arange(start, min(start + PART_ROWS, n_rows)) for start in range(0, n_rows, PART_ROWS))
    return np.concatenate(
        [(np.argsort(keyed_uniform(numbers, 0, 0)) % count).astype(np.uint8) for numbers in parts]
    )
