"""Aliased features: those that are copies or complements of each other on the training rows.

An L-BFGS Hessian cannot tell, and would split an effect between them. Comparing all pairs would cost as much
as a Hessian. But aliased features have the same inner product with a centred random vector, up to its sign,
and others only by a rare chance. So one pass and a sort find them.
"""

import zlib

import numpy as np

from binarsity_cli.base.arrays import Indices, Vector
from binarsity_cli.base.hashing import keyed_uniform
from binarsity_cli.model.solver.problem import Problem
from binarsity_cli.model.solver.quasi_newton.ramp_blocks import Places
from binarsity_cli.model.solver.shard import Shard

_EQUAL = 1e-12
"""Inner products count as equal within this share of the largest."""


def find_aliases(problem: Problem, places: Places, coefficients: Vector) -> tuple[Indices, Indices]:
    """The coefficients that repeat another, and for each the original that stands for it.

    The original of a group is the one with the least penalty; of equals, one in use; of those, the first.
    """
    design = problem.design
    products = np.abs(design.single.gradient(problem.rows.total(_noise_by_bin, problem.held_out)))
    candidates = np.flatnonzero(design.may_move & (design.weight > 0))
    score, feature = places.score[candidates], places.feature[candidates]
    order = np.lexsort((products[feature], score))
    candidates = candidates[order]

    gaps = np.abs(np.diff(products[feature[order]], prepend=np.inf))
    starts_group = gaps > _EQUAL * products.max()
    group = np.cumsum(starts_group) - 1
    has_company = np.bincount(group)[group] > 1
    candidates, starts_group = candidates[has_company], starts_group[has_company]
    group = np.cumsum(starts_group) - 1

    weight = design.weight[candidates].astype(np.float32)  # So that equal weights tie whatever the rounding.
    ranked = candidates[np.lexsort((candidates, coefficients[candidates] == 0, weight, group))]
    originals = ranked[starts_group]
    return ranked[~starts_group], originals[group[~starts_group]]


def _noise_by_bin(shard: Shard, held_out: int | None) -> Vector:
    seed = zlib.crc32(shard.bin_counts(weighted=False).tobytes())  # No two shards may draw the same noise.
    noise = keyed_uniform(np.arange(shard.n_rows), seed, 0)
    is_training = shard.weights(held_out) > 0
    mean = noise @ is_training / max(is_training.sum(), 1)
    return shard.codes.histogram((noise - mean) * is_training)
