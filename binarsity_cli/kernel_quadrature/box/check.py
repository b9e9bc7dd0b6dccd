"""The leave-one-out check: do the runs predict each other, and does that speak for the whole box?"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Array
from binarsity_cli.base.errors import listed
from binarsity_cli.kernel_quadrature.box.inputs import Box
from binarsity_cli.kernel_quadrature.box.plateau import Plateau
from binarsity_cli.kernel_quadrature.box.repeats import distinct_nodes
from binarsity_cli.kernel_quadrature.box.rounding import Shift
from binarsity_cli.kernel_quadrature.box.surface import Surface
from binarsity_cli.kernel_quadrature.box.system import fixed_system

WITHIN = 2
"""Standard errors, which should hold about 95% of the misses."""
_POOR = 0.5
_SURPRISING = 4.5
UNEXPLORED = 0.25
_RUNS_AN_INPUT = 5
_PROBES = 512
_ALL_BUT_KNOWN = 0.01
"""If the runs leave only this share of a discrete box, it matters little how they predict each other."""
_NEGLIGIBLE_SHIFT = 0.01
"""As a share of the values' standard deviation."""


@dataclass(frozen=True)
class Check:
    covered: float
    """The share of misses within two of their standard errors."""
    unexplored: float
    """The share of the box that is much farther from the runs than they are from each other."""
    doubts: list[str]
    """Reasons not to trust the interval."""


def check(surface: Surface, locate: Callable[[int], str], shifts: Sequence[Shift] = ()) -> Check:
    """`locate` names a row of the user's file."""
    relative = surface.misses / (surface.spread or 1)
    sizes = np.abs(surface.standard_misses)
    unexplored = _unexplored(surface.box, distinct_nodes(surface.box, surface.points))

    def doubts() -> Iterator[str]:
        if surface.unknown < _ALL_BUT_KNOWN:
            return
        if unexplored > UNEXPLORED:
            yield (
                f"about {unexplored:.0%} of the box is far from every run, so the mean is extrapolated. "
                "Check the ranges, or fill the gaps with --add."
            )
        if surface.plateau:
            yield _plateau_doubt(surface.plateau)
        moving = [shift for shift in shifts if _matters(shift, surface)]
        if moving:
            yield _rounding_doubt(surface, moving)
        error = surface.relative_error
        worst = int(np.argmax(sizes * (np.abs(relative) > 1)))
        if sizes[worst] > _SURPRISING and abs(relative[worst]) > 1:
            value = surface.values[worst]
            yield (
                f"the run at {locate(int(surface.rows[worst]))} gave {value:.6g} where the others predict "
                f"{value - surface.misses[worst]:.6g}. If it failed, leave its value empty. If not, the "
                "function has a jump or a peak that needs more runs."
            )
        elif error > _POOR:
            yield (
                f"a run that is left out is missed by {error:.0%} of the values' standard deviation. The "
                "function is too rough or noisy for so few runs, or an input has no --range. Use --add."
            )
        enough = _RUNS_AN_INPUT * (surface.box.dim + 1)
        if len(sizes) < enough and not surface.is_constant:
            yield f"{len(sizes)} runs are too few to check the fit. Use --add to reach at least {enough}."

    return Check(float(np.mean(sizes <= WITHIN)), unexplored, list(doubts()))


def _plateau_doubt(plateau: Plateau) -> str:
    down, up = plateau.extremes
    level, count = plateau.level, len(plateau.departures)
    finding = f"every run but {count} gives about {level:.6g}" if count else f"every run gives {level:.6g}"
    return (
        f"{finding}, yet up to {plateau.shares[1]:.2%} of the box may differ. The interval assumes values "
        f"from {level + down:.6g} to {level + up:.6g} there. A rare event needs more runs: use --add."
    )


def _matters(shift: Shift, surface: Surface) -> bool:
    least = max(_NEGLIGIBLE_SHIFT * surface.spread, surface.mean.half_width / 2)
    return abs(shift.size) + shift.margin > least


def _rounding_doubt(surface: Surface, shifts: Sequence[Shift]) -> str:
    names = listed([surface.box.names[shift.axis] for shift in shifts])
    shifted = surface.mean.integral + sum(shift.size for shift in shifts)
    margin = surface.mean.half_width + sum(shift.margin for shift in shifts)
    return (
        f"the values of {names} look rounded, floored or clipped. The mean is over the whole --range. "
        f"If only such values occur, it is {shifted:.6g} +/- {margin:.2g}, and the interval is widened to "
        "allow for that. To get that mean, give the input a discrete law such as randint, or keep the "
        "proposed nodes and round inside the simulation."
    )


def _unexplored(box: Box, points: Array) -> float:
    """Distance is measured by the fixed kernel, since a fitted one is most mistaken where it has no runs."""
    system = fixed_system(box.features(points))
    probes = box.standard_quantiles(np.random.default_rng(0).random((_PROBES, box.dim)))
    variances = system.predict(box.standard_features(probes))[1]
    return float(np.mean(variances > 2 * np.quantile(system.left_out_variances, 0.8)))
