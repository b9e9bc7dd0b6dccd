"""Rows of totals, which give themselves away by their sums, whatever their label says.

A small honest table may hold 1, 2 and 3. So a match is weighed by how unlikely it is as a coincidence, in
powers of ten, and a row is taken for a total when its evidence adds up to `_ENOUGH`.

One column's evidence is the digits to which the value matches the sum of the n others, plus log10(n) / 2,
plus twice the log10 of its ratio to the largest of them. These weights are rules of thumb.
"""

import math
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.errors import listed
from binarsity_cli.base.notices import Notify
from binarsity_cli.tables.cells.stored import as_written, storage, stored_numbers
from binarsity_cli.tables.cells.traits import Trait
from binarsity_cli.tables.source import RawBatch, Scanner, Source
from binarsity_cli.tables.sources.trimmed import without_rows

_ENOUGH = 4.5
_ENOUGH_FOR_SEVERAL = 6.0
"""A guess about several rows has more ways to fit by chance."""
_UNCLEAR = {Trait.UNCLEAR_DOT, Trait.UNCLEAR_COMMA}
_KEPT_ROWS = 4096
"""At each end of a column. Those between are only summed."""
_MOST_COLUMNS = 128
_SUMMARY_ROWS = 3
"""A total may stand among rows such as a count and a mean."""
_LABEL = re.compile(
    r"(?i)(?:\b(?:(?:sub)?tota+l\w{,2}|sum(?:m[ae]|a)?|somm[ae]|\w*gesamt\w*|\w+summe|^(?-i:All)|razem|toplam)"
    r"|итого|всего|[合总總小][計计]|합계)(?: g[eé]\w+)?\W*$"
)
"""Extra evidence for a table too small for its sums to tell. "Total loss" is a level."""


@dataclass
class _Column:
    name: str
    ends: Vector = field(default_factory=lambda: np.empty(0))
    """The first and last values; all of them in a short table."""
    total: float = 0.0

    def add(self, values: Vector) -> None:
        with np.errstate(all="ignore"):
            total = values.sum(dtype=np.float64)
            self.total += float(np.nansum(values, dtype=np.float64) if math.isnan(total) else total)
        ends = np.concatenate([self.ends, _ends(values)])
        self.ends = _ends(ends)


def _ends(values: Vector) -> Vector:
    if len(values) <= 2 * _KEPT_ROWS:
        return values
    return np.concatenate([values[:_KEPT_ROWS], values[-_KEPT_ROWS:]])


@dataclass(frozen=True)
class Totals:
    rows: list[int]
    """Zero-based and in order, with any subtotals."""
    place: str
    """Of the row that gave them away."""
    columns: list[str]
    has_more: bool = False
    """Whether the other rows add up to twice the total, so that subtotals must be among them."""

    @property
    def described(self) -> str:
        more = len(self.rows) - 1
        noun = "row" if more == 1 else "rows"
        others = f", with {more:,} more {noun} of sums or summary" if more else ""
        rest = " Subtotals seem to stand above it too: delete those." if self.has_more else ""
        return f"{self.place} looks like a row of totals{others}: it sums {listed(self.columns, 3)}.{rest}"

    @property
    def skipped(self) -> str:
        return f"{self.described} The total is skipped (see --keep-totals)."

    @property
    def kept(self) -> str:
        return f"{self.described} It is read as a case: delete it, or pass --keep-totals if it is one."


