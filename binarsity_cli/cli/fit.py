"""`binarsity fit`."""

from pathlib import Path
from typing import Annotated

import typer

from binarsity_cli.api.reading import read_options
from binarsity_cli.base.errors import InputError
from binarsity_cli.cli.fit_options import FitOptions, MemoryOption, memory_bytes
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
    from binarsity_cli.model.explain.summary import fit_summary
    from binarsity_cli.model.fitted.model_file import model_bytes
    from binarsity_cli.model.training.data import Resources
    from binarsity_cli.model.training.train import train
    from binarsity_cli.output.files import atomic_file
    from binarsity_cli.parallel.cluster import connect
    from binarsity_cli.tables.table import open_table

    if settings.bins_from is None:  # Otherwise the model has yet to complete them.
        settings.check()
    if memory is not None and scheduler is not None:
        raise InputError(
            "--memory does not go with --scheduler.", "Set the workers' memory limit in Dask instead."
        )
    budget, findings = memory_bytes(memory), list[str]()
    inputs = [data, *(str(path) for path in (run.options["columns-from"], settings.bins_from) if path)]
    with (
        atomic_file(output, inputs, "json") as file,
        open_table(data, read_options(**reading), run.note, run.warn) as table,
        connect(scheduler, run.threads) as client,
        run.progress() as progress,
    ):
        model = train(
            table, settings, Resources(run.threads, budget, client, run.note, progress, findings.append)
        )
        file.write(model_bytes(model))
    run.show_summary(fit_summary(model))
    for message in findings:  # After the summary, which would scroll them away.
        run.warn(message)
    if not model.fit.converged:
        proof = model.fit.certificate
        run.warn(
            f"the solver did not converge: its certificate is {proof.value:.2g}, above {proof.tolerance:g}. "
            'The model was written with "converged": false. Raise --lambda or --max-iterations.'
        )
        raise typer.Exit(1)
