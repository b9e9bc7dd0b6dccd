"""Keeping a validated fit away from quasi-separation.

Where the variance grows faster than the mean, the loss of a zero falls almost in a straight line as its score
does. Once lambda is too small to hold a run of zeros, their effect drops without bound. The folds may even
gain by that, yet a single new claim among those rows costs more than all the others together.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from binarsity_cli.model.solver.design import Effects
from binarsity_cli.model.solver.path import margin
from binarsity_cli.model.solver.problem import Fit
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.training.data import TrainingData
from binarsity_cli.model.training.tuning import Choice

_WIDEST_GAP = 2.0
_NEGLIGIBLE = 0.01
"""A target below this share of the average acts like a zero."""
_ERRORS_FORGIVEN = 2.0


def final_fit(data: TrainingData, choice: Choice) -> tuple[Choice, Fit]:
    """The chosen model or, if that is quasi-separated, the next smaller one that validates about as well."""
    fit, validation = choice.solve(), choice.validation
    variance_outgrows_mean = (data.family.power or 0) > 1
    if validation is None or choice.alternative is None or not variance_outgrows_mean:
        return choice, fit
    if not _is_quasi_separated(data, fit):
        return choice, fit
    enough = choice.loss + _ERRORS_FORGIVEN * margin(validation.errors[validation.chosen])
    for index in np.flatnonzero(validation.losses[: validation.chosen] <= enough)[::-1].tolist():
        smaller = choice.alternative(index)
        safer = smaller.solve()
        if not _is_quasi_separated(data, safer):
            return replace(smaller, validation=structs.replace(validation, chosen=index)), safer
    return choice, fit


def _is_quasi_separated(data: TrainingData, fit: Fit) -> bool:
    """Whether some row scores far below every row that has an amount."""
    effects = fit.point.effects
    of_all, with_amount = np.min(list(data.rows.map(_lowest_scores, effects)), axis=0)
    return bool(of_all < with_amount - _WIDEST_GAP)


def _lowest_scores(shard: Shard, effects: Sequence[Effects]) -> tuple[float, float]:
    score, target = shard.score(effects), shard.target
    has_amount = target * len(target) > _NEGLIGIBLE * target.sum()
    return score.min(initial=np.inf), score.min(initial=np.inf, where=has_amount)
