"""Features that are copies or complements of each other on the training rows.

A light Hessian cannot tell, and would split an effect between them.
"""

import zlib

import numpy as np

from binarsity_cli.base.arrays import Indices, Vector
from binarsity_cli.base.hashing import keyed_uniform
from binarsity_cli.model.solver.problem import Problem
from binarsity_cli.model.solver.shard import Shard


def find_twins(problem: Problem, coefficients: Vector) -> tuple[Indices, Indices]:
    """The spare twins, and the one that stands for each: the cheapest, else one in use, else the first.

    Twins have the same inner product with centred noise, up to its sign. Others may too, by a rare chance.
    """
    design = problem.design
    marks = np.abs(design.single.steps.gradient(problem.rows.total(_noise_by_bin, problem.held_out)))
    candidates = np.flatnonzero((design.may_rise | design.may_fall) & (design.weight > 0))
    score, feature = np.divmod(candidates, len(marks))
    order = np.lexsort((marks[feature], score))
    candidates, gaps = candidates[order], np.abs(np.diff(marks[feature[order]], prepend=np.inf))
    is_first = gaps > 1e-12 * marks.max()
    is_paired = ~is_first | np.append(~is_first[1:], False)[: len(is_first)]
    candidates, is_first = candidates[is_paired], is_first[is_paired]
    group = np.cumsum(is_first) - 1
    weight = design.weight[candidates].astype(np.float32)  # So that equal weights tie whatever the rounding.
    ranked = candidates[np.lexsort((candidates, coefficients[candidates] == 0, weight, group))]
    return ranked[~is_first], ranked[is_first][group[~is_first]]


def _noise_by_bin(shard: Shard, held_out: int | None) -> Vector:
    rows = np.arange(shard.n_rows)
    own = zlib.crc32(shard.bin_counts(False).tobytes())  # No two shards may draw the same noise.
    noise, counted = keyed_uniform(rows, own, 0), shard.weights(held_out) > 0
    return shard.codes.histogram((noise - noise @ counted / max(counted.sum(), 1)) * counted)
