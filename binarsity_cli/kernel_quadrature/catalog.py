"""The spaces by name, and the limits within which they are offered."""

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.refusals import refuse_given, require_range
from binarsity_cli.kernel_quadrature.gaussian import GaussianSpace
from binarsity_cli.kernel_quadrature.periodic import PeriodicSpace
from binarsity_cli.kernel_quadrature.space import Space

MAX_NODES = 4096
MAX_DIM = 100
MAX_ORDER = 100


def make_space(
    name: str,
    dim: int = 1,
    order: int | None = None,
    lengthscale: float | None = None,
    measure_std: float | None = None,
) -> Space:
    """The space `sobolev`, `korobov` or `gaussian`. A setting left as None is 1."""
    require_range("--dim", dim, 1, MAX_DIM)
    misplaced = f"does not apply to `--space {name}`"
    if name == "gaussian":
        refuse_given({"--order": order}, misplaced)
        return _gaussian(
            dim, 1.0 if lengthscale is None else lengthscale, 1.0 if measure_std is None else measure_std
        )
    if name not in ("sobolev", "korobov"):
        raise InputError(f"there is no space called {name}.", "Choose sobolev, korobov or gaussian.")
    refuse_given({"--lengthscale": lengthscale, "--measure-std": measure_std}, misplaced)
    if name == "sobolev" and dim != 1:
        raise InputError(
            f"`--space sobolev` has one dimension, not {dim}.",
            "Use `--space korobov`, its product over [0,1]^d.",
        )
    order = 1 if order is None else order
    require_range("--order", order, 1, MAX_ORDER)
    return PeriodicSpace(dim, order)


def _gaussian(dim: int, lengthscale: float, measure_std: float) -> GaussianSpace:
    require_range("--lengthscale", lengthscale, 1e-100, 1e100)
    require_range("--measure-std", measure_std, 1e-100, 1e100)
    require_range("the ratio of --lengthscale to --measure-std", lengthscale / measure_std, 1e-8, 1e8)
    space = GaussianSpace(dim, lengthscale, measure_std)
    if space.mean_norm_squared < 1e-200:
        raise InputError(
            f"in {dim} dimensions this lengthscale makes every integral underflow.", "Raise --lengthscale."
        )
    return space
