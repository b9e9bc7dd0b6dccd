"""A distribution of scipy.stats. That library is slow to import, so it is loaded only when needed."""

import math
import warnings
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from binarsity_cli.base.arrays import Array, Vector
from binarsity_cli.base.errors import InputError

NARROWEST = 1e-12
"""Relative to the size of its numbers. A narrower input would hold too few distinct floats."""
MOST_SKEWED = 2
"""Polynomials in the input's own units serve up to this skewness, and those in its normal score beyond."""


@cache
def law_names() -> list[str]:
    from scipy import stats

    return [
        name for name, law in vars(stats).items() if isinstance(law, stats.rv_continuous | stats.rv_discrete)
    ]


def parameter_names(name: str) -> tuple[list[str], list[str]]:
    """Those that must be given, and those that may, in scipy's order."""
    from scipy import stats

    family = getattr(stats, name)
    shapes = (family.shapes or "").replace(",", " ").split()
    return shapes, ["loc"] if isinstance(family, stats.rv_discrete) else ["loc", "scale"]


def frozen_text(frozen: Any) -> str:
    """A frozen distribution as `--range` spells it, so that a report can record it."""
    from scipy import stats

    family = getattr(frozen, "dist", None)
    name = getattr(family, "name", "")
    if name not in law_names() or type(family) is not type(getattr(stats, name)):
        remedy = "Call one with its parameters, as in scipy.stats.lognorm(0.2, scale=1000)."
        raise InputError("this is not one of the named laws of scipy.stats, frozen.", remedy, "--range")
    required, optional = parameter_names(name)
    settings = dict(zip(required + optional, frozen.args, strict=False)) | frozen.kwds
    return f"{name}:{','.join(f'{key}={value}' for key, value in settings.items())}"


@dataclass(frozen=True)
class Law:
    name: str
    settings: dict[str, float]

    def __str__(self) -> str:
        settings = ",".join(f"{key}={value:.15g}" for key, value in self.settings.items())
        return f"{self.name}:{settings}" if settings else self.name

    @property
    def is_discrete(self) -> bool:
        return "scale" not in parameter_names(self.name)[1]

    @property
    def has_quantile_formula(self) -> bool:
        """A continuous law that does not override `_ppf` inherits a search for each quantile."""
        from scipy import stats

        return type(getattr(stats, self.name))._ppf is not stats.rv_continuous._ppf

    @property
    def document(self) -> dict[str, object]:
        return {"law": self.name, "parameters": self.settings}

    @cached_property
    def support(self) -> tuple[float, float]:
        """NaN if the parameters are not allowed."""
        low, high = self.call("support")
        return float(low), float(high)

    def call(self, method: str, *arguments: Array | float) -> Any:
        """Far in a tail scipy warns of overflow and lost precision, so callers check the result instead."""
        from scipy import stats

        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            try:
                return getattr(getattr(stats, self.name), method)(*arguments, **self.settings)
            except (ArithmeticError, IndexError, RuntimeError, TypeError, ValueError) as error:
                raise self.failure() from error

    def failure(self) -> InputError:
        cause = f"scipy.stats cannot compute the law {self}."
        return InputError(cause, "Use less extreme parameters, or another law.")

    def at_scores(self, scores: Vector) -> Vector:
        """The quantiles at these normal scores. Each tail is found from its own side, for precision."""
        x, is_upper = np.empty(len(scores)), scores > 0
        x[~is_upper] = self.call("ppf", ndtr(scores[~is_upper]))
        x[is_upper] = self.call("isf", ndtr(-scores[is_upper]))
        if not np.isfinite(x).all():
            raise self.failure()
        return x.clip(*self.support)

    def scores(self, x: Vector) -> Vector:
        """The normal quantiles at the same shares as `x`."""
        scores = ndtri(self.call("cdf", x))
        is_upper = scores > 0
        scores[is_upper] = -ndtri(self.call("sf", x[is_upper]))
        return scores


def is_heavy(near: float, far: float) -> bool:
    """From the distances between the median and the quantiles at normal scores of 3 and 4.

    Under a power tail of index a their ratio is about 43^(1/a). This finds an index of 4 or less.
    """
    return far > 2.4 * near > 0


def skewness(x: Vector, weights: Vector) -> float:
    centred = (x - weights @ x) / np.ptp(x)
    return float(weights @ centred**3) / math.pow(weights @ centred**2, 1.5)
