"""`binarsity combine`."""

from pathlib import Path
from typing import Annotated

import typer

from binarsity_cli.cli.run import RunOptions


def combine(
    models: Annotated[
        list[Path],
        typer.Argument(metavar="A.json B.json ...", help="Two or more poisson, gamma or tweedie models."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL.json", help="Write their product here.")
    ],
    run: RunOptions,
) -> None:
    """Multiply models, such as a frequency and a severity, into one tariff."""
    from binarsity_cli.api.combine import combine

    combine(*models, output=output)