class TotalsWatch:
    """Looks on while a table is read. It costs one sum of each column."""

    def __init__(self, names: Sequence[str]) -> None:
        half = _MOST_COLUMNS // 2
        self.names = list(dict.fromkeys([*names[:half], *names[-half:]]))
        self._columns: dict[tuple[str, bool], _Column] = {}
        """By name, and by whether the cells are read with a decimal comma."""
        self._labels: dict[int, bool] = {}
        self._places: list[tuple[int, Callable[[int], str]]] = []
        self._n_rows = 0

    def add(self, batch: RawBatch) -> None:
        for name in self.names:
            scan = batch.scans.get(name)
            if scan is not None:
                if (name, False) not in self._columns and (self._n_rows or Trait.NUMBER not in scan.examples):
                    continue
                first = self._columns.setdefault((name, False), _Column(name))
                if (name, True) in self._columns or scan.examples.keys() & _UNCLEAR:
                    second = self._columns.setdefault((name, True), _Column(name, first.ends, first.total))
                    second.add(scan.values(second=True))
                first.add(scan.values(second=False))
            elif storage(batch.arrays[name].type) == "number":
                self._columns.setdefault((name, False), _Column(name)).add(stored_numbers(batch.arrays[name]))
        arrays = (batch.arrays[name] for name in self.names)
        texts = [cells for cells in arrays if storage(cells.type) in ("string", "text")]
        for row in {0, *range(batch.n_rows)[-_SUMMARY_ROWS:]}:
            self._labels[self._n_rows + row] = any(
                _LABEL.search(str(as_written(cells)[row].as_py())[:80]) for cells in texts
            )
        self._places = [*self._places[:1], *self._places[1:][-_SUMMARY_ROWS:], (self._n_rows, batch.locate)]
        self._n_rows += batch.n_rows

    @property
    def first_row_stands_out(self) -> bool:
        """Whether it dwarfs the rows after it, as the total of a long table must."""
        sizes = (np.nan_to_num(np.abs(column.ends), posinf=0) for column in self._columns.values())
        return any(size[0] > 10 * size[1:].max(initial=0) for size in sizes)

    def totals(self) -> Totals | None:
        n_rows = self._n_rows
        n_kept = min(n_rows, 2 * _KEPT_ROWS)
        columns = [
            item for item in self._columns.values() if len(item.ends) == n_kept and math.isfinite(item.total)
        ]
        if n_rows < 3 or not columns:
            return None
        subtotals = self._subtotals(columns) if n_rows == n_kept else None
        if subtotals:
            return subtotals
        # Each guess is a row, and the rows of the summary in which it stands.
        guesses = [(-1, [-1]), (0, [0]), (-1, [0, -1])] + [
            (row, list(range(-size, 0)))
            for size in range(2, min(_SUMMARY_ROWS, n_rows - 3) + 1)
            for row in range(-size, 0)
        ]
        for row, summary in guesses:
            evidence = _best([(item.name, _total_evidence(item, row, summary, n_rows)) for item in columns])
            needed = _ENOUGH_FOR_SEVERAL if len(summary) > 1 else _ENOUGH
            if evidence and self._weigh(evidence, columns, row, summary) >= needed:
                return self._located([index % n_rows for index in summary], row % n_rows, list(evidence))
        evidence = _best([(item.name, _total_evidence(item, -1, [-1], n_rows, times=2)) for item in columns])
        if evidence and self._weigh(evidence, columns, -1, [-1]) >= _ENOUGH_FOR_SEVERAL:
            return replace(self._located([n_rows - 1], n_rows - 1, list(evidence)), has_more=True)
        return None

    def _weigh(
        self, evidence: dict[str, float], columns: list[_Column], row: int, summary: list[int]
    ) -> float:
        """The sums count, as do a label and a gap in a full column. Values that are no sums count against."""
        others = {item.name: item.ends for item in columns if item.name not in evidence}
        n_misses = sum(not np.isnan(ends[row]) for ends in others.values())
        has_gap = any(
            np.isnan(ends[row]) and np.isnan(ends).sum() <= len(summary) for ends in others.values()
        )
        strongest, *rest = sorted(evidence.values(), reverse=True)
        is_labelled = self._labels.get(row % self._n_rows, False)
        # Columns go together, so that each further one adds less.
        return strongest + sum(rest) / 2 + 4 * is_labelled + 1.5 * has_gap - math.log10(1 + n_misses)

    def _subtotals(self, columns: list[_Column]) -> Totals | None:
        """Groups that each end with their sum, and perhaps a grand total below them."""
        for column in columns:
            for has_grand in (True, False):
                rows = _group_ends(np.nan_to_num(column.ends[: self._n_rows - has_grand]))
                if len(rows) < 2:
                    continue
                evidence = _best(
                    [(item.name, _subtotal_evidence(item.ends, rows, has_grand)) for item in columns]
                )
                summary = [*rows, self._n_rows - 1] if has_grand else rows
                if evidence and self._weigh(evidence, columns, summary[-1], summary) >= _ENOUGH_FOR_SEVERAL:
                    return self._located(summary, summary[-1], list(evidence))
        return None

    def _located(self, rows: list[int], row: int, names: list[str]) -> Totals:
        start, locate = next(place for place in reversed(self._places) if place[0] <= row)
        return Totals(sorted(rows), locate(row - start), names)


def without_totals(
    batches: Iterable[RawBatch], watch: TotalsWatch, scanner: Scanner, warn: Notify
) -> Iterator[RawBatch]:
    """The rows that are cases, in one pass. Those that could be totals wait for its end, even the first."""
    first: list[tuple[int, RawBatch]] = []
    last: deque[tuple[int, RawBatch]] = deque()
    n_rows = 0
    for batch in batches:
        watch.add(batch)
        last.append((n_rows, batch))
        n_rows += batch.n_rows
        while n_rows > 2 * _KEPT_ROWS and len(last) > 1 and n_rows - last[1][0] >= _SUMMARY_ROWS:
            start, oldest = last.popleft()
            if start == 0 and watch.first_row_stands_out:
                first.append((start, oldest))
            else:
                yield oldest
    held = [*first, *last]
    totals = watch.totals()
    rows = totals.rows if totals is not None and totals.rows[0] >= held[0][0] else []
    if totals is not None:
        warn(totals.skipped if rows else totals.kept)
    for start, batch in held:
        dropped = [row - start for row in rows if 0 <= row - start < batch.n_rows]
        yield from without_rows(batch, dropped, scanner)


