"""The formats of `explain`. A writer is imported when it is asked for, so `--help` can list them all."""

import sys
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from binarsity_cli.base.errors import InputError, either, quoted
from binarsity_cli.base.spelling import alternatives

if TYPE_CHECKING:
    from binarsity_cli.model.fitted.model import StepModel


@dataclass(frozen=True)
class Format:
    writer: str
    """A function below `binarsity_cli.model`, from the model and the options it takes to text or bytes."""
    extensions: tuple[str, ...]
    takes: tuple[str, ...] = ()


FORMATS = {
    "table": Format("explain.text:text", (".txt", ""), takes=("points", "base")),
    "csv": Format("explain.spreadsheet:spreadsheet", (".csv",), takes=("points", "base")),
    "html": Format("explain.page:page", (".html", ".htm"), takes=("points", "base")),
    "xlsx": Format("explain.workbook:workbook", (".xlsx",), takes=("points", "base")),
    "sql": Format("export.query:query", (".sql",), takes=("table", "keep", "dialect", "points", "rate")),
}


def explanation(model: "StepModel", form: str, **options: object) -> str | bytes:
    """An option that is None was not given."""
    if form not in FORMATS:
        raise InputError(f"{quoted(str(form))} is unknown.", f"Pass {either([*FORMATS])}.", "--format")
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if name not in FORMATS[form].takes:
            takers = [other for other, entry in FORMATS.items() if name in entry.takes]
            remedy = f"Leave out --{name}, or use {alternatives('--format', takers)}."
            raise InputError(f"--{name} does not go with `--format {form}`.", remedy)
    return resolve_name(f"binarsity_cli.model.{FORMATS[form].writer}")(model, **given)


def format_of(output: Path | None, default: str = "table") -> str:
    if output is None:
        return default
    extension = output.suffix.lower()
    for name, entry in FORMATS.items():
        if extension in entry.extensions:
            return name
    remedy = (
        f"End the name in {either([entry.extensions[0] for entry in FORMATS.values()])}, or pass --format."
    )
    raise InputError(f"the extension {quoted(extension)} names no format of explain.", remedy, str(output))


def file_bytes(text: str | bytes, form: str, output: Path | None) -> bytes:
    if isinstance(text, bytes):
        if output is None and sys.stdout.isatty():
            raise InputError("a workbook cannot be shown in a terminal.", "Name a file with -o card.xlsx.")
        return text
    # Without a byte order mark, Excel reads a CSV file in the system's code page.
    marked = form == "csv" and output and output.suffix.lower() == ".csv" and not text.isascii()
    return text.encode("utf-8-sig" if marked else "utf-8", "backslashreplace")
