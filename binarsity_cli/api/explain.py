"""`explain`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from binarsity_cli.api.conventions import Config, FilePath, public
from binarsity_cli.api.fitted import FittedModel, as_model
from binarsity_cli.base.lists import texts
from binarsity_cli.model.explain.formats import explanation, file_bytes, format_of
from binarsity_cli.model.scoring.points import Scorecard
from binarsity_cli.output.files import atomic_file

ExplainFormat = Literal["table", "csv", "html", "xlsx", "sql"]


class _Savable:
    _write: Callable[[Path], object]

    @public
    def save(self, path: FilePath) -> None:
        """Write what the command writes to this path. Unless `format` was given, the extension decides."""
        self._write(Path(path))


class Explanation(_Savable, str):
    """The text of `explain`."""

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


class Workbook(_Savable, bytes):
    """The file of `explain` with the format "xlsx"."""

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (bytes(self),)


@public
def explain(
    model: FittedModel | FilePath,
    format: ExplainFormat | None = None,
    *,
    base: Literal["average", "largest"] | None = None,
    points: float | None = None,
    odds: float | None = None,
    pdo: float | None = None,
    reasons: int | None = None,
    table: str | None = None,
    keep: str | list[str] | tuple[str, ...] = (),
    dialect: str | None = None,
    output: FilePath | None = None,
    threads: int | None = None,
    config: Config = None,
) -> Explanation | Workbook:
    """A model's bins as a table, a page or a workbook, or the SQL query that applies them.

    Returns text, or a workbook's bytes. Either has the method `save`.

    Args:
        model: A model, or the path of its file.
        format: By default that of the extension of `output`; else "sql" with a dialect, or "table".
        base: Set each column's effects against its "average" (the default) or its "largest" bin.
        points: Add whole points: this many at `odds`, such as 600.
        odds: Odds to 1 against the positive label; 50 by default.
        pdo: Points that double those odds; 20 by default.
        reasons: Name this many columns that lose most points.
        table: For SQL, the table to score, or schema.table; "data" by default.
        keep: For SQL, columns to select beside the prediction.
        dialect: Write plain SQL for the typed columns of this database, such as "postgres".
        output: Also save the result here.
        threads: Has no effect, and is there for a config file that other commands share.
        config: A TOML file of options, or a list of them. Arguments override it.
    """
    source = as_model(model)
    card = Scorecard.asked(source.fitted, reasons, points=points, odds=odds, pdo=pdo)
    # The query refuses an empty name, which `split_lists` would drop.
    kept = [name.strip() for name in keep.split(",")] if isinstance(keep, str) else list(texts(keep))
    options = {"table": table, "keep": kept or None, "dialect": dialect, "points": card, "base": base}

    def format_for(path: Path | None) -> str:
        return format or format_of(path, "sql" if dialect else "table")

    def write(path: Path) -> str | bytes:
        file_path = None if str(path) == "-" else path
        chosen = format_for(file_path)
        with atomic_file(path, [source.path] if source.path else [], chosen) as file:
            content = explanation(source.fitted, chosen, **options)
            file.write(file_bytes(content, chosen, file_path))
        return content

    content = (
        explanation(source.fitted, format_for(None), **options) if output is None else write(Path(output))
    )
    result = Explanation(content) if isinstance(content, str) else Workbook(content)
    result._write = write
    return result
