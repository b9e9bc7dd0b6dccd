"""The direction that suits an ordered column, given the others: to choose it, or to question the user's."""

from dataclasses import replace

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.solver.basis import Basis
from binarsity_cli.model.solver.lasso import ProximalNewton
from binarsity_cli.model.solver.path import coarse_grid
from binarsity_cli.model.solver.problem import Fit, Point, Problem
from binarsity_cli.model.solver.rules.block import RuleBlock
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.training.data import TrainingData

_PILOT_DEVIATIONS = 1.5
_PILOT_STEPS, _PILOT_TOLERANCE = 300, 0.2
_CLEAR_DEVIATIONS = 3.0


def with_directions(problem: Problem) -> Problem:
    """It reads the targets of the problem's training rows alone, so each fold decides for itself.

    A pilot fit, free of the constraints, gives each bin a working response: its effect after one Newton
    iteration for that bin alone. The direction is that of the better isotonic regression of those.
    """
    basis, pilot = problem.basis, _pilot(problem)
    effects = problem.design.bin_effects(pilot.coefficients)
    curvatures = problem.total_at(Shard.bin_curvatures, pilot.coefficients)
    columns = list(basis.columns)
    for number, (layout, start) in enumerate(zip(basis.columns, basis.starts[1:].tolist(), strict=False)):
        seen = start + np.flatnonzero(curvatures[start : start + layout.n_chain] > 0)
        if not (layout.direction or layout.n_levels) and layout.given_ramps is None and len(seen):
            weights = curvatures[seen] / problem.total_weight
            responses = effects[seen] - pilot.bin_gradient[seen] / weights
            rises = _misfit(responses, weights) <= _misfit(-responses, weights)
            columns[number] = replace(layout, direction=1 if rises else -1)
    return problem.with_design(problem.design.with_block(Basis(columns, basis.penalty, basis.support)))


def opposed_columns(data: TrainingData, fit: Fit) -> dict[str, str]:
    """The flag of each column that has no step only because it was constrained the wrong way.

    A column that a rule uses is not among them: it has an effect, in the direction that was asked for.
    """
    if not any(layout.direction for layout in data.layouts):
        return {}
    point, basis, flags = fit.point, fit.point.design.steps, {}
    jumps = point.design.as_steps(point.coefficients)
    slope_variance, _ = data.rows.total(Shard.noise_sums, point.family, None, point.effects)
    deviations = min(_CLEAR_DEVIATIONS, 0.7 * data.rows.n_cases**0.5)  # A tiny table cannot reach more.
    least = max(fit.strength, deviations * slope_variance**0.5 / data.layouts[0].counts.sum())
    rules = point.design.sparse(point.coefficients).used_keys(RuleBlock.kind)
    in_rules = {clause.column for rule in rules for clause in rule}
    for number, (column, layout) in enumerate(zip(data.encoding.columns, data.layouts, strict=True)):
        if number in in_rules:
            continue
        start = basis.starts[number + 1]
        chain = slice(start, start + layout.n_chain)
        against = layout.direction * point.gradient[chain] / basis.scale[chain]
        if not jumps[chain].any() and against.max(initial=0) > least:
            flags[column.name] = "--increasing" if layout.direction > 0 else "--decreasing"
    return flags


def _pilot(problem: Problem) -> Point:
    """The lasso, down to the lambda at which noise starts to come in freely."""
    solver, point = ProximalNewton(problem, is_rough=True), problem.null
    for strength in coarse_grid(problem):
        fit = solver.solve(strength, _PILOT_TOLERANCE)
        point = fit.point
        fits_noise = strength < _PILOT_DEVIATIONS * problem.gradient_error(point.coefficients)
        if fits_noise or fit.binarsity > _PILOT_STEPS:
            break
    return point


def _misfit(values: Vector, weights: Vector) -> float:
    """Of the best rising fit, by pooling adjacent violators. Importing scipy's would outlast most fits."""
    starts = np.arange(len(values))
    while True:
        means = np.add.reduceat(weights * values, starts) / np.add.reduceat(weights, starts)
        rises = np.append(True, means[1:] > means[:-1])
        if rises.all():
            return float(weights @ (values - means.repeat(np.diff(starts, append=len(values)))) ** 2)
        starts = starts[rises]
