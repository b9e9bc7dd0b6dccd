"""What `evaluate` and `drift` share: a report as a table, as JSON or as a page."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from binarsity_cli.base.confidential import Confidential
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import Notify
from binarsity_cli.cli.options import OUTPUT, Panel
from binarsity_cli.cli.run import Run

if TYPE_CHECKING:
    from binarsity_cli.tables.table import Table

COMPARING = Panel("Comparing")
FormatOption = Annotated[
    Literal["table", "json", "html"] | None,
    OUTPUT("", "What to write.", "--format", default="by the extension of -o, else table"),
]
JsonOption = Annotated[bool, OUTPUT("", "Short for --format json.", "--json")]
ByOption = Annotated[str | None, COMPARING("COL", "Also report each value of this column; dates by month.")]
_QUOTED = re.compile(r'(?P<column>column )?"(?:[^"\\]|\\.)*"')
_EXTENSIONS = {".json": "json", ".html": "html", ".htm": "html"}


def asked_format(form: Any, as_json: bool) -> Any:
    if as_json and form not in (None, "json"):
        raise InputError(f"--json does not go with --format {form}.", "Leave out one of them.")
    return "json" if as_json else form


def report_format(form: str | None, as_json: bool, output: Path | None) -> str:
    if as_json and form not in (None, "json"):
        raise InputError(f"--json does not go with --format {form}.", "Leave out one of them.")
    extension = output.suffix.lower() if output else ""
    return form or ("json" if as_json else _EXTENSIONS.get(extension, "table"))


def report_bytes(report: Any, form: str, run: Run, model_path: Path, table: "Table") -> bytes:
    """`report` is a `Report` of `model.explain`."""
    if form == "table":
        return report.text().encode("utf-8", "backslashreplace")
    import hashlib

    from binarsity_cli.output.documents import file_name, json_text, provenance

    checksum = hashlib.sha256(model_path.read_bytes()).hexdigest() if model_path.is_file() else None
    origin = provenance(run.options, table.checksum()) | {"model_sha256": checksum}
    if form == "json":
        return json_text(report.document() | {"provenance": origin}).encode()
    from binarsity_cli.model.explain.page import report_page

    names = {"data": file_name(table.name), "model": model_path.name}
    return report_page(report, origin | names, run.warnings).encode("utf-8", "backslashreplace")


def reader_warnings(run: Run, data: str) -> Notify:
    """The reader's warnings name the table as it was typed, and quote cells. A page repeats neither."""

    def warn(message: str) -> None:
        public = _QUOTED.sub(lambda found: found[0] if found["column"] else '"\u2026"', message)
        for spelling in (data, str(Path(data))):
            if (folder := os.path.dirname(spelling.rstrip(os.sep))).strip("." + os.sep):
                public = public.replace(folder + os.sep, "")
        run.warn(Confidential(message, public))

    return warn
