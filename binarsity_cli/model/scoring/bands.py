"""`--by` on a numeric column: cuts at about its tenths, found in one pass and bounded memory."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.binning.cuts import quantile_cuts
from binarsity_cli.model.scoring.sizes import FEWEST_CASES
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.table import Table

_MOST_UNBANDED, _MOST_PERIODS = 20, 999
_BANDS, _MOST_COUNTED = 10, 1 << 14


@dataclass(frozen=True)
class Bands:
    intervals: Intervals
    labels: list[str]
    """From the lowest band up."""

    @classmethod
    def find(
        cls,
        table: Table,
        spec: ColumnSpec,
        count: ColumnSpec | None,
        needed: list[ColumnSpec],
        is_period: bool,
    ) -> "Bands | None":
        """None if each value should have its own line. `is_period` tells of a name such as `month`."""
        values, cases = _histogram(table, spec, count, needed)
        numbers_periods = is_period and len(values) <= _MOST_PERIODS and (values == values.round()).all()
        if len(values) <= _MOST_UNBANDED or numbers_periods:
            return None
        n_bands = int(np.clip(cases.sum() // (2 * FEWEST_CASES), 2, _BANDS))
        cuts = quantile_cuts(values, cases, n_bands, rounded=True)
        edges = [spec.show(cut) for cut in cuts.tolist()]
        between = [f"{low} to <{high}" for low, high in pairwise(edges)]
        labels = [f"<{edges[0]}", *between, f">={edges[-1]}"] if edges else ["any value"]
        return cls(Intervals(cuts, has_missing=True), labels)


def _histogram(
    table: Table, spec: ColumnSpec, count: ColumnSpec | None, needed: list[ColumnSpec]
) -> tuple[Vector, Vector]:
    """Distinct values and their cases. Values lose as few binary digits as will keep their number in bounds.

    Dropping digits in two steps is the same as in one, so the batches leave no trace.
    """
    values, cases, dropped_bits = np.empty(0), np.empty(0), 0
    # A row of totals is known by its sums, so the other numbers are read as well.
    numbers = [other for other in needed if other.kind == "number"]
    for batch in table.cases(list(dict.fromkeys([spec, *numbers]))):
        new = np.asarray(batch.columns[spec.name], np.float64) + 0.0
        counts = np.asarray(batch.columns[count.name], np.float64) if count else np.ones(len(new))
        is_counted = ~np.isnan(new) & (counts > 0) & np.isfinite(counts)
        values, cases = np.append(values, new[is_counted]), np.append(cases, counts[is_counted])
        while True:
            shortened = (values.view(np.int64) >> dropped_bits << dropped_bits).view(np.float64)
            values, places = np.unique(shortened, return_inverse=True)
            cases = np.bincount(places, cases).astype(np.float64)
            if len(values) <= _MOST_COUNTED:
                break
            dropped_bits += 1
    return values, cases
