"""The list of commands."""

from collections.abc import Callable

import typer

from binarsity_cli.cli.groups import expand_groups

COMMANDS: dict[str, Callable[..., None]] = {}


def register(app: typer.Typer) -> None:
    for name, command in COMMANDS.items():
        app.command(name)(expand_groups(command))
