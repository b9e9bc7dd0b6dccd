"""The `binarsity` command. Command modules import numpy and the rest only once they run."""

import sys
from typing import Annotated

import typer

from binarsity_cli.cli.commands import register
from binarsity_cli.errors import InputError, printable
from binarsity_cli.version import __version__

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
register(app)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"binarsity {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Readable step models, column subset selection and kernel quadrature."""


def run(arguments: list[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        return app(arguments, prog_name="binarsity", standalone_mode=False) or 0
    except InputError as error:
        _report(str(error))
    except typer.TyperException as error:
        _report(error.format_message())
    return 2


def _report(message: str) -> None:
    print("error: " + "\n       ".join(printable(line) for line in message.split("\n")), file=sys.stderr)


def main() -> None:
    sys.exit(run(sys.argv[1:]))
