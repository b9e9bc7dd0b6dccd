"""`binarsity oracle-check` and its four subjects."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from binarsity_cli.cli.flags import Command
from binarsity_cli.cli.groups import expand_groups
from binarsity_cli.cli.options import ExcludeOption, FolderOutputOption, SchedulerOption, SeedOption
from binarsity_cli.cli.oracle_check_options import (
    CHECKING,
    TRUTH,
    SimulatingOptions,
    SpacesOptions,
    impostor_flag,
)
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import Run, RunOptions
from binarsity_cli.cli.select_columns import CenterOption, ImputeOption, StandardizeOption, VariableOption


def least_squares(
    simulating: SimulatingOptions,
    reading: ReadingOptions,
    run: RunOptions,
    noise: Annotated[float, TRUTH("SIGMA", "The noise's standard deviation.", default=True)] = 1.0,
    output: FolderOutputOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Check the error bounds of a step model for a numeric target, on simulated data."""
    _check("least-squares", run, output, scheduler, noise=noise, **vars(simulating), **reading)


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
    _check("logistic", run, output, scheduler, radius=radius, **vars(simulating), **reading)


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
    _check(
        "columns",
        run,
        output,
        scheduler,
        data=data,
        k=k,
        draws=draws,
        samples=samples,
        center=center,
        standardize=standardize,
        exclude=exclude,
        impute=impute,
        variable=variable,
        impostor=impostor,
        seed=seed,
        **reading,
    )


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
    _check(
        "quadrature", run, output, scheduler, k=k, draws=draws, impostor=impostor, seed=seed, **vars(spaces)
    )


def _check(subject: Any, run: Run, output: Path | None, scheduler: str | None, **options: Any) -> None:
    """Run the study, print its table and set the status."""
    from binarsity_cli.api.oracle_check import oracle_check

    report = oracle_check(subject, output=output, scheduler=scheduler, threads=run.threads, **options)
    print(report, flush=True)
    run.show_summary(f"\n{report.conclusion}")
    if output is None:
        run.note("pass -o DIR for report.json and the plots.")
    if report.violated:
        raise typer.Exit(1)


oracle_check = typer.Typer(help="Test the mathematical guarantees of each method on numbers.")
for _command in (least_squares, logistic, columns, quadrature):
    oracle_check.command(cls=Command)(expand_groups(_command))
