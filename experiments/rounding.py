"""How far rounding alone moves the median of the double phase.

The method scales its candidates to length 1 and then runs pivoted QR, so every candidate ties for the first
pivot. `select-columns` takes the first one drawn, and LAPACK whichever rounding made longest. This script
runs LAPACK's form from several starts of the iterative SVD, which differ only in rounding, with the same
random draws each time.
"""

import sys
from pathlib import Path

import numpy as np
import scipy.io
import scipy.linalg
import scipy.sparse
from scipy.sparse.linalg import svds

from binarsity_cli.output.documents import json_text
from experiments import published
from experiments.boosting import VARIANTS, compare
from experiments.records import read_json

_STARTS = 8
_CANDIDATES_PER_COLUMN = 10


def double_phase_ratios(matrix: scipy.sparse.csc_array, k: int, draws: int, start: int) -> np.ndarray:
    """Frobenius errors over the best of rank k, shape (draws,)."""
    _, values, right = svds(matrix, k, v0=np.random.default_rng(start).normal(size=min(matrix.shape)))
    total, leverage = matrix.power(2).sum(), np.sum(right**2, axis=0)
    generator, squared_errors = np.random.default_rng(0), []
    for _ in range(draws):
        drawn = generator.choice(len(leverage), _CANDIDATES_PER_COLUMN * k, p=leverage / leverage.sum())
        _, pivots = scipy.linalg.qr(right[:, drawn] / np.sqrt(leverage[drawn]), mode="r", pivoting=True)
        basis = scipy.linalg.orth(matrix[:, drawn[pivots[:k]]].toarray())
        squared_errors.append(total - np.sum((matrix.T @ basis) ** 2))
    return np.sqrt(np.array(squared_errors) / (total - np.sum(values**2)))


def report_rounding(folder: Path, data: Path) -> None:
    selection = read_json(folder / "report.json")
    matrix = scipy.sparse.csc_array(scipy.io.loadmat(data)["X"].astype(float))
    draws = published.DRAWS * published.BOOSTED_ENTRIES
    runs = [double_phase_ratios(matrix, selection["k"], draws, start) for start in range(_STARTS)]
    medians = dict(zip(VARIANTS, published.MEDIANS[folder.name]["double-phase"], strict=True))
    document = {
        variant: [compare(ratios, variant, median) for ratios in runs] for variant, median in medians.items()
    }
    (folder / "rounding.json").write_text(json_text(document), encoding="utf-8")


if __name__ == "__main__":
    report_rounding(*map(Path, sys.argv[1:]))
