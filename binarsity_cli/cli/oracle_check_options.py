"""The flags of `oracle-check`."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import typer

from binarsity_cli.cli.groups import Group
from binarsity_cli.cli.options import ExcludeOption, Panel, SeedOption
from binarsity_cli.cli.quadrature_options import SPACE, SpaceName, SpaceShape

TRUTH, CHECKING = Panel("The simulated data"), Panel("The check")


def impostor_flag(choices: str) -> Any:
    return CHECKING(choices, "Put a wrong method in place of the right one, to see the checks catch it.")


@dataclass(frozen=True)
class Simulating:
    """What the two regression checks share."""

    data: Annotated[
        str | None,
        typer.Argument(metavar="DATA", help="A table whose columns to use; the target is still simulated."),
    ] = None
    rows: Annotated[int | None, TRUTH("N", "Rows to fit.", default="2000, or all of DATA")] = None
    features: Annotated[int | None, TRUTH("P", "Columns; may far exceed the rows.", default="10")] = None
    bins: Annotated[int, TRUTH("D", "Bins in each column.", default=True)] = 10
    jumps: Annotated[int, TRUTH("N", "Steps in the true model.", default=True)] = 3
    jump_size: Annotated[float, TRUTH("S", "Height of each; their signs alternate.", default=True)] = 2.0
    level: Annotated[
        float | None,
        TRUTH("L", "The true score before any step.", default="one jump; minus half of one for logistic"),
    ] = None
    confidence: Annotated[
        float, CHECKING("A", "A bound may fail with a probability of about exp(-A).", default=True)
    ] = 3.0
    replicates: Annotated[int, CHECKING("N", "Fits, each with new noise.", default=True)] = 100
    sizes: Annotated[
        str | None, CHECKING("N,N", "Rows at which to measure the error.", default="doublings around --rows")
    ] = None
    widths: Annotated[
        str | None, CHECKING("P,P", "Other numbers of columns at which to measure the error.")
    ] = None
    impostor: Annotated[Literal["zero", "algorithm-2"] | None, impostor_flag("zero|algorithm-2")] = None
    exclude: ExcludeOption = None
    seed: SeedOption = 0


@dataclass(frozen=True)
class Spaces(SpaceShape):
    space: Annotated[
        SpaceName | None, SPACE("NAME", "Check sobolev, korobov or gaussian alone.", default="six spaces")
    ] = None


SimulatingOptions = Annotated[Simulating, Group(Simulating)]
SpacesOptions = Annotated[Spaces, Group(Spaces)]
