"""The leave-one-out check: do the runs predict each other, and does that speak for the whole box?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Array
from binarsity_cli.quadrature.box.inputs import Box
from binarsity_cli.quadrature.box.repeats import distinct_nodes
from binarsity_cli.quadrature.box.surface import Surface
from binarsity_cli.quadrature.box.system import fixed_system

WITHIN = 2
"""Standard errors, which should hold about 95% of the misses."""
_POOR = 0.5
_SURPRISING = 4.5
_UNEXPLORED = 0.25
_RUNS_AN_INPUT = 5
_PROBES = 512


@dataclass(frozen=True)
class Check:
    covered: float
    """The share of misses within two of their standard errors."""
    unexplored: float
    """The share of the box that is much farther from the runs than they are from each other."""
    doubts: list[str]
    """Reasons not to trust the interval."""


def check(surface: Surface, locate: Callable[[int], str]) -> Check:
    """`locate` names a row of the user's file."""
    relative = surface.misses / (surface.spread or 1)
    sizes = np.abs(surface.standard_misses)
    unexplored = _unexplored(surface.box, distinct_nodes(surface.box, surface.points))

    def doubts() -> Iterator[str]:
        if unexplored > _UNEXPLORED:
            yield (
                f"about {unexplored:.0%} of the box is far from every run, so the mean is extrapolated. "
                "Check the ranges, or fill the gaps with --add."
            )
        worst = int(np.argmax(sizes * (np.abs(relative) > 1)))
        if sizes[worst] > _SURPRISING and abs(relative[worst]) > 1:
            value = surface.values[worst]
            yield (
                f"the run at {locate(int(surface.rows[worst]))} gave {value:.6g} where the others predict "
                f"{value - surface.misses[worst]:.6g}. If it failed, leave its value empty. If not, the "
                "function has a jump or a peak that needs more runs."
            )
        elif (error := surface.relative_error) > _POOR:
            yield (
                f"a run that is left out is missed by {error:.0%} of the values' standard deviation. The "
                "function is too rough or noisy for so few runs, or an input has no --range. Use --add."
            )
        if len(sizes) < (enough := _RUNS_AN_INPUT * (surface.box.dim + 1)) and not surface.is_constant:
            yield f"{len(sizes)} runs are too few to check the fit. Use --add to reach at least {enough}."

    return Check(float(np.mean(sizes <= WITHIN)), unexplored, list(doubts()))


def _unexplored(box: Box, points: Array) -> float:
    """Distance is measured by the fixed kernel, since a fitted one is most mistaken where it has no runs."""
    system = fixed_system(box.features(points))
    probes = box.quantiles(np.random.default_rng(0).random((_PROBES, box.dim)))
    variances = system.predict(box.features(probes))[1]
    return float(np.mean(variances > 2 * np.quantile(system.left_out_variances, 0.8)))
