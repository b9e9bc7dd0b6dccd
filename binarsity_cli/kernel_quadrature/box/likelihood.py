"""The kernel that suits some values, by restricted maximum likelihood.

With n values, the scale at its best s2, and C the covariance of their contrasts, L-BFGS-B minimises
(n - 1) log s2 + log det C, plus a weak prior that shrinks the inputs' parameters towards their mean.
The parameters are log g_j and log r_j for each input, then s and the log of the nugget.
"""

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from binarsity_cli.base.arrays import Array, Vector
from binarsity_cli.kernel_quadrature.box import kernel
from binarsity_cli.kernel_quadrature.box.system import System

_STARTS = ((-1.5, 2, -12), (-0.1, 2, -4))
"""log r, s and the log nugget of a smooth function, and of a rough or noisy one."""
_GAIN_SPREAD, _RATIO_SPREAD = 1.5, 0.4
"""How far the inputs' log g and log r are expected to differ. It steadies a fit to few runs."""
_TRIAL_STEPS, _FINAL_STEPS = 4, 50
"""Each start takes a few steps, and only the one that leads goes on."""
_PATIENCE, _NEGLIGIBLE = 3, 0.5
"""A search ends when that many steps together lower the deviance by less than this."""


def likeliest_system(features: Array, values: Vector, has_noise: bool, most_searched: int | None) -> System:
    """The values must vary, and be of moderate size."""
    searched = np.arange(len(values))
    if most_searched and len(values) > most_searched:
        searched = np.random.default_rng(0).permutation(searched)[:most_searched]
        searched[:2] = values.argmin(), values.argmax()
        searched = np.unique(searched)
    return _system(
        _likeliest_parameters(features.take(searched, axis=1), values[searched], has_noise), features
    )


def _likeliest_parameters(features: Array, values: Vector, has_noise: bool) -> Vector:
    dim = len(features)
    # A negative s lets the spectrum peak above degree 1. Over many inputs the product could then overflow.
    least_power = -3 if dim <= 12 else 0
    bounds = [(-25, 1)] * dim + [(-8, 0)] * dim + [(least_power, 10), (-36, 8 if has_noise else -30)]

    def search(start: Vector, steps: int) -> OptimizeResult:
        history = []

        def stop_when_stalled(intermediate_result: OptimizeResult) -> None:
            # L-BFGS-B's own test looks at one step, and a single short one can come far from the optimum.
            history.append(intermediate_result.fun * len(values))
            if len(history) > _PATIENCE and history[-1 - _PATIENCE] - history[-1] < _NEGLIGIBLE:
                raise StopIteration

        options = {"maxiter": steps, "maxls": 6, "maxcor": 30}
        return minimize(
            deviance,
            start,
            (features, values),
            "L-BFGS-B",
            jac=True,
            bounds=bounds,
            callback=stop_when_stalled,
            options=options,
        )

    starts = [np.r_[[-np.log(dim)] * dim, [log_ratio] * dim, rest] for log_ratio, *rest in _STARTS]
    leader = min((search(start, _TRIAL_STEPS) for start in starts), key=lambda trial: trial.fun)
    return search(leader.x, _FINAL_STEPS).x


def deviance(parameters: Vector, features: Array, values: Vector) -> tuple[float, Vector]:
    """Minus twice the log posterior for each run, with the scale at its best, and its gradient."""
    system = _system(parameters, features)
    coefficients = system.coefficients(values)
    scale = system.scale(values)
    slope = system.lower_precision() - np.outer(coefficients, coefficients / scale)
    by_spectrum = kernel.gram_gradient(system.spectrum, features, slope)
    gradient = np.r_[kernel.decay_gradient(by_spectrum), np.trace(slope) * system.nugget]
    # Student's law with 3 degrees of freedom about the inputs' mean lets one input be unlike the rest.
    spreads = np.array([[_GAIN_SPREAD], [_RATIO_SPREAD]])
    by_input = parameters[:-2].reshape(2, -1)
    apart = (by_input - by_input.mean(axis=1, keepdims=True)) / spreads
    prior_gradient = 8 * apart / (3 + apart**2) / spreads
    gradient[:-2] += (prior_gradient - prior_gradient.mean(axis=1, keepdims=True)).ravel()
    total = (system.size - 1) * np.log(scale) + system.log_determinant + 4 * np.log1p(apart**2 / 3).sum()
    return total / system.size, gradient / system.size


def _system(parameters: Vector, features: Array) -> System:
    log_gains, log_ratios = parameters[:-2].reshape(2, -1)
    spectrum = kernel.decaying_spectrum(log_gains, log_ratios, parameters[-2])
    return System(features, spectrum, np.exp(parameters[-1]))
