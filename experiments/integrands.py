"""Test functions with known means, for the comparison of methods on a box and for its benchmark."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.integrate import quad
from scipy.special import erf, ndtr

from binarsity_cli.base.arrays import Array, Vector

Function = Callable[[Array], Vector]


@dataclass(frozen=True)
class Integrand:
    name: str
    ranges: list[str]
    """As typed after --range."""
    function: Function
    """Of points of shape (n, dim)."""
    mean: float
    smooth: bool = True


def _cube(dim: int, law: str = "0:1") -> list[str]:
    return [f"x{axis + 1}={law}" for axis in range(dim)]


def _by_gauss(name: str, function: Function, **axes: tuple[float, float, int]) -> Integrand:
    """Each axis has its ends, and the size of the Gauss-Legendre rule that gives the mean."""
    nodes, weights = [], []
    for low, high, size in axes.values():
        x, w = np.polynomial.legendre.leggauss(size)
        nodes.append(low + (high - low) * (x + 1) / 2)
        weights.append(w / 2)
    points = np.stack(np.meshgrid(*nodes, indexing="ij"), axis=-1).reshape(-1, len(axes))
    mean = reduce(np.multiply.outer, weights).ravel() @ function(points)
    return Integrand(name, [f"{axis}={low}:{high}" for axis, (low, high, _) in axes.items()], function, mean)


def ishigami() -> Integrand:
    def function(x: Array) -> Vector:
        return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2

    return Integrand("Ishigami", _cube(3, f"{-math.pi}:{math.pi}"), function, 3.5)


def borehole() -> Integrand:
    def flow(x: Array) -> Vector:
        rw, r, tu, hu, tl, hl, length, kw = x.T
        log = np.log(r / rw)
        return 2 * np.pi * tu * (hu - hl) / (log * (1 + tu / tl) + 2 * length * tu / (rw**2 * kw))

    return _by_gauss(
        "borehole",
        flow,
        rw=(0.05, 0.15, 8),
        r=(100, 50000, 100),
        Tu=(63070, 115600, 4),
        Hu=(990, 1110, 1),
        Tl=(63.1, 116, 6),
        Hl=(700, 820, 1),
        L=(1120, 1680, 6),
        Kw=(9855, 12045, 3),
    )


def genz(dim: int, rng: np.random.Generator) -> Iterator[Integrand]:
    """One draw from each of Genz's six families. The sum of a function's `a` sets how hard it is."""
    shifts = rng.random(dim)
    ends = np.r_[0.25 + shifts[:2] / 2, np.ones(dim - 2)]  # So that some of 64 nodes see the function.

    def oscillatory(a: Vector) -> tuple[Function, float]:
        phase = 2 * np.pi * shifts[0]
        return lambda x: np.cos(phase + x @ a), np.cos(phase + a.sum() / 2) * np.prod(2 * np.sin(a / 2) / a)

    def product_peak(a: Vector) -> tuple[Function, float]:
        means = a * (np.arctan(a * (1 - shifts)) + np.arctan(a * shifts))
        return lambda x: 1 / np.prod(a**-2 + (x - shifts) ** 2, axis=1), means.prod()

    def corner_peak(a: Vector) -> tuple[Function, float]:
        # The power is a mixture of exponentials, each of which is a product.
        total = quad(lambda t: np.exp(-t) * np.prod(-np.expm1(-a * t) / a), 0, np.inf, epsabs=0, epsrel=1e-12)
        return lambda x: (1 + x @ a) ** -(dim + 1), total[0] / math.factorial(dim)

    def gaussian(a: Vector) -> tuple[Function, float]:
        means = math.sqrt(math.pi) / (2 * a) * (erf(a * (1 - shifts)) + erf(a * shifts))
        return lambda x: np.exp(-((x - shifts) ** 2) @ a**2), means.prod()

    def continuous(a: Vector) -> tuple[Function, float]:
        means = (2 - np.exp(-a * shifts) - np.exp(-a * (1 - shifts))) / a
        return lambda x: np.exp(-np.abs(x - shifts) @ a), means.prod()

    def discontinuous(a: Vector) -> tuple[Function, float]:
        return lambda x: np.exp(x @ a) * (x <= ends).all(axis=1), np.prod(np.expm1(a * ends) / a)

    sums = {oscillatory: 9, product_peak: 7.25, corner_peak: 1.85, gaussian: 7.03, continuous: 20.4}
    for family, total in (sums | {discontinuous: 4.3}).items():
        a = rng.random(dim)
        smooth = family not in (continuous, discontinuous)
        yield Integrand(family.__name__.replace("_", " "), _cube(dim), *family(a * total / a.sum()), smooth)


def friedman() -> Integrand:
    def function(x: Array) -> Vector:
        return 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:] @ [10, 5]

    return _by_gauss("Friedman", function, a=(0, 1, 16), b=(0, 1, 16), c=(0, 1, 2), d=(0, 1, 1), e=(0, 1, 1))


def assorted() -> Sequence[Integrand]:
    """Functions of other kinds, with normal and log-uniform inputs too."""

    def option(x: Array) -> Vector:
        return np.maximum(np.exp(x.sum(axis=1) / 4) - 1, 0)

    def ball(x: Array) -> Vector:
        return 1.0 * ((x**2).sum(axis=1) < 1)

    def power_law(x: Array) -> Vector:
        return x[:, 0] ** 0.8 * x[:, 1] ** 0.4 / x[:, 2]

    def resonance(x: Array) -> Vector:
        return x[:, 2] / np.hypot(1 - x[:, 0] ** 2, 2 * x[:, 0] * x[:, 1])

    def valley(x: Array) -> Vector:
        return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)

    fading = 1 / np.arange(1, 17)
    return [
        friedman(),
        _by_gauss("resonance", resonance, ratio=(0.5, 1.5, 200), damping=(0.05, 0.3, 40), force=(1, 2, 1)),
        Integrand("Runge", ["x=-1:1"], lambda x: 1 / (1 + 25 * x[:, 0] ** 2), math.atan(5) / 5),
        Integrand("Rosenbrock", _cube(4, "-2:2"), valley, 3 * (100 * (4 / 3 + 16 / 5) + 7 / 3)),
        Integrand("lognormal", _cube(3, "normal:0:0.4"), lambda x: np.exp(x.sum(axis=1)), math.exp(0.24)),
        Integrand("option", _cube(4, "normal:0:1"), option, math.exp(1 / 8) * ndtr(0.5) - 0.5, False),
        Integrand("ball", _cube(3), ball, math.pi / 6, False),
        Integrand(
            "power law",
            _cube(3, "log:1:100"),
            power_law,
            math.prod((100**power - 1) / (power * math.log(100)) for power in (0.8, 0.4, -1)),
        ),
        Integrand("fading", _cube(16), lambda x: np.prod(1 + fading * np.sin(2 * np.pi * x), axis=1), 1),
    ]
