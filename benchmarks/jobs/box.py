"""Errors and intervals of means on a box, and the time of a fit beside scikit-learn's Gaussian process."""

import json
import sys
import time
import warnings
from collections.abc import Callable, Iterator

import numpy as np

from binarsity_cli.base.arrays import Array, Vector
from binarsity_cli.kernel_quadrature.box.check import check
from binarsity_cli.kernel_quadrature.box.inputs import Box, parse_box
from binarsity_cli.kernel_quadrature.box.placement import independent_nodes, sobol_nodes
from binarsity_cli.kernel_quadrature.box.surface import Surface
from binarsity_cli.parallel.blas import one_blas_thread
from experiments.integrands import Integrand, assorted, borehole, friedman, genz, ishigami

Experiment = Callable[[Integrand, Box, int, np.random.Generator], tuple[Array, Vector]]


def _clean(integrand: Integrand, box: Box, k: int, rng: np.random.Generator) -> tuple[Array, Vector]:
    points = sobol_nodes(box, k, rng)
    return points, integrand.function(points)


def _noisy(integrand: Integrand, box: Box, k: int, rng: np.random.Generator) -> tuple[Array, Vector]:
    points, values = _clean(integrand, box, k, rng)
    return points, rng.normal(values, values.std() / 10)


def _rounded(integrand: Integrand, box: Box, k: int, rng: np.random.Generator) -> tuple[Array, Vector]:
    points, values = _clean(integrand, box, k, rng)
    return points.round(2), values


def _uneven(integrand: Integrand, box: Box, k: int, rng: np.random.Generator) -> tuple[Array, Vector]:
    points = independent_nodes(box, k, rng)
    points[: k // 2] /= 3
    return points, integrand.function(points)


def _standard() -> Iterator[Integrand]:
    yield from (ishigami(), borehole())
    for dim in (2, 4, 6, 8):
        yield from genz(dim, np.random.default_rng(dim))


def _case(integrand: Integrand, k: int, seeds: int, experiment: Experiment = _clean) -> dict[str, object]:
    box, rows = parse_box(integrand.ranges), []
    for seed in range(seeds):
        rng = np.random.default_rng([seed, k, *integrand.name.encode()])
        points, values = experiment(integrand, box, k, rng)
        surface = Surface(box, points, values)
        new_points, new_values = (_noisy if experiment is _noisy else _clean)(integrand, box, 128, rng)
        predicted, bounds = surface.at(new_points)
        rows.append(
            {
                "error": surface.mean.integral - integrand.mean,
                "plain_error": values.mean() - integrand.mean,
                "covered": bool(surface.mean.interval[0] <= integrand.mean <= surface.mean.interval[1]),
                "half_width": (surface.mean.interval[1] - surface.mean.interval[0]) / 2,
                "points_covered": np.mean(np.abs(predicted - new_values) <= bounds),
                "warned": bool(check(surface, str).doubts),
            }
        )
    name = integrand.name + ("" if experiment is _clean else f", {experiment.__name__[1:]}")
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    return {"name": name, "dim": box.dim, "k": k, "smooth": integrand.smooth, **columns}


def standard(k: int, seeds: int) -> object:
    return [_case(integrand, k, seeds) for integrand in _standard()]


def others(k: int, seeds: int) -> object:
    flawed = [_case(friedman(), k, seeds, experiment) for experiment in (_noisy, _rounded, _uneven)]
    return [_case(integrand, k, seeds) for integrand in assorted()] + flawed


def speed(k: int, dim: int) -> object:
    """CPU seconds for each function. The peer has one start, and the inputs scaled to the unit cube."""
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

    warnings.simplefilter("ignore")
    seconds: dict[str, list[float]] = {"ours": [], "peer": []}
    for integrand in _standard():
        if (box := parse_box(integrand.ranges)).dim == dim:
            points, values = _clean(integrand, box, k, np.random.default_rng(0))
            kernel = ConstantKernel() * RBF(np.ones(dim)) + WhiteKernel(1e-4, (1e-10, 1))
            start = time.process_time()
            GaussianProcessRegressor(kernel, normalize_y=True).fit((box.to_standard(points) + 1) / 2, values)
            middle = time.process_time()
            _ = Surface(box, points, values).mean
            seconds["ours"].append(time.process_time() - middle)
            seconds["peer"].append(middle - start)
    return seconds


if __name__ == "__main__":
    work = {"standard": standard, "others": others, "speed": speed}[sys.argv[1]]
    with one_blas_thread():
        print(json.dumps(work(*map(int, sys.argv[2:]))))
