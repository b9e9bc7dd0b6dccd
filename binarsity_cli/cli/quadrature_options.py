"""The flags of `quadrature`, and which of them go together."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.cli.groups import Group
from binarsity_cli.cli.options import SeedOption

if TYPE_CHECKING:
    from binarsity_cli.quadrature.targets import WeightFunction

_STUDY_DRAWS = 20


def _flag(panel: str, metavar: str | None, text: str, *names: str, default: str | bool = False) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=default, rich_help_panel=panel)


@dataclass(frozen=True)
class Setting:
    """The space of integrands and the weight function g."""

    space: Annotated[
        Literal["sobolev", "korobov", "gaussian"],
        _flag("Space", None, "Periodic on the unit interval, periodic on the unit cube, or smooth on R^D."),
    ]
    order: Annotated[int | None, _flag("Space", "S", "Smoothness of a periodic space.", default="1")] = None
    dim: Annotated[int | None, _flag("Space", "D", "Dimensions.", default="1, or those of --nodes")] = None
    lengthscale: Annotated[float | None, _flag("Space", "L", "Of the Gaussian kernel.", default="1")] = None
    measure_std: Annotated[float | None, _flag("Space", "T", "Of the Gaussian measure.", default="1")] = None
    eigenfunction: Annotated[
        int | None, _flag("Space", "M", "Integrate against the M-th eigenfunction, from 1.", default="g = 1")
    ] = None

    def weight_function(self, default_dim: int = 1) -> "WeightFunction":
        from binarsity_cli.quadrature.catalog import make_space
        from binarsity_cli.quadrature.targets import weight_function

        dim = default_dim if self.dim is None else self.dim
        space = make_space(self.space, dim, self.order, self.lengthscale, self.measure_std)
        return weight_function(space, self.eigenfunction)


@dataclass(frozen=True)
class Request:
    """Where the nodes come from, and what to do with them."""

    k: Annotated[
        str | None, _flag("New nodes", "K[,K...]", "How many, up to 4096. Several give a comparison.", "-k")
    ] = None
    method: Annotated[
        str | None, _flag("New nodes", "M[,M...]", "dpp, iid, grid or monte-carlo.", default="dpp")
    ] = None
    draws: Annotated[
        int | None,
        _flag("New nodes", "N", "Keep the best of N rules.", default=f"1; {_STUDY_DRAWS} in a comparison"),
    ] = None
    nodes: Annotated[
        str | None, _flag("Your nodes", "FILE", "A table with columns x1..xD, or - for standard input.")
    ] = None
    values: Annotated[str | None, _flag("Your nodes", "COL", "Integrate this column of the nodes file.")] = (
        None
    )
    at: Annotated[
        str | None, _flag("Your nodes", "FILE", "Interpolate the values at these points, columns x1..xD.")
    ] = None
    seed: SeedOption = 0

    def __post_init__(self) -> None:
        if self.nodes is None:
            for flag, value in (("--values", self.values), ("--at", self.at)):
                if value is not None:
                    raise InputError(
                        f"{flag} needs --nodes.", "Give the file that holds the nodes and values."
                    )
            if self.k is None:
                raise InputError("no nodes were asked for.", "Pass -k K for new nodes, or --nodes FILE.")
        for flag, given in (
            ("-k", self.k is not None),
            ("--draws", self.draws is not None),
            (f"--method {self.method}", self.method not in (None, "monte-carlo")),
        ):
            if given and self.nodes is not None:
                raise InputError(f"{flag} and --nodes do not go together.", f"Leave out {flag}.")
        if self.at is not None and self.values is None:
            raise InputError("--at needs --values.", "Name the column of the nodes file to interpolate.")
        if self.at == self.nodes == "-":
            raise InputError("--nodes and --at cannot both read standard input.", "Give one of them a file.")
        if self.draws is not None and not 1 <= self.draws <= 100_000:
            raise InputError(f"--draws is {self.draws}, outside its limits.", "It must lie from 1 to 100000.")

    @property
    def sizes(self) -> list[int]:
        try:
            return sorted({int(size) for size in (self.k or "").split(",")})
        except ValueError as error:
            cause = f"-k {quoted(self.k or '')} is not a whole number or a list of them."
            raise InputError(cause, "Write it as 20 or 5,10,20,50.") from error

    @property
    def methods(self) -> list[str]:
        names = "dpp" if self.method is None else self.method
        return list(dict.fromkeys(name.strip() for name in names.split(",")))

    @property
    def is_comparison(self) -> bool:
        return len(self.sizes) * len(self.methods) > 1

    @property
    def draw_count(self) -> int:
        return self.draws or (_STUDY_DRAWS if self.is_comparison else 1)


SettingOptions = Annotated[Setting, Group(Setting)]
RequestOptions = Annotated[Request, Group(Request)]
