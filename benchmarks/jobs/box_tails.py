"""Probabilities, quantiles and deviations on a box, against many fresh runs of each function."""

import json
import sys
from collections.abc import Iterator

import numpy as np
from scipy import stats

from binarsity_cli.base.arrays import Array
from binarsity_cli.kernel_quadrature.box.check import check
from binarsity_cli.kernel_quadrature.box.distribution import Figure, Tails, draw_count
from binarsity_cli.kernel_quadrature.box.inputs import parse_box
from binarsity_cli.kernel_quadrature.box.placement import sobol_nodes
from binarsity_cli.kernel_quadrature.box.surface import Surface
from binarsity_cli.parallel.blas import one_blas_thread
from experiments import tails
from experiments.tails import Simulation

RUNS = 128
PROBABILITIES = (0.05, 0.01, 0.001)
_REFERENCE_BITS = 21


def _reference_inputs(laws: list[str], rng: np.random.Generator) -> Array:
    """Straight from scipy's quantile functions."""
    shares = stats.qmc.Sobol(len(laws), rng=rng).random_base2(_REFERENCE_BITS) + 2.0**-31
    for axis, typed in enumerate(laws):
        name, *words = typed.split(":")
        if "=" in typed:
            settings = (setting.split("=") for setting in words[0].split(","))
            law = getattr(stats, name)(**{key: float(value) for key, value in settings})
        elif name in ("log", "normal"):
            law = {"log": stats.loguniform, "normal": stats.norm}[name](*map(float, words))
        else:
            law = stats.uniform(float(name), float(words[0]) - float(name))
        if isinstance(law.dist, stats.rv_discrete):
            values = np.arange(law.support()[0], law.isf(1e-10) + 1)
            shares[:, axis] = values[np.searchsorted(law.cdf(values[:-1]), shares[:, axis])]
        else:
            shares[:, axis] = law.ppf(shares[:, axis])
    return shares


def _rows(simulation: Simulation, seeds: int) -> Iterator[dict[str, object]]:
    rng = np.random.default_rng([*simulation.name.encode(), len(simulation.laws)])
    reference = simulation.run(_reference_inputs(simulation.laws, rng), rng)
    thresholds = np.quantile(reference, 1 - np.array(PROBABILITIES), method="inverted_cdf")
    # Where many outputs tie with the quantile, none may pass it. Then the threshold is just below them.
    passed = [t if np.mean(reference > t) >= 0.0009 else t - reference.std() / 100 for t in thresholds]
    shares, deviation = [np.mean(reference > threshold) for threshold in passed], reference.std()
    box = parse_box(simulation.ranges)
    for seed in range(seeds):
        points = sobol_nodes(box, RUNS, rng)
        values = simulation.run(points, rng)
        surface = Surface(box, points, values)
        found = Tails(surface, check(surface, str).unexplored, draw_count(surface), seed)
        case = {"name": simulation.name, "dim": box.dim, "kind": simulation.kind, "basis": found.basis.value}
        yield case | _row("deviation", found.deviation(), deviation, values.std(ddof=1), deviation)
        for level, quantile, threshold, share in zip(PROBABILITIES, thresholds, passed, shares, strict=True):
            plain = np.quantile(values, 1 - level)
            yield case | _row("quantile", found.quantile(1 - level), quantile, plain, deviation)
            if share <= 0.051:
                row = _row(
                    "probability", found.probability(threshold), share, np.mean(values > threshold), share
                )
                yield case | row | {"level": level}


def _row(figure: str, found: Figure, truth: float, plain: float, unit: float) -> dict[str, object]:
    low, high = found.interval
    return {
        "figure": figure,
        "error": abs(found.value - truth) / unit,
        "plain_error": abs(plain - truth) / unit,
        "covered": bool(low <= truth <= high),
        "half_width": (high - low) / 2 / unit,
    }


if __name__ == "__main__":
    simulations = {"tuning": tails.tuning, "held-out": tails.held_out}[sys.argv[1]]()
    with one_blas_thread():
        print(json.dumps([row for each in simulations for row in _rows(each, int(sys.argv[2]))]))
