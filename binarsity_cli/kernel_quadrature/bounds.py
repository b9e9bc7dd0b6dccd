"""Bounds on the squared error of k nodes with optimal weights, for g of unit norm.

Sources: Belhadji, Bardenet and Chainais, "Kernel quadrature with DPPs" (2019), and Belhadji, "An analysis of
Ermakov-Zolotukhin quadrature using kernels" (2021).
"""

import sys
from dataclasses import dataclass

import numpy as np

from binarsity_cli.kernel_quadrature.targets import WeightFunction


@dataclass(frozen=True)
class Bounds:
    next_eigenvalue: float
    """sigma_{k+1}. No k nodes have a smaller supremum over g."""
    eigenvalue_tail: float
    """r_k."""
    dpp_mean: float
    """Bounds the mean over DPP draws for this g: r_k if phi_1..phi_k span g, else 4 r_k (2021)."""
    dpp_mean_2019: float
    """Bounds the same mean: 2 sigma_{k+1} + 2 (|g_1| + ... + |g_k|)^2 k r_k."""
    dpp_mean_supremum: float
    """Bounds the mean over DPP draws of the supremum over g: sigma_{k+1} + k r_k."""


def error_bounds(g: WeightFunction, k: int) -> Bounds:
    eigenvalue = float(g.space.eigenvalues(k + 1)[-1])
    tail = max(g.space.eigenvalue_tail(k), sys.float_info.min)  # an upper bound must not underflow to zero
    head = g.coefficients(k)
    return Bounds(
        next_eigenvalue=eigenvalue,
        eigenvalue_tail=tail,
        dpp_mean=tail if g.spanned_by(k) else 4 * tail,
        dpp_mean_2019=max(2 * eigenvalue + 2 * float(np.abs(head).sum()) ** 2 * k * tail, sys.float_info.min),
        dpp_mean_supremum=eigenvalue + k * tail,
    )
