"""The topics under which `--help` lists flags."""

from dataclasses import dataclass
from typing import Any

import typer


@dataclass(frozen=True)
class Panel:
    title: str

    def __call__(self, metavar: str, help: str, *names: str, default: str | bool = False) -> Any:
        """A flag of this topic. `metavar` stands for its value, and is empty for a switch."""
        return typer.Option(
            *names, metavar=metavar, help=help, show_default=default, rich_help_panel=self.title
        )


OUTPUT, RUNNING = Panel("Output"), Panel("Running")


def hide_types(command: Any) -> None:
    """Beside each flag, `--help` then shows its placeholder or its choices, and no <bool> or range."""
    for parameter in command.get_params(typer.Context(command, help_option_names=["--help", "-h"])):
        shown = parameter.metavar or "|".join(map(str, parameter.type_descriptor.choices or ()))
        shown = shown if parameter.param_type_name == "option" else ""
        parameter.display_type_rich = lambda ctx, shown=shown: shown
        parameter._get_number_range_help_str = lambda: None
        if parameter.name == "help" and not hasattr(command, "commands"):
            parameter.rich_help_panel = RUNNING.title
    for inner in getattr(command, "commands", {}).values():
        hide_types(inner)