def may_have_totals(source: Source, names: Sequence[str]) -> bool:
    """Whether stored numbers are worth a pass: they are few, or an end row dwarfs the first thousands."""
    n_rows = source.n_rows or 0
    if n_rows <= 16 * _KEPT_ROWS:
        return True
    if not names:
        return False
    head, tail = (
        next(source.slice(*span).batches(names, lambda _: {})).arrays
        for span in ((0, _KEPT_ROWS), (n_rows - _SUMMARY_ROWS, n_rows))
    )
    for name in names:
        first, last = (np.nan_to_num(np.abs(stored_numbers(part[name])), posinf=0) for part in (head, tail))
        if max(first[0], last.max()) > 10 * first[1:].max(initial=0):
            return True
    return False


def _best(evidence: list[tuple[str, float]]) -> dict[str, float]:
    """For each column with any, by its better reading."""
    return {name: weight for name, weight in sorted(evidence, key=lambda item: item[1]) if weight > 0}


def _total_evidence(column: _Column, row: int, summary: list[int], n_rows: int, times: int = 1) -> float:
    value = float(column.ends[row])
    rest = column.total - sum(cell for cell in column.ends[summary].tolist() if not math.isnan(cell))
    rest /= times
    if not abs(rest - value) <= 0.05 * abs(value):
        return 0.0
    return _evidence(value, rest, np.nan_to_num(np.delete(column.ends, summary)), n_rows - len(summary))


def _evidence(value: float, total: float, parts: Vector, n_parts: int) -> float:
    """How unlikely it is that `value` comes this near to the `total` of `n_parts` values like `parts`."""
    sizes = np.sort(np.abs(parts[parts != 0]))
    if len(sizes) < 2 or not value or abs(value) in sizes:
        return 0.0
    step, miss = _step(sizes[:: len(sizes) // 50 + 1]), abs(value - total)
    rounding = max(
        _step(np.array([value])), 10 ** (math.floor(math.log10(abs(value))) - 2) * (value % 10 == 0)
    )
    if miss > min(0.05 * abs(value), rounding / 2 + step * math.sqrt(n_parts) + 1e-6 * abs(value)):
        return 0.0
    digits = math.log10(abs(value) / max(step + 4 * miss, 1e-7 * abs(value)))
    if len(sizes) > 3 and (np.abs(np.r_[sizes[-2:], abs(value)] / sizes[-3:] - 2) < 0.1).all():
        return 0.0  # In 1, 2, 4, 8 each is the sum of those before.
    if abs(value) < sizes[-1]:
        return digits if digits > 3 else max(digits - 1, 0.0)
    return digits + math.log10(n_parts) / 2 + 2 * math.log10(abs(value) / sizes[-1])


def _step(values: Vector) -> float:
    """The last decimal place to which these values are given."""
    for places in range(7):
        scaled = values[np.abs(values) < 1e15] * 10**places
        if (np.abs(scaled - scaled.round()) <= 1e-7 * np.abs(scaled)).all():
            return 10.0**-places
    return 0.0


def _group_ends(values: Vector) -> list[int]:
    """Rows that each sum a run above them, if such groups reach from the last row to the first."""
    if values.min() < 0:
        return []
    sums = np.r_[0, values.cumsum()]
    rows: list[int] = []
    row = len(values) - 1
    while row > 0 and values[row] > 0:
        rows.append(row)
        slack = min(1e-3 * values[row], 0.1) + 1e-6 * values[row]
        start = int(np.searchsorted(sums, sums[row] - values[row] - slack))
        if abs(sums[row] - sums[start] - values[row]) > slack:
            return []
        row = start - 1
    return rows[::-1] if row < 0 else []


def _subtotal_evidence(ends: Vector, rows: list[int], has_grand: bool) -> float:
    values = np.nan_to_num(ends)
    groups = [(values[row], values[above + 1 : row]) for above, row in zip([-1, *rows], rows, strict=False)]
    if has_grand:
        groups.append((values[-1], values[rows]))
    if any(abs(value - parts.sum()) > 0.01 * abs(value) for value, parts in groups):
        return 0.0
    # Small numbers add up by chance, and a cycle of 1, 2, 3 is no surprise the second time.
    distinct = {float(value): parts for value, parts in groups[-20:]}
    weights = [_evidence(value, float(parts.sum()), parts, len(parts)) for value, parts in distinct.items()]
    return sum(max(weight - 1, 0) for weight in weights)
