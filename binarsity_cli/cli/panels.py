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
