"""Repeated measurements without a key: several numeric columns that are constant within each subject.

Together such columns name the subject, so a model can learn its target by heart. They show themselves in
pairs of rows that tie in one of them: those tie in the others too, far more often than any two rows do.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Keys, Matrix
from binarsity_cli.base.hashing import keyed_uniform
from binarsity_cli.model.training.sample import Sample
from binarsity_cli.tables.columns import ColumnSpec

_MOST_ANCHORS, _MOST_PAIRS, _FEWEST_PAIRS = 32, 300, 20
_COARSEST = 0.1
"""A column in which two rows tie more often than this says little about who they are."""
_MOSTLY, _NEARLY_ALWAYS = 0.4, 0.95
_FEWEST_ROWS, _MOST_ROWS, _FEWEST_SUBJECTS = 1.5, 100, 10
"""Groups that are larger or fewer are more likely places or products, from which new rows come as well."""


@dataclass(frozen=True)
class Subjects:
    columns: Sequence[ColumnSpec]
    named_by: str | None
    """A text column that has a level for each subject."""


def find_subjects(sample: Sample, columns: Sequence[ColumnSpec], distinct_rows: Indices) -> Subjects | None:
    """Among these rows of the sample, which hold no copies."""
    # A part of this size holds a few hundred pairs from one subject, however long the table is.
    size = max(2000, int(20 * math.sqrt(sample.table_rows)))
    draws = keyed_uniform(distinct_rows, 0, 0)
    is_drawn = draws * len(distinct_rows) < size
    rows = distinct_rows[is_drawn][np.argsort(draws[is_drawn])]
    if len(rows) < _FEWEST_ROWS * _FEWEST_SUBJECTS:
        return None
    numeric = [spec for spec in columns if spec.kind != "text"]
    chances = {spec: _chance_of_tie(sample.numbers(spec.name)[rows]) for spec in numeric}
    rarest = (_FEWEST_ROWS - 1) / sample.table_rows
    candidates = sorted(
        (spec for spec in numeric if rarest <= chances[spec] <= _COARSEST), key=chances.__getitem__
    )
    if len(candidates) < 2:
        return None
    values = np.array([sample.numbers(spec.name)[rows] for spec in candidates], np.float64)
    for anchor in range(min(len(candidates), _MOST_ANCHORS)):
        constant = _constant_with(values, anchor, [chances[spec] for spec in candidates])
        if not constant:
            continue
        constant_specs = {candidates[column] for column in constant}
        in_order = [spec for spec in numeric if spec in constant_specs]
        keys = sample.row_keys([spec.name for spec in in_order])[distinct_rows]
        if _are_subjects(keys, sample, [chances[candidates[column]] for column in constant]):
            texts = (spec.name for spec in columns if spec.kind == "text")
            names = (name for name in texts if _same_groups(keys, sample.keys(name, distinct_rows)))
            return Subjects(in_order, next(names, None))
    return None


def _are_subjects(keys: Keys, sample: Sample, chances: Sequence[float]) -> bool:
    """`chances` are those of a tie in each of the columns, the rarest first."""
    size = sample.mean_group_size(keys, len(keys))
    if not _FEWEST_ROWS <= size <= min(_MOST_ROWS, sample.table_rows / _FEWEST_SUBJECTS):
        return False
    # The finest column may just be computed from the others, as an instalment is from an amount and a rate.
    # Its groups are then no larger than theirs are by chance, and leave many rows alone.
    is_beyond_chance = size - 1 >= 5 * sample.table_rows * math.prod(chances[1:])
    alone = np.count_nonzero(np.unique(keys, return_counts=True)[1] == 1)
    return bool(is_beyond_chance or alone <= 0.1 * len(keys))


def _chance_of_tie(values: np.ndarray) -> float:
    """Missing values tie with nothing."""
    in_order = np.sort(values)
    sizes = np.diff(np.flatnonzero(np.append(True, in_order[1:] != in_order[:-1])), append=len(values))
    return float(sizes @ (sizes - 1)) / (len(values) * (len(values) - 1))


def _constant_with(values: Matrix, anchor: int, chances: Sequence[float]) -> list[int]:
    """The columns that are constant within subjects, if the anchor is one. `values` is (columns, rows)."""
    order = np.argsort(values[anchor], kind="stable")
    places = np.flatnonzero(values[anchor, order[1:]] == values[anchor, order[:-1]])
    places = places[:: -(-len(places) // _MOST_PAIRS)]
    first, second = values[:, order[places]], values[:, order[places + 1]]
    ties = first == second
    rates = ties.mean(axis=1)
    beyond_chance = np.flatnonzero(rates >= np.maximum(0.1, 5 * np.array(chances)))
    companions = [
        column for column in beyond_chance.tolist() if not _is_monotone_in(first[anchor], first[column])
    ]
    if not companions:
        return []
    closest = max(companions, key=rates.__getitem__)
    one_subject = ties[closest]
    if np.count_nonzero(one_subject) < _FEWEST_PAIRS:
        return []
    stay = (ties | (np.isnan(first) & np.isnan(second)))[:, one_subject].mean(axis=1) >= _NEARLY_ALWAYS
    # Neighbours on a map often tie in both coordinates. So two columns must mostly, or a third agree.
    others = [
        column for column in companions if stay[column] and not _is_monotone_in(first[closest], first[column])
    ]
    return np.flatnonzero(stay).tolist() if others or rates[closest] >= _MOSTLY else []


def _is_monotone_in(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether one is a rising or a falling function of the other, as an income and its logarithm are."""
    known = ~(np.isnan(first) | np.isnan(second))
    in_order = second[known][np.argsort(first[known], kind="stable")]
    return bool((in_order[1:] >= in_order[:-1]).all() or (in_order[1:] <= in_order[:-1]).all())


def _same_groups(first: np.ndarray, second: np.ndarray) -> bool:
    counts = [len(np.unique(keys)) for keys in (first, second, first ^ second)]
    return min(counts) >= 0.9 * max(counts)
