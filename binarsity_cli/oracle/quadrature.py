"""The error bounds of kernel quadrature on DPP nodes, and the decay of the eigenvalues behind them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.kernel_quadrature.bounds import Bounds, error_bounds
from binarsity_cli.kernel_quadrature.catalog import make_space
from binarsity_cli.kernel_quadrature.design import NodeDesign
from binarsity_cli.kernel_quadrature.estimate import SquaredError
from binarsity_cli.kernel_quadrature.gaussian import GaussianSpace
from binarsity_cli.kernel_quadrature.periodic import PeriodicSpace
from binarsity_cli.kernel_quadrature.rules import equal_weight_rule, optimal_rule
from binarsity_cli.kernel_quadrature.samplers import dpp_nodes
from binarsity_cli.kernel_quadrature.space import Space
from binarsity_cli.kernel_quadrature.supremum import supremum_error
from binarsity_cli.kernel_quadrature.targets import WeightFunction, weight_function
from binarsity_cli.oracle.verdicts import LEVEL, Check, certain, mean_at_most, over_draws, worst_of_each
from binarsity_cli.oracle.workers import Workers, spawned_seeds

_EIGENVALUES = 2000
_ROUNDING = 1e-9
_HEAVY_NODES = 200
_FEWEST_SUPREMA = 30


@dataclass(frozen=True)
class Size:
    """The draws of k nodes."""

    k: int
    errors: list[SquaredError]
    suprema: list[SquaredError]
    bounds: Bounds


@dataclass(frozen=True)
class SpaceStudy:
    space: Space
    sizes: list[Size]
    eigenvalues: Vector
    envelope: Vector
    """The proven bound on each eigenvalue."""
    checks: list[Check]


def default_settings() -> list[WeightFunction]:
    """The four columns of the talk's table, the first at three orders."""
    spaces = [make_space("sobolev", order=order) for order in (1, 2, 3)]
    spaces += [make_space("korobov", 2, 2), make_space("gaussian"), make_space("gaussian", 2)]
    return [weight_function(space) for space in spaces]


