"""Arguments and flags that mean the same in every command that has them."""

from pathlib import Path
from typing import Annotated

import typer

DataArgument = Annotated[str, typer.Argument(metavar="DATA", help="A table, or - for standard input.")]
ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL.json", help="A model written by fit.")]
TableOutputOption = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="OUT",
        help="Write here; the extension picks the format.",
        show_default="stdout",
    ),
]
FolderOutputOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="DIR", help="Write the report and plots to this folder."),
]
SeedOption = Annotated[int, typer.Option(min=0, metavar="N", help="Seed of every random choice.")]
ExcludeOption = Annotated[list[str] | None, typer.Option(metavar="A,B", help="Columns to leave out.")]
SchedulerOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on Dask: a scheduler's address, a scheduler file, or `local`."),
]
KeepOption = Annotated[
    list[str] | None, typer.Option(metavar="A,B", help="Columns to copy to the output unchanged.")
]
BINS_HELP = "Most bins for a numeric column."
