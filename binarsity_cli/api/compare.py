"""`compare`."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack, get_args

import numpy as np
import pyarrow as pa

from binarsity_cli.api.conventions import Config, FilePath, Reading, listener, public
from binarsity_cli.api.fitted import FittedModel
from binarsity_cli.api.folders import FolderReport
from binarsity_cli.api.frames import FrameWriter
from binarsity_cli.api.inputs import Data, is_path, opened, paths_among, thread_count
from binarsity_cli.api.reading import read_options
from binarsity_cli.api.reports import Report, embedded_page, warn_discreetly
from binarsity_cli.base.arrow import from_numpy, from_string_bytes, from_strings, string_bytes
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.refusals import require_choice
from binarsity_cli.comparing.results import Cell, Result, of_model, of_report
from binarsity_cli.comparing.table import (
    Sheet,
    is_numeric,
    numbers,
    require_one_kind,
    shown,
    tabulate,
    with_standings,
)
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.model_file import load_model
from binarsity_cli.model.scoring.contest import hold_contest
from binarsity_cli.model.scoring.groups import group_columns
from binarsity_cli.model.scoring.told import with_columns
from binarsity_cli.output.documents import file_name, json_text, provenance
from binarsity_cli.output.files import atomic_file
from binarsity_cli.output.manifest import REPORT
from binarsity_cli.output.writers import table_writer
from binarsity_cli.parallel.blas import one_blas_thread

if TYPE_CHECKING:
    import pandas

Source = FittedModel | Report | FolderReport | FilePath
Format = Literal["table", "csv", "json", "html"]
_FORMAT_BY_EXTENSION: dict[str, Format] = {".json": "json", ".html": "html", ".htm": "html", ".txt": "table"}


class Comparison:
    """Results side by side. Printing it gives the table as text, and a notebook shows its page."""

    def __init__(
        self,
        sheet: Sheet,
        origin: Mapping[str, Any],
        data_name: str,
        warnings: Sequence[str],
        inputs: Sequence[Path],
    ) -> None:
        self._sheet, self._origin, self._data_name = sheet, origin, data_name
        self._warnings, self._inputs = list(warnings), inputs
        self.best = sheet.names[sheet.contest.best] if sheet.contest else None
        """With `on`: the `result` of the best model."""

    def __str__(self) -> str:
        return self._sheet.text()

    def __repr__(self) -> str:
        return str(self).rstrip()

    def _repr_html_(self) -> str:
        return embedded_page(self.to_html())

    @property
    def table(self) -> pandas.DataFrame:
        """What the command writes as CSV or Parquet."""
        writer = FrameWriter()
        writer.write(_arrays(self._sheet))
        return writer.frame(None)

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON."""
        sheet, columns = self._sheet, self._sheet.columns
        rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
        document = {"kind": sheet.kind, "figure": sheet.figure, "best": self.best, "results": rows}
        return json.loads(json_text(document | {"common": sheet.common, "provenance": self._origin}))

    def to_html(self) -> str:
        """The page, which needs no other file."""
        from binarsity_cli.comparing.page import comparison_page

        scored_on = {"name": self._data_name, "sha256": self._origin["input_sha256"]}
        return comparison_page(self._sheet, scored_on, self._warnings)

    @public
    def save(self, path: FilePath, format: Format | None = None) -> None:
        """Write what the command writes to this path."""
        with _output(path, format, self._inputs) as write:
            write(self)


@public
def compare(
    *results: Source | Sequence[Source] | Mapping[str, Source],
    on: Data = None,
    figure: str | None = None,
    target: str | None = None,
    weight: str | None = None,
    count: str | None = None,
    exposure: str | None = None,
    group: str | None = None,
    output: FilePath | None = None,
    format: Format | None = None,
    threads: int | None = None,
    config: Config = None,
    **reading: Unpack[Reading],
) -> Comparison:
    """Put models, or the reports of one command, into one table: the options that differ, and the figures.

    Args:
        *results: Models or reports, or the paths of their files or folders; or one list of them, or one
            dict of them by name.
        on: Score each model on this table, or the path of one, and give its difference from the best.
        figure: The figure that the page draws, and that decides the best model, such as "auc". By default a
            model's loss.
        target: The column of `on` that holds the target; for survival, the time. By default the models'.
        weight: Likewise.
        count: Likewise.
        exposure: Likewise. A model that was fitted without one is taken to predict for one unit.
        group: Rows that belong together, for the intervals. By default the models' group column.
        output: Also save the comparison here.
        format: Of `output`: "table" for aligned text, "csv", "json" or "html". By default its extension
            decides, and may also ask for TSV or Parquet.
        threads: The most threads to use.
        config: A TOML file of options, or a list of them. Arguments override it.
        **reading: How to read `on`, such as `date_order="dmy"`.
    """
    thread_count(threads)
    caller, sources, options = listener(), _named(results), read_options(**reading)
    roles = {"target": target, "weight": weight, "exposure": exposure}
    for role, name in (roles | {"count": count, "group": group}).items():
        if name is not None and (on is None or not isinstance(name, str)):
            raise InputError(
                "it must name a column of the table of --on.", "Pass both, or neither.", f"--{role}"
            )
    files = [_file_of(source) for _, source in sources]
    inputs, checksum = paths_among(on, *files), None
    with _output(output, format, inputs) as write:
        loaded = [_loaded(name, source) for name, source in sources]
        gathered, models = [result for result, _ in loaded], [model for _, model in loaded if model]
        require_one_kind(gathered)
        contest = None
        if on is not None:
            if not models:
                raise InputError(
                    f"only models can be scored, and these are reports of {gathered[0].kind}.",
                    "Leave it out.",
                    "--on",
                )
            single_pass = group is None and not any(map(group_columns, models))
            with (
                opened(on, options, warn=warn_discreetly(on), single_pass=single_pass) as table,
                caller.progress() as progress,
                one_blas_thread(),
            ):
                contest = hold_contest(
                    [with_columns(model, table, **roles) for model in models],
                    [result.name for result in gathered],
                    table,
                    figure=figure,
                    count=count,
                    group=group,
                    note=caller.note,
                    warn=caller.warn,
                    progress=progress,
                )
                if caller.keeps_result or _format(output, format) in ("json", "html"):
                    checksum = table.checksum()
            gathered = with_standings(gathered, contest)
        sheet = tabulate(gathered, figure, contest, caller.warn)
        recorded = {name: value for name, value in caller.options.items() if name != "results"}
        data_name = file_name(os.fspath(on)) if is_path(on) else "the data"
        comparison = Comparison(sheet, provenance(recorded, checksum), data_name, caller.warnings, inputs)
        write(comparison)
    if str(output) != "-":
        caller.show_summary(str(comparison).rstrip())
    return comparison


