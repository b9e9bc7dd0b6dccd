"""The flags of `oracle-check`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from binarsity_cli.base.refusals import refuse_given, require_range, whole_numbers
from binarsity_cli.cli.groups import Group
from binarsity_cli.cli.options import ExcludeOption, Panel, SeedOption
from binarsity_cli.cli.quadrature_options import SPACE, Setting, SpaceName, SpaceShape

if TYPE_CHECKING:
    from binarsity_cli.kernel_quadrature.targets import WeightFunction

MOST_DRAWS = 100_000
_MOST_ROWS = 10_000_000
TRUTH, CHECKING = Panel("The simulated data"), Panel("The check")


def impostor_flag(choices: str) -> Any:
    return CHECKING(choices, "Put a wrong method in place of the right one, to see the checks catch it.")


def sizes_within(flag: str, typed: str, low: int, high: int) -> list[int]:
    sizes = whole_numbers(flag, typed)
    for size in sizes:
        require_range(flag, size, low, high)
    return sizes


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
    confidence: Annotated[
        float, CHECKING("A", "A bound may fail with a probability of about exp(-A).", default=True)
    ] = 3.0
    replicates: Annotated[int, CHECKING("N", "Fits, each with new noise.", default=True)] = 100
    sizes: Annotated[
        str | None, CHECKING("N,N", "Rows at which to measure the error.", default="doublings around --rows")
    ] = None
    impostor: Annotated[Literal["zero", "algorithm-2"] | None, impostor_flag("zero|algorithm-2")] = None
    exclude: ExcludeOption = None
    seed: SeedOption = 0

    def __post_init__(self) -> None:
        if self.data is None:
            refuse_given({"--exclude": self.exclude}, "needs DATA")
        else:
            refuse_given(
                {"--features": self.features}, "does not go with DATA, whose columns are the features"
            )
        require_range("--rows", self.rows, 2, _MOST_ROWS)
        require_range("--features", self.features, 1, 100_000)
        require_range("--bins", self.bins, 2, 1000)
        require_range("--jumps", self.jumps, 0, 1000)
        require_range("--confidence", self.confidence, 0.001, 100)
        require_range("--replicates", self.replicates, 1, MOST_DRAWS)

    @property
    def size_list(self) -> list[int] | None:
        return None if self.sizes is None else sizes_within("--sizes", self.sizes, 2, _MOST_ROWS)


@dataclass(frozen=True)
class Spaces(SpaceShape):
    space: Annotated[
        SpaceName | None, SPACE("NAME", "Check sobolev, korobov or gaussian alone.", default="six spaces")
    ] = None

    def weight_functions(self) -> list["WeightFunction"]:
        from binarsity_cli.oracle.quadrature import default_settings

        if self.space is not None:
            return [Setting(**vars(self)).weight_function()]
        refuse_given(
            {"--" + name.replace("_", "-"): value for name, value in vars(self).items()}, "needs --space"
        )
        return default_settings()


SimulatingOptions = Annotated[Simulating, Group(Simulating)]
SpacesOptions = Annotated[Spaces, Group(Spaces)]
