"""`binarsity compare`."""

import sys
from typing import Annotated, Literal

import typer

from binarsity_cli.cli.options import OUTPUT, OutputOption, Panel
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.reports import COMPARING
from binarsity_cli.cli.run import RunOptions

_COLUMNS = Panel("Columns of DATA")
_MODELS = "the models'"


def compare(
    results: Annotated[
        list[str],
        typer.Argument(metavar="RESULT...", help="Models, or the JSON reports or folders of one command."),
    ],
    reading: ReadingOptions,
    run: RunOptions,
    on: Annotated[
        str | None,
        COMPARING("DATA", "Score each model on this table, and give its difference from the best."),
    ] = None,
    figure: Annotated[
        str | None,
        COMPARING("KEY", "The figure to draw, and to rank models by, such as auc.", default="a model's loss"),
    ] = None,
    output: OutputOption = None,
    form: Annotated[
        Literal["table", "csv", "json", "html"] | None,
        OUTPUT(
            "", "What to write.", "--format", default="by the extension of -o; table on a terminal, else csv"
        ),
    ] = None,
    target: Annotated[
        str | None, _COLUMNS("COL", "The target; for survival, the time.", default=_MODELS)
    ] = None,
    weight: Annotated[str | None, _COLUMNS("COL", "How much each row matters.", default=_MODELS)] = None,
    exposure: Annotated[
        str | None, _COLUMNS("COL", "What each row's rate is multiplied by.", default=_MODELS)
    ] = None,
    count: Annotated[
        str | None, _COLUMNS("COL", "The identical cases that a row stands for.", default=_MODELS)
    ] = None,
    group: Annotated[
        str | None, _COLUMNS("COL", "Rows that belong together, for the intervals.", default=_MODELS)
    ] = None,
) -> None:
    """Put models or reports into one table: the options that differ, and the figures."""
    from binarsity_cli.api.compare import compare

    if form is None and output is None and sys.stdout.isatty():
        form = "table"
    compare(
        *results,
        on=on,
        figure=figure,
        target=target,
        weight=weight,
        exposure=exposure,
        count=count,
        group=group,
        output=output or "-",
        format=form,
        threads=run.threads,
        **reading,
    )
