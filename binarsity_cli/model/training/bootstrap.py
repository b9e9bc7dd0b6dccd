"""`fit --bootstrap`: the whole fit again, validation included, on resamples of the cases.

The candidate cuts and the penalty weights use no target, and stay those of the table. So every resample has
effects for the same fine bins, and can be compared with the model bin by bin.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from binarsity_cli.base.arrays import Matrix, Vector
from binarsity_cli.base.errors import InputError
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Bins, Intervals
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.stability import Band, Bootstrap, CutStability, Stability
from binarsity_cli.model.fitted.term import ColumnTerm
from binarsity_cli.model.scoring.shared import recoding
from binarsity_cli.model.solver.basis import ColumnLayout
from binarsity_cli.model.solver.problem import Fit
from binarsity_cli.model.solver.rules.block import RuleBlock
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.solver.speed import LASSO_CELLS_WORTH_THREADS, Speed
from binarsity_cli.model.solver.storage import Spill
from binarsity_cli.model.training.data import Resources, TrainingData
from binarsity_cli.model.training.matching import SPREAD, Curve, follow_cuts
from binarsity_cli.model.training.resampling import gathered, resampled
from binarsity_cli.model.training.separation import final_fit
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.tuning import choose
from binarsity_cli.parallel.choice import runner_for

_FOLDS = 3
"""Unless the user chose the folds, a resample is validated on so many of them."""
_MOST_DRAWS = 20
"""For each resample. A draw that lacks a label is made again."""
_DIGITS = 5


@dataclass(frozen=True)
class _Outcome:
    """What is kept of one fit. Columns are given by their numbers."""

    n_steps: int
    used: set[int]
    rule_sets: set[frozenset[int]]
    curves: dict[int, Curve]

    @classmethod
    def of(cls, fit: Fit, wanted: Sequence[int]) -> "_Outcome":
        design, coefficients = fit.point.design, fit.point.coefficients
        rules = design.sparse(coefficients).used_keys(RuleBlock.kind)
        rule_sets = {frozenset(clause.column for clause in rule) for rule in rules}
        curves = Curve.of_columns(fit.point)
        used = {number for number, curve in enumerate(curves) if curve.effects.any()}.union(*rule_sets)
        return cls(fit.binarsity, used, rule_sets, {number: curves[number].compact() for number in wanted})


def with_stability(
    model: StepModel, fit: Fit, data: TrainingData, settings: FitSettings, resources: Resources
) -> StepModel:
    number_of = {column.name: number for number, column in enumerate(data.encoding.columns)}
    wanted = [number_of[term.name] for term in model.terms if isinstance(term, ColumnTerm)]
    original, outcomes = _Outcome.of(fit, wanted), _fit_resamples(data, settings, resources, wanted)

    def share_using(number: int) -> float:
        return sum(number in outcome.used for outcome in outcomes) / len(outcomes)

    slope_variance, curvature = data.rows.total(Shard.noise_sums, fit.point.family, None, fit.point.effects)
    noise, by_term = float(np.sqrt(slope_variance) / curvature), {}
    for term in model.terms:
        if not isinstance(term, ColumnTerm):
            numbers = frozenset(number_of[column.name] for column in term.columns)
            kept = sum(numbers in outcome.rule_sets for outcome in outcomes) / len(outcomes)
            by_term[term.column_names] = Stability(kept, [])
            continue
        number = number_of[term.name]
        column, layout = data.encoding.columns[number], data.layouts[number]
        curves = [outcome.curves[number] for outcome in outcomes]
        cuts = _cuts(term, column, layout, noise, original.curves[number], curves)
        by_term[term.column_names] = Stability(share_using(number), cuts, _band(term, column, layout, curves))

    dropped = [item.column for item in model.dropped if item.column in number_of]
    shares = {name: share_using(number_of[name]) for name in dropped}
    fewest, most = np.quantile([outcome.n_steps for outcome in outcomes], SPREAD, method="nearest").tolist()
    record = Bootstrap(
        len(outcomes), (fewest, most), {name: share for name, share in shares.items() if share}
    )
    return replace(model, bootstrap=record, stability=by_term)


def _fit_resamples(
    data: TrainingData, settings: FitSettings, resources: Resources, wanted: Sequence[int]
) -> list[_Outcome]:
    """Side by side, each on one thread. Threads would only hinder each other on a small table."""
    assert settings.bootstrap is not None
    if settings.folds is None and not settings.splits:
        data = replace(data, held_out=data.held_out[:_FOLDS])
    is_large = data.rows.n_rows * len(data.layouts) >= LASSO_CELLS_WORTH_THREADS
    threads = resources.threads if is_large or resources.client else 1
    work = partial(
        _fit_resample, gathered(data), settings, resources.memory // threads, resources.speed, wanted
    )
    outcomes: list[_Outcome] = []
    resources.progress("Resampling", 0.0)
    with runner_for(threads, resources.client) as runner:
        for outcome in runner.map(work, range(settings.bootstrap), per_task=2):
            outcomes.append(outcome)
            resources.progress("Resampling", len(outcomes) / settings.bootstrap)
    return outcomes


def _fit_resample(
    data: TrainingData, settings: FitSettings, memory: int, speed: Speed, wanted: Sequence[int], number: int
) -> _Outcome:
    for draw in range(_MOST_DRAWS):
        with Spill(memory) as spill:
            drawn = resampled(data, settings.seed, number * _MOST_DRAWS + draw, spill, speed)
            if drawn is not None:
                _, fit = final_fit(drawn, choose(drawn, settings, Resources(speed=speed)))
                return _Outcome.of(fit, wanted)
    raise InputError("the cases or events are too few to be resampled.", "Leave it out.", "--bootstrap")


def _cuts(
    term: ColumnTerm,
    column: BinnedColumn,
    layout: ColumnLayout,
    noise: float,
    original: Curve,
    resamples: Sequence[Curve],
) -> list[CutStability]:
    """An edge has the number of the fine bin that it starts."""
    fine, fused = column.bins, term.column.bins
    if layout.forced or not layout.penalised:  # The user chose its cuts.
        return []
    if isinstance(fine, Intervals) and isinstance(fused, Intervals):
        edges, places = np.searchsorted(fine.cuts, fused.cuts) + 1, fused.cuts.tolist()
    elif column.spec.order:
        edges = 1 + np.flatnonzero(np.abs(original.jumps[1:]).max(axis=1))
        places = [column.labels()[edge] for edge in edges]
    else:
        return []
    followed = follow_cuts(edges, layout, noise, original, resamples)
    return [
        CutStability(place, found, span and _bounds(fine, *span))
        for place, (found, span) in zip(places, followed, strict=True)
    ]


def _bounds(bins: Bins, first_edge: int, last_edge: int) -> tuple[float | str, float | str]:
    """A true cut may lie inside the bin on either side, unless that holds one level or one whole number."""
    if not isinstance(bins, Intervals):
        return bins.levels[first_edge], bins.levels[last_edge]
    cuts = bins.cuts.tolist()
    low, high = cuts[first_edge - 1], cuts[last_edge - 1]
    below, above = cuts[max(first_edge - 2, 0)], cuts[min(last_edge, len(cuts) - 1)]
    if bins.integer:
        return min(low, float(np.ceil(below)) + 1), max(high, float(np.ceil(above)) - 1)
    return below, above


def _band(term: ColumnTerm, column: BinnedColumn, layout: ColumnLayout, resamples: Sequence[Curve]) -> Band:
    effects = np.array([curve.effects for curve in resamples])
    if not isinstance(column.bins, Intervals):  # The term lacks the levels that it withholds.
        codes = recoding(column.bins, term.column.bins)[: len(layout.counts)]
        is_shown = codes < term.column.bins.size
        effects = effects[:, np.flatnonzero(is_shown)[np.argsort(codes[is_shown])]]
    low, high = np.quantile(effects.astype(np.float64), SPREAD, axis=0)
    return Band(_rounded(low), _rounded(high))


def _rounded(effects: Matrix) -> Vector:
    """In the shape of a term's effects."""
    rounded = np.array([float(f"{effect:.{_DIGITS}g}") for effect in effects.ravel()]).reshape(effects.shape)
    return rounded[:, 0] if effects.shape[1] == 1 else rounded
