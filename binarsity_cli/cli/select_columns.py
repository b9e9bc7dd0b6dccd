"""`binarsity select-columns`."""

import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from binarsity_cli.api.reading import read_options
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.lists import split_lists
from binarsity_cli.base.refusals import whole_numbers
from binarsity_cli.cli.options import ExcludeOption, FolderOutputOption, Panel, SchedulerOption, SeedOption
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import RunOptions
from binarsity_cli.parallel.cluster import connect
from binarsity_cli.subset.options import Plan, SelectionOptions

if TYPE_CHECKING:
    from binarsity_cli.tables.sources.matrices import NamedMatrix
    from binarsity_cli.tables.table import Table

_METHODS = (
    "dpp-swap, dpp, volume, leverage, length-squared, uniform, top-leverage, pivoted-qr, double-phase, "
    "derandomized or greedy. Of several, the best subset wins."
)
_SIZING, _CHOOSING, _TUNING = Panel("How many"), Panel("Choosing"), Panel("Tuning a method")
_PREPARING, _REDUCING = Panel("Preparing DATA"), Panel("Writing a smaller table")

MatrixArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="A table, a .npy, .npz, .mtx or .mat matrix, or - for standard input."
    ),
]
CenterOption = Annotated[bool, _PREPARING("", "Subtract each column's mean first.", "--center")]
StandardizeOption = Annotated[
    bool, _PREPARING("", "Centre each column and scale it to unit variance.", "--standardize")
]
ImputeOption = Annotated[
    Literal["mean"] | None,
    _PREPARING("mean", "Estimate missing and infinite cells from the rest of their row."),
]
VariableOption = Annotated[str | None, _PREPARING("NAME", "The matrix in a .mat or .npz file.", default="X")]


