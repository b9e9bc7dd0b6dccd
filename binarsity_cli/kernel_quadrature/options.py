"""What `quadrature` is asked to do, and which options go together."""

from contextlib import suppress
from dataclasses import dataclass

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.lists import split_lists
from binarsity_cli.base.refusals import (
    refuse_given,
    require_choice,
    require_range,
    require_seed,
    require_whole,
    whole_number,
    whole_numbers,
)
from binarsity_cli.kernel_quadrature.catalog import make_space
from binarsity_cli.kernel_quadrature.nodes import LARGEST_VALUE
from binarsity_cli.kernel_quadrature.targets import WeightFunction, weight_function

_COMPARISON_DRAWS = 20
_MOST_DRAWS = 100_000
_RAREST_LEVEL = 1e-6


@dataclass(frozen=True)
class SpaceOptions:
    """A fixed space of integrands, and the weight function g. None is an option that was not given."""

    order: int | None = None
    dim: int | None = None
    lengthscale: float | None = None
    measure_std: float | None = None
    eigenfunction: int | None = None
    space: str | None = None

    def __post_init__(self) -> None:
        require_choice("--space", self.space, ("sobolev", "korobov", "gaussian"))
        require_whole("--order", self.order)
        require_whole("--dim", self.dim)
        require_whole("--eigenfunction", self.eigenfunction)

    def by_flag(self) -> dict[str, object]:
        return {"--" + name.replace("_", "-"): value for name, value in vars(self).items()}

    def weight_function(self, default_dim: int = 1) -> WeightFunction:
        assert self.space is not None
        dim = default_dim if self.dim is None else self.dim
        space = make_space(self.space, dim, self.order, self.lengthscale, self.measure_std)
        return weight_function(space, self.eigenfunction)


@dataclass(frozen=True, kw_only=True)
class Request:
    """Where the nodes come from, and what to do with them."""

    ranges: tuple[str, ...]
    """The inputs of a box, as `NAME=LOW:HIGH`. Without any, `space` describes the integrands."""
    space: SpaceOptions
    k: str | None
    method: str | None
    """This and `k` are lists, `A,B`."""
    draws: int | None
    has_nodes: bool
    values: tuple[str, ...]
    add: int | None
    has_points: bool
    """Whether there are points at which to interpolate."""
    quantiles: str | None
    """A list of levels, `A,B`."""
    above: float | None
    seed: int

    def __post_init__(self) -> None:
        if self.has_nodes:
            self._refuse_options_of_new_nodes()
        else:
            self._refuse_options_of_given_nodes()
        if self.has_points and not self.values:
            raise InputError("--at needs --values.", "Name the column of the nodes file to interpolate.")
        self._check_tails()
        if self.add is not None and whole_number("--add", self.add) < 1:
            raise InputError(f"{self.add} is out of range.", "Pass 1 or more.", "--add")
        if self.add and not self.ranges:
            raise InputError("--add needs --range.", "Only the nodes of a box can be extended.")
        if not self.ranges and len(self.values) > 1:
            cause = "--values is given more than once, but a space takes one column."
            raise InputError(cause, "Give it once.")
        require_whole("--draws", self.draws, 1, _MOST_DRAWS)
        require_seed(self.seed)
        if self.ranges:
            refuse_given(self.space.by_flag(), "and --range do not go together")
        elif self.space.space is None:
            remedy = "Pass `--range NAME=LOW:HIGH` for each, or `--space NAME`."
            raise InputError("no inputs were described.", remedy)

    def _check_tails(self) -> None:
        require_range("--above", self.above, -LARGEST_VALUE, LARGEST_VALUE)
        for flag, is_given in {"--quantiles": bool(self.levels), "--above": self.above is not None}.items():
            if is_given and not self.ranges:
                raise InputError(f"{flag} needs --range.", "Only a box gives the distribution of the values.")
            if is_given and not self.values:
                raise InputError(
                    f"{flag} needs --values.", "Pass your runs as --nodes, and name their column."
                )

    def _refuse_options_of_given_nodes(self) -> None:
        given = {"--values": bool(self.values), "--at": self.has_points, "--add": self.add is not None}
        for flag, is_given in given.items():
            if is_given:
                raise InputError(f"{flag} needs --nodes.", "Give the file that holds the nodes and values.")
        if self.k is None:
            raise InputError("no nodes were asked for.", "Pass `-k K` for new nodes, or `--nodes FILE`.")

    def _refuse_options_of_new_nodes(self) -> None:
        # Beside given nodes, a method can only say how to weigh them.
        only_weighs = len(self.methods) == 1 if self.ranges else self.method in (None, "monte-carlo")
        given = {"-k": self.k, "--draws": self.draws, f"`--method {self.method}`": not only_weighs}
        refuse_given(given, "and --nodes do not go together")

    @property
    def sizes(self) -> list[int]:
        return whole_numbers("-k", self.k or "")

    @property
    def levels(self) -> list[float]:
        """Of the quantiles, in the order given."""
        if self.quantiles is None:
            return []
        return list(dict.fromkeys(map(_level, split_lists(self.quantiles) or [self.quantiles])))

    @property
    def methods(self) -> list[str]:
        if self.method is None:
            return ["sobol" if self.ranges else "dpp"]
        return list(dict.fromkeys(split_lists(self.method) or [""]))

    @property
    def draw_count(self) -> int:
        is_comparison = len(self.sizes) * len(self.methods) > 1
        return self.draws or (_COMPARISON_DRAWS if is_comparison else 1)


def _level(typed: str) -> float:
    with suppress(ValueError):
        if _RAREST_LEVEL <= float(typed) <= 1 - _RAREST_LEVEL:
            return float(typed)
    cause = f"{quoted(typed)} is not a level from {_RAREST_LEVEL:f} to {1 - _RAREST_LEVEL:f}."
    raise InputError(cause, "Write the median and the 99th percentile as 0.5,0.99.", "--quantiles")
