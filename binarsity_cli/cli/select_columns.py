"""`binarsity select-columns`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.lists import split_lists
from binarsity_cli.cli.options import ExcludeOption, FolderOutputOption, Panel, SchedulerOption, SeedOption
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import RunOptions
from binarsity_cli.parallel.cluster import connect
from binarsity_cli.subset.options import SelectionOptions

_METHODS = (
    "dpp-swap, dpp, volume, leverage, length-squared, uniform, top-leverage, pivoted-qr, double-phase, "
    "derandomized or greedy. Of several, the best subset wins."
)
_CHOOSING, _TUNING = Panel("Choosing"), Panel("Tuning a method")
_PREPARING, _REDUCING = Panel("Preparing DATA"), Panel("Writing a smaller table")

CenterOption = Annotated[bool, _PREPARING("", "Subtract each column's mean first.", "--center")]
StandardizeOption = Annotated[
    bool, _PREPARING("", "Centre each column and scale it to unit variance.", "--standardize")
]
ImputeOption = Annotated[
    Literal["mean"] | None, _PREPARING("mean", "Replace missing and infinite cells, instead of refusing.")
]
VariableOption = Annotated[str | None, _PREPARING("NAME", "The matrix in a .mat or .npz file.", default="X")]


def select_columns(
    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA", help="A table, a .npy, .npz, .mtx or .mat matrix, or - for standard input."
        ),
    ],
    k: Annotated[int, _CHOOSING("K", "Columns to choose.", "-k")],
    reading: ReadingOptions,
    run: RunOptions,
    output: FolderOutputOption = None,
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
    keep: Annotated[list[str] | None, _REDUCING("A,B", "Further columns to write, such as a target.")] = None,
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
    from binarsity_cli.subset.input.source import copy_columns, open_source, reduced_writer
    from binarsity_cli.subset.methods import chosen_methods
    from binarsity_cli.subset.report.documents import column_lines, selection_summary, write_selection

    names = tuple(split_lists(method or "dpp-swap"))
    options = SelectionOptions(k, names, draws, norm, samples, effective_sparsity, search_steps, seed)
    chosen_methods(options)
    if keep and reduced is None:
        raise InputError("--keep needs --reduced.", "Pass --reduced F, or drop --keep.")
    with (
        optional_folder(output, [data]) as folder,
        reduced_writer(reduced, output, folder, data) if reduced else nullcontext() as writer,
        connect(scheduler, run.threads) as client,
        open_source(data, reading, variable, run.note, run.warn) as source,
    ):
        kept = source.resolve_all(keep, "--keep")
        with run.progress() as advance:
            result = selection.select_columns(
                source,
                options,
                selection.Preparation(exclude or (), center, standardize, impute),
                threads=run.threads,
                client=client,
                every_spectral=folder is not None or not run.quiet,
                notify=run.note,
                warn=run.warn,
                advance=advance,
            )
        lines = column_lines(result)
        if writer:
            copy_columns(source, result.columns + kept, writer)
        if folder:
            write_selection(folder, result, provenance(run.options, source.checksum()))
    if not run.quiet:
        run.say(selection_summary(result))
    if output is None and str(reduced) not in ("-", "/dev/stdout"):
        sys.stdout.buffer.write(lines.encode())
        sys.stdout.buffer.flush()
