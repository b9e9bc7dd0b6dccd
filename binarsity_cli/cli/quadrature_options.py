"""The flags of `quadrature`, and which of them go together."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.lists import split_lists
from binarsity_cli.base.refusals import refuse_given, require_range, whole_numbers
from binarsity_cli.cli.groups import Group
from binarsity_cli.cli.options import Panel, SeedOption

if TYPE_CHECKING:
    from binarsity_cli.kernel_quadrature.targets import WeightFunction

_STUDY_DRAWS = 20
SpaceName = Literal["sobolev", "korobov", "gaussian"]
SPACE = Panel("The function to integrate")
_BOX, _NEW, _OWN = Panel("A box of inputs"), Panel("New nodes"), Panel("Your own nodes")


@dataclass(frozen=True, kw_only=True)
class SpaceShape:
    """The space of integrands, all but its name, and the weight function g."""

    order: Annotated[int | None, SPACE("S", "Derivatives that a periodic function has.", default="1")] = None
    dim: Annotated[int | None, SPACE("D", "Number of inputs.", default="1")] = None
    lengthscale: Annotated[
        float | None, SPACE("L", "gaussian: the distance over which the function varies.", default="1")
    ] = None
    measure_std: Annotated[
        float | None, SPACE("T", "gaussian: the standard deviation of each input.", default="1")
    ] = None
    eigenfunction: Annotated[
        int | None, SPACE("M", "Weight the integral by the kernel's M-th eigenfunction, counted from 1.")
    ] = None


@dataclass(frozen=True)
class Setting(SpaceShape):
    space: Annotated[
        SpaceName | None,
        SPACE(
            "NAME",
            "Instead of --range, for a worst-case error. "
            "sobolev: periodic on the unit interval. korobov: periodic on the unit cube. "
            "gaussian: smooth, with normally distributed inputs.",
        ),
    ] = None

    def weight_function(self, default_dim: int = 1) -> "WeightFunction":
        from binarsity_cli.kernel_quadrature.catalog import make_space
        from binarsity_cli.kernel_quadrature.targets import weight_function

        assert self.space is not None
        dim = default_dim if self.dim is None else self.dim
        space = make_space(self.space, dim, self.order, self.lengthscale, self.measure_std)
        return weight_function(space, self.eigenfunction)


@dataclass(frozen=True)
class Request:
    """Where the nodes come from, and what to do with them."""

    ranges: Annotated[
        list[str] | None,
        _BOX(
            "NAME=LOW:HIGH",
            "An input and its uniform range; repeat it for each, up to 32. "
            "Also NAME=log:LOW:HIGH and NAME=normal:MEAN:DEVIATION.",
            "--range",
        ),
    ] = None
    k: Annotated[
        str | None, _NEW("K,K", "How many: up to 2048 on a box, else 4096. Several give a comparison.", "-k")
    ] = None
    method: Annotated[
        str | None,
        _NEW(
            "M,M",
            "On a box: sobol, dpp, sobol-mean or monte-carlo. "
            "In a space: dpp (spread out at random), iid, grid or monte-carlo.",
            default="the first",
        ),
    ] = None
    draws: Annotated[
        int | None, _NEW("N", "Keep the best of N rules.", default=f"1; {_STUDY_DRAWS} in a comparison")
    ] = None
    nodes: Annotated[
        list[str] | None,
        _OWN("FILE", "A table with a column for each --range, or x1..xD; repeat it for more."),
    ] = None
    values: Annotated[
        list[str] | None, _OWN("COL", "Integrate this column of the nodes file; on a box, A,B too.")
    ] = None
    add: Annotated[int | None, _OWN("N", "On a box: write the file again with N further nodes.", min=1)] = (
        None
    )
    at: Annotated[
        str | None, _OWN("FILE", "Interpolate the values at these points, named as the nodes are.")
    ] = None
    seed: SeedOption = 0

    def __post_init__(self) -> None:
        if not self.nodes:
            for flag, value in {"--values": self.values, "--at": self.at, "--add": self.add}.items():
                if value is not None:
                    raise InputError(
                        f"{flag} needs --nodes.", "Give the file that holds the nodes and values."
                    )
            if self.k is None:
                raise InputError("no nodes were asked for.", "Pass -k K for new nodes, or --nodes FILE.")
        else:
            is_weighing = len(self.methods) == 1 if self.ranges else self.method in (None, "monte-carlo")
            method = {f"--method {self.method}": not is_weighing}
            refuse_given({"-k": self.k, "--draws": self.draws} | method, "and --nodes do not go together")
        if self.at is not None and self.values is None:
            raise InputError("--at needs --values.", "Name the column of the nodes file to interpolate.")
        if self.add and not self.ranges:
            raise InputError("--add needs --range.", "Only the nodes of a box can be extended.")
        if self.at == "-" and "-" in (self.nodes or ()):
            raise InputError("--nodes and --at cannot both read standard input.", "Give one of them a file.")
        if self.nodes and len(set(map(os.path.realpath, self.nodes))) < len(self.nodes):
            raise InputError("--nodes names a file twice.", "Give each file once.")
        if not self.ranges and len(self.values or ()) > 1:
            raise InputError(
                "--values is given more than once, but a space takes one column.", "Give it once."
            )
        require_range("--draws", self.draws, 1, 100_000)

    @property
    def sizes(self) -> list[int]:
        return whole_numbers("-k", self.k or "")

    @property
    def methods(self) -> list[str]:
        if self.method is None:
            return ["sobol" if self.ranges else "dpp"]
        return list(dict.fromkeys(split_lists(self.method) or [""]))

    @property
    def draw_count(self) -> int:
        return self.draws or (_STUDY_DRAWS if len(self.sizes) * len(self.methods) > 1 else 1)


SettingOptions = Annotated[Setting, Group(Setting)]
RequestOptions = Annotated[Request, Group(Request)]
