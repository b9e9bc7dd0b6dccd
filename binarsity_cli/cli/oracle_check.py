"""`binarsity oracle-check` and its four subjects."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from binarsity_cli.base.errors import InputError
from binarsity_cli.cli.groups import expand_groups
from binarsity_cli.cli.options import (
    CenterOption,
    ExcludeOption,
    FolderOutputOption,
    ImputeOption,
    SchedulerOption,
    SeedOption,
    StandardizeOption,
    VariableOption,
)
from binarsity_cli.cli.oracle_check_options import (
    IMPOSTOR_HELP,
    MOST_DRAWS,
    Simulating,
    SimulatingOptions,
    SpacesOptions,
    refuse,
    whole_numbers,
    within,
)
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import Run, RunOptions
from binarsity_cli.parallel.cluster import connect
from binarsity_cli.tables.options import ReadOptions

if TYPE_CHECKING:
    from binarsity_cli.oracle.report.checks import Report
    from binarsity_cli.oracle.workers import Workers


def least_squares(
    simulating: SimulatingOptions,
    reading: ReadingOptions,
    run: RunOptions,
    noise: Annotated[float, typer.Option(metavar="SIGMA", help="The noise's standard deviation.")] = 1.0,
    output: FolderOutputOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Check Theorem 1, and sharper inequalities, on a simulated truth."""
    within("--noise", noise, 1e-12, 1e12)
    within("the ratio of --jump-size to --noise", simulating.jump_size / noise, 0.0001, 10_000)
    _regression(simulating, reading, run, output, scheduler, family="gaussian", noise=noise)


