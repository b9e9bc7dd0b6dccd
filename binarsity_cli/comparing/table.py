"""One table of results: a row for each, with the options that differ and then the figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.notices import Notify, ignore
from binarsity_cli.comparing.results import MODEL, SHORT_DIGITS, Cell, Result
from binarsity_cli.model.explain.wording import Table, column_text
from binarsity_cli.model.scoring.contest import Contest
from binarsity_cli.model.scoring.intervals import Interval
from binarsity_cli.output.terminal import text_table

_FIRST_FIGURES = (
    "log_loss",
    "deviance",
    "partial_log_loss",
    "rmse",
    "loss",
    "binarsity",
    "psi",
    "held_out_explained",
    "explained",
    "integral",
    "error_squared",
    "slope",
    "holds",
)
"""The first of these that the results have is drawn by default."""
_STANDARD_ERRORS = {"loss": "standard_error", "held_out_explained": "held_out_standard_error"}
_OF_THE_FIGURE = ("lower", "upper", "difference", "difference_lower", "difference_upper")
_MOST_DIGITS, _ENOUGH_TEXTS = 9, 5
"""A column gets more digits until its figures differ, or at least so many of them."""
_ALWAYS_FROM_DATA = (MODEL, "evaluate", "drift", "select-columns")
_DECIDE_THE_FIGURES = {
    MODEL: ("target", "family", "power", "weight", "exposure", "time", "group"),
    "select-columns": ("target", "standardize", "time", "group"),
}
Columns = dict[str, list[Cell]]


@dataclass(frozen=True)
class Sheet:
    kind: str
    names: list[str]
    options: Columns
    """Those that differ; and the release and the data, if they do."""
    common: dict[str, Cell]
    figures: Columns
    figure: str | None
    """The one that is drawn, and that ranks the models of a contest."""
    contest: Contest | None

    @property
    def columns(self) -> Columns:
        """A figure that only repeats the option of its name is left out. Otherwise it keeps the name."""
        clashing = {name for name, cells in self.options.items() if self.figures.get(name, cells) != cells}
        options = {name + "_option" * (name in clashing): cells for name, cells in self.options.items()}
        return {"result": list(self.names), **options, **self.figures}

    def spreads(self) -> tuple[list[Interval | None], str]:
        """Of each result's figure, and what they are."""
        if "lower" in self.figures:
            return self.intervals("lower", "upper"), "95% intervals"
        key = _STANDARD_ERRORS.get(self.figure or "")
        if key not in self.figures:
            return [None] * len(self.names), ""
        pairs = zip(numbers(self.figures[self.figure or ""]), numbers(self.figures[key or ""]), strict=True)
        spreads = [
            None if value is None or error is None else (value - error, value + error)
            for value, error in pairs
        ]
        return spreads, "one standard error each way"

    def intervals(self, lower: str, upper: str) -> list[Interval | None]:
        ends = zip(numbers(self.figures[lower]), numbers(self.figures[upper]), strict=True)
        return [None if low is None or high is None else (low, high) for low, high in ends]

    def tables(self) -> list[Table]:
        """For reading. After a contest, what ranks the models comes first, and the other figures apart."""
        names = list(self.columns)
        if self.contest is None:
            return [self._rounded(names)]
        ranking = [*names[: 1 + len(self.options)], "binarsity", self.contest.figure, *_OF_THE_FIGURE]
        first = [name for name in ranking if name in names]
        return [
            self._rounded(first),
            self._rounded(["result", *(name for name in names if name not in first)]),
        ]

    def _rounded(self, header: list[str]) -> Table:
        columns = self.columns
        cells = [
            _figure_texts(columns[name])
            if name in self.figures and self.figures[name] != self.options.get(name)
            else list(map(shown, columns[name]))
            for name in header
        ]
        return header, [list(row) for row in zip(*cells, strict=True)]

    def text(self) -> str:
        side = {name: ">" if is_numeric(cells) else "<" for name, cells in self.columns.items()}
        first, *others = (
            text_table(header, lines, "".join(side[name] for name in header))
            for header, lines in self.tables()
        )
        return "\n\n".join(filter(None, [first, self.verdict(), *others])) + "\n"

    def verdict(self) -> str:
        if self.contest is None or len(self.names) < 2:
            return ""
        gaps = [standing.difference.interval for standing in self.contest.standings]
        n_close = sum(1 for gap in gaps if gap and gap[0] <= 0 <= gap[1])
        return (
            f"The best {self.figure} is that of {self.names[self.contest.best]}. The 95% interval of the "
            f"difference from it holds zero for {n_close} of the other {len(gaps) - 1}."
        )


def require_one_kind(results: Sequence[Result]) -> None:
    by_kind: dict[str, list[str]] = {}
    for result in results:
        by_kind.setdefault(result.kind, []).append(result.name)
    if len(by_kind) > 1:
        kinds = [
            f"{'models' if kind == MODEL else 'reports of ' + kind} ({listed(names, 3)})"
            for kind, names in by_kind.items()
        ]
        raise InputError(
            f"the results are of different kinds: {'; '.join(kinds)}.", "Compare one kind at a time."
        )


def with_standings(results: Sequence[Result], contest: Contest) -> list[Result]:
    """`rows` are now those that were scored."""
    measured = []
    for result, standing in zip(results, contest.standings, strict=True):
        figures = {key: value for key, value in result.figures.items() if key != "rows"}
        figures |= {"rows": contest.n_cases, **standing.measures}
        measured.append(replace(result, figures=figures, intervals={contest.figure: standing.interval}))
    return measured


