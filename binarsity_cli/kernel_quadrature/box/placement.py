"""Where to run a simulation, and how to weigh the runs before their values are known."""

import heapq
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial.distance import cdist

from binarsity_cli.base.arrays import Array, Indices
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.notices import Progress
from binarsity_cli.base.refusals import require_range
from binarsity_cli.kernel_quadrature.box.inputs import Box
from binarsity_cli.kernel_quadrature.box.system import fixed_spectrum, fixed_system
from binarsity_cli.kernel_quadrature.convergence import Trial, collect_trials
from binarsity_cli.kernel_quadrature.estimate import SquaredError
from binarsity_cli.kernel_quadrature.rules import Rule
from binarsity_cli.kernel_quadrature.samplers import chain_rule_nodes

MAX_RUNS = 2048
_SOBOL_BITS = 30


def sobol_nodes(box: Box, k: int, rng: np.random.Generator) -> Array:
    return box.quantiles(sobol_shares(box.dim, k, rng))


def sobol_shares(dim: int, k: int, rng: np.random.Generator) -> Array:
    """The start of a scrambled Sobol sequence, whose scrambling does not depend on k."""
    from scipy.stats import qmc

    corners = qmc.Sobol(dim, bits=_SOBOL_BITS, rng=rng).random_base2((k - 1).bit_length())[:k]
    return corners + 0.5 ** (_SOBOL_BITS + 1)  # A share of 0 has no normal quantile.


def further_nodes(box: Box, points: Array, count: int, seed: int) -> Array:
    """The first Sobol nodes that are not the nearest to one of `points`.

    That continues the seed's own sequence, however its nodes were sorted or rounded, and avoids any others.
    """
    candidates = sobol_nodes(box, len(points) + count, np.random.default_rng([seed, 0]))
    is_free = np.ones(len(candidates), bool)
    for distances in cdist(box.to_standard(points), box.to_standard(candidates)):
        # Discrete nodes repeat, and each row stands for one of the repeats.
        is_free[np.flatnonzero(is_free & (distances == distances.min()))[:1]] = False
    return candidates[is_free][:count]


def independent_nodes(box: Box, k: int, rng: np.random.Generator) -> Array:
    return box.quantiles(rng.random((k, box.dim)))


def dpp_nodes(box: Box, k: int, rng: np.random.Generator) -> Array:
    """The projection DPP of the fixed kernel's first k eigenfunctions."""
    return box.from_standard(chain_rule_nodes(_Polynomials(box), k, rng))


@dataclass(frozen=True)
class _Polynomials:
    """Products of the inputs' polynomials, in standard coordinates."""

    box: Box

    def indices(self, count: int) -> Indices:
        return _leading_degrees(tuple(each.degree for each in self.box.inputs), count)

    def eigenfunctions(self, points: Array, count: int) -> Array:
        product = np.ones((len(points), count))
        for each, x, degrees in zip(self.box.inputs, points.T, self.indices(count).T, strict=True):
            product *= each.polynomials(x)[:, degrees]
        return product.T

    def sample_squared_factors(self, index: Indices, rng: np.random.Generator) -> Array:
        pairs = zip(self.box.inputs, index.T, strict=True)
        return np.column_stack([each.sample_squared(degrees, rng) for each, degrees in pairs])


@lru_cache(maxsize=1)
def _leading_degrees(highest: tuple[int, ...], count: int) -> Indices:
    """Those of the products with the largest eigenvalues, shape (count, dim)."""
    costs = [0.0, *-np.log(fixed_spectrum(len(highest))[0])]
    best: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
    for degree in highest:
        longer = ((cost + costs[m], (*stem, m)) for cost, stem in best for m in range(degree + 1))
        best = heapq.nsmallest(count, longer)
    return np.array([degrees for _, degrees in best])


@dataclass(frozen=True)
class BoxMethod:
    place: Callable[[Box, int, np.random.Generator], Array]
    averages: bool = False
    """Whether the weights are equal."""


METHODS = {
    "sobol": BoxMethod(sobol_nodes),
    "dpp": BoxMethod(dpp_nodes),
    "sobol-mean": BoxMethod(sobol_nodes, averages=True),
    "monte-carlo": BoxMethod(independent_nodes, averages=True),
}


def box_method(name: str) -> BoxMethod:
    if name not in METHODS:
        raise InputError(
            f"there is no `--method {quoted(name)}` on a box.", f"Choose from {', '.join(METHODS)}."
        )
    return METHODS[name]


def fixed_rule(box: Box, points: Array, method: BoxMethod) -> Rule:
    """The weights and their error under the fixed kernel."""
    system = fixed_system(box.features(points))
    weights = np.full(len(points), 1 / len(points)) if method.averages else system.weights
    error = system.error_squared_of(weights)
    return Rule(points, weights, SquaredError(error, error))


def box_trials(
    box: Box, methods: Sequence[str], sizes: Sequence[int], draws: int, seed: int, advance: Progress
) -> list[Trial]:
    plan = list(itertools.product(methods, sizes))
    most = box.n_combinations
    for name, k in plan:
        require_range("-k", k, 1, MAX_RUNS)
        if box_method(name).place is dpp_nodes and k > most:
            cause = f"the kernel of this box has {most} eigenfunctions, so its DPP has at most {most} nodes."
            raise InputError(cause, "Lower -k, or use `--method sobol`.")

    def rules(name: str, k: int) -> Iterator[Rule]:
        method = METHODS[name]
        for draw in range(draws):
            yield fixed_rule(box, method.place(box, k, np.random.default_rng([seed, draw])), method)

    return collect_trials(plan, rules, draws, advance)
