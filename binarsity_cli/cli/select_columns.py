"""`binarsity select-columns`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from binarsity_cli.cli.options import ExcludeOption, FolderOutputOption, Panel, SchedulerOption, SeedOption
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import RunOptions

_METHODS = (
    "dpp-swap, dpp, volume, leverage, length-squared, uniform, top-leverage, pivoted-qr, double-phase, "
    "derandomized or greedy. Of several, the best subset wins."
)
_SIZING, _CHOOSING, _TUNING = Panel("How many"), Panel("Choosing"), Panel("Tuning a method")
_TESTING = Panel("Testing on held-out rows")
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
        _TESTING("N", "Choose again in N folds, and test on held-out rows.", default="5 where needed"),
    ] = None,
    costs: Annotated[Path | None, _SIZING("FILE", "A table of column names and costs, for --budget.")] = None,
    budget: Annotated[
        float | None, _SIZING("B", "Instead of -k, the best panel that costs at most B.")
    ] = None,
    group: Annotated[str | None, _TESTING("COL", "Keep the rows of each group in one fold.")] = None,
    time: Annotated[str | None, _TESTING("COL", "Test each fold on rows later than it trains on.")] = None,
    target: Annotated[
        list[str] | None, _CHOOSING("A,B", "Choose the columns that best predict these.")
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
    from binarsity_cli.api.selection import select_columns
    from binarsity_cli.subset.report.documents import column_lines

    if run.typed & {"k", "explained", "budget"}:  # Each of these overrides the others in a config file.
        k = k if "k" in run.typed else None
        explained = explained if "explained" in run.typed else None
        budget = budget if "budget" in run.typed else None
        costs = costs if run.typed & {"budget", "costs"} else None
    chosen = select_columns(
        data,
        k,
        explained=explained,
        costs=costs,
        budget=budget,
        folds=folds,
        group=group,
        time=time,
        target=target or (),
        include=include or (),
        forbid=forbid or (),
        axis=axis,
        method=method or "dpp-swap",
        draws=draws,
        norm=norm,
        center=center,
        standardize=standardize,
        exclude=exclude or (),
        impute=impute,
        variable=variable,
        reduced=reduced,
        keep=keep or (),
        samples=samples,
        effective_sparsity=effective_sparsity,
        search_steps=search_steps,
        seed=seed,
        output=output,
        scheduler=scheduler,
        threads=run.threads,
        **reading,
    )
    lines = column_lines(chosen.columns)
    if not run.quiet:
        with run.progress() as advance:
            advance("finding substitutes", 0)
            summary = str(chosen)
        run.show_summary(summary)
    if output is None and str(reduced) not in ("-", "/dev/stdout"):
        sys.stdout.buffer.write(lines.encode())
        sys.stdout.buffer.flush()
