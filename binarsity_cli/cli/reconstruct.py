"""`binarsity reconstruct`."""

from pathlib import Path
from typing import Annotated

import typer

from binarsity_cli.cli.options import KeepOption, OutputOption
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import RunOptions
from binarsity_cli.cli.select_columns import MatrixArgument, VariableOption


def reconstruct(
    panel_path: Annotated[
        Path,
        typer.Argument(metavar="PANEL.json", help="A panel written by select-columns -o, or its folder."),
    ],
    data: MatrixArgument,
    reading: ReadingOptions,
    run: RunOptions,
    output: OutputOption = None,
    errors: Annotated[
        bool, typer.Option("--errors", help="Add error_NAME, a root mean square, for each rebuilt column.")
    ] = False,
    keep: KeepOption = None,
    variable: VariableOption = None,
) -> None:
    """Rebuild every column of new rows from the few that a panel measures."""
    from binarsity_cli.api.reconstruction import reconstruct

    reconstruct(
        panel_path,
        data,
        errors=errors,
        keep=keep or (),
        variable=variable,
        output=output or "-",
        threads=run.threads,
        **reading,
    )
