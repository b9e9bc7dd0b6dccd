"""`--by`: the segment or the period of each row."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from binarsity_cli.base.arrays import BinCodes, Vector
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.binning.bins import sorted_levels
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.bands import Bands
from binarsity_cli.model.scoring.sizes import FEWEST_CASES
from binarsity_cli.tables.columns import Batch, ColumnSpec, Text
from binarsity_cli.tables.table import Table

MOST_SEGMENTS = 1000
_MISSING, _SMALL = "(missing)", "(small segments)"
_PERIODS = {"batch", "date", "day", "week", "month", "quarter", "period", "vintage"}
_CALENDAR = _PERIODS | {"year", "yyyymm", "cohort"}


def shared_spec(table: Table, typed: str, flag: str, needed: Sequence[ColumnSpec]) -> ColumnSpec | str:
    """How the model reads the column that the user means; or its name, if the model does not read it."""
    table.batches(needed)  # Which reports an absent column, and reads no row.
    name = table.resolve(typed, flag)
    return next((spec for spec in needed if table.resolve(spec.name, flag) == name), name)


class Segments:
    """Each value is a segment, but dates go by month and many numbers by band. They are numbered as met."""

    def __init__(
        self, table: Table, typed: str, needed: Sequence[ColumnSpec], count: ColumnSpec | None
    ) -> None:
        shared = shared_spec(table, typed, "--by", needed)
        self.spec = table.specs([shared], beside=needed)[0] if isinstance(shared, str) else shared
        self.reading = self.spec
        """What `of` needs of each batch. The model may read the same dates in UTC."""
        if self.spec.kind in ("date", "datetime"):
            name = self.spec.name
            self.reading = replace(self.spec, name=f"the month of {name}", kind="month", source=name)
        self._numbers: dict[str | None, int] = {}
        words = re.findall("[a-z]+", self.spec.name.casefold())
        may_band = self.spec.kind == "number" and not table.is_categorical(self.spec.name)
        self._bands = (
            Bands.find(table, self.spec, count, list(needed), not _CALENDAR.isdisjoint(words))
            if may_band
            else None
        )

    def __len__(self) -> int:
        return len(self._numbers)

    def of(self, batch: Batch) -> BinCodes:
        values, spec = batch.columns[self.reading.name], self.reading
        if self._bands and not isinstance(values, Text):
            codes = self._bands.intervals.encode(values).astype(np.int32)
            values = Text(np.where(np.isnan(values), -1, codes), self._bands.labels)
        distinct, inverse = np.unique(
            values.codes if isinstance(values, Text) else values, return_inverse=True
        )
        for value in distinct[: MOST_SEGMENTS + 1]:
            self._numbers.setdefault(self._label(spec, values, value), len(self._numbers))
        if len(self) > MOST_SEGMENTS:
            cause = f"{quoted(spec.name)} has more than {MOST_SEGMENTS:,} values, which is the limit."
            raise InputError(cause, "Name a column of segments, or of dates.", "--by")
        return np.array(
            [self._numbers[self._label(spec, values, distinct_value)] for distinct_value in distinct],
            np.uint16,
        )[inverse]

    @staticmethod
    def _label(spec: ColumnSpec, values: object, value: np.number) -> str | None:
        if isinstance(values, Text):
            return values.levels[int(value)] if value >= 0 else None
        return None if np.isnan(value) else spec.show(float(str(value)))

    def in_order(self, cases: Vector) -> list[tuple[str, list[int]]]:
        """Each label with its number. Last come the rows without a value, and all the small segments as one.

        `cases` gives the size of each number. A label that so few hold could identify them.
        """
        order = self._bands.labels if self._bands else self.spec.order
        labels = sorted_levels([label for label in self._numbers if label is not None], order)
        numbered = [(label, self._numbers[label]) for label in labels]
        numbered += [(_MISSING, self._numbers[None])] if None in self._numbers else []
        large = [(label, [number]) for label, number in numbered if cases[number] >= FEWEST_CASES]
        small = [number for _, number in numbered if 0 < cases[number] < FEWEST_CASES]
        return large + ([(_SMALL, small)] if small else [])

    def are_kinds(self, model: StepModel) -> bool:
        """Whether they are kinds of case that training mixed, as opposed to periods or batches."""
        if self.spec.kind in ("date", "datetime", "month"):
            return False
        name, target = self.spec.name.casefold(), model.target
        roles = (
            target.spec,
            target.time,
            target.strata,
            model.weight,
            model.count,
            model.exposure,
            model.offset,
        )
        if name in {spec.name.casefold() for spec in (*model.features, *roles) if spec}:
            return True
        unused = [item.column for item in model.dropped]
        unused += filter(None, [model.fit.group or (model.validation.group if model.validation else None)])
        return name in map(str.casefold, unused) and _PERIODS.isdisjoint(re.findall("[a-z]+", name))
