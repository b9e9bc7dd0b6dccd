"""What the training rows say about each bin of a finished fit."""

from collections.abc import Sequence

import numpy as np

from binarsity_cli.base.arrays import Matrix
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.fitted.evidence import Evidence
from binarsity_cli.model.solver.design import Effects
from binarsity_cli.model.solver.problem import Point
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.training.data import TrainingData


def gather_evidence(data: TrainingData, point: Point) -> Evidence:
    """One entry for each of the design's coefficients. The intercept's covers all rows."""
    count = 3 + (data.encoding.roles.exposure is not None)
    return Evidence(*data.rows.total(_sums, data.family, point.design.applied(point.coefficients), count))


def _sums(shard: Shard, family: Family, effects: Sequence[Effects], count: int) -> Matrix:
    weight, offset = shard.weights(None), shard.offset
    fitted = family.mean(shard.score(effects) + offset)
    by_row = [family.events(shard.target), shard.target, fitted, np.exp(offset)][:count]
    return np.array(
        [np.concatenate([block.sums(shard.codes, weight * own) for block in effects]) for own in by_row]
    )
