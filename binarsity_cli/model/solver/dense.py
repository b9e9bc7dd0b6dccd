"""A problem from bin codes that are already in memory, for simulations and measurements."""

import itertools
from concurrent.futures import Executor

import numpy as np

from binarsity_cli.base.arrays import BinCodes, Vector
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.solver.basis import Basis, ColumnLayout, Penalty
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.problem import Problem
from binarsity_cli.model.solver.rows import local_rows
from binarsity_cli.model.solver.shard import CodedBatch, Shard
from binarsity_cli.parallel.sharding import shard_bounds


def chain_problem(
    codes: BinCodes, target: Vector, family: Family, penalty: Penalty, pool: Executor | None = None
) -> Problem:
    """Codes have shape (columns, rows), and all of a column's bins form its chain."""
    widths = codes.max(axis=1).astype(np.intp) + 1
    bounds = itertools.pairwise(shard_bounds(len(target), len(codes)))
    rows = local_rows([Shard(CodedBatch(codes[:, a:b], target[a:b]), widths) for a, b in bounds], pool)
    per_bin = rows.total(Shard.bin_counts)
    counts = [per_bin[a:b] for a, b in itertools.pairwise(itertools.accumulate(widths.tolist(), initial=1))]
    basis = Basis([ColumnLayout(column, len(column)) for column in counts], penalty)
    return Problem(rows, Design(basis), family)
