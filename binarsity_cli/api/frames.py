"""Tables that a command would write, as data frames."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from binarsity_cli.api.conventions import FilePath
from binarsity_cli.output.writers import Columns, Indicators, TableWriter, table_writer

if TYPE_CHECKING:
    import pandas


class FrameWriter:
    """A `TableWriter` that keeps the rows in memory."""

    def __init__(self) -> None:
        self._batches: list[Columns] = []

    def write(self, columns: Columns) -> None:
        self._batches.append(columns)

    def write_indicators(self, rows: Indicators) -> None:
        cells = np.zeros((len(rows.names), len(rows.ones)), np.int8)
        rows.mark(cells.T, 1)
        self.write({**rows.leading, **dict(zip(rows.names, cells, strict=True))})

    def columns(self) -> Columns:
        """All rows so far, as another writer takes them."""
        parts = {name: [batch[name] for batch in self._batches] for name in self._batches[0]}
        return {
            name: np.concatenate(cells) if isinstance(cells[0], np.ndarray) else pa.concat_arrays(cells)
            for name, cells in parts.items()
        }

    def frame(self, data: Any) -> pandas.DataFrame:
        """With the index of `data`, if that is a data frame."""
        names = self._batches[0]
        return data_frame({name: _joined([batch[name] for batch in self._batches]) for name in names}, data)


def data_frame(columns: Mapping[str, Any], data: Any) -> pandas.DataFrame:
    import pandas

    frame = pandas.DataFrame(columns, copy=False)
    if isinstance(data, pandas.DataFrame) and len(data) == len(frame):
        frame.index = data.index
    return frame


def row_frame(kept: Mapping[str, Any], columns: Mapping[str, Any], data: Any) -> pandas.DataFrame:
    """One row, at a fraction of the cost. Each of `columns` is an array, or a list of one text or None."""
    import pandas

    cells = {
        name: _text_cell(column[0]).copy() if isinstance(column, list) else column
        for name, column in columns.items()
    }
    index = data.index if isinstance(data, pandas.DataFrame) else pandas.RangeIndex(1)
    return pandas.DataFrame({**{name: [value] for name, value in kept.items()}, **cells}, index, copy=False)


@lru_cache(maxsize=4096)
def _text_cell(text: str | None) -> Any:
    """Of the type that a batch's text gets, which pandas would take long to infer."""
    return pa.array([text], pa.string()).to_pandas().values


def _joined(parts: list[Any]) -> Any:
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return pa.chunked_array(parts).to_pandas()


@contextmanager
def file_or_frame(
    output: FilePath | None, inputs: Sequence[Path], text_columns: Sequence[str] = ()
) -> Iterator[TableWriter]:
    """A writer to `output`, where "-" is standard output; without one, a `FrameWriter`."""
    if output is None:
        yield FrameWriter()
        return
    with table_writer(Path(output), inputs, text_columns) as writer:
        yield writer
