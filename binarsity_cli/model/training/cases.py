"""What a case is. Folds, limits on bins, standard errors and drift all go by this one definition.

A row is one case, whatever its weight. With a count it is that many, and with copies a share of one. Cases
that belong together, such as a customer's, are a group: it stays in one fold, and its errors are not
independent.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Keys, Vector
from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.hashing import combined_keys
from binarsity_cli.base.notices import Notify
from binarsity_cli.model.outcomes import Outcomes, Roles
from binarsity_cli.model.training.copies import Repeats, find_repeats
from binarsity_cli.model.training.sample import Sample, row_keys
from binarsity_cli.model.training.subjects import find_subjects
from binarsity_cli.model.training.target import Tally
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.keys import MISSING_KEY, group_keys
from binarsity_cli.tables.shards import RawShard

_MOST_CELLS = 200
"""More rows than this can be validated as they are, as where each reject is entered with both labels."""


@dataclass(frozen=True)
class Cases:
    group: ColumnSpec | None = None
    """The column of --group, or a repeated key."""
    subjects: Sequence[ColumnSpec] = ()
    """Without one: the columns that are constant within a subject."""
    repeats: Repeats | None = None
    group_size: float = 1.0
    """The mean number of rows in a row's group, or among its copies."""

    @property
    def specs(self) -> list[ColumnSpec]:
        """The columns that tell cases and groups apart."""
        return [*filter(None, [self.group]), *self.subjects, *(self.repeats.columns if self.repeats else ())]

    @property
    def has_copies(self) -> bool:
        return self.repeats is not None and self.repeats.copies is not None

    @property
    def are_dependent(self) -> bool:
        return bool(self.group or self.subjects or self.has_copies)

    def group_keys(self, raw: RawShard) -> Keys:
        """Equal for rows that must share a fold. A row without a group is a group of its own."""
        if self.group:
            return group_keys(raw.column(self.group.name), raw.row_numbers)
        if self.subjects:
            return row_keys(raw, _names(self.subjects))
        assert self.repeats is not None
        keys = row_keys(raw, _names(self.repeats.columns))
        return np.where(self.repeats.may_split(keys), ~raw.row_numbers.astype(np.uint64), keys)

    def by_row(self, raw: RawShard, outcomes: Outcomes) -> Vector | None:
        """None if each row is one case."""
        if self.repeats and self.has_copies:
            return self.repeats.cases(row_keys(raw, _names(self.repeats.columns)))
        return outcomes.count


def find_cases(
    sample: Sample, roles: Roles, group: ColumnSpec | None, needs_groups: bool, warn: Notify
) -> Cases:
    cases = Cases(group)
    # With a count, the user has said what the cases are, and equal rows are no surprise.
    if roles.features and not roles.count:
        cases, rows = Cases(group, repeats=find_repeats(sample, roles.features)), np.arange(sample.size)
        if cases.has_copies:
            rows = np.unique(sample.row_keys(_names(roles.features)), return_index=True)[1]
        subjects = find_subjects(sample, roles.features, rows) if needs_groups and not group else None
        if subjects and subjects.named_by is None:
            cases = replace(cases, subjects=subjects.columns)
        elif subjects and subjects.named_by:
            name = quoted(subjects.named_by)
            warn(
                f"{listed(_names(subjects.columns), 4)} are constant within each level of {name}. The "
                f"model is validated for new rows of the same levels. For others, pass `--group {name}`."
            )
    return replace(cases, group_size=_group_size(cases, sample))


def _group_size(cases: Cases, sample: Sample) -> float:
    if cases.group:
        keys = sample.keys(cases.group.name)
        return sample.mean_group_size(keys[keys != MISSING_KEY], sample.size)
    if cases.subjects:
        return sample.mean_group_size(sample.row_keys(_names(cases.subjects)), sample.size)
    if cases.repeats and cases.has_copies:
        return float(np.mean(1 / cases.repeats.cases(sample.row_keys(_names(cases.repeats.columns)))))
    return 1.0


def weights_count_cases(sample: Sample, roles: Roles, tally: Tally, warn: Notify) -> bool:
    """Whether the weights on a target of few values are the counts of a frequency table.

    Such a table lists the same features with each target, and never with the same one twice.
    """
    if roles.weight is None or roles.count or roles.time or sample.weights is None or not roles.features:
        return False
    if not tally.has_few_values or not sample.size or not np.ptp(sample.weights):
        return False
    patterns = sample.row_keys(_names(roles.features))
    n_patterns = len(np.unique(patterns))
    n_cells = len(np.unique(combined_keys([patterns, sample.outcomes])))
    if n_cells - n_patterns < max(2, n_cells / 8):
        return False
    name, is_tabulated = quoted(roles.weight.name), n_cells == sample.size == sample.table_rows
    if is_tabulated and tally.has_whole_weights:
        return True
    if is_tabulated and 1.5 * n_patterns <= n_cells <= _MOST_CELLS:
        cause = f"the rows are a frequency table, but {name} does not say how many cases each stands for."
        raise InputError(cause, "Pass the numbers of cases as --count, or a number as --lambda.", "--weight")
    if tally.has_whole_weights and sample.table_rows <= 4 * n_cells and sample.weights.mean() >= 5:
        warn(f"each row is taken as one case. If {name} counts cases, pass it as --count, not as --weight.")
    return False


def _names(specs: Sequence[ColumnSpec]) -> list[str]:
    return [spec.name for spec in specs]