def tabulate(results: Sequence[Result], figure: str | None, contest: Contest | None, warn: Notify) -> Sheet:
    options = _by_key([result.options for result in results])
    options["version"] = [result.version for result in results]
    differing = {name: cells for name, cells in options.items() if len(set(cells)) > 1}
    common: dict[str, Cell] = {
        name: cells[0] for name, cells in options.items() if name not in differing and cells[0] is not None
    }
    differing |= _data_column(results, ignore if _differ_in_runs(results) else warn)
    _warn_of_unlike_figures(results, differing, contest, warn)
    figures = _by_key([result.figures for result in results])
    figure = contest.figure if contest else _drawn_figure(figure, figures)
    limits = [result.intervals.get(figure or "") for result in results]
    if any(limits):
        figures |= _ends("", limits)
    if contest:
        figures["difference"] = [standing.difference.value for standing in contest.standings]
        figures |= _ends("difference_", [standing.difference.interval for standing in contest.standings])
    return Sheet(
        results[0].kind, [result.name for result in results], differing, common, figures, figure, contest
    )


def _differ_in_runs(results: Sequence[Result]) -> bool:
    """A sweep of quadrature has a file of runs for each size."""
    return results[0].kind == "quadrature" and len({result.options.get("k") for result in results}) > 1


def _warn_of_unlike_figures(
    results: Sequence[Result], differing: Columns, contest: Contest | None, warn: Notify
) -> None:
    unlike = [f"--{option}" for option in _DECIDE_THE_FIGURES.get(results[0].kind, ()) if option in differing]
    if unlike and contest is None:
        warn(f"the results differ in {', '.join(unlike)}, so their figures do not measure the same thing.")
    elif contest is None and len({result.held_out_share for result in results} - {None}) > 1:
        warn(
            "some models held out fewer folds than others, so their losses are of different rows. "
            "Rank them on a table with --on, or fit each with `--folds 5`."
        )


def _by_key(rows: Sequence[dict[str, Cell]]) -> Columns:
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: [row.get(key) for row in rows] for key in keys}


def _ends(prefix: str, limits: Sequence[Interval | None]) -> Columns:
    return {
        prefix + name: [ends[side] if ends else None for ends in limits]
        for side, name in enumerate(("lower", "upper"))
    }


def _drawn_figure(asked: str | None, figures: Columns) -> str | None:
    drawable = [name for name, cells in figures.items() if is_numeric(cells)]
    if asked is not None and asked not in drawable:
        raise InputError(
            f"the results have no figure {quoted(asked)}.", f"They have {listed(drawable, 20)}.", "--figure"
        )
    return asked or next((name for name in _FIRST_FIGURES if name in drawable), None)


@dataclass
class _DataSet:
    """Results whose checksums agree. Models may each know some of its columns."""

    checksums: dict[tuple[str, str], str]
    label: str
    names: list[str]

    def conflicts(self, result: Result) -> list[str]:
        return [
            key[0] for key, checksum in result.inputs.items() if self.checksums.get(key, checksum) != checksum
        ]

    def holds(self, result: Result) -> bool:
        return not self.conflicts(result) and not self.checksums.keys().isdisjoint(result.inputs)


def _data_column(results: Sequence[Result], warn: Notify) -> Columns:
    """If the results come from different data: for each, the checksum of the first that had its data."""
    sets: list[_DataSet] = []
    labels: list[Cell] = [None] * len(results)
    changed: list[str] = []
    for row, result in enumerate(results):
        if not result.inputs:
            continue
        data = next((data for data in sets if data.holds(result)), None)
        if data is None:
            changed += [column for other in sets for column in other.conflicts(result) if column]
            data = _DataSet({}, (result.input_sha256 or "")[:SHORT_DIGITS], [])
            sets.append(data)
        data.checksums |= result.inputs
        data.names.append(result.name)
        labels[row] = data.label
    unknown = [result.name for result in results if not result.inputs]
    if unknown and len(results) > 1 and (sets or results[0].kind in _ALWAYS_FROM_DATA):
        warn(f"no checksum of the data is on record for {listed(unknown, 3)}, so it may differ.")
    if len(sets) < 2:
        return {}
    sides = "; ".join(listed(data.names, 3) for data in sets[:4]) + "; and more" * (len(sets) > 4)
    where = f" They differ in {listed(list(dict.fromkeys(changed)), 4)}." if changed else ""
    warn(
        f"the results come from {len(sets)} different sets of data: {sides}.{where} "
        "The column input_sha256 tells them apart."
    )
    return {"input_sha256": labels}


def is_numeric(cells: Sequence[Cell]) -> bool:
    return {type(cell) for cell in cells} - {type(None)} in ({int}, {float}, {int, float})


def numbers(cells: Sequence[Cell]) -> list[float | None]:
    return [float(cell) if isinstance(cell, int | float) else None for cell in cells]


def shown(cell: Cell) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    return "" if cell is None else str(cell)


def _figure_texts(cells: Sequence[Cell]) -> list[str]:
    """The same decimals down a column, unless its numbers span orders of magnitude."""
    if not is_numeric(cells) or not any(isinstance(cell, float) for cell in cells):
        return list(map(shown, cells))
    values = numbers(cells)
    sizes = [abs(value) for value in values if value]
    if sizes and max(sizes) > 1000 * min(sizes):
        return ["" if value is None else f"{value:.3g}" for value in values]
    texts, n_distinct = column_text("", values), len({f"{value:.{_MOST_DIGITS}g}" for value in sizes})
    for digits in range(5, _MOST_DIGITS + 1):
        if len(set(texts)) >= min(n_distinct, _ENOUGH_TEXTS):
            break
        texts = ["" if value is None else f"{value:#.{digits}g}" for value in values]
    return texts
