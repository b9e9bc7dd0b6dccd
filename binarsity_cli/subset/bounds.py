"""What theory promises for each method, as squared ratios to the best rank-k error.

Numbers in brackets are the equations of Belhadji, Bardenet and Chainais's talk. The rank must exceed k.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from binarsity_cli.subset.samplers import high_leverage_columns, log_symmetric_polynomials
from binarsity_cli.subset.spectrum import Spectrum


@dataclass(frozen=True)
class Bound:
    name: str
    norm: Literal["frobenius", "spectral"]
    claim: Literal["always", "mean", "exact mean", "quantile"]
    """Which statistic of the squared ratio is at most `value` (equal to it, for an exact mean)."""
    value: float
    probability: float | None = None
    """The level of a quantile."""
    vacuous: bool = False
    """The theorem says nothing with so few samples."""

    def observed(self, squared_ratios: list[float]) -> float:
        if self.probability is not None:
            return float(np.quantile(squared_ratios, self.probability, method="inverted_cdf"))
        return float(np.max(squared_ratios) if self.claim == "always" else np.mean(squared_ratios))


def method_bounds(method: str, spectrum: Spectrum, samples: int, theta: float | None = None) -> list[Bound]:
    """Every bound that applies to the method; none when the best error is zero."""
    if spectrum.is_exact:
        return []
    match method:
        case "dpp-swap" | "derandomized":
            return [Bound("k + 1", "frobenius", "always", spectrum.k + 1)]
        case "dpp":
            return dpp_bounds(spectrum) if theta is None else conditioned_dpp_bounds(spectrum, theta)
        case "volume":
            return volume_bounds(spectrum)
        case "length-squared":
            return [length_squared_bound(spectrum, samples)]
        case "leverage":
            return [leverage_bound(spectrum.k, samples)]
    return []


def length_squared_bound(spectrum: Spectrum, samples: int, failure: float = 0.1) -> Bound:
    """(3): the error exceeds the best by at most M |X|^2 (Drineas et al. 2004)."""
    slack = 2 * (1 + math.sqrt(8 * math.log(2 / failure))) * math.sqrt(spectrum.k / samples)
    total = 1 + float(np.sum(spectrum.values[: spectrum.k] ** 2)) / spectrum.best_frobenius_squared
    return Bound("(3) length squared", "frobenius", "quantile", 1 + slack * total, 1 - failure, slack >= 1)


def leverage_bound(k: int, samples: int) -> Bound:
    """(4), as Belhadji et al. 2020 quote it: 3200 k^2 / e^2 samples give 1 + e with probability 0.7."""
    excess = k * math.sqrt(3200 / samples)
    return Bound("(4) leverage", "frobenius", "quantile", 1 + excess, 0.7, excess > 1)


def volume_bounds(spectrum: Spectrum) -> list[Bound]:
    k, width = spectrum.k, len(spectrum.right)
    return [
        Bound("(5) k + 1", "frobenius", "mean", k + 1),
        Bound("(6) (d - k)(k + 1)", "spectral", "mean", (width - k) * (k + 1)),
        Bound("exact expectation", "frobenius", "exact mean", volume_expectation(spectrum)),
    ]


def volume_expectation(spectrum: Spectrum) -> float:
    """The mean squared Frobenius ratio of volume sampling, from a whole spectrum: (k + 1) e_{k+1} / e_k."""
    assert spectrum.whole
    k = spectrum.k
    logs = log_symmetric_polynomials(spectrum.values, k + 1)[:, -1]
    return (k + 1) * math.exp(logs[k + 1] - logs[k]) / spectrum.best_frobenius_squared


def dpp_bounds(spectrum: Spectrum) -> list[Bound]:
    spread = spectrum.k * (spectrum.sparsity - spectrum.k)
    return [
        Bound("k + 1", "frobenius", "mean", spectrum.k + 1),
        *_sparsity_bounds(spectrum, spread, "(12) sparsity", "(13) sparsity"),
    ]


def conditioned_dpp_bounds(spectrum: Spectrum, theta: float) -> list[Bound]:
    """Belhadji et al. 2020, theorem 19."""
    spread = (len(high_leverage_columns(spectrum, theta)) + 1 - spectrum.k) * (spectrum.k - 1 + theta)
    return _sparsity_bounds(spectrum, spread, "effective sparsity", "effective sparsity")


def _sparsity_bounds(
    spectrum: Spectrum, spread: float, frobenius_name: str, spectral_name: str
) -> list[Bound]:
    first_share = spectrum.best_spectral_squared / spectrum.best_frobenius_squared  # flatness / (d - k)
    return [
        Bound(frobenius_name, "frobenius", "mean", 1 + spread * first_share),
        Bound(spectral_name, "spectral", "mean", 1 + spread),
    ]
