"""The list of commands."""

from collections.abc import Callable

import typer

from binarsity_cli.cli.binarize import binarize
from binarsity_cli.cli.evaluate import evaluate
from binarsity_cli.cli.explain import explain
from binarsity_cli.cli.fit import fit
from binarsity_cli.cli.groups import expand_groups
from binarsity_cli.cli.oracle_check import oracle_check
from binarsity_cli.cli.predict import predict
from binarsity_cli.cli.quadrature import quadrature
from binarsity_cli.cli.select_columns import select_columns

COMMANDS: dict[str, Callable[..., None]] = {
    "binarize": binarize,
    "fit": fit,
    "predict": predict,
    "evaluate": evaluate,
    "explain": explain,
    "select-columns": select_columns,
    "quadrature": quadrature,
}


def register(app: typer.Typer) -> None:
    for name, command in COMMANDS.items():
        app.command(name)(expand_groups(command))
    app.add_typer(oracle_check, name="oracle-check")
