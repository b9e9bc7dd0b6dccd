"""A user's table as the design of a simulation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import Notify
from binarsity_cli.model.binning.binarizing import Binarizing, learn_bins
from binarsity_cli.oracle.scenario import Scenario
from binarsity_cli.tables.table import Table


def on_table(
    scenario: Scenario, table: Table, exclude: Sequence[str] | None, rows: int | None, note: Notify
) -> Scenario:
    """The scenario on the bins of `binarize`. Levels are chained in sorted order, then missing values."""
    excluded = set(table.resolve_all(exclude, "--exclude"))
    names = [name for name in table.names if name not in excluded]
    columns = learn_bins(table, names, scenario.bins, scenario.seed, note)
    binarizing = Binarizing(columns, one_hot=False)
    batches = table.batches([column.spec for column in columns])
    codes = np.hstack([np.array(binarizing.codes(batch), dtype=np.uint16) for batch in batches])
    if codes.shape[1] < 2:
        raise InputError("a design needs at least two rows.", "Pass a longer table.", table.name)
    rows = rows or codes.shape[1]
    return replace(scenario, table=codes, names=binarizing.names, features=len(codes), rows=rows)
