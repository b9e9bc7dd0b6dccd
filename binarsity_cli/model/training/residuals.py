"""The residuals of held-out rows, from which `predict --interval` takes its ranges.

Each fold's `Problem` watches a sample of the rows that it holds out, and validation keeps their scores under
every model that it tries. So the residuals of the chosen model cost no further fit.
"""

from collections.abc import Sequence

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.hashing import keyed_uniform
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.fitted.evidence import HANDFUL
from binarsity_cli.model.fitted.residuals import Residuals, scale_at
from binarsity_cli.model.solver.rows import Rows
from binarsity_cli.model.solver.shard import CodedBatch, Shard

_MOST_ROWS, _MOST_CELLS = 20_000, 5_000_000
"""Of the samples of all folds together."""
_TAILS = np.array([0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4])
_CASES_FOR_A_SCALE, _MOST_SCALES = 80, 12
_CASES_FOR_QUANTILES = 1000
"""Each row of the table takes its quantiles from this many cases, those with the nearest predictions."""
_DIGITS = 6
_SAMPLE_STREAM = 200


def has_residuals(family: Family) -> bool:
    return not (family.has_labels or family.has_classes or family.has_time)


def held_out_samples(held_out: Sequence[tuple[Rows, int]]) -> list[Shard]:
    """One for each fold."""
    samples = []
    for rows, fold in held_out:
        wanted = min(_MOST_ROWS, _MOST_CELLS / max(len(rows.widths), 1)) / len(held_out)
        n_held_out = sum(rows.map(_count_held_out, fold))
        batches = list(rows.map(_sampled, fold, wanted / max(n_held_out, 1)))
        samples.append(Shard(CodedBatch.join(batches), rows.widths))
    return samples


def _count_held_out(shard: Shard, fold: int) -> int:
    return len(range(shard.n_rows)[shard.rows_of(fold)])


def _sampled(shard: Shard, fold: int, share: float) -> CodedBatch:
    rows = np.arange(shard.n_rows)[shard.rows_of(fold)]
    rows = rows[keyed_uniform(rows, 0, _SAMPLE_STREAM) < share]
    codes = shard.codes.columns(np.arange(len(shard.codes.widths)), rows)
    return CodedBatch(codes, shard.target[rows], offset=shard.offset[rows], cases=shard.cases(None)[rows])


def tabulate(family: Family, samples: Sequence[Shard], scores: Sequence[Vector]) -> Residuals | None:
    """From each fold's sample and its scores. None if they are too few."""
    prediction = family.mean(np.concatenate(scores))
    order = np.argsort(prediction, kind="stable")
    target = np.concatenate([sample.target for sample in samples])[order]
    cases = np.concatenate([sample.cases(None) for sample in samples])[order]
    prediction, n_cases = prediction[order], cases.sum()
    residual, rank = target - prediction, np.cumsum(cases) - cases / 2
    if n_cases < 2 * HANDFUL or not np.isfinite(residual).all():
        return None

    # Parts of equal size, except that equal predictions stay together.
    n_parts = int(np.clip(n_cases // _CASES_FOR_A_SCALE, 1, _MOST_SCALES))
    rank_of_first_equal = rank[np.searchsorted(prediction, prediction)]
    part = np.unique(rank_of_first_equal * n_parts // n_cases, return_inverse=True)[1]
    sums = np.array([np.bincount(part, cases * values) for values in (prediction, abs(residual), rank)])
    tabulated, scales, middle_ranks = sums / np.bincount(part, cases)
    scales = _rounded(scales)
    scale = scale_at(prediction, tabulated, scales)
    normalised = np.divide(residual, scale, out=np.zeros(len(scale)), where=scale > 0)

    tails = _TAILS[_TAILS * (n_cases + 1) >= 1]
    levels = np.concatenate([tails, [0.5], 1 - tails[::-1]])
    reach, quantiles, zeros = min(_CASES_FOR_QUANTILES, n_cases) / 2, [], []
    for number, middle in enumerate(middle_ranks.clip(reach, n_cases - reach)):
        is_near = (np.abs(rank - middle) <= reach) | (part == number)
        quantiles.append(_rounded(_conformal_quantiles(normalised[is_near], cases[is_near], levels)))
        zeros.append(np.average(target[part == number] == 0, weights=cases[part == number]))
    is_whole = family.power == 1 and bool((target == np.round(target)).all())
    shares_of_zeros = _rounded(np.array(zeros)) if target.min() >= 0 else None
    return Residuals(tabulated, scales, levels, tuple(quantiles), shares_of_zeros, is_whole)


def _conformal_quantiles(values: Vector, cases: Vector, levels: Vector) -> Vector:
    """A new value falls below the k-th of n with the chance k / (n + 1)."""
    order = np.argsort(values)
    ranks = np.cumsum(cases[order]) - (cases[order] - 1) / 2
    return np.interp(levels * (cases.sum() + 1), ranks, values[order])


def _rounded(values: Vector) -> Vector:
    return np.array([float(f"{value:.{_DIGITS}g}") for value in values])
