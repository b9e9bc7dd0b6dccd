"""The flags of `oracle-check`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.cli.groups import Group
from binarsity_cli.cli.options import ExcludeOption, SeedOption

if TYPE_CHECKING:
    from binarsity_cli.quadrature.targets import WeightFunction

MOST_DRAWS = 100_000
_MOST_ROWS = 10_000_000
IMPOSTOR_HELP = "Put a wrong method in place of the right one, to see the checks catch it."


def _flag(metavar: str | None, text: str, default: str | bool = True) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=default)


def within(flag: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise InputError(f"{flag} is {value}, outside its limits.", f"It must lie from {low:,} to {high:,}.")


def whole_numbers(flag: str, typed: str, low: int, high: int) -> list[int]:
    try:
        numbers = sorted({int(number) for number in typed.split(",")})
    except ValueError as error:
        cause = f"{flag} {quoted(typed)} is not a whole number or a list of them."
        raise InputError(cause, "Write it as 20 or 20,50,100.") from error
    for number in numbers:
        within(flag, number, low, high)
    return numbers


def refuse(flags: dict[str, object], reason: str) -> None:
    """An error for the first of these flags that was given."""
    for flag, value in flags.items():
        if value is not None and value is not False and value not in ([], ()):
            raise InputError(f"{flag} {reason}.", f"Leave out {flag}.")


@dataclass(frozen=True)
class Simulating:
    """What the two regression checks share."""

    data: Annotated[
        str | None,
        typer.Argument(metavar="DATA", help="A table to use as the design; the target is still simulated."),
    ] = None
    rows: Annotated[int | None, _flag("N", "Rows of the design.", "2000, or all of DATA")] = None
    features: Annotated[int | None, _flag("P", "Simulated columns; may far exceed the rows.", "10")] = None
    bins: Annotated[int, _flag("D", "Bins in each column.")] = 10
    jumps: Annotated[int, _flag("N", "Jumps in the truth, besides its level.")] = 3
    jump_size: Annotated[float, _flag("S", "Height of each; their signs alternate.")] = 2.0
    confidence: Annotated[float, _flag("A", "The theorem's A or B.")] = 3.0
    replicates: Annotated[int, _flag("N", "Draws of the noise.")] = 100
    sizes: Annotated[
        str | None, _flag("N,N", "Rows at which to measure the error's rate.", "doublings around --rows")
    ] = None
    impostor: Annotated[Literal["zero", "algorithm-2"] | None, _flag(None, IMPOSTOR_HELP)] = None
    exclude: ExcludeOption = None
    seed: SeedOption = 0

    def __post_init__(self) -> None:
        if self.data is None:
            refuse({"--exclude": self.exclude}, "needs DATA")
        else:
            refuse({"--features": self.features}, "does not go with DATA, whose columns are the features")
        within("--rows", self.rows, 2, _MOST_ROWS)
        within("--features", self.features, 1, 100_000)
        within("--bins", self.bins, 2, 1000)
        within("--jumps", self.jumps, 0, 1000)
        within("--confidence", self.confidence, 0.001, 100)
        within("--replicates", self.replicates, 1, MOST_DRAWS)

    @property
    def size_list(self) -> list[int] | None:
        return None if self.sizes is None else whole_numbers("--sizes", self.sizes, 2, _MOST_ROWS)


@dataclass(frozen=True)
class Spaces:
    space: Annotated[
        Literal["sobolev", "korobov", "gaussian"] | None,
        _flag(None, "Check this space alone.", "six spaces from the talk's table"),
    ] = None
    order: Annotated[int | None, _flag("S", "Smoothness of a periodic space.", "1")] = None
    dim: Annotated[int | None, _flag("D", "Dimensions.", "1")] = None
    lengthscale: Annotated[float | None, _flag("L", "Of the Gaussian kernel.", "1")] = None
    measure_std: Annotated[float | None, _flag("T", "Of the Gaussian measure.", "1")] = None
    eigenfunction: Annotated[int | None, _flag("M", "Take the M-th eigenfunction as g.", "g = 1")] = None

    def weight_functions(self) -> list["WeightFunction"]:
        from binarsity_cli.cli.quadrature_options import Setting
        from binarsity_cli.oracle.quadrature import default_settings

        if self.space is not None:
            return [Setting(**vars(self)).weight_function()]
        refuse({"--" + name.replace("_", "-"): value for name, value in vars(self).items()}, "needs --space")
        return default_settings()


SimulatingOptions = Annotated[Simulating, Group(Simulating)]
SpacesOptions = Annotated[Spaces, Group(Spaces)]
