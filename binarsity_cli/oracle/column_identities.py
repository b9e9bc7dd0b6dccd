"""Claims (1), (8), (10), (11) and (14) of the talk on column selection. Each side is computed on its own."""

import math
from collections.abc import Sequence

import numpy as np
import scipy.linalg
from scipy.special import logsumexp

from binarsity_cli.base.arrays import Indices
from binarsity_cli.oracle.enumeration import Enumeration, all_subsets
from binarsity_cli.oracle.verdicts import Check, certain, frequencies_match
from binarsity_cli.subset.matrix import Matrix
from binarsity_cli.subset.spectrum import Spectrum

_SUBSETS_TRIED = 5
_MIXTURE_WORK = 2e7


def mixture_identity(matrix: Matrix, k: int, subsets: Sequence[Indices], tolerance: float) -> Check:
    """(8) holds for any matrix, so a wide one is cut to the subset and as many columns as can be summed."""
    width = k + 1
    while (
        width < matrix.width and math.comb(width + 1, k) * (k**3 + 1000) <= _MIXTURE_WORK and width < k + 40
    ):
        width += 1
    longest = np.argsort(-matrix.squared_norms, kind="stable")
    differences = []
    for subset in subsets[:_SUBSETS_TRIED]:
        part = matrix.columns([*subset, *longest[~np.isin(longest, subset)]][:width])
        _, values, right = scipy.linalg.svd(part, full_matrices=False)
        chosen = all_subsets(len(values), k)
        terms = np.linalg.slogdet((values[:, None] * right[:, :k])[chosen]).logabsdet
        volume = np.log(np.abs(np.diag(np.linalg.qr(part[:, :k], mode="r")))).sum()
        differences.append(abs(math.expm1(logsumexp(2 * terms) - 2 * volume)))
    claim = "det(C'C) = sum over T of prod_T s_i^2 det(K(T)[S,S]): relative difference <= tolerance"
    return certain("(8) mixture", claim, max(differences), tolerance, columns=width)


def lower_bound(ratios: np.ndarray, tolerance: float) -> Check:
    """`ratios` are squared errors of k columns over the best of rank k, shape (norms, subsets)."""
    claim = "1 <= the least squared ratio of a subset of k columns"
    return certain("(1) lower bound", claim, 1 - tolerance, float(ratios.min()), subsets=ratios.shape[1])


def total_probability(enumeration: Enumeration, tolerance: float) -> Check:
    difference = abs(float(enumeration.laws["dpp"].sum()) - 1)
    claim = "sum of det(V_k[S])^2 over all S = 1: difference <= tolerance"
    return certain("(10) total", claim, difference, tolerance, subsets=len(enumeration.subsets))


def exact_inclusion(spectrum: Spectrum, enumeration: Enumeration, tolerance: float) -> Check:
    difference = float(np.abs(enumeration.inclusion("dpp") - spectrum.leverage).max())
    claim = "sum of det(V_k[S])^2 over the S that hold j = leverage of j: difference <= tolerance"
    return certain("(11) inclusion", claim, difference, tolerance, subsets=len(enumeration.subsets))


def sampled_inclusion(
    name: str, subsets: Sequence[Indices], probabilities: np.ndarray, level: float
) -> Check:
    counts = np.bincount(np.concatenate(subsets), minlength=len(probabilities))
    claim = "|share of draws that hold a column - its probability| <= what the binomial test allows"
    return frequencies_match(name, claim, counts, len(subsets), probabilities, level)


def angle_identity(spectrum: Spectrum, subsets: Sequence[Indices]) -> Check:
    """Both sides are taken to the power 1/k, since for large k they are too near zero to differ."""
    differences = []
    for subset in subsets[:_SUBSETS_TRIED]:
        axes = (np.arange(len(spectrum.leading))[:, None] == subset).astype(float)
        cosines = np.cos(scipy.linalg.subspace_angles(axes, spectrum.leading))
        log_determinant = np.linalg.slogdet(spectrum.leading[subset]).logabsdet
        if log_determinant / spectrum.k > math.log(1e-8) and cosines.min() > 1e-4:
            differences.append(
                abs(np.exp(2 * np.log(cosines).mean()) - np.exp(2 * log_determinant / spectrum.k))
            )
    claim = "prod cos^2 of the angles in R^d = det(V_k[S])^2: difference of k-th roots <= tolerance"
    return certain("(14) angles", claim, max(differences, default=math.nan), 1e-7, subsets=len(differences))
