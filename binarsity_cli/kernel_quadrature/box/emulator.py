"""The fit that stands in for the simulation in its tails, and what it gives at many draws of the inputs.

An output that is a product of its inputs' effects is far simpler in its logarithm, and quantiles do not
depend on the scale. So values of one sign are fitted on both scales, and the likelier fit is used.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from binarsity_cli.base.arrays import Array, Matrix, Vector
from binarsity_cli.kernel_quadrature.box.draws import Sample, draw_inputs
from binarsity_cli.kernel_quadrature.box.surface import Surface

MOMENT_DRAWS = 2**13
"""Enough for the deviation and the plot."""
_CLOSE_ENOUGH = 3e-4
"""A fit that misses left-out runs by only this share of their deviation gets no rival."""
_MOST_SEARCHED = 256
_ERROR_FUNCTIONS = 32
_DRAWS_AT_ONCE = 1024
_FARTHEST_LOG = 30
"""Beyond the runs. Far out, a polynomial in the exponent would overflow."""


@dataclass(frozen=True)
class Outputs:
    """At the draws, in the values' units."""

    runs: Sample
    """What a new run gives, noise included."""
    smooth: Sample
    """The same without noise."""
    lower: tuple[Sample, Sample]
    upper: tuple[Sample, Sample]
    """Both of those, with every value moved to that end of its own interval."""
    errors: Matrix
    """At the first `MOMENT_DRAWS`, a column for each function that the fit's error may be."""


@dataclass(frozen=True)
class Emulator:
    surface: Surface
    """Of the values, or of the logarithm of their size."""
    sign: int = 0
    """That of all values, if their logarithm was fitted."""
    is_whole: bool = False
    """Whether every value is a whole number, as new ones are then taken to be."""

    @cached_property
    def left_out(self) -> tuple[Vector, Vector]:
        """The runs' values, and their predictions from the other runs."""
        values, sample = self.surface.values, self.surface.sample
        return self._unwarped(values[sample]), self._unwarped((values - self.surface.misses)[sample])

    def outputs(self, count: int, seed: int) -> Outputs:
        """More draws begin with the same ones."""
        surface, box = self.surface, self.surface.box
        draws = draw_inputs(box, surface.shares[1], count, np.random.default_rng([seed, 1, 1]))
        posterior = surface.posterior(_ERROR_FUNCTIONS, np.random.default_rng([seed, 1, 2]))
        fitted, margins = np.empty((2, count))
        kept_errors = []
        for start in range(0, count, _DRAWS_AT_ONCE):
            rows = slice(start, start + _DRAWS_AT_ONCE)
            fitted[rows], errors = posterior(box.standard_features(draws.standard[rows]))
            margins[rows] = surface.reach * surface.spread * np.sqrt(np.mean(errors**2, axis=1))
            if start < MOMENT_DRAWS:
                kept_errors.append(self._unwarped_errors(fitted[rows], surface.spread * errors))
        noisy = fitted + surface.noise * np.random.default_rng([seed, 1, 3]).standard_normal(count)

        def sample(values: Vector) -> Sample:
            return Sample(self._outputs(values), draws.weights)

        margins *= self.sign or 1
        lower = sample(noisy - margins), sample(fitted - margins)
        upper = sample(noisy + margins), sample(fitted + margins)
        return Outputs(sample(noisy), sample(fitted), lower, upper, np.vstack(kept_errors))

    def _outputs(self, fitted: Vector) -> Vector:
        values = self._unwarped(fitted)
        return values.round() + 0.0 if self.is_whole else values

    def _unwarped(self, fitted: Array) -> Array:
        if not self.sign:
            return fitted
        logs = self.surface.values
        beyond = min(1.5 * np.ptp(logs), _FARTHEST_LOG)
        return self.sign * np.exp(fitted.clip(logs.min() - beyond, logs.max() + beyond))

    def _unwarped_errors(self, fitted: Vector, errors: Matrix) -> Matrix:
        """To first order, and at most the value itself: a rare, huge factor would swamp every moment."""
        return self._unwarped(fitted)[:, None] * errors.clip(-1, 1) if self.sign else errors


def likeliest_emulator(surface: Surface) -> Emulator:
    values, sample = surface.values, surface.sample
    is_whole = bool((values % 1 == 0).all())
    plain = Emulator(surface, 0, is_whole)
    if surface.relative_error < _CLOSE_ENOUGH or surface.plateau or values.min() <= 0 <= values.max():
        return plain
    logs = np.log(np.abs(values))
    rival = Surface(surface.box, surface.points[sample], logs[sample], _MOST_SEARCHED)
    # The logarithm's slope turns the density of the logarithms into that of the values.
    if rival.is_constant or rival.deviance + 2 * logs.mean() >= surface.deviance:
        return plain
    return Emulator(rival, int(np.sign(values[0])), is_whole)
