"""A user's table as the design of a simulation."""

from collections.abc import Sequence

import numpy as np

from binarsity_cli.base.arrays import BinCodes
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import Notify
from binarsity_cli.model.binning.binarizing import Binarizing, learn_bins
from binarsity_cli.tables.table import Table


def design_codes(
    table: Table, exclude: Sequence[str] | None, bins: int, seed: int, note: Notify
) -> tuple[list[str], BinCodes]:
    """The names and codes that `binarize` gives. Levels are chained in sorted order, then missing values."""
    excluded = set(table.resolve_all(exclude, "--exclude"))
    columns = learn_bins(table, [name for name in table.names if name not in excluded], bins, seed, note)
    binarizing = Binarizing(columns, one_hot=False)
    batches = table.batches([column.spec for column in columns])
    codes = np.hstack([np.array(binarizing.codes(batch), dtype=np.uint16) for batch in batches])
    if codes.shape[1] < 2:
        raise InputError("a design needs at least two rows.", "Pass a longer table.", table.name)
    return binarizing.names, codes
