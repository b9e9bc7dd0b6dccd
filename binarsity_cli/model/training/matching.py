"""Finding a model's cuts again in the fits of resamples.

At a cut the effect jumps, or else it bends. A resample has found the cut if it does the same nearby, in the
same direction, at least a third as much, and by more than chance would. A short ramp will do for a jump at
its middle.

Each of its jumps and bends answers for one cut at most, and the model's largest choose first. So a small cut
beside a large one is not found merely because the large one is.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.model.solver.basis import ColumnLayout
from binarsity_cli.model.solver.problem import Point

SPREAD = 0.025, 0.975
_NEARBY = 0.1
"""As a share of the column's rows, on either side."""
_LEAST_SIZE = 1 / 3
_CHANCE = 2.0
"""In standard errors."""
_SHORT = 0.15
"""As a share of the column's bins."""
_BETWEEN_KNOTS = 1 / 8
"""Wide ramps have few knots, so resamples agree on a bend that may be this far from the true one."""


@dataclass(frozen=True)
class Curve:
    """One column in one fit. Each array has a column for each score."""

    effects: Matrix
    """Of every fine bin, centred."""
    jumps: Matrix
    bends: Matrix
    """At the lower edge of each ordered bin: the change of the effect, and that of its slope."""
    short_ramps: Matrix
    """The rise of those whose middle lies there."""

    @classmethod
    def of_columns(cls, point: Point) -> list["Curve"]:
        design, basis = point.design.single, point.design.steps
        by_score = point.design.by_score(point.coefficients)
        effects = np.array([design.bin_effects(coefficients) for coefficients in by_score]).T
        rises, short_ramps = np.zeros((2, *effects.shape))
        if design.ramps is not None:
            of_ramps = by_score[:, design.spans[design.ramps.kind]]
            rises = np.array([np.add(*design.ramps.rises(coefficients)) for coefficients in of_ramps]).T
            ramps = design.ramps
            is_short = ramps.stop_bin - ramps.first_bin <= _SHORT * basis.chain_lengths[ramps.column]
            np.add.at(short_ramps, (ramps.first_bin + ramps.stop_bin)[is_short] // 2, of_ramps.T[is_short])
        curves = []
        for layout, start in zip(basis.columns, basis.starts[1:].tolist(), strict=False):
            by_bin, chain = effects[start : start + len(layout.counts)], slice(start, start + layout.n_chain)
            slopes = rises[chain]
            if layout.axis is not None:
                widths = np.diff(layout.axis.edges)
                slopes = slopes / np.where(widths > 0, widths / widths.sum(), 1.0)[:, None]
            centred = by_bin - np.average(by_bin, axis=0, weights=layout.counts)
            curves.append(
                cls(centred, by_score.T[chain], np.diff(slopes, axis=0, prepend=0), short_ramps[chain])
            )
        return curves

    def compact(self) -> "Curve":
        """In single precision, and sharing no memory with other columns."""
        parts: list[np.ndarray] = [part.astype(np.float32) for part in vars(self).values()]
        return Curve(*parts)


def follow_cuts(
    edges: Indices, layout: ColumnLayout, noise: float, original: Curve, resamples: Sequence[Curve]
) -> list[tuple[float, tuple[int, int] | None]]:
    """For each of the model's edges: the share of resamples that find it, and between which edges 95% do.

    `noise` is the standard error of the coefficient of a feature whose variance is one.
    """
    counts = layout.counts[: layout.n_chain]
    of_steps, of_bends = _deviations(layout)
    with np.errstate(divide="ignore", invalid="ignore"):
        least_jumps, least_bends = _CHANCE * noise / of_steps, _CHANCE * noise / of_bends
    share_below = (np.cumsum(counts) - counts) / counts.sum()
    is_jump = np.abs(original.jumps[edges]).max(axis=1) > 0
    found_at = np.empty((len(resamples), len(edges)), np.intp)
    for places, resample in zip(found_at, resamples, strict=True):
        sharp_changes = resample.jumps + resample.short_ramps
        places[is_jump] = _match(edges[is_jump], share_below, original.jumps, sharp_changes, least_jumps)
        places[~is_jump] = _match(edges[~is_jump], share_below, original.bends, resample.bends, least_bends)
    followed: list[tuple[float, tuple[int, int] | None]] = []
    for places, jumps in zip(found_at.T, is_jump, strict=True):
        places = places[places > 0]
        span = _span(places, share_below, 0.0 if jumps else _BETWEEN_KNOTS) if len(places) else None
        followed.append((len(places) / len(resamples), span))
    return followed


def _deviations(layout: ColumnLayout) -> tuple[Vector, Vector]:
    """At each edge: that of a step, and that of what a straight line leaves of a bend."""
    shares = layout.counts[: layout.n_chain] / layout.counts.sum()
    below = np.cumsum(shares) - shares
    of_steps = np.sqrt(below * np.maximum(1 - below / shares.sum(), 0))
    if layout.axis is None:
        return of_steps, np.zeros(len(shares))
    edges, roots = layout.axis.edges, np.sqrt(shares)[:, None]
    places, knots = ((values - edges[0]) / np.ptp(edges) for values in (layout.axis.means, edges[:-1]))
    lines, bends = roots * np.vander(places, 2), roots * np.maximum(places[:, None] - knots, 0)
    return of_steps, np.linalg.norm(bends - lines @ np.linalg.lstsq(lines, bends)[0], axis=0)


def _span(places: Indices, share_below: Vector, margin: float) -> tuple[int, int]:
    """The first and the last edge of the middle 95%, with so large a share of the rows added on each side."""
    first = np.quantile(share_below[places], SPREAD[0], method="lower") - margin
    last = np.quantile(share_below[places], SPREAD[1], method="higher") + margin
    edges = 1 + np.flatnonzero((share_below[1:] >= first) & (share_below[1:] <= last))
    return int(edges[0]), int(edges[-1])


def _match(edges: Indices, share_below: Vector, original: Matrix, resample: Matrix, least: Vector) -> Indices:
    """For each of the edges, that of the resample's largest such change nearby, or zero if it has none."""
    changes = original[edges].astype(np.float64)
    squares = (changes**2).sum(axis=1)
    matches, is_free = np.zeros(len(edges), np.intp), np.linalg.norm(resample, axis=1) > least
    is_free[0] = False
    for position in np.argsort(-squares, kind="stable").tolist():
        edge = edges[position]
        if not squares[position]:  # Two ramps meet there, with one slope.
            continue
        is_near = np.abs(share_below - share_below[edge]) <= _NEARBY
        sizes = resample @ changes[position] / squares[position] * (is_near & is_free)
        if sizes.max() >= _LEAST_SIZE:
            matches[position] = sizes.argmax()
            is_free[matches[position]] = False
    return matches
