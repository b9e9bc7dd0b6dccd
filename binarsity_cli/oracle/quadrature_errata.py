"""Counterexamples to claims of the talk on quadrature."""

import itertools
import math

import numpy as np

from binarsity_cli.kernel_quadrature.catalog import make_space
from binarsity_cli.kernel_quadrature.samplers import grid_nodes
from binarsity_cli.oracle.verdicts import Erratum, certain


def quadrature_errata() -> list[Erratum]:
    return [_density(), _unsquared_bound(), _korobov_exponent()]


def _density() -> Erratum:
    space, k, side = make_space("sobolev"), 3, 4  # Four points integrate frequencies up to 3 exactly.
    values = space.eigenfunctions(grid_nodes(space, side), k).T
    mass = float(np.mean(np.linalg.det(values[list(itertools.product(range(side), repeat=k))]) ** 2))
    return Erratum(
        certain("(19)", "it is a probability density, so its integral <= 1", mass, 1, space=space.title, k=k),
        "Divide by k!.",
    )


def _unsquared_bound() -> Erratum:
    space, k = make_space("sobolev", order=3), 5
    eigenvalue = float(space.eigenvalues(k + 1)[-1])
    return Erratum(
        certain(
            "(20) as printed",
            "mean of sup_g err <= 2 sigma_(k+1) + k r_k, though no nodes get below sqrt(sigma_(k+1))",
            math.sqrt(eigenvalue),
            2 * eigenvalue + k * space.eigenvalue_tail(k),
            space=space.title,
            k=k,
        ),
        "Square the norm. The bound then holds, even with sigma_(k+1) in place of 2 sigma_(k+1).",
    )


def _korobov_exponent() -> Erratum:
    space, ranks = make_space("korobov", 2, 1), np.array([100, 1000, 10_000])
    scaled = space.eigenvalues(int(ranks[-1])) * np.arange(1.0, ranks[-1] + 1) ** 2
    return Erratum(
        certain(
            "Korobov rate",
            "for s = 1, k^2 sigma_k is bounded: its value at k = 10,000 <= its maximum up to k = 100",
            scaled[-1],
            scaled[: ranks[0]].max(),
            space=space.title,
            k=ranks,
            over_printed_rate=scaled[ranks - 1],
            over_corrected_rate=scaled[ranks - 1] / np.log(ranks) ** 2,
        ),
        "The power of log k is 2s(d - 1), not 2(s - 1)d.",
    )