def _named(given: Sequence[Any]) -> list[tuple[str, Source]]:
    """Each by its path as given, or its key, or else its position."""
    if len(given) == 1 and isinstance(given[0], Mapping) and not isinstance(given[0], Report):
        named = [(str(name), source) for name, source in given[0].items()]
    else:
        is_list = len(given) == 1 and isinstance(given[0], list | tuple | Iterator)
        sources = list(given[0] if is_list else given)
        paths = [source.path if isinstance(source, FittedModel) else source for source in sources]
        names = [str(path if is_path(path) else number) for number, path in enumerate(paths, 1)]
        named = list(zip(names, sources, strict=True))
    if not named:
        raise InputError("there is nothing to compare.", "Name models, or the reports of one command.")
    return named


def _file_of(source: Source) -> Path | None:
    if isinstance(source, FittedModel):
        return source.path
    if not isinstance(source, str | os.PathLike):
        return None
    return Path(source, REPORT) if os.path.isdir(source) else Path(source)


def _loaded(name: str, source: Source) -> tuple[Result, StepModel | None]:
    if isinstance(source, FittedModel):
        return of_model(name, source.fitted), source.fitted
    if isinstance(source, Report | FolderReport):
        return of_report(name, source.to_dict()), None
    path = _file_of(source)
    if path is None:
        remedy = "Pass a Model, such as an estimator's `model_`, a report, or the path of either."
        raise InputError(f"a value of type {type(source).__name__} is not a result.", remedy)
    document = _report_in(path, name)
    if document is not None:
        return of_report(name, document), None
    model = load_model(path)
    return of_model(name, model), model


def _report_in(path: Path, name: str) -> Any:
    """None for a model. A pipe can be read only once, and is taken for one."""
    if path.exists() and not path.is_file():
        return None
    remedy = "Pass the files of models, reports saved as JSON, or the folders that -o wrote."
    try:
        with path.open("rb") as file:
            # A table given by mistake may be huge.
            head = file.read(1024)
            document = json.loads(head + file.read()) if b"{" in head[:64] else json.loads(head)
    except OSError as error:
        cause = f"cannot read its {REPORT}" if os.path.isdir(name) else "cannot read it"
        raise InputError(f"{cause}: {error.strerror}.", remedy, name) from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            "this is not a result, as it is not valid JSON.", f"{remedy} A table goes after --on.", name
        ) from error
    is_model = isinstance(document, dict) and document.get("format") == "binarsity-model"
    return None if is_model else document or {}


def _format(path: FilePath | None, format: Format | None) -> Format:
    """ "csv" stands for any table that `table_writer` can write."""
    require_choice("--format", format, get_args(Format))
    return format or _FORMAT_BY_EXTENSION.get(Path(path or "").suffix.lower(), "csv")


@contextmanager
def _output(
    path: FilePath | None, format: Format | None, inputs: Sequence[Path]
) -> Iterator[Callable[[Comparison], object]]:
    """It is opened first, so that a bad one is refused before the work."""
    format = _format(path, format)
    if path is None:
        yield lambda comparison: None
    elif format == "csv":
        text_columns: list[str] = []
        with table_writer(Path(path), inputs, text_columns) as writer:

            def write_table(comparison: Comparison) -> None:
                arrays = _arrays(comparison._sheet)
                text_columns.extend(name for name, array in arrays.items() if array.type == pa.string())
                writer.write(arrays)

            yield write_table
    else:
        texts: dict[str, Callable[[Comparison], str]] = {
            "table": str,
            "json": lambda comparison: json_text(comparison.to_dict()),
            "html": Comparison.to_html,
        }
        with atomic_file(Path(path), inputs, format) as file:
            yield lambda comparison: file.write(texts[format](comparison).encode("utf-8", "backslashreplace"))


def _arrays(sheet: Sheet) -> dict[str, pa.Array]:
    return {name: _array(cells) for name, cells in sheet.columns.items()}


def _array(cells: Sequence[Cell]) -> pa.Array:
    """A column of both numbers and words, as `lambda` may be, is text."""
    types = {type(cell) for cell in cells}
    if types == {bool}:
        return from_numpy(np.array(cells))
    if types == {int} and all(abs(value or 0) < 2**63 for value in numbers(cells)):
        return from_numpy(np.array(cells, np.int64))
    if is_numeric(cells) or types == {type(None)}:
        return from_numpy(np.array(cells, np.float64))
    texts = from_strings([shown(cell).encode("utf-8", "backslashreplace").decode() for cell in cells])
    return from_string_bytes(*string_bytes(texts), np.array([cell is None for cell in cells]))
