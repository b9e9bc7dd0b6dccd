"""How a model knows the rows that chose its bins, without holding any of them.

A checksum for each of a few columns finds the same rows in any order or format. A sketch finds a table that
shares many of them: each row adds its residual, with a sign, to a bucket that its bins decide, and one bit is
kept of each sum. The residuals of other rows have nothing in common with those bits (Charikar 2002).
"""

from collections.abc import Sequence

import numpy as np

from binarsity_cli.base.arrays import Indices, Keys, Vector
from binarsity_cli.base.hashing import combined_keys
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals, Levels
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.fitted.model import Fingerprint, MarkedColumn, StepModel
from binarsity_cli.model.solver.design import Effects
from binarsity_cli.model.solver.problem import Point
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.training.data import TrainingData
from binarsity_cli.tables.keys import MISSING_KEY, level_keys, value_keys

_MOST_COLUMNS, _MOST_CUTS = 6, 31
_MOST_BITS, _LEAST_ROWS_A_BIT = 1024, 10
"""Each bit pools enough rows to say next to nothing about one."""
_CLEAR_DEVIATIONS = 4.0


def take_fingerprint(data: TrainingData, model: StepModel, point: Point) -> Fingerprint | None:
    by_name = {column.name: column for column in data.encoding.columns}
    names = dict.fromkeys(column.name for term in model.by_importance for column in term.columns)
    if data.family.n_scores > 1 or not names:
        return None
    if not _chose_anything(data, model):
        return Fingerprint(())
    cuts = {name: _some_cuts(by_name[name]) for name in list(names)[:_MOST_COLUMNS]}
    n_bits = 8 * (min(_MOST_BITS, data.rows.n_rows // _LEAST_ROWS_A_BIT) // 8)
    checksums, sums, repeats = _measure(data, point, cuts, n_bits)
    columns = tuple(
        MarkedColumn(name, checksum, cuts[name]) for name, checksum in zip(cuts, checksums, strict=True)
    )
    # Where rows share their bins by chance, other rows would share the model's misfit there.
    return Fingerprint(columns, np.packbits(sums > 0).tobytes().hex() if repeats < 0.1 else "")


def _chose_anything(data: TrainingData, model: StepModel) -> bool:
    """Not if the user forced all the model's bins, or if it kept every candidate."""
    layouts = {
        column.name: layout for column, layout in zip(data.encoding.columns, data.layouts, strict=True)
    }
    if any(term.name not in layouts or len(term.columns) > 1 for term in model.terms):
        return True
    if all(layouts[term.name].forced or term.name in model.fit.linear for term in model.terms):
        return False
    return sum(term.n_shown for term in model.terms) < sum(len(layout.counts) for layout in data.layouts)


def finds_overlap(fingerprint: Fingerprint | None, data: TrainingData) -> bool:
    """Whether it would notice a table that is only partly its own."""
    if fingerprint is None:
        return False
    names = {column.name for column in data.encoding.columns}
    has_columns = all(column.name in names for column in fingerprint.columns)
    return not fingerprint.columns or (bool(fingerprint.sketch) and has_columns)


def has_its_rows(fingerprint: Fingerprint, data: TrainingData, point: Point) -> bool:
    """Whether the table is the fingerprint's, or shares a good part of its rows."""
    names = {column.name for column in data.encoding.columns}
    marked = [column for column in fingerprint.columns if column.name in names]
    if not marked:
        return False
    bits = np.unpackbits(np.frombuffer(bytes.fromhex(fingerprint.sketch), np.uint8))
    checksums, sums, _ = _measure(data, point, {column.name: column.cuts for column in marked}, len(bits))
    if checksums == [column.checksum for column in marked]:
        return True
    return bool(abs((2.0 * bits - 1) @ sums) > _CLEAR_DEVIATIONS * np.linalg.norm(sums))


def _some_cuts(column: BinnedColumn) -> tuple[float, ...]:
    if not isinstance(column.bins, Intervals):
        return ()
    cuts = column.bins.cuts
    return tuple(cuts[:: len(cuts) // (_MOST_CUTS + 1) + 1].tolist())


def _measure(
    data: TrainingData, point: Point, cuts: dict[str, tuple[float, ...]], n_bits: int
) -> tuple[list[str], Vector, float]:
    """The checksums, the sums by bucket, and the share of the rows whose bins repeat another's."""
    columns = data.encoding.columns
    number_of = {column.name: number for number, column in enumerate(columns)}
    numbers = np.array([number_of[name] for name in cuts])
    tables = [_bin_keys(columns[number_of[name]], some) for name, some in cuts.items()]
    effects, is_counted = point.effects, data.encoding.roles.count is not None
    labels = data.encoding.target.coded
    is_flipped = data.family.has_labels and labels[0] > labels[1]
    by_shard = data.rows.map(_marks, numbers, tables, point.family, effects, n_bits, is_counted, is_flipped)
    checksums, sums, repeats = zip(*by_shard, strict=True)
    # A shard sees only those repeats that fall within it.
    share = sum(repeats) * len(repeats) / data.rows.n_rows
    return [f"{total:016x}" for total in np.sum(checksums, axis=0).tolist()], np.sum(sums, axis=0), share


def _bin_keys(column: BinnedColumn, cuts: Sequence[float]) -> Keys:
    """For each bin code, a key that does not depend on the column's other bins."""
    bins = column.bins
    if isinstance(bins, Levels):
        return np.append(level_keys(bins.levels), MISSING_KEY)
    ordered = np.searchsorted(cuts, np.append(-np.inf, bins.cuts), side="right").astype(np.uint64)
    return np.concatenate([ordered, value_keys(np.append(bins.specials, np.nan))])


def _marks(
    shard: Shard,
    columns: Indices,
    tables: Sequence[Keys],
    family: Family,
    effects: Sequence[Effects],
    n_bits: int,
    is_counted: bool,
    is_flipped: bool,
) -> tuple[Keys, Vector, int]:
    keys = [table.take(codes) for table, codes in zip(tables, shard.codes.columns(columns), strict=True)]
    targets = combined_keys([value_keys(1 - shard.target if is_flipped else shard.target)])
    times = shard.cases(None).astype(np.uint64) if is_counted else np.uint64(1)
    checksums = np.array([(combined_keys([column], targets) * times).sum() for column in keys], np.uint64)
    patterns = combined_keys(keys)
    signs = 1 - 2 * (patterns >> np.uint64(63)).astype(np.float64)
    buckets = (patterns % np.uint64(max(n_bits, 1))).astype(np.intp)
    sums = np.bincount(buckets, signs * shard.slopes(family, None, effects), n_bits)[:n_bits]
    return checksums, sums.astype(np.float64), int(np.count_nonzero(np.diff(np.sort(patterns)) == 0))
