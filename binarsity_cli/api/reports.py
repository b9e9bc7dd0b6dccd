"""The result of `evaluate` or `drift`: a report that is text, JSON or a page."""

import html
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal, get_args

from binarsity_cli.api.conventions import FilePath, listener, public
from binarsity_cli.api.inputs import Data, is_path, opened, optional_file, paths_among
from binarsity_cli.base.confidential import Confidential
from binarsity_cli.base.notices import Notify
from binarsity_cli.base.refusals import require_choice
from binarsity_cli.output.documents import file_name, json_text, provenance
from binarsity_cli.output.files import atomic_file
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.table import Table

ReportFormat = Literal["table", "json", "html"]
_FORMAT_BY_EXTENSION: dict[str, ReportFormat] = {".json": "json", ".html": "html", ".htm": "html"}
_QUOTED = re.compile(r'(?P<column>column )?"(?:[^"\\]|\\.)*"')


@dataclass(frozen=True)
class Origin:
    """What a report was made from."""

    provenance: dict[str, object]
    data_name: str
    model_name: str
    warnings: Sequence[str]
    inputs: Sequence[Path]
    """The files that saving must not overwrite."""


class Report(dict[str, Any]):
    """A report on a model and a table. It is the dict of the command's JSON, without the provenance.

    Printing it gives the command's text, and a notebook shows its page.
    """

    def __init__(self, content: Any, origin: Origin) -> None:
        """`content` is a report of `model.explain`."""
        super().__init__(json.loads(json_text(content.document())))
        self._content = content
        self._origin = origin

    def __str__(self) -> str:
        return self._content.text()

    def _repr_html_(self) -> str:
        return embedded_page(self.to_html())

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON, with its provenance."""
        return {**self, "provenance": json.loads(json_text(self._origin.provenance))}

    def to_html(self) -> str:
        """The page, which needs no other file."""
        from binarsity_cli.model.explain.page import report_page

        origin = self._origin
        names = {"data": origin.data_name, "model": origin.model_name}
        return report_page(self._content, origin.provenance | names, origin.warnings)

    @public
    def save(self, path: FilePath, format: ReportFormat | None = None) -> None:
        """Write what the command writes to this path: JSON or a page by the extension, or else text."""
        format = report_format(format, path)
        with atomic_file(Path(path), self._origin.inputs, format) as file:
            file.write(report_bytes(self, format))


def report_format(format: ReportFormat | None, output: FilePath | None) -> ReportFormat:
    require_choice("--format", format, get_args(ReportFormat))
    return format or _FORMAT_BY_EXTENSION.get(Path(output or "").suffix.lower(), "table")


def report_bytes(report: Report, format: ReportFormat) -> bytes:
    if format == "json":
        return json_text(report.to_dict()).encode()
    text = report.to_html() if format == "html" else str(report)
    return text.encode("utf-8", "backslashreplace")


def embedded_page(page: str) -> str:
    """A whole page inside a notebook's own, whose styles it must neither take nor change."""
    style = "width: 100%; height: 720px; border: 0"
    return f'<div><iframe sandbox srcdoc="{html.escape(page)}" style="{style}"></iframe></div>'


@dataclass(frozen=True)
class Reporting:
    """A table that is open for a report, and the file that the report goes to."""

    table: Table
    format: ReportFormat
    file: BinaryIO | None
    inputs: Sequence[Path]

    def needs(self, *formats: ReportFormat) -> bool:
        """Whether the report may be asked for in one of these formats, now or later."""
        return self.format in formats or listener().keeps_result

    def origin(self, model_name: str, model_checksum: str | None) -> Origin:
        caller = listener()
        checksum = self.table.checksum() if self.needs("json", "html") else None
        recorded = provenance(caller.options, checksum) | {"model_sha256": model_checksum}
        return Origin(recorded, file_name(self.table.name), model_name, caller.warnings, self.inputs)

    def write(self, report: Report) -> None:
        if self.file is not None:
            self.file.write(report_bytes(report, self.format))


@contextmanager
def reporting(
    model_path: Path | None,
    data: Data,
    options: ReadOptions,
    output: FilePath | None,
    format: ReportFormat | None,
    *,
    single_pass: bool,
) -> Iterator[Reporting]:
    """The output is opened first, so that a bad one is refused before the work."""
    format, inputs = report_format(format, output), paths_among(model_path, data)
    with (
        optional_file(output, inputs, format) as file,
        opened(data, options, warn=warn_discreetly(data), single_pass=single_pass) as table,
    ):
        yield Reporting(table, format, file, inputs)


def warn_discreetly(data: Data) -> Notify:
    """The reader's warnings name the table as it was typed, and quote cells. A page repeats neither."""
    caller = listener()
    spellings = (os.fspath(data), str(Path(data))) if is_path(data) else ()

    def warn(message: str) -> None:
        without_cells = _QUOTED.sub(lambda quote: quote[0] if quote["column"] else '"\u2026"', message)
        for spelling in spellings:
            folder = os.path.dirname(spelling.rstrip(os.sep))
            if folder.strip("." + os.sep):
                without_cells = without_cells.replace(folder + os.sep, "")
        caller.warn(Confidential(message, without_cells))

    return warn
