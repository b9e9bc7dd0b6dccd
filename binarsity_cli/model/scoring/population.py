"""Counting a table's cases by the bins of the score and of each column, in one pass."""

from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import Notify, Progress
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.outcomes import LARGEST, MOST_CASES
from binarsity_cli.model.scoring.report_bins import ReportBins
from binarsity_cli.model.scoring.scorer import Scorer
from binarsity_cli.model.scoring.segments import Segments
from binarsity_cli.model.scoring.sizes import count_column
from binarsity_cli.tables.columns import Batch, ColumnSpec
from binarsity_cli.tables.table import Table


@dataclass(frozen=True)
class Population:
    """The whole table, or a segment."""

    cases: int
    squares: float
    """The sum of the cases' squared weights."""
    weights: list[Vector]
    """By bin: for the score, then for each column."""

    def shares(self, place: int) -> Vector:
        return self.weights[place] / self.weights[place].sum()

    @property
    def unevenness(self) -> float:
        """Kish's design effect: how many of these cases are worth one of equal weight."""
        return self.cases * self.squares / float(self.weights[0].sum()) ** 2


@dataclass(frozen=True)
class Census:
    whole: Population
    segments: Segments | None
    by_segment: dict[str, Population]
    is_weighted: bool
    dispersion: list[Vector]
    """Like `weights`: how much heavier than the table's a bin's cases are, and at least one."""
    moved_by_rare_levels: Vector
    """The share that each bin of the score gains because the shares of rare levels change in new rows."""


def count_population(
    model: StepModel,
    table: Table,
    report_bins: list[ReportBins],
    by: str | None,
    note: Notify,
    progress: Progress,
) -> Census:
    scorer = Scorer(replace(model, exposure=None))
    table.batches(model.features)  # Which finds the header.
    weight, count = _weight_column(model, table, note), count_column(model.count, table, note)
    specs = list(dict.fromkeys([*scorer.model.specs, *filter(None, [weight, count])]))
    segments = None if by is None else Segments(table, by, specs, count)
    specs += [segments.reading] if segments is not None and segments.reading not in specs else []
    tenths = Intervals(np.empty(0) if model.scores is None else model.scores.cuts)
    widths = [tenths.size, *(len(column.cases) for column in report_bins)]
    # By segment: cases, squared weights, and the weights in each bin.
    cases, squares, sums = np.zeros((0, 1)), np.zeros((0, 1)), [np.zeros((0, width)) for width in widths]
    squares_by_bin, as_in_training = [np.zeros(width) for width in widths], np.zeros(tenths.size)
    for batch in table.cases(specs, [item.column for item in model.dropped]):
        segment = np.zeros(batch.n_rows, np.intp) if segments is None else segments.of(batch).astype(np.intp)
        case_weights, counts = _sizes(batch, weight, count)
        weights, squared = counts * case_weights, counts * case_weights**2
        cases = _added(cases, segment, 0 * segment, counts * (case_weights > 0))
        squares = _added(squares, segment, 0 * segment, squared)
        score_bins, reweighted = tenths.encode(model.family.summary(scorer.score(batch))), weights
        for place, column in enumerate([None, *report_bins]):
            bins: Indices = score_bins
            if column is not None:
                codes = column.codes(batch)
                bins = column.line_of_code.take(codes)
                if column.towards_training is not None:
                    reweighted = reweighted * column.towards_training.take(codes)
            sums[place] = _added(sums[place], segment, bins, weights)
            if weight:
                squares_by_bin[place] += np.bincount(bins, squared, widths[place])
        as_in_training += np.bincount(score_bins, reweighted, tenths.size)
        done = batch.first_row + batch.n_rows
        progress(f"Counted {done:,} rows", done / (table.n_rows or 2**62))
    if not cases.any():
        role = "weight or count" if count else "weight"
        raise InputError(f"every row has {role} zero.", "Check that column.", table.name)

    def population(numbers: list[int] | slice) -> Population:
        weights = [by_bin[numbers].sum(axis=0) for by_bin in sums]
        return Population(round(cases[numbers].sum()), float(squares[numbers].sum()), weights)

    whole = population(slice(None))
    typical_weight = whole.squares / whole.weights[0].sum()
    dispersion = [
        np.maximum(bin_squares / np.where(bin_weights > 0, bin_weights, 1) / typical_weight, 1)
        for bin_squares, bin_weights in zip(squares_by_bin, whole.weights, strict=True)
    ]
    moved = (
        whole.shares(0) - as_in_training / as_in_training.sum() if as_in_training.any() else as_in_training
    )
    labelled = [] if segments is None else segments.in_order(cases[:, 0])
    by_segment = {label: population(numbers) for label, numbers in labelled}
    return Census(whole, segments, by_segment, weight is not None, dispersion, moved)


def _weight_column(model: StepModel, table: Table, note: Notify) -> ColumnSpec | None:
    """The training counts are sums of weights, so these rows are weighted too if they can be."""
    if model.weight is None or table.has(model.weight.name):
        return model.weight
    note(
        "the model was fitted with weights and this table has none, so each of its rows counts once, "
        "and the score is not judged."
    )
    return None


def _sizes(batch: Batch, weight: ColumnSpec | None, count: ColumnSpec | None) -> tuple[Vector, Vector]:
    """The weight of each of a row's cases, and their number."""
    weights, counts = (
        np.ones(batch.n_rows) if spec is None else np.asarray(batch.columns[spec.name], np.float64)
        for spec in (weight, count)
    )
    is_count = (counts >= 0) & (counts <= MOST_CASES) & (counts == np.floor(counts))
    for spec, allowed, rule in (
        (weight, (weights >= 0) & (weights < LARGEST), f"a weight must be zero or more, below {LARGEST:g}."),
        (count, is_count, f"a count must be a whole number from 0 to {MOST_CASES:g}."),
    ):
        if spec and (wrong := np.flatnonzero(~allowed)).size:
            remedy = "Fix the value, or remove the column to count each row once."
            raise InputError(rule, remedy, batch.place(wrong[0], spec.name))
    return weights, counts


def _added(sums: Matrix, segment: Indices, bins: Indices, weights: Vector) -> Matrix:
    count, size = max(len(sums), int(segment.max(initial=0)) + 1), sums.shape[1]
    if count > len(sums):
        sums = np.pad(sums, ((0, count - len(sums)), (0, 0)))
    cells = segment * size + bins
    if sums.size > len(cells):  # Many segments of many levels: touch only the cells that have a row.
        held, cells = np.unique(cells, return_inverse=True)
        sums[np.divmod(held, size)] += np.bincount(cells, weights)
        return sums
    return sums + np.bincount(cells, weights, sums.size).reshape(count, size)
