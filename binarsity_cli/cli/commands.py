"""The list of commands."""

from collections.abc import Callable

import typer

from binarsity_cli.cli.binarize import binarize
from binarsity_cli.cli.fit import fit
from binarsity_cli.cli.groups import expand_groups
from binarsity_cli.cli.predict import predict
from binarsity_cli.cli.quadrature import quadrature
from binarsity_cli.cli.select_columns import select_columns

COMMANDS: dict[str, Callable[..., None]] = {
    "binarize": binarize,
    "fit": fit,
    "predict": predict,
    "select-columns": select_columns,
    "quadrature": quadrature,
}


def register(app: typer.Typer) -> None:
    for name, command in COMMANDS.items():
        app.command(name)(expand_groups(command))
