"""`binarsity fit`."""

from pathlib import Path
from typing import Annotated

import typer

from binarsity_cli.cli.fit_options import FitOptions, MemoryOption
from binarsity_cli.cli.options import DataArgument, SchedulerOption
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import RunOptions


def fit(
    data: DataArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL.json", help="Write the model here.")
    ],
    settings: FitOptions,
    reading: ReadingOptions,
    run: RunOptions,
    memory: MemoryOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Fit a model with a few readable steps for each column of DATA."""
    from binarsity_cli.api.fit import fit

    model = fit(
        data, **settings, output=output, memory=memory, scheduler=scheduler, threads=run.threads, **reading
    )
    if not model.converged:
        raise typer.Exit(1)
