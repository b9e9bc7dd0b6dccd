"""`binarsity drift`."""

from typing import Annotated

import typer

from binarsity_cli.cli.options import DataArgument, ModelArgument, OutputOption
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.reports import COMPARING, ByOption, FormatOption, JsonOption, asked_format
from binarsity_cli.cli.run import RunOptions


def drift(
    model: ModelArgument,
    data: DataArgument,
    reading: ReadingOptions,
    run: RunOptions,
    output: OutputOption = None,
    form: FormatOption = None,
    as_json: JsonOption = False,
    by: ByOption = None,
    fail_above: Annotated[
        float | None, COMPARING("PSI", "Exit with status 1 if a PSI, beyond chance, is above this.")
    ] = None,
) -> None:
    """Measure how far the rows of DATA have moved from a model's training rows."""
    from binarsity_cli.api.drift import drift

    report = drift(
        model,
        data,
        by=by,
        fail_above=fail_above,
        output=output or "-",
        format=asked_format(form, as_json),
        threads=run.threads,
        **reading,
    )
    if report.failed:
        raise typer.Exit(1)
