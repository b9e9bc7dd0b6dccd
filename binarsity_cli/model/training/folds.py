"""Which fold each row is in. It depends on the seed and the order of the rows, never on who computes it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Vector
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.group_folds import GroupFolds, GroupSizes
from binarsity_cli.base.hashing import keyed_uniform
from binarsity_cli.base.notices import Notify
from binarsity_cli.model.outcomes import Target
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.target import Tally

DEFAULT_FOLDS = 5
ONE_SPLIT_ROWS = 200_000
"""Above this many rows only the first fold is held out, unless events are rare or --folds is given."""
_CASES_THAT_RANK_SEARCHES = 10_000
"""A search costs more, and its few steps need fewer held-out cases."""
_FOLDS_FOR_AN_ERROR = 3
"""The one-standard-error rule needs so many folds, and twice the held-out cases and events."""
_HELD_OUT_EVENTS = 1000
"""The least that are held out: cases of the rarest label, events, or claims."""
_RUN = 1024
"""Cases for each fold in a run. With short runs, a sorted table's folds would mirror each other's noise."""
_MOST_DEALT_CASES = 2_000_000
_FIRST_CLASS_STREAM = 3


@dataclass(frozen=True)
class Folds:
    count: int
    n_held_out: int
    """The first so many are held out in turn."""
    seed: int
    cases_before: Indices
    """Shape (shards + 1, classes): the cases of each class in earlier shards."""
    groups: GroupFolds

    @property
    def held_out(self) -> range:
        return range(self.n_held_out)

    def of_rows(self, shard: int, target: Vector) -> Indices:
        """For rows that are each one case."""
        fold = np.empty(len(target), np.uint8)
        for label, rows in enumerate(self._rows_by_class(target)):
            fold[rows] = self._deal(shard, label, len(rows))
        return fold

    def of_counts(self, shard: int, target: Vector, counts: Vector) -> Indices:
        """Shape (rows, folds): each row's cases are dealt as the rows of the expanded table would be."""
        cases, dealt = counts.astype(np.int64), np.empty((len(counts), self.count), np.int64)
        for label, rows in enumerate(self._rows_by_class(target)):
            total = int(cases[rows].sum())
            if total <= _MOST_DEALT_CASES:
                row_of_case = np.repeat(np.arange(len(rows)), cases[rows])
                cells = row_of_case * self.count + self._deal(shard, label, total)
                dealt[rows] = np.bincount(cells, minlength=len(rows) * self.count).reshape(-1, self.count)
            else:  # Chance balances so many.
                generator = np.random.default_rng([self.seed, _FIRST_CLASS_STREAM + label, shard])
                dealt[rows] = generator.multinomial(cases[rows], np.full(self.count, 1 / self.count))
        return dealt

    def _rows_by_class(self, target: Vector) -> list[Indices]:
        n_classes = self.cases_before.shape[1]
        if n_classes == 1:
            return [np.arange(len(target))]
        return [np.flatnonzero(target == label) for label in range(n_classes)]

    def _deal(self, shard: int, label: int, n_cases: int) -> Indices:
        """Each run of a class's cases is shuffled, and then dealt to the folds in turn."""
        first, total = self.cases_before[[shard, -1], label].tolist()
        length = _RUN * self.count
        runs = [np.empty(0, np.intp)]
        for start in range(first - first % length, first + n_cases, length):
            cases = np.arange(start, min(start + length, total))
            runs.append(keyed_uniform(cases, self.seed, _FIRST_CLASS_STREAM + label).argsort() % self.count)
        return np.concatenate(runs)[first % length :][:n_cases]


def split_rows(split: tuple[Sequence[int], Sequence[int]], row_numbers: Indices) -> tuple[Indices, Indices]:
    """Where a given split's rows are among these, and their folds: 0 if held out, 1 if trained on."""
    trained, held_out = (
        np.searchsorted(row_numbers, np.extract(np.isin(side, row_numbers), side)) for side in split
    )
    return np.concatenate([held_out, trained]), np.repeat([0, 1], [len(held_out), len(trained)])


def plan_folds(
    settings: FitSettings,
    target: Target,
    tally: Tally,
    sizes: GroupSizes | None,
    note: Notify,
) -> Folds:
    """Stratified by label or event, and by whole groups if there are any."""
    labels = list(target.coded)
    by_shard = np.array(tally.counted_by_shard)[:, None]
    if labels:
        by_shard = np.zeros((len(by_shard), len(labels)), np.int64)
        for label, code in target.code_of.items():
            by_shard[:, code] += [counts.get(label, 0) for counts in tally.by_shard]
    units, noun = (
        (by_shard.sum(axis=0), "row") if sizes is None else (np.count_nonzero(sizes.counts, axis=0), "group")
    )
    if target.time:  # Folds need events, but no censored row.
        units, labels = units[1:], []
    fewest, wanted = int(units.min()), settings.folds or DEFAULT_FOLDS
    scarce = f"only {fewest} {noun}{'s' * (fewest > 1)}" + " with the event" * bool(target.time)
    scarce = (
        f"the class {quoted(labels[int(units.argmin())])} has {scarce}"
        if labels
        else f"there {'are' if fewest > 1 else 'is'} {scarce}"
    )
    if fewest < 2:
        raise InputError(
            f"{scarce}, too few for cross-validation.", "Pass a number as --lambda, or add rows."
        )
    if fewest < wanted:
        note(f"{scarce}, so cross-validation uses {fewest} folds instead of {wanted}.")
    count = min(wanted, fewest)
    n_events = fewest if target.coded else min(fewest, tally.nonzero)
    n_held_out = folds_to_hold_out(settings, count, tally, n_events)
    cases_before = np.cumsum(np.pad(by_shard, ((1, 0), (0, 0))), axis=0)
    return Folds(
        count, n_held_out, settings.seed, cases_before, GroupFolds.balanced(sizes, count, settings.seed)
    )


def folds_to_hold_out(settings: FitSettings, count: int, tally: Tally, n_events: float) -> int:
    """On a long table, some of the `count` folds hold enough cases and events to rank the models."""
    if settings.folds is not None:
        return count
    share_for_events = _HELD_OUT_EVENTS / max(n_events, 1)
    if sum(tally.usable_by_shard) > ONE_SPLIT_ROWS and count * share_for_events <= 1:
        return 1
    if not settings.searches or settings.time:  # Periods differ, so one cannot stand for the others.
        return count
    share = max(_CASES_THAT_RANK_SEARCHES / sum(tally.counted_by_shard), share_for_events)
    if settings.wants_smallest:
        return min(count, max(_FOLDS_FOR_AN_ERROR, math.ceil(2 * count * share)))
    return min(count, math.ceil(count * share))