def select_columns(
    data: MatrixArgument,
    reading: ReadingOptions,
    run: RunOptions,
    output: FolderOutputOption = None,
    k: Annotated[
        str | None, _SIZING("K,K", "Columns to choose. A list compares sizes, and keeps the largest.", "-k")
    ] = None,
    explained: Annotated[
        float | None, _SIZING("SHARE", "Instead of -k, the fewest that explain this share, such as 0.9.")
    ] = None,
    folds: Annotated[
        int | None,
        _SIZING("N", "Choose again in N folds, and test on held-out rows.", default="5 for a list"),
    ] = None,
    include: Annotated[
        list[str] | None, _CHOOSING("A,B", "Columns that must be chosen, or a file of them.")
    ] = None,
    forbid: Annotated[
        list[str] | None, _CHOOSING("A,B", "Columns to explain but never choose, or a file.")
    ] = None,
    axis: Annotated[
        Literal["columns", "rows"], _CHOOSING("columns|rows", "What to choose.", default=True)
    ] = "columns",
    method: Annotated[list[str] | None, _CHOOSING("M,M", _METHODS, default="dpp-swap")] = None,
    draws: Annotated[int, _CHOOSING("N", "Subsets to draw from each sampling method.", default=True)] = 1,
    norm: Annotated[
        Literal["frobenius", "spectral"],
        _CHOOSING("NORM", "Judge by total error (frobenius) or worst direction (spectral).", default=True),
    ] = "frobenius",
    center: CenterOption = False,
    standardize: StandardizeOption = False,
    exclude: ExcludeOption = None,
    impute: ImputeOption = None,
    variable: VariableOption = None,
    reduced: Annotated[Path | None, _REDUCING("FILE", "Write the chosen columns, cells unchanged.")] = None,
    keep: Annotated[
        list[str] | None, _REDUCING("A,B", "Further columns to write, or a .mat file's labels.")
    ] = None,
    samples: Annotated[
        int | None, _TUNING("C", "Draws in a leverage, length-squared or uniform subset.", default="K")
    ] = None,
    effective_sparsity: Annotated[
        float | None,
        _TUNING("THETA", "Keep dpp to the fewest columns whose leverage sums to K - 1 + 1/THETA."),
    ] = None,
    search_steps: Annotated[
        int | None,
        _TUNING("N", "Swaps that dpp-swap tries beyond its first local optimum.", default="while they pay"),
    ] = None,
    seed: SeedOption = 0,
    scheduler: SchedulerOption = None,
) -> None:
    """Choose the K columns of DATA from which all the others can best be rebuilt."""
    from binarsity_cli.output.documents import provenance
    from binarsity_cli.output.files import optional_folder
    from binarsity_cli.subset import selection
    from binarsity_cli.subset.input.candidates import Preparation
    from binarsity_cli.subset.input.source import copy_columns, open_source, reduced_writer
    from binarsity_cli.subset.methods import check_plan
    from binarsity_cli.subset.panel.trust import members
    from binarsity_cli.subset.report.documents import column_lines, selection_summary, write_selection

    if run.typed & {"k", "explained"}:  # Either flag overrides the other in a config file.
        k, explained = k if "k" in run.typed else None, explained if "explained" in run.typed else None
    if (k is None) == (explained is None):
        cause = "say how many columns to choose." if k is None else "-k and --explained both set the size."
        raise InputError(
            cause, "Pass either -k, as in -k 10 or -k 5,10,20, or --explained, as in --explained 0.9."
        )
    *smaller, largest = sizes = [1] if k is None else whole_numbers("-k", k)
    names = tuple(split_lists(method or "dpp-swap"))
    options = SelectionOptions(largest, names, draws, norm, samples, effective_sparsity, search_steps, seed)
    plan = Plan(tuple(smaller), explained, folds, include or (), forbid or (), axis)
    check_plan(options, plan)
    if keep and reduced is None:
        raise InputError("--keep needs --reduced.", "Pass --reduced F, or drop --keep.")
    inputs = [data, *filter(os.path.isfile, (*plan.include, *plan.forbid))]
    with (
        optional_folder(output, inputs) as folder,
        reduced_writer(reduced, output, folder, inputs) if reduced else nullcontext() as writer,
        connect(scheduler, run.threads) as client,
        open_source(data, read_options(**reading), variable, run.note, run.warn) as source,
    ):
        kept = source.resolve_all(keep, "--keep")
        plan = replace(plan, include=_expanded(plan.include, source), forbid=_expanded(plan.forbid, source))
        is_reported = folder is not None or not run.quiet
        with run.progress() as advance:
            result = selection.select_columns(
                source,
                options,
                Preparation(exclude or (), center, standardize, impute),
                plan,
                threads=run.threads,
                client=client,
                every_spectral=is_reported,
                notify=run.note,
                warn=run.warn,
                advance=advance,
            )
            advance("finding substitutes", 0)
            ranked = members(result) if is_reported else []
        lines = column_lines(result)
        if writer and axis == "rows":
            copy_columns(source, result.candidates.numeric + kept, writer, result.indices)
        elif writer:
            copy_columns(source, result.columns + kept, writer)
        if folder:
            given = dict(run.options) | {"k": k and (sizes if smaller else largest), "explained": explained}
            write_selection(folder, result, ranked, provenance(given, source.checksum()), run.warn)
    if not run.quiet:
        run.show_summary(selection_summary(result, ranked))
    if output is None and str(reduced) not in ("-", "/dev/stdout"):
        sys.stdout.buffer.write(lines.encode())
        sys.stdout.buffer.flush()


def _expanded(entries: Sequence[str], source: "Table | NamedMatrix") -> list[str]:
    """An entry that names a file, and no column, stands for the file's lines."""
    names = []
    for entry in entries:
        if os.path.exists(entry) and not os.path.isdir(entry) and entry not in source.names:
            from binarsity_cli.tables.delimited.decoding import read_names

            names += read_names(Path(entry))
        else:
            names.append(entry)
    return names
