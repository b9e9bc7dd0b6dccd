"""Random problems on bin codes."""

import itertools

import numpy as np

from binarsity_cli.model.families import family_named
from binarsity_cli.model.solver.basis import Basis, ColumnLayout
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.problem import Problem
from binarsity_cli.model.solver.rows import local_rows
from binarsity_cli.model.solver.shard import CodedBatch, Shard


def draw_target(rng, family, score):
    if family == "gaussian":
        return 2 + score + rng.normal(size=len(score))
    if family == "logistic":
        return (rng.random(len(score)) < 1 / (1 + np.exp(-score))).astype(float)
    mean = np.exp(score / 2)
    if family == "gamma":
        return rng.gamma(2, mean / 2)
    counts = rng.poisson(mean).astype(float)
    return counts if family == "poisson" else rng.gamma(counts)


def dense_ranks(codes):
    return np.unique(codes, return_inverse=True)[1]


def draw_columns(rng, shape, penalty="centered"):
    """(codes, chain length, direction) for each column, and a score that depends on the first two."""
    n_rows, n_columns, n_bins = {"wide": (25, 80, 5), "long": (9000, 4, 12)}.get(shape, (120, 4, 8))
    codes = rng.integers(n_bins, size=(n_columns, n_rows))
    if shape == "tied":
        codes[1:] *= rng.random(codes[1:].shape) < 0.2
    if shape == "duplicates":
        codes = np.vstack([codes, codes[0], n_bins - 1 - codes[1], codes[0] // 2, codes[0] >= 4])
    columns = [(ranks, ranks.max() + 1, 0) for ranks in map(dense_ranks, codes)]
    if shape == "mixed":
        columns[0] = (columns[0][0], n_bins - 2, 0)
        columns[1] = (columns[1][0], 0 if penalty == "centered" else n_bins - 1, 0)
    return columns, 1.5 * (codes[0] >= n_bins // 2) - 2.0 * (codes[0] == n_bins - 1) + np.sin(codes[1])


def build(
    columns, target, family, penalty, weight=None, offset=None, fold=None, shards=1, pool=None, power=None
):
    codes = np.array([column[0] for column in columns], np.uint16)
    widths = codes.max(axis=1).astype(int) + 1
    batch = CodedBatch(codes, target, weight, offset, fold)
    ends = itertools.pairwise(np.linspace(0, len(target), shards + 1).astype(int))
    rows = local_rows([Shard(batch.take(np.arange(*pair)), widths) for pair in ends], pool)
    layouts = [ColumnLayout(np.bincount(own, weight).astype(float), *rest) for own, *rest in columns]
    return Problem(rows, Design(Basis(layouts, penalty)), family_named(family, power))


def scores(problem, fit, columns):
    effects = problem.basis.effects(fit.point.coefficients)
    starts = problem.basis.starts[1:-1]
    return effects[0] + sum(effects[start + column[0]] for start, column in zip(starts, columns, strict=True))
