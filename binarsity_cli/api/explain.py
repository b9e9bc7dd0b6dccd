"""`explain`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from binarsity_cli.api.conventions import Config, FilePath, public
from binarsity_cli.api.fitted import FittedModel, as_model
from binarsity_cli.api.inputs import paths_among
from binarsity_cli.base.lists import texts
from binarsity_cli.model.explain.formats import explanation, file_bytes, format_of
from binarsity_cli.model.scoring.points import Scorecard
from binarsity_cli.output.files import atomic_file

ExplainFormat = Literal["table", "csv", "html", "xlsx", "sql"]


@dataclass(frozen=True)
class _Request:
    """What `explain` was asked for, so that `save` can make it again in the format of a path."""

    source: FittedModel
    format: ExplainFormat | None
    options: dict[str, Any]

    def content(self, path: Path | None = None) -> str | bytes:
        return explanation(self.source.fitted, self._format_for(path), **self.options)

    def write(self, path: Path) -> str | bytes:
        file_path = None if str(path) == "-" else path
        chosen = self._format_for(file_path)
        with atomic_file(path, paths_among(self.source.path), chosen) as file:
            content = self.content(file_path)
            file.write(file_bytes(content, chosen, file_path))
        return content

    def _format_for(self, path: Path | None) -> str:
        return self.format or format_of(path, "sql" if self.options["dialect"] else "table")


class _Savable:
    _request: _Request

    @public
    def save(self, path: FilePath) -> None:
        """Write what the command writes to this path. Unless `format` was given, the extension decides."""
        self._request.write(Path(path))


class Explanation(_Savable, str):
    """The text of `explain`."""


class Workbook(_Savable, bytes):
    """The file of `explain` with the format "xlsx"."""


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
    rate: bool = False,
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
        rate: For SQL, read no exposure column, and predict for one unit of it.
        output: Also save the result here.
        threads: Has no effect, and is there for a config file that other commands share.
        config: A TOML file of options, or a list of them. Arguments override it.
    """
    source = as_model(model)
    card = Scorecard.asked(source.fitted, reasons, points=points, odds=odds, pdo=pdo)
    # The query refuses an empty name, which `split_lists` would drop.
    kept = [name.strip() for name in keep.split(",")] if isinstance(keep, str) else list(texts(keep))
    options = {"table": table, "keep": kept or None, "dialect": dialect, "points": card, "base": base}
    request = _Request(source, format, options | {"rate": rate or None})
    content = request.content() if output is None else request.write(Path(output))
    result = Explanation(content) if isinstance(content, str) else Workbook(content)
    result._request = request
    return result
