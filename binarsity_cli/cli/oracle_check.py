"""`binarsity oracle-check` and its four subjects."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from binarsity_cli.api.reading import read_options
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.refusals import refuse_given, require_range
from binarsity_cli.cli.groups import expand_groups
from binarsity_cli.cli.options import ExcludeOption, FolderOutputOption, SchedulerOption, SeedOption
from binarsity_cli.cli.oracle_check_options import (
    CHECKING,
    MOST_DRAWS,
    TRUTH,
    Simulating,
    SimulatingOptions,
    SpacesOptions,
    impostor_flag,
    sizes_within,
)
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import Run, RunOptions
from binarsity_cli.cli.select_columns import CenterOption, ImputeOption, StandardizeOption, VariableOption
from binarsity_cli.output.files import optional_folder
from binarsity_cli.parallel.cluster import connect
from binarsity_cli.tables.options import ReadOptions

if TYPE_CHECKING:
    from binarsity_cli.oracle.report.checks import Report
    from binarsity_cli.oracle.workers import Workers


def least_squares(
    simulating: SimulatingOptions,
    reading: ReadingOptions,
    run: RunOptions,
    noise: Annotated[float, TRUTH("SIGMA", "The noise's standard deviation.", default=True)] = 1.0,
    output: FolderOutputOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Check the error bounds of a step model for a numeric target, on simulated data."""
    require_range("--noise", noise, 1e-12, 1e12)
    require_range("the ratio of --jump-size to --noise", simulating.jump_size / noise, 0.0001, 10_000)
    _regression(simulating, read_options(**reading), run, output, scheduler, family="gaussian", noise=noise)


def logistic(
    simulating: SimulatingOptions,
    reading: ReadingOptions,
    run: RunOptions,
    radius: Annotated[
        float | None, CHECKING("R", "Largest norm of the fitted coefficients.", default="twice the truth's")
    ] = None,
    output: FolderOutputOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Check the error bounds of a step model for a yes-or-no target, on simulated data."""
    require_range("--radius", radius, 0.001, 1_000_000)
    require_range("--jump-size", simulating.jump_size, 0.001, 20)
    _regression(simulating, read_options(**reading), run, output, scheduler, family="logistic", radius=radius)


def _regression(
    asked: Simulating,
    reading: ReadOptions,
    run: Run,
    output: Path | None,
    scheduler: str | None,
    **model: Any,
) -> None:
    from binarsity_cli.oracle.estimators import ESTIMATORS
    from binarsity_cli.oracle.regression import check_regression
    from binarsity_cli.oracle.report.regression import regression_report
    from binarsity_cli.oracle.scenario import Scenario

    sizes = asked.size_list
    shared = ("rows", "features", "bins", "jumps", "jump_size", "confidence", "seed")
    given = {name: value for name in shared if (value := getattr(asked, name)) is not None}

    def examine(workers: "Workers") -> "Report":
        scenario, checksum = Scenario(**given, **model), None
        if asked.data is not None:
            from binarsity_cli.oracle.design_table import on_table
            from binarsity_cli.tables.table import open_table

            with open_table(asked.data, reading, run.note, run.warn) as table:
                scenario = on_table(scenario, table, asked.exclude, asked.rows, run.note)
                checksum = table.checksum()
        study = check_regression(scenario, asked.replicates, sizes, workers, ESTIMATORS[asked.impostor])
        return replace(regression_report(study), input_sha256=checksum)

    _conclude(examine, run, output, scheduler, asked.data, reading)


def columns(
    reading: ReadingOptions,
    run: RunOptions,
    data: Annotated[
        str | None,
        typer.Argument(metavar="DATA", help="A table or a matrix file.", show_default="small test matrices"),
    ] = None,
    k: Annotated[int | None, CHECKING("K", "Columns to choose.", "-k", default="3, or fewer")] = None,
    draws: Annotated[int, CHECKING("N", "Subsets to draw from each sampler.", default=True)] = 100,
    samples: Annotated[
        int | None,
        CHECKING("C", "Independent draws in a subset.", default="10 K, unless the matrix is small"),
    ] = None,
    center: CenterOption = False,
    standardize: StandardizeOption = False,
    exclude: ExcludeOption = None,
    impute: ImputeOption = None,
    variable: VariableOption = None,
    impostor: Annotated[Literal["uniform"] | None, impostor_flag("uniform")] = None,
    seed: SeedOption = 0,
    output: FolderOutputOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Check the bounds and identities of column selection."""
    from binarsity_cli.oracle.columns import ColumnPlan, check_columns, default_k, toy_matrices
    from binarsity_cli.oracle.report.columns import columns_report
    from binarsity_cli.subset.input.candidates import Preparation, read_candidates
    from binarsity_cli.subset.input.source import open_source

    require_range("-k", k, 1, 500)
    require_range("--draws", draws, 2, MOST_DRAWS)
    require_range("--samples", samples, 1, 10**15)
    if data is None:
        refuse_given({"--center": center, "--standardize": standardize}, "needs DATA")
        refuse_given({"--exclude": exclude, "--impute": impute, "--variable": variable}, "needs DATA")

    def examine(workers: "Workers") -> "Report":
        if data is None:
            matrices, checksum = toy_matrices(k or 3, seed), None
        else:
            preparation = Preparation(exclude or (), center, standardize, impute)
            with open_source(data, read_options(**reading), variable, run.note, run.warn) as source:
                matrices = [read_candidates(source, preparation, notify=run.note, warn=run.warn).matrix]
                checksum = source.checksum()
        plan = ColumnPlan(k or default_k(matrices[0]), draws, samples, seed, impostor is not None)
        report = columns_report(check_columns(matrices, plan, workers), data is None)
        return replace(report, input_sha256=checksum)

    _conclude(examine, run, output, scheduler, data, read_options(**reading))


def quadrature(
    spaces: SpacesOptions,
    run: RunOptions,
    k: Annotated[str, CHECKING("K,K", "Numbers of nodes.", "-k", default=True)] = "5,10,20",
    draws: Annotated[int, CHECKING("N", "Sets of nodes for each space and size.", default=True)] = 120,
    impostor: Annotated[Literal["equal-weights"] | None, impostor_flag("equal-weights")] = None,
    seed: SeedOption = 0,
    output: FolderOutputOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Check the error bounds of quadrature, and how fast they fall with more nodes."""
    from binarsity_cli.kernel_quadrature.catalog import MAX_NODES
    from binarsity_cli.oracle.quadrature import check_space
    from binarsity_cli.oracle.report.quadrature import quadrature_report

    require_range("--draws", draws, 2, MOST_DRAWS)
    sizes, settings = sizes_within("-k", k, 1, MAX_NODES), spaces.weight_functions()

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
    from binarsity_cli.parallel.blas import one_blas_thread

    if data is None and reading not in (None, ReadOptions()):
        raise InputError(
            "a flag for reading DATA was given without DATA.", "Pass DATA, or leave the flag out."
        )
    with optional_folder(output, [data] if data else []) as folder:
        with connect(scheduler, run.threads) as client, run.progress() as advance, one_blas_thread():
            report = examine(Workers(run.threads, client, advance))
        if folder:
            write_report(folder, report, run.options)
    print(checks_table(report), flush=True)
    run.show_summary(conclusion(report))
    if output is None:
        run.note("pass -o DIR for report.json and the plots.")
    if report.violated:
        raise typer.Exit(1)


oracle_check = typer.Typer(help="Test the mathematical guarantees of each method on numbers.")
for _command in (least_squares, logistic, columns, quadrature):
    oracle_check.command()(expand_groups(_command))
