"""The flags of `quadrature`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from binarsity_cli.cli.groups import Group
from binarsity_cli.cli.options import Panel, SeedOption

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


@dataclass(frozen=True)
class Request:
    """Where the nodes come from, and what to do with them."""

    ranges: Annotated[
        list[str] | None,
        _BOX(
            "NAME=LOW:HIGH",
            "An input and its uniform range; repeat it for each, up to 32. "
            "Also NAME=log:LOW:HIGH, NAME=normal:MEAN:DEVIATION, and any law of scipy.stats, "
            "as in load=lognorm:s=0.2,scale=1000.",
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
    draws: Annotated[int | None, _NEW("N", "Keep the best of N rules.", default="1; 20 in a comparison")] = (
        None
    )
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
    quantiles: Annotated[
        str | None, _OWN("Q,Q", "On a box: also find these quantiles of the values, such as 0.5,0.99.")
    ] = None
    above: Annotated[
        float | None, _OWN("X", "On a box: also find the probability that a value is above X.")
    ] = None
    seed: SeedOption = 0


SettingOptions = Annotated[Setting, Group(Setting)]
RequestOptions = Annotated[Request, Group(Request)]
