"""`select_columns`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Unpack

from binarsity_cli.api.conventions import Config, FilePath, Reading, listener, public
from binarsity_cli.api.folders import FolderReport, optional_path, write_folder
from binarsity_cli.api.inputs import Data, Names, paths_among, thread_count
from binarsity_cli.api.matrices import input_checksum, opened_matrix
from binarsity_cli.api.panel import Panel
from binarsity_cli.api.reading import read_options
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.lists import split_lists, texts
from binarsity_cli.base.refusals import whole_numbers
from binarsity_cli.output.documents import provenance
from binarsity_cli.output.files import optional_folder
from binarsity_cli.parallel.cluster import connect
from binarsity_cli.subset.input.candidates import Preparation
from binarsity_cli.subset.input.source import copy_columns, reduced_writer
from binarsity_cli.subset.methods import check_plan
from binarsity_cli.subset.options import Plan, SelectionOptions
from binarsity_cli.subset.panel import selection
from binarsity_cli.subset.panel.panel import make_panel
from binarsity_cli.subset.panel.stability import Member, members
from binarsity_cli.subset.report import documents, shares, summary

if TYPE_CHECKING:
    import pandas

    from binarsity_cli.tables.sources.matrices import NamedMatrix
    from binarsity_cli.tables.table import Table


class ColumnSelection(FolderReport):
    """The columns that `select_columns` chose. Printing it gives the command's summary.

    What only a report needs is computed when it is first asked for.
    """

    columns: list[str]
    """In the order of the data."""
    indices: list[int]
    """Zero-based, among all the columns of the data."""
    frobenius_ratio: float | None
    """The error over that of the best rank-k approximation; None where that is zero, and with targets."""
    spectral_ratio: float | None
    """The same in the spectral norm."""

    def __init__(
        self, chosen: selection.Selection, provenance: Mapping[str, object], inputs: Sequence[Path]
    ) -> None:
        super().__init__(provenance, inputs)
        self._selection = chosen
        self.columns, self.indices = chosen.columns, chosen.indices
        self.frobenius_ratio, self.spectral_ratio = chosen.frobenius_ratio, chosen.spectral_ratio

    def __repr__(self) -> str:
        return f"ColumnSelection(columns={self.columns!r}, frobenius_ratio={self.frobenius_ratio!r})"

    def __str__(self) -> str:
        return summary.selection_summary(self._measured, self._members)

    @cached_property
    def explained(self) -> float:
        """The share of the variance about the means: of all columns, or of the targets."""
        return self._selection.explained

    @cached_property
    def panel(self) -> Panel:
        """What rebuilds the other columns from the chosen ones."""
        if self._selection.candidates.axis == "rows":
            raise InputError("rows were chosen, and only columns make a panel.", "Select columns instead.")
        return Panel(make_panel(self._selection))

    @property
    def curve(self) -> pandas.DataFrame:
        """The shares explained at each size, on training and held-out rows. Empty for one k without folds."""
        import pandas

        return pandas.DataFrame(shares.curve_records(self._selection))

    @property
    def contributions(self) -> pandas.DataFrame:
        """For each chosen column: what it adds, how many folds chose it, and its substitutes."""
        import pandas

        return pandas.DataFrame(shares.member_records(self._selection, self._members))

    @cached_property
    def _measured(self) -> selection.Selection:
        return self._selection.with_spectral_errors()

    @cached_property
    def _members(self) -> list[Member]:
        return members(self._selection)

    def _document(self) -> Mapping[str, object]:
        return documents.selection_report(self._measured, self._members)

    def _write_files(self, folder: Path) -> None:
        documents.write_selection(folder, self._measured, listener().warn)


@public
def select_columns(
    data: Data,
    k: int | str | Iterable[int] | None = None,
    *,
    explained: float | None = None,
    costs: Data | Mapping[str, float] | None = None,
    budget: float | None = None,
    folds: int | None = None,
    group: str | None = None,
    time: str | None = None,
    target: Names = (),
    include: Names | FilePath | Iterable[int] = (),
    forbid: Names | FilePath | Iterable[int] = (),
    axis: Literal["columns", "rows"] = "columns",
    method: Names = "dpp-swap",
    draws: int = 1,
    norm: Literal["frobenius", "spectral"] = "frobenius",
    center: bool = False,
    standardize: bool = False,
    exclude: Names = (),
    impute: Literal["mean"] | None = None,
    variable: str | None = None,
    reduced: FilePath | None = None,
    keep: Names = (),
    samples: int | None = None,
    effective_sparsity: float | None = None,
    search_steps: int | None = None,
    seed: int = 0,
    output: FilePath | None = None,
    scheduler: FilePath | None = None,
    threads: int | None = None,
    config: Config = None,
    **reading: Unpack[Reading],
) -> ColumnSelection:
    """Choose the k columns from which all the others can best be rebuilt.

    Args:
        data: A data frame, an Arrow table, a dict of columns, a dense or sparse matrix, or the path of a
            table or of a .npy, .npz, .mtx or .mat matrix.
        k: How many columns to choose. A list compares sizes, and keeps the largest.
        explained: Instead of `k`, the fewest columns that explain this share of the variance, such as 0.9.
        costs: Each column's cost, for `budget`: a dict, a series, or a table of names and costs.
        budget: Instead of `k`, choose the best columns that together cost at most this.
        folds: Choose again in this many folds, and test on held-out rows. 5 with a list of sizes, `target`,
            `group` or `time`.
        group: A column whose equal values keep their rows in one fold.
        time: A column of dates or numbers. Each fold is tested on rows later than those it trains on.
        target: Choose the columns that best predict these, which are never chosen themselves.
        include: Columns that must be chosen, or the path of a file of them.
        forbid: Columns to explain but never choose, or the path of a file of them.
        axis: "rows" chooses rows instead. `include` and `forbid` then take row numbers from 0.
        method: "dpp-swap", "dpp", "volume", "leverage", "length-squared", "uniform", "top-leverage",
            "pivoted-qr", "double-phase", "derandomized" or "greedy". Of a list, the best subset wins.
        draws: Subsets to draw from each sampling method.
        norm: Judge by the total error ("frobenius") or by the worst direction ("spectral").
        center: Subtract each column's mean first.
        standardize: Centre each column and scale it to unit variance.
        exclude: Columns to leave out.
        impute: "mean" estimates missing and infinite cells from the rest of their row.
        variable: The matrix in a .mat or .npz file; X by default.
        reduced: Write the chosen columns to this table, with their cells unchanged.
        keep: Further columns to write to `reduced`, or a .mat file's labels.
        samples: Draws in a leverage, length-squared or uniform subset; k by default.
        effective_sparsity: Theta. Keeps "dpp" to the fewest columns whose leverage sums to k - 1 + 1/theta.
        search_steps: Swaps that "dpp-swap" tries beyond its first local optimum; by default, while they pay.
        seed: Of every random choice.
        output: Also save the report, the plots and the panel to this folder.
        scheduler: Read Parquet on Dask: a scheduler's address, a scheduler file, or "local".
        threads: The most threads to use.
        config: A TOML file of options, or a list of them. Arguments override it.
        **reading: How to read a table, such as `missing=-999`.
    """
    sizes = _sizes(k, explained, budget, costs is not None)
    methods = tuple(split_lists(texts(method)))
    options = SelectionOptions(
        sizes[-1], methods, draws, norm, samples, effective_sparsity, search_steps, seed
    )
    listed_costs, recorded_costs = None, {}
    if costs is not None:
        from binarsity_cli.api.costs import costs_checksum, given_costs

        listed_costs = given_costs(costs)
        recorded_costs = {"costs-checksum": costs_checksum(listed_costs)}
    plan = Plan(
        tuple(sizes[:-1]),
        explained,
        folds,
        texts(include),
        texts(forbid),
        axis,
        target=texts(target),
        group=None if group is None else str(group),
        time=None if time is None else str(time),
        costs=listed_costs,
        budget=budget,
    )
    check_plan(options, plan)
    preparation = Preparation(texts(exclude), center, standardize, impute)
    keep = texts(keep)
    if keep and reduced is None:
        raise InputError("--keep needs --reduced.", "Pass `--reduced F`, or drop --keep.")
    caller, threads, folder = listener(), thread_count(threads), optional_path(output)
    how_to_read = read_options(**reading)
    inputs = paths_among(data, costs, *filter(os.path.isfile, (*plan.include, *plan.forbid)))
    with (
        optional_folder(folder, inputs) as staging,
        reduced_writer(Path(reduced), folder, staging, inputs) if reduced else nullcontext() as writer,
        connect(None if scheduler is None else str(scheduler), threads) as client,
        opened_matrix(data, how_to_read, variable) as source,
        caller.progress(optional_path(reduced) or Path()) as advance,
    ):
        kept = source.resolve_all(keep, "--keep")
        plan = replace(plan, include=_expanded(plan.include, source), forbid=_expanded(plan.forbid, source))
        chosen = selection.select_columns(
            source,
            options,
            preparation,
            plan,
            threads=threads,
            client=client,
            notify=caller.note,
            warn=caller.warn,
            advance=advance,
        )
        if writer:
            documents.refuse_line_breaks(
                chosen.columns
            )  # The command lists them later, and must not fail then.
            if axis == "rows":
                copy_columns(source, chosen.candidates.numeric + kept, writer, chosen.indices)
            else:
                copy_columns(source, chosen.columns + kept, writer)
        recorded = {**caller.options, **recorded_costs, "k": None, "explained": explained}
        if k is not None:
            recorded["k"] = sizes if len(sizes) > 1 else sizes[0]
        checksum = input_checksum(data, source, is_saved=folder is not None)
        result = ColumnSelection(chosen, provenance(recorded, checksum), inputs)
        advance("reporting", 0)
        write_folder(result, staging)
    return result


def _sizes(k: object, explained: float | None, budget: float | None, has_costs: bool) -> list[int]:
    """In increasing order. With a share to reach or a budget, the search starts from 1."""
    sizing = {"-k": k, "--explained": explained, "--budget": budget}
    given = [flag for flag, value in sizing.items() if value is not None]
    if has_costs != (budget is not None) and len(given) < 2:
        raise InputError("--costs and --budget go together.", "Pass both, in place of -k.")
    if len(given) != 1:
        cause = (
            f"{given[0]} and {given[1]} both set the size." if given else "say how many columns to choose."
        )
        remedy = (
            "Pass -k, as in `-k 10` or `-k 5,10,20`; or --explained, as in `--explained 0.9`; or --budget."
        )
        raise InputError(cause, remedy)
    return [1] if k is None else whole_numbers("-k", ",".join(texts(k)))


def _expanded(entries: Sequence[str], source: Table | NamedMatrix) -> list[str]:
    """An entry that names a file, and no column, stands for the file's lines."""
    names = []
    for entry in entries:
        if os.path.exists(entry) and not os.path.isdir(entry) and entry not in source.names:
            from binarsity_cli.tables.delimited.decoding import read_names

            names += read_names(Path(entry))
        else:
            names.append(entry)
    return names
