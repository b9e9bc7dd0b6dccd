"""The inputs of a simulation. Each has a name, a law in the user's units, and a standard coordinate.

Arrays of points have shape (n, dim). `points` are in the user's units, and `standard` are not.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import ndtri

from binarsity_cli.base.arrays import Array, Indices, Mask, Matrix, Vector
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.spelling import alternatives
from binarsity_cli.kernel_quadrature.box.kernel import DEGREE
from binarsity_cli.kernel_quadrature.hermite import hermite_table, sample_squared_hermite

MAX_INPUTS = 32
_FORMS = (
    "Write each input as "
    + alternatives("--range", ["NAME=LOW:HIGH", "NAME=log:LOW:HIGH", "NAME=normal:MEAN:DEVIATION"])
    + "."
)
_NARROWEST = 1e-12
"""Relative to the size of its numbers. A narrower input would hold too few distinct floats."""
_FARTHEST = 20
"""In deviations, over all normal inputs together. The kernel grows as exp(distance^2 / 2)."""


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
        # A spreadsheet that rounds a node near an end may push it out, to what that end rounds to.
        ends = np.array(
            [float(f"{end:.{digits}g}") for end in (self.low, self.high) for digits in range(1, 16)]
        )
        near = ends[np.abs(ends - ends.clip(self.low, self.high)) <= (self.high - self.low) / 100]
        return ((x < self.low) | (x > self.high)) & ~np.isin(x, near)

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
class Normal(Input):
    mean: float
    deviation: float

    @property
    def parameters(self) -> dict[str, object]:
        return {"name": self.name, "law": "normal", "mean": self.mean, "deviation": self.deviation}

    @property
    def extent(self) -> str:
        return f"mean {self.mean:.15g} and deviation {self.deviation:.15g}"

    def outside(self, x: Vector) -> Mask:
        return np.abs(x - self.mean) > _FARTHEST * self.deviation

    def to_standard(self, x: Vector) -> Vector:
        return (x - self.mean) / self.deviation

    def from_standard(self, standard: Vector) -> Vector:
        return self.mean + self.deviation * standard

    def quantiles(self, shares: Vector) -> Vector:
        return ndtri(shares)

    def polynomials(self, standard: Vector) -> Matrix:
        return hermite_table(standard / math.sqrt(2), DEGREE + 1, np.zeros(len(standard))).T

    def sample_squared(self, degrees: Indices, rng: np.random.Generator) -> Vector:
        return math.sqrt(2) * sample_squared_hermite(degrees, rng)


@dataclass(frozen=True)
class Box:
    """Independent inputs."""

    inputs: tuple[Input, ...]

    @property
    def dim(self) -> int:
        return len(self.inputs)

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.inputs]

    @property
    def title(self) -> str:
        return "Box of 1 input" if self.dim == 1 else f"Box of {self.dim} inputs"

    @property
    def fewest_runs(self) -> int:
        """A plane through the runs then leaves two degrees of freedom for the error."""
        return self.dim + 3

    def outside(self, points: Array) -> Mask:
        """Which coordinates have no place in the box, shape (n, dim)."""
        outside = np.column_stack([each.outside(x) for each, x in zip(self.inputs, points.T, strict=True)])
        if outside.any():
            return outside
        squares = self.to_standard(points) ** 2
        return (squares == squares.max(axis=1, keepdims=True)) & (squares.sum(axis=1) > _FARTHEST**2)[:, None]

    def to_standard(self, points: Array) -> Array:
        return np.column_stack([each.to_standard(x) for each, x in zip(self.inputs, points.T, strict=True)])

    def from_standard(self, standard: Array) -> Array:
        pairs = zip(self.inputs, standard.T, strict=True)
        return np.column_stack([each.from_standard(x) for each, x in pairs])

    def quantiles(self, shares: Array) -> Array:
        """From the unit cube to the user's units."""
        pairs = zip(self.inputs, shares.T, strict=True)
        return np.column_stack([each.from_standard(each.quantiles(x)) for each, x in pairs])

    def features(self, points: Array) -> Array:
        """The polynomials but the constant, shape (dim, n, DEGREE)."""
        pairs = zip(self.inputs, points.T, strict=True)
        return np.array([each.polynomials(each.to_standard(x))[:, 1:] for each, x in pairs])


def parse_box(ranges: Sequence[str]) -> Box:
    if len(ranges) > MAX_INPUTS:
        cause = f"{len(ranges)} inputs are more than the limit of {MAX_INPUTS}."
        raise InputError(cause, "Hold the least important ones fixed.", "--range")
    box = Box(tuple(map(_parse_input, ranges)))
    for name in box.names:
        if box.names.count(name) > 1:
            raise InputError(f"{quoted(name)} is given twice.", "Give each input its own name.", "--range")
    return box


def _parse_input(typed: str) -> Input:
    place = f"`--range {quoted(typed)}`"
    name, _, rest = map(str.strip, typed.rpartition("="))
    *words, last = rest.split(":")
    law = words.pop(0).strip().lower() if len(words) == 2 else "uniform"
    if not name or len(words) != 1 or law not in ("uniform", "log", "log-uniform", "normal"):
        raise InputError("this is not a name with a range.", _FORMS, place)
    first, second = _parse_number(words[0], place), _parse_number(last, place)
    if law == "normal":
        if second <= 0:
            raise InputError(
                "the deviation is not positive.", "Write `--range NAME=normal:MEAN:DEVIATION`.", place
            )
    elif first > second:
        raise InputError("the range is reversed.", "Put the lower end first.", place)
    elif law != "uniform" and first <= 0:
        raise InputError("a log-uniform input must be positive.", "Raise its lower end above 0.", place)
    if (second if law == "normal" else second - first) <= _NARROWEST * abs(first):
        remedy = "Leave out an input that is fixed, or measure it from a nearer origin."
        raise InputError("the range is empty, or too narrow for numbers of this size.", remedy, place)
    return Normal(name, first, second) if law == "normal" else Bounded(name, first, second, law != "uniform")


def _parse_number(typed: str, place: str) -> float:
    try:
        number = float(typed)
    except ValueError as error:
        raise InputError(f"{quoted(typed)} is not a number.", _FORMS, place) from error
    if number and not 1e-100 <= abs(number) <= 1e100:
        raise InputError(f"{quoted(typed)} is not 0 or of a size from 1e-100 to 1e100.", "Rescale it.", place)
    return number