def logistic(
    simulating: SimulatingOptions,
    reading: ReadingOptions,
    run: RunOptions,
    radius: Annotated[
        float | None,
        typer.Option(
            metavar="R", help="Of the ball that holds the estimate.", show_default="twice the truth's norm"
        ),
    ] = None,
    output: FolderOutputOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Check the inequalities behind Theorem 2 on a simulated truth."""
    within("--radius", radius, 0.001, 1_000_000)
    within("--jump-size", simulating.jump_size, 0.001, 20)
    _regression(simulating, reading, run, output, scheduler, family="logistic", radius=radius)


def _regression(
    asked: Simulating,
    reading: ReadOptions,
    run: Run,
    output: Path | None,
    scheduler: str | None,
    **model: Any,
) -> None:
    from binarsity_cli.oracle.estimators import ESTIMATORS
    from binarsity_cli.oracle.regression import check_regression, default_sizes
    from binarsity_cli.oracle.report.regression import regression_report
    from binarsity_cli.oracle.scenario import Scenario

    sizes = asked.size_list
    shared = ("rows", "features", "bins", "jumps", "jump_size", "confidence", "seed")
    given = {name: value for name in shared if (value := getattr(asked, name)) is not None}

    def examine(workers: "Workers") -> "Report":
        scenario, names, checksum = Scenario(**given, **model), None, None
        if asked.data is not None:
            from binarsity_cli.oracle.design_table import design_codes
            from binarsity_cli.tables.table import open_table

            with open_table(asked.data, reading, run.note, run.warn) as table:
                names, codes = design_codes(table, asked.exclude, asked.bins, asked.seed, run.note)
                checksum = table.checksum()
            scenario = replace(scenario, table=codes, features=len(codes), rows=asked.rows or codes.shape[1])
        estimator = ESTIMATORS[asked.impostor]
        study = check_regression(
            scenario, asked.replicates, sizes or default_sizes(scenario), workers, estimator
        )
        return replace(regression_report(study, names), input_sha256=checksum)

    _conclude(examine, run, output, scheduler, asked.data, reading)


def columns(
    reading: ReadingOptions,
    run: RunOptions,
    data: Annotated[
        str | None,
        typer.Argument(
            metavar="DATA", help="A table or a matrix file.", show_default="the authors' toy matrices"
        ),
    ] = None,
    k: Annotated[
        int | None,
        typer.Option("-k", metavar="K", help="Columns to choose.", show_default="3, or fewer if needed"),
    ] = None,
    draws: Annotated[int, typer.Option(metavar="N", help="Subsets to draw from each sampler.")] = 100,
    samples: Annotated[
        int | None,
        typer.Option(
            metavar="C", help="The c of (3) and (4).", show_default="enough on a small matrix, else 10 K"
        ),
    ] = None,
    center: CenterOption = False,
    standardize: StandardizeOption = False,
    exclude: ExcludeOption = None,
    impute: ImputeOption = None,
    variable: VariableOption = None,
    impostor: Annotated[Literal["uniform"] | None, typer.Option(help=IMPOSTOR_HELP)] = None,
    seed: SeedOption = 0,
    output: FolderOutputOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Check the bounds and identities of column selection."""
    from binarsity_cli.oracle.columns import ColumnPlan, check_columns, toy_matrices
    from binarsity_cli.oracle.report.columns import columns_report
    from binarsity_cli.subset.input.source import open_source, source_checksum
    from binarsity_cli.subset.selection import Preparation, read_candidates

    within("-k", k, 1, 500)
    within("--draws", draws, 2, MOST_DRAWS)
    within("--samples", samples, 1, 10**15)
    if data is None:
        preparing = {
            "--center": center,
            "--standardize": standardize,
            "--exclude": exclude,
            "--impute": impute,
        }
        refuse(preparing | {"--variable": variable}, "needs DATA")

    def examine(workers: "Workers") -> "Report":
        if data is None:
            matrices, checksum = toy_matrices(k or 3, seed), None
        else:
            preparation = Preparation(exclude or (), center, standardize, impute)
            with open_source(data, reading, variable, run.note, run.warn) as source:
                matrices = [read_candidates(source, preparation, notify=run.note, warn=run.warn).matrix]
                checksum = source_checksum(source)
        largest = max(1, min(matrices[0].n_rows, matrices[0].width) - 1)
        plan = ColumnPlan(k or min(3, largest), draws, samples, seed, impostor is not None)
        return replace(
            columns_report(check_columns(matrices, plan, workers), data is None), input_sha256=checksum
        )

    _conclude(examine, run, output, scheduler, data, reading)


def quadrature(
    spaces: SpacesOptions,
    run: RunOptions,
    k: Annotated[str, typer.Option("-k", metavar="K,K", help="Numbers of nodes.")] = "5,10,20",
    draws: Annotated[int, typer.Option(metavar="N", help="Sets of nodes for each space and size.")] = 120,
    impostor: Annotated[Literal["equal-weights"] | None, typer.Option(help=IMPOSTOR_HELP)] = None,
    seed: SeedOption = 0,
    output: FolderOutputOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Check the error bounds of quadrature on DPP nodes, and the eigenvalue rates."""
    from binarsity_cli.oracle.quadrature import check_space
    from binarsity_cli.oracle.report.quadrature import quadrature_report
    from binarsity_cli.quadrature.catalog import MAX_NODES

    within("--draws", draws, 2, MOST_DRAWS)
    sizes, settings = whole_numbers("-k", k, 1, MAX_NODES), spaces.weight_functions()

    def examine(workers: "Workers") -> "Report":
        return quadrature_report(
            [check_space(g, sizes, draws, seed, workers, bool(impostor)) for g in settings]
        )

    _conclude(examine, run, output, scheduler)


def _conclude(
    examine: Callable[["Workers"], "Report"],
    run: Run,
    output: Path | None,
    scheduler: str | None,
    data: str | None = None,
    reading: ReadOptions | None = None,
) -> None:
    """Run the study, write its report, print its table and set the status."""
    from binarsity_cli.oracle.report.checks import checks_table, conclusion, write_report
    from binarsity_cli.oracle.workers import Workers
    from binarsity_cli.output.files import atomic_folder
    from binarsity_cli.parallel.blas import one_blas_thread

    if data is None and reading not in (None, ReadOptions()):
        raise InputError(
            "a flag for reading DATA was given without DATA.", "Pass DATA, or leave the flag out."
        )
    with atomic_folder(output, [data] if data else []) if output else nullcontext() as folder:
        with connect(scheduler, run.threads) as client, run.progress() as advance, one_blas_thread():
            report = examine(Workers(run.threads, client, advance))
        if folder:
            write_report(folder, report, run.options)
    print(checks_table(report), flush=True)
    run.say(conclusion(report))
    if output is None:
        run.note("pass -o DIR for report.json and the plots.")
    if report.violated:
        raise typer.Exit(1)


oracle_check = typer.Typer(help="See the talks' theorems hold, or fail, on numbers.")
for _command in (least_squares, logistic, columns, quadrature):
    oracle_check.command()(expand_groups(_command))