def check_space(
    g: WeightFunction,
    sizes: Sequence[int],
    draws: int,
    seed: int,
    workers: Workers,
    equal_weights: bool = False,
) -> SpaceStudy:
    space, by_size = g.space, []
    for k in sizes:
        seeds, stage, heavy = spawned_seeds(seed, [k], draws), f"k = {k}", k >= _HEAVY_NODES
        errors = workers.map(stage, partial(_error, g, k, equal_weights), seeds, heavy=heavy)
        fewer = seeds[: max(_FEWEST_SUPREMA, draws // 4)]  # A supremum costs several times as much.
        suprema = workers.map(stage, partial(_supremum, space, k), fewer, heavy=heavy)
        by_size.append(Size(k, errors, suprema, error_bounds(g, k)))
    eigenvalues = space.eigenvalues(_EIGENVALUES)
    eigenvalues = eigenvalues[eigenvalues > 1e-280]
    formula, log_envelope = _log_envelope(space, np.arange(1.0, len(eigenvalues) + 1))
    excess = math.exp(np.max(np.log(eigenvalues) - log_envelope))
    rate = certain("eigenvalue rate", f"the largest sigma_k / ({formula}) <= 1", excess, 1 + _ROUNDING)
    checks = [
        *worst_of_each(check for size in by_size for check in _size_checks(g, size, LEVEL / len(sizes))),
        replace(rate, vacuous=bool(log_envelope[-1] >= math.log(eigenvalues[0]))),
        _expansion_check(space, np.random.default_rng(seed)),
        _projection_check(g, min(sizes), equal_weights, np.random.default_rng(seed)),
    ]
    envelope = np.exp(np.minimum(log_envelope, 700))
    return SpaceStudy(space, by_size, eigenvalues, envelope, [replace(c, case=space.title) for c in checks])


def _error(g: WeightFunction, k: int, equal_weights: bool, seed: np.random.SeedSequence) -> SquaredError:
    weigh = equal_weight_rule if equal_weights else optimal_rule
    return weigh(g, dpp_nodes(g.space, k, np.random.default_rng(seed))).error


def _supremum(space: Space, k: int, seed: np.random.SeedSequence) -> SquaredError:
    return supremum_error(NodeDesign(space, dpp_nodes(space, k, np.random.default_rng(seed))))


def _ends(errors: Sequence[SquaredError]) -> tuple[Vector, Vector]:
    """At least and at most. An error that floating point cannot resolve may be as small as zero."""
    least = [max(0.0, 2 * error.computed - error.upper) if error.resolved else 0.0 for error in errors]
    return np.array(least), np.array([error.upper for error in errors])


def _size_checks(g: WeightFunction, size: Size, level: float) -> list[Check]:
    bounds = size.bounds

    def mean_check(name: str, claim: str, errors: list[SquaredError], bound: float, trivial: float) -> Check:
        least, most = _ends(errors)
        return replace(
            mean_at_most(name, claim, most, bound, at_least=least, level=level), vacuous=bound >= trivial
        )

    least, most = _ends(size.suprema)
    checks = [
        mean_check(
            "(20) corrected",
            "mean of sup_g err^2 <= sigma_(k+1) + k r_k",
            size.suprema,
            bounds.dpp_mean_supremum,
            float(g.space.eigenvalues(1)[0]),
        ),
        over_draws(
            "(20) lower bound",
            "sigma_(k+1) <= sup_g err^2, for any nodes",
            bounds.next_eigenvalue * (1 - _ROUNDING),
            least,
            right_at_most=most,
        ),
        mean_check(
            "fixed g",
            "mean err^2 <= r_k if the first k eigenfunctions span g, else 4 r_k",
            size.errors,
            bounds.dpp_mean,
            g.norm_squared,
        ),
        mean_check(
            "fixed g, 2019",
            "mean err^2 <= 2 sigma_(k+1) + 2 (|g_1| + ... + |g_k|)^2 k r_k",
            size.errors,
            bounds.dpp_mean_2019,
            g.norm_squared,
        ),
    ]
    return [replace(check, evidence={**check.evidence, "k": size.k}) for check in checks]


def _projection_check(
    g: WeightFunction, k: int, equal_weights: bool, generator: np.random.Generator
) -> Check:
    """(18): a sum of kernels is the projection of mu when what it leaves is orthogonal to each of them."""
    nodes = dpp_nodes(g.space, k, generator)
    rule = (equal_weight_rule if equal_weights else optimal_rule)(g, nodes)
    terms = g.space.kernel(nodes, nodes) * rule.weights
    products = g.at(nodes)[:, 0] - terms.sum(axis=1)
    difference = float(np.abs(products).max() / max(np.abs(terms).sum(axis=1).max(), g.space.trace))
    claim = "mu - sum_i w_i k(x_i, .) is orthogonal to each k(x_i, .): relative product <= tolerance"
    return certain("(18) projection", claim, difference, _ROUNDING, k=k)


def _log_envelope(space: Space, ranks: Vector) -> tuple[str, Vector]:
    """The table's rates with explicit constants, from counting the multi-indices ahead of the k-th."""
    dim = space.dim
    if isinstance(space, GaussianSpace):
        degree = np.exp((math.lgamma(dim + 1) + np.log(ranks)) / dim) - dim
        first = math.log(space.eigenvalues(1)[0])
        return "(1 - q)^d q^((d! k)^(1/d) - d)", first + degree * math.log(space.decay)
    assert isinstance(space, PeriodicSpace)
    logs = np.log(3 / ranks) + (dim - 1) * np.log(3 + 2 * np.log(ranks))
    return "(3 (3 + 2 log k)^(d-1) / k)^(2s)", 2 * space.order * logs


def _expansion_check(space: Space, generator: np.random.Generator) -> Check:
    """Ties the eigenvalues, which come from a formula, to the kernel itself."""
    points = space.sample_measure(20, generator)
    features = space.features(points, _EIGENVALUES)
    difference = float(np.abs(space.kernel(points, points) - features.T @ features).max())
    allowance = float(space.feature_tails(points, _EIGENVALUES).max()) ** 2 + _ROUNDING * space.trace
    claim = "|kernel - its expansion in the first 2,000 eigenpairs| <= what the other eigenpairs can add"
    return replace(certain("eigenpairs", claim, difference, allowance), vacuous=allowance >= space.trace)
