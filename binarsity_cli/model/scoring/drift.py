"""How far a table's rows have moved from the training rows, for each column and for the score."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import chdtrc

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.notices import Notify, Progress
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.lines import Lines, report_lines
from binarsity_cli.model.scoring.scorer import Scorer
from binarsity_cli.model.scoring.segments import Segments
from binarsity_cli.model.scoring.stability import psi_parts, surprise
from binarsity_cli.tables.columns import Batch, ColumnSpec
from binarsity_cli.tables.table import Table

_SELDOM = 0.01


@dataclass(frozen=True)
class Shift:
    """Of one column, or of the score."""

    name: str
    lines: Lines | None
    """None for the score."""
    texts: list[str]
    expected: Vector
    actual: Vector
    """The share of the rows in each bin, in training and now."""
    parts: Vector
    """These three are empty for a segment."""
    psi: float
    is_clear: bool
    """Whether chance alone would seldom move this many rows so far."""


@dataclass(frozen=True)
class Stability:
    rows: int
    score: Shift | None
    """None for a model that was saved without its training scores."""
    columns: list[Shift]

    @property
    def shifts(self) -> list[Shift]:
        return [*filter(None, [self.score]), *self.columns]


@dataclass(frozen=True)
class Drift:
    overall: Stability
    by: str | None
    segments: dict[str, Stability]

    def above(self, limit: float) -> list[tuple[str | None, Shift]]:
        """With the segment of each, the largest first."""
        everywhere = [(None, self.overall), *self.segments.items()]
        found = [(label, shift) for label, own in everywhere for shift in own.shifts if shift.psi > limit]
        return sorted(found, key=lambda item: -item[1].psi)


def measure_drift(model: StepModel, table: Table, by: str | None, note: Notify, progress: Progress) -> Drift:
    scorer, lines = Scorer(replace(model, exposure=None)), report_lines(model)
    specs, weight = scorer.model.specs, _weight(model, table, note)
    specs += [weight] if weight else []
    segments = None if by is None else Segments(table, by, specs)
    specs += [segments.spec] if segments is not None and segments.spec not in specs else []
    if model.scores is None:
        note(
            "the model was saved without its training scores, so the score has no PSI. Fit it again for that."
        )
    tenths = Intervals(np.empty(0) if model.scores is None else model.scores.cuts)
    # By segment and bin. The first table counts rows, and the others add up weights.
    sums = [np.zeros((0, size)) for size in (1, tenths.size, *(len(own.cases) for own in lines))]
    for batch in table.batches(specs, (), [item.column for item in model.dropped]):
        segment = np.zeros(batch.n_rows, np.intp) if segments is None else segments.of(batch).astype(np.intp)
        weights = np.ones(batch.n_rows) if weight is None else _weights(batch, weight.name)
        sums[0] = _added(sums[0], segment, 0 * segment, np.sign(weights))
        sums[1] = _added(sums[1], segment, tenths.encode(model.family.summary(scorer.score(batch))), weights)
        sums[2:] = [
            _added(own, segment, column.of(batch), weights)
            for own, column in zip(sums[2:], lines, strict=True)
        ]
        done = batch.first_row + batch.n_rows
        progress(f"Counted {done:,} rows", done / (table.n_rows or 2**62))
    if not sums[0].any():
        raise InputError("every row has weight zero.", "Check the weights.", table.name)
    stability = _Measurer(model, lines, tenths)
    labelled = () if segments is None else segments.in_order()
    return Drift(
        stability.of([own.sum(axis=0) for own in sums], True),
        None if segments is None else segments.spec.name,
        {label: stability.of([own[at] for own in sums], False) for label, at in labelled if sums[0][at, 0]},
    )


class _Measurer:
    def __init__(self, model: StepModel, lines: list[Lines], tenths: Intervals) -> None:
        self._training_rows = max(model.fit.rows, 1)
        edges = [f"{cut:.4g}" for cut in model.family.mean(tenths.cuts)]
        texts = [f"{low} to {high}" for low, high in pairwise(edges)]
        texts = [f"below {edges[0]}", *texts, f"from {edges[-1]}"] if edges else ["any"]
        texts = [f"{quoted(label)} is likeliest" for label in model.target.labels] or texts
        self._trained = [
            ("score", None, texts, None if model.scores is None else model.scores.rows),
            *((own.term.name, own, [case.text for case in own.cases], own.trained) for own in lines),
        ]

    def of(self, sums: list[Vector], with_bins: bool) -> Stability:
        rows, shifts = int(sums[0][0]), []
        for (name, lines, texts, trained), counts in zip(self._trained, sums[1:], strict=True):
            if trained is not None:
                before, after = trained / trained.sum(), counts / counts.sum()
                both = before * self._training_rows, after * rows
                is_clear = chdtrc(np.count_nonzero(before + after) - 1, surprise(*both)) < _SELDOM
                psi = float((parts := psi_parts(*both)).sum())
                if not with_bins:
                    before = after = parts = np.empty(0)
                shifts.append(Shift(name, lines, texts, before, after, parts, psi, bool(is_clear)))
        return Stability(rows, shifts.pop(0) if shifts and shifts[0].lines is None else None, shifts)


def _weight(model: StepModel, table: Table, note: Notify) -> ColumnSpec | None:
    """The training counts are sums of weights, so these rows are weighted too if they can be."""
    table.batches(model.features)  # Which finds the header.
    if model.weight is None or table.has(model.weight.name):
        return model.weight
    note("the model was fitted with weights and this table has none, so each of its rows counts once.")
    return None


def _weights(batch: Batch, name: str) -> Vector:
    weights = np.asarray(batch.columns[name], np.float64)
    if (wrong := np.flatnonzero(~((weights >= 0) & (weights < np.inf)))).size:
        remedy = "Fix the value, or remove the column to count each row once."
        raise InputError("a weight must be zero or more.", remedy, batch.place(wrong[0], name))
    return weights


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
