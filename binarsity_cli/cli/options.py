"""The topics under which `--help` lists flags, and the flags that mean the same in every command."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer


@dataclass(frozen=True)
class Panel:
    title: str
    hidden: bool = False

    def __call__(self, metavar: str, help: str, *names: str, default: str | bool = False, **more: Any) -> Any:
        """A flag of this topic. `metavar` stands for its value, and is empty for a switch."""
        return typer.Option(
            *names,
            metavar=metavar,
            help=help,
            show_default=default,
            rich_help_panel=self.title,
            hidden=self.hidden,
            **more,
        )


OUTPUT, RUNNING, LARGE = Panel("Output"), Panel("Running"), Panel("Large tables")

DataArgument = Annotated[str, typer.Argument(metavar="DATA", help="A table, or - for standard input.")]
ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL.json", help="A model written by fit.")]
OutputOption = Annotated[
    Path | None,
    OUTPUT("OUT", "Write here; the extension picks the format.", "--output", "-o", default="stdout"),
]
FolderOutputOption = Annotated[
    Path | None, OUTPUT("DIR", "Write the report and plots to this folder.", "--output", "-o")
]
SeedOption = Annotated[int, RUNNING("N", "Seed of every random choice.", default=True, min=0)]
ExcludeOption = Annotated[list[str] | None, Panel("Columns")("A,B", "Columns to leave out.")]
SchedulerOption = Annotated[
    str | None, LARGE("ADDRESS", "Run on Dask: a scheduler's address, a scheduler file, or `local`.")
]
KeepOption = Annotated[list[str] | None, OUTPUT("A,B", "Columns to copy to the output unchanged.")]
HorizonOption = Annotated[
    float | None, Panel("Survival")("T", "The time at which to give the chance of survival.")
]
RATE_HELP = "Read no exposure column, and predict for one unit of it."
BINS_HELP = "Most bins for a numeric column."


def tidy_help(command: Any) -> None:
    """A switch gets no placeholder, where typer would show <bool>, and --help joins the flags of running."""
    for parameter in command.get_params(typer.Context(command, help_option_names=["--help", "-h"])):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
        if parameter.name == "help" and not hasattr(command, "commands"):
            parameter.rich_help_panel = RUNNING.title
    for inner in getattr(command, "commands", {}).values():
        tidy_help(inner)
