"""Which rows of a table belong together, so that an interval does not take them for independent cases.

They are told apart as in the fit: by its group column, or by the columns that were constant within a subject.
Each group is dealt to a lot by a hash of its key, which needs no memory for each group. Lots are as
independent as groups are, so two groups that share one leave the variance unbiased.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import BinCodes
from binarsity_cli.base.errors import listed
from binarsity_cli.base.hashing import combined_keys
from binarsity_cli.base.notices import Notify
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.segments import shared_spec
from binarsity_cli.tables.columns import Batch, ColumnSpec
from binarsity_cli.tables.keys import MISSING_KEY, value_keys
from binarsity_cli.tables.table import Table

LOTS = 1 << 16


def group_columns(model: StepModel) -> list[str]:
    validation = model.validation
    group = model.fit.group or (validation.group if validation else None)
    return [group] if group else list(validation.grouped_by if validation else ())


@dataclass(frozen=True)
class Groups:
    specs: list[ColumnSpec]

    @classmethod
    def find(
        cls, model: StepModel, table: Table, typed: str | None, needed: Sequence[ColumnSpec], note: Notify
    ) -> "Groups | None":
        """By the column that the user typed, or else by the model's, if the table has them."""
        table.batches(needed)  # Which finds the header.
        names = group_columns(model) if typed is None else [typed]
        absent = [name for name in names if typed is None and not table.has(name)]
        had_copies = model.count is None and model.fit.cases not in (None, model.fit.rows)
        if absent or (had_copies and not names):
            cause = f"the table lacks {listed(absent)}, which grouped the training rows"
            note(
                f"{cause if absent else 'the training rows had copies'}. The intervals take these rows to be "
                "independent; if some belong together, pass --group."
            )
        if absent or not names:
            return None
        shared = [shared_spec(table, name, "--group", needed) for name in names]
        unread = [name for name in shared if isinstance(name, str)]
        read = [spec for spec in shared if not isinstance(spec, str)]
        return cls(read + (table.specs(unread, beside=needed) if unread else []))

    def lots(self, batch: Batch) -> BinCodes:
        """A row without a value in the group column is a group of its own."""
        keys = [value_keys(batch.columns[spec.name]) for spec in self.specs]
        if len(keys) == 1:
            row_numbers = batch.first_row + np.arange(batch.n_rows, dtype=np.uint64)
            keys = [np.where(keys[0] == MISSING_KEY, ~row_numbers, keys[0])]
        return (combined_keys(keys) % LOTS).astype(np.uint16)
