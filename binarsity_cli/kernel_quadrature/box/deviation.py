"""The output's standard deviation, with an interval.

The interval holds what three checks allow: the functions that the fit's error may be, the change in the
squares when each run is predicted from the others, and the spread between replicates of the draws.
"""

import numpy as np

from binarsity_cli.base.arrays import Matrix, Vector
from binarsity_cli.kernel_quadrature.box.draws import REPLICATES, replicate_margin
from binarsity_cli.kernel_quadrature.box.emulator import MOMENT_DRAWS, Emulator, Outputs
from binarsity_cli.kernel_quadrature.box.surface import LEVEL, Surface

_ERROR_WIDENING = 2
"""A function is often harder in its tails than the kernel expects."""
_STANDARD_ERRORS = 3
"""Squares are skewed, so 2 would cover too seldom."""
_FAR = 1e-3
"""A share of the draws, which few sets of runs reach."""


def fitted_deviation(emulator: Emulator, outputs: Outputs, unit: float) -> tuple[float, float, float]:
    """The estimate and the ends of its interval. `unit` is of its size, so that no square overflows."""
    weights, origin = outputs.runs.weights[:MOMENT_DRAWS], np.median(emulator.left_out[0])
    runs, smooth = ((each.values[:MOMENT_DRAWS] - origin) / unit for each in (outputs.runs, outputs.smooth))
    estimate, noiseless = _variances(np.column_stack([runs, smooth]), weights)

    errors = _ERROR_WIDENING * outputs.errors / unit
    possible = _variances(smooth[:, None] + np.hstack([errors, -errors]), weights)
    least, middle, most = np.quantile(possible, [(1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2])
    # Every error adds variance, so the lower end is measured from their middle.
    by_kernel = [noiseless * least / (middle or 1), estimate + most - noiseless]

    centre = np.average(smooth, weights=weights)
    values, predicted = ((each - origin) / unit - centre for each in emulator.left_out)
    changes = (values**2 - predicted**2) * np.sqrt(emulator.surface.unknown)
    margin = _STANDARD_ERRORS * changes.std() / np.sqrt(len(changes))
    by_runs = [noiseless + changes.mean() - margin, noiseless + changes.mean() + margin]

    replicates = [_variances(runs[r::REPLICATES, None], weights[r::REPLICATES]) for r in range(REPLICATES)]
    by_draws = float(replicate_margin(np.hstack(replicates)))
    ends = [estimate, noiseless, *by_kernel, *by_runs]
    return _deviations(unit, estimate, max(min(ends) - by_draws, 0), max(ends) + by_draws)


def counted_deviation(surface: Surface) -> tuple[float, float, float]:
    """That of the runs themselves, with an interval that is even in its logarithm."""
    values = surface.values[surface.sample]
    estimate = low = high = 0.0
    if not surface.is_constant:
        squares = ((values - values.mean()) / surface.spread) ** 2
        variance = squares.sum() / (len(values) - 1)
        # Two equally likely values have squares that do not vary, and an uncertain variance all the same.
        relative_error = max(squares.std() / variance, 2 / np.sqrt(len(values))) / np.sqrt(len(values))
        factor = np.exp(_STANDARD_ERRORS * relative_error)
        estimate, low, high = _deviations(surface.spread, variance, variance / factor, variance * factor)
    if surface.plateau:
        share = min(surface.plateau.shares[1], 0.5)
        high = max(high, float(np.abs(surface.plateau.extremes).max() * np.sqrt(share * (1 - share))))
    return estimate, low, high


def far_share(outputs: Outputs, unit: float) -> float:
    """The part of the fitted function's variance that comes from its farthest values."""
    sample = outputs.smooth
    low, median, high = sample.quantiles(np.array([_FAR / 2, 0.5, 1 - _FAR / 2]))
    squares = sample.weights * ((sample.values - median) / unit) ** 2
    return float(squares[(sample.values < low) | (sample.values > high)].sum() / (squares.sum() or 1))


def _variances(columns: Matrix, weights: Vector) -> Vector:
    shares = weights / weights.sum()
    return shares @ (columns - shares @ columns) ** 2


def _deviations(unit: float, estimate: float, low: float, high: float) -> tuple[float, float, float]:
    return unit * estimate**0.5, unit * low**0.5, unit * high**0.5
