"""The laws of volume sampling and of the projection DPP, from every subset of a small matrix."""

import itertools
import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.oracle.workers import Workers

_MOST_SUBSETS = 100_000
_MOST_WORK = 1e9
_CELLS_PER_BATCH = 1_000_000


@dataclass(frozen=True)
class Enumeration:
    subsets: Indices
    """Shape (C(d, k), k)."""
    laws: dict[str, Vector]
    """Of `volume` and `dpp`. The second is det(V_k[S])^2, not normalised."""
    errors: dict[str, Vector]
    """The squared residuals, by norm."""

    def inclusion(self, method: str) -> np.ndarray:
        """The probability that each column is in the subset."""
        return np.bincount(self.subsets.ravel(), np.repeat(self.laws[method], self.subsets.shape[1]))


def all_subsets(count: int, k: int) -> Indices:
    return np.array(list(itertools.combinations(range(count), k)))


def is_enumerable(height: int, width: int, k: int) -> bool:
    count = math.comb(width, k)
    return count <= _MOST_SUBSETS and count * height * height * max(height, width) <= _MOST_WORK


def enumerate_subsets(dense: Matrix, leading: Matrix, workers: Workers) -> Enumeration:
    subsets = all_subsets(*leading.shape)
    batches = np.array_split(subsets, min(len(subsets), 1 + len(subsets) * dense.size // _CELLS_PER_BATCH))
    log_volumes, frobenius, spectral = np.hstack(
        workers.map("subsets", partial(_measure, dense), batches, heavy=True)
    )
    laws = {"volume": softmax(log_volumes), "dpp": np.linalg.det(leading[subsets]) ** 2}
    return Enumeration(subsets, laws, {"frobenius": frobenius, "spectral": spectral})


def _measure(dense: Matrix, subsets: Indices) -> Matrix:
    """log det(C'C) and both residuals. Those of dependent columns are wrong, but have probability zero."""
    basis, triangle = np.linalg.qr(dense.T[subsets].mT)
    residual = dense - basis @ (basis.mT @ dense)
    with np.errstate(divide="ignore"):
        log_volumes = 2 * np.log(np.abs(np.diagonal(triangle, axis1=1, axis2=2))).sum(axis=1)
    spectral = np.linalg.eigvalsh(residual @ residual.mT)[:, -1]
    return np.array([log_volumes, np.sum(residual**2, axis=(1, 2)), spectral])
