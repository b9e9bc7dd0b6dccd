"""Arguments and flags that mean the same in every command that has them."""

from pathlib import Path
from typing import Annotated

import typer

from binarsity_cli.cli.panels import OUTPUT, RUNNING, Panel

DataArgument = Annotated[str, typer.Argument(metavar="DATA", help="A table, or - for standard input.")]
ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL.json", help="A model written by fit.")]
OutputOption = Annotated[
    Path | None,
    OUTPUT("OUT", "Write here; the extension picks the format.", "--output", "-o", default="stdout"),
]
FolderOutputOption = Annotated[
    Path | None, OUTPUT("DIR", "Write the report and plots to this folder.", "--output", "-o")
]
SeedOption = Annotated[
    int, typer.Option(min=0, metavar="N", help="Seed of every random choice.", rich_help_panel=RUNNING.title)
]
ExcludeOption = Annotated[list[str] | None, Panel("Columns")("A,B", "Columns to leave out.")]
SchedulerOption = Annotated[
    str | None,
    Panel("Large tables")("ADDRESS", "Run on Dask: a scheduler's address, a scheduler file, or `local`."),
]
KeepOption = Annotated[list[str] | None, OUTPUT("A,B", "Columns to copy to the output unchanged.")]
BINS_HELP = "Most bins for a numeric column."
