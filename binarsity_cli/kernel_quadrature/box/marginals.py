"""One input of a simulation: a name, a law in the user's units, a standard coordinate and its polynomials.

Here are the laws whose polynomials have a closed form. `continuous.py` and `discrete.py` have all others.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import ndtri

from binarsity_cli.base.arrays import Indices, Mask, Matrix, Vector
from binarsity_cli.kernel_quadrature.box.kernel import DEGREE
from binarsity_cli.kernel_quadrature.hermite import hermite_table, sample_squared_hermite

FARTHEST = 20
"""In deviations, over all normal coordinates together. The kernel grows as exp(distance^2 / 2)."""


@dataclass(frozen=True)
class Input(ABC):
    name: str

    @property
    @abstractmethod
    def parameters(self) -> dict[str, object]:
        """The name and law, for a report."""

    @property
    @abstractmethod
    def extent(self) -> str:
        """Where its values lie, in words."""

    @property
    def degree(self) -> int:
        """That of the last polynomial that is not zero."""
        return DEGREE

    @property
    def law_error(self) -> float:
        """How far a mean under the polynomials' law may be from that under the input's, in deviations."""
        return 0.0

    @property
    def has_heavy_tail(self) -> bool:
        """Whether its variance is infinite, or comes from farther out than runs reach."""
        return False

    @abstractmethod
    def outside(self, x: Vector) -> Mask: ...

    @abstractmethod
    def to_standard(self, x: Vector) -> Vector: ...

    @abstractmethod
    def from_standard(self, standard: Vector) -> Vector: ...

    @abstractmethod
    def quantiles(self, shares: Vector) -> Vector:
        """Of the standard coordinate."""

    @abstractmethod
    def polynomials(self, standard: Vector) -> Matrix:
        """Those of degree 0 to DEGREE that are orthonormal under the law, shape (n, DEGREE + 1)."""

    @abstractmethod
    def sample_squared(self, degrees: Indices, rng: np.random.Generator) -> Vector:
        """For each degree, a standard coordinate drawn from the law times that polynomial squared."""


@dataclass(frozen=True)
class Bounded(Input):
    """Uniform, or uniform in its logarithm. The standard coordinate is uniform on [-1, 1]."""

    low: float
    high: float
    logarithmic: bool = False

    @property
    def parameters(self) -> dict[str, object]:
        law = "log-uniform" if self.logarithmic else "uniform"
        return {"name": self.name, "law": law, "low": self.low, "high": self.high}

    @property
    def extent(self) -> str:
        return f"{self.low:.15g} to {self.high:.15g}"

    def outside(self, x: Vector) -> Mask:
        return beyond_ends(x, self.low, self.high, self.high - self.low)

    def to_standard(self, x: Vector) -> Vector:
        x = x.clip(self.low, self.high)
        if self.logarithmic:
            return 2 * np.log(x / self.low) / math.log(self.high / self.low) - 1
        return 2 * (x - self.low) / (self.high - self.low) - 1

    def from_standard(self, standard: Vector) -> Vector:
        shares = (standard + 1) / 2
        if self.logarithmic:
            return (self.low * (self.high / self.low) ** shares).clip(self.low, self.high)
        return (self.low + (self.high - self.low) * shares).clip(self.low, self.high)

    def quantiles(self, shares: Vector) -> Vector:
        return 2 * shares - 1

    def polynomials(self, standard: Vector) -> Matrix:
        return np.multiply(legvander(standard, DEGREE), np.sqrt(2 * np.arange(DEGREE + 1) + 1))

    def sample_squared(self, degrees: Indices, rng: np.random.Generator) -> Vector:
        """Rejection from the arcsine law, under Bernstein's bound sqrt(1 - x^2) P_m(x)^2 <= 4 / pi."""
        drawn = np.empty(len(degrees))
        pending = np.arange(len(degrees))
        while len(pending):
            angles = rng.uniform(0, np.pi, len(pending))
            drawn[pending] = np.cos(angles)
            heights = self.polynomials(drawn[pending])[np.arange(len(pending)), degrees[pending]]
            pending = pending[rng.uniform(0, 4 / np.pi, len(pending)) > np.sin(angles) * heights**2]
        return drawn


@dataclass(frozen=True)
class NormalScore(Input):
    """An input whose standard coordinate is normal."""

    def quantiles(self, shares: Vector) -> Vector:
        return ndtri(shares)

    def polynomials(self, standard: Vector) -> Matrix:
        return hermite_table(standard / math.sqrt(2), DEGREE + 1, np.zeros(len(standard))).T

    def sample_squared(self, degrees: Indices, rng: np.random.Generator) -> Vector:
        return math.sqrt(2) * sample_squared_hermite(degrees, rng)


@dataclass(frozen=True)
class Normal(NormalScore):
    mean: float
    deviation: float

    @property
    def parameters(self) -> dict[str, object]:
        return {"name": self.name, "law": "normal", "mean": self.mean, "deviation": self.deviation}

    @property
    def extent(self) -> str:
        return f"mean {self.mean:.15g} and deviation {self.deviation:.15g}"

    def outside(self, x: Vector) -> Mask:
        return np.abs(x - self.mean) > FARTHEST * self.deviation

    def to_standard(self, x: Vector) -> Vector:
        return (x - self.mean) / self.deviation

    def from_standard(self, standard: Vector) -> Vector:
        return self.mean + self.deviation * standard


def beyond_ends(x: Vector, low: float, high: float, width: float) -> Mask:
    """A spreadsheet that rounds a node near an end may push it out, to what that end rounds to."""
    finite = [end for end in (low, high) if math.isfinite(end)]
    ends = np.array([float(f"{end:.{digits}g}") for end in finite for digits in range(1, 16)])
    near = ends[np.abs(ends - ends.clip(low, high)) <= width / 100]
    return ((x < low) | (x > high)) & ~np.isin(x, near)
