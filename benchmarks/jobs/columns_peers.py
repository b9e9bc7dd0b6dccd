"""`FILE K`: the seconds that other tools take to select K columns, from a loaded float64 matrix."""

import json
import sys
import timeit

import numpy as np
import scipy.linalg
from dppy.finite_dpps import FiniteDPP
from scipy.io import loadmat
from scipy.linalg.interpolative import interp_decomp
from scipy.sparse import csc_array
from scipy.sparse.linalg import svds
from skmatter.feature_selection import CUR


def dpp_ratios(matrix, values: np.ndarray, rows: np.ndarray) -> list[float]:
    """50 draws of the projection DPP of these right singular vectors, each with its Frobenius ratio."""
    total = (matrix**2).sum()
    best = total - np.sum(values**2)
    process = FiniteDPP("correlation", projection=True, K_eig_dec=(np.ones(len(values)), rows.T))
    state, ratios = np.random.RandomState(0), []
    for _ in range(50):
        columns = matrix[:, process.sample_exact(mode="GS", random_state=state)]
        basis = np.linalg.qr(columns if isinstance(columns, np.ndarray) else columns.toarray())[0]
        ratios.append(np.sqrt((total - np.sum((matrix.T @ basis) ** 2)) / best))
    return ratios


def main() -> None:
    matrix, k = loadmat(sys.argv[1])["X"].astype(np.float64), int(sys.argv[2])

    def after_full_svd() -> None:
        _, values, rows = np.linalg.svd(matrix, full_matrices=False)
        dpp_ratios(csc_array(matrix), values[:k], rows[:k])

    def after_truncated_svd() -> None:
        compressed = csc_array(matrix)
        dpp_ratios(compressed, *svds(compressed, k, rng=0)[1:])

    works = {
        "full SVD and DPPy": after_full_svd,
        "truncated SVD and DPPy": after_truncated_svd,
        "scipy's pivoted QR": lambda: scipy.linalg.qr(matrix, mode="r", pivoting=True, check_finite=False),
        "skmatter's CUR": lambda: CUR(n_to_select=k, random_state=np.random.default_rng(0)).fit(matrix),
        "scipy.linalg.interpolative": lambda: interp_decomp(matrix, k),
    }
    print(json.dumps({name: min(timeit.repeat(work, number=1, repeat=2)) for name, work in works.items()}))


if __name__ == "__main__":
    main()
