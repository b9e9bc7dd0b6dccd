"""The Lemma and Proposition 2 of the binarsity talk, on fixed random vectors. No option changes them.

The Lemma: the gauge of the atoms, min {|c|_1 : atoms c = theta}, is the sum of the sizes of theta's levels
and jumps. A linear program gives the left side.

Proposition 2: the prox of the penalty on a ball is the penalty's prox, scaled into the ball. For any u in the
penalty's dual ball, the least |s - v|^2 / 2 + u's over the ball is below the minimum. So a point whose
objective meets that bound is the prox, however it was computed.
"""

import math
from collections.abc import Callable

import numpy as np
import scipy.linalg
from scipy.optimize import linprog

from binarsity_cli.base.arrays import Matrix, Vector
from binarsity_cli.model.solver.fista.prox import chain_prox
from binarsity_cli.model.solver.fista.theta import project_on_ball
from binarsity_cli.oracle.verdicts import Check, certain

BLOCK_SIZES = (8, 6, 5, 8)
"""Those of the slides' Figure 1."""
_VECTORS = 20
_TOLERANCE = 1e-9

BallProx = Callable[[Vector, Vector, float], Vector]
"""Takes the vector, the penalty's weights and the radius."""


def blocks(theta: Vector) -> list[Vector]:
    return np.split(theta, np.cumsum(BLOCK_SIZES)[:-1])


def _jumps(theta: Vector) -> Vector:
    return np.concatenate([np.diff(block, prepend=0) for block in blocks(theta)])


def step_atoms() -> Matrix:
    """Each step of each block alone, as a column; shape (d, d)."""
    return scipy.linalg.block_diag(*(np.tril(np.ones((size, size))) for size in BLOCK_SIZES))


def lemma(atoms: Matrix) -> Check:
    """`atoms` has shape (d, atoms). Their negatives are atoms too."""
    signed, differences = np.hstack([atoms, -atoms]), []
    for theta in np.random.default_rng(0).normal(size=(_VECTORS, len(atoms))):
        program = linprog(np.ones(signed.shape[1]), A_eq=signed, b_eq=theta)
        gauge = program.fun if program.success else math.inf
        differences.append(abs(gauge / np.abs(_jumps(theta)).sum() - 1))
    claim = "the atomic norm = the sum of |levels| and |jumps|: relative difference <= tolerance"
    return certain("Lemma, corrected atoms", claim, max(differences), _TOLERANCE, draws=_VECTORS)


def prox_then_ball(values: Vector, weights: Vector, radius: float) -> Vector:
    pairs = zip(blocks(values), blocks(weights), strict=True)
    shrunk = [chain_prox(block.tolist(), block_weights.tolist()) for block, block_weights in pairs]
    return project_on_ball(np.concatenate(shrunk), radius)


def proposition_two(prox: BallProx) -> Check:
    generator, gaps = np.random.default_rng(0), []
    for radius in np.geomspace(0.1, 30, _VECTORS):  # From a ball that binds hard to one that does not.
        values, weights = generator.normal(0, 2, sum(BLOCK_SIZES)), generator.random(sum(BLOCK_SIZES))
        gaps.append(_relative_gap(prox(values, weights, radius), values, weights, radius))
    claim = "the prox, scaled into the ball, is the prox on the ball: duality gap / objective <= tolerance"
    return certain("Proposition 2", claim, max(gaps), _TOLERANCE, draws=_VECTORS)


def _relative_gap(point: Vector, values: Vector, weights: Vector, radius: float) -> float:
    if np.linalg.norm(point) > radius * (1 + _TOLERANCE):
        return math.inf
    penalty = weights @ np.abs(_jumps(point))
    objective = np.sum((point - values) ** 2) / 2 + penalty
    # At the prox, v - (1 + multiplier) point is a subgradient: its product with the point is the penalty.
    excess = float((values - point) @ point - penalty)
    multiplier = excess / float(point @ point) if excess > 0 else 0.0
    atoms = step_atoms()
    tail_sums = np.clip(atoms.T @ (values - (1 + multiplier) * point), -weights, weights)
    dual = np.linalg.solve(atoms.T, tail_sums)
    nearest = project_on_ball(values - dual, radius)
    bound = np.sum((nearest - values) ** 2) / 2 + dual @ nearest
    return float(abs(1 - bound / objective))
