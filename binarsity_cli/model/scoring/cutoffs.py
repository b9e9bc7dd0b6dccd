"""`evaluate --points`: what a cut-off on a scorecard approves, and whom it swaps with an incumbent.

A cut-off approves the cases with at least its points. The incumbent approves the same share of the cases,
from its safest on, so that the two differ only in which cases they take.
"""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Indices, Vector
from binarsity_cli.model.families.measures import Scored
from binarsity_cli.model.scoring.sizes import FEWEST_CASES
from binarsity_cli.model.scoring.tallies import Ledger, Slicing, Tally

_MOST_BANDS = 30
_TAIL_SHARE = 0.01
"""Each end band takes in about this share of the cases, however far their points straggle."""


@dataclass(frozen=True)
class Swap:
    incumbent: Tally
    """Those whom it approves."""
    swapped_in: Tally | None
    """Approved by the model alone; None if there are none."""
    swapped_out: Tally | None


@dataclass(frozen=True)
class Cutoff:
    points: int
    approved: Tally
    band: Tally
    """From these points up to the next cut-off's."""
    swap: Swap | None = None


def cutoffs(rows: Scored) -> list[Cutoff]:
    """From the lowest, which approves every case. The rows hold their points."""
    edges = _edges(rows)

    def band_of(part: Scored) -> Indices:
        return np.searchsorted(edges[1:], part.others["points"], side="right")

    ledger, bands = Ledger.of(rows, len(edges), band_of, for_new_rows=True), np.arange(len(edges))
    table = [
        Cutoff(int(edges[band]), ledger.tally(bands[band:]).discreet(), ledger.tally([int(band)]).discreet())
        for band in bands
    ]
    if "incumbent" not in rows.others:
        return table
    approved = np.array([cutoff.approved.weight for cutoff in table])
    theirs = Slicing.at(
        rows, lambda part: -part.others["incumbent"], lambda part: np.ones(len(part)), approved
    )
    n_cells = theirs.n_cells
    crossed = Ledger.of(
        rows,
        len(edges) * n_cells,
        lambda part: band_of(part) * n_cells + theirs.cells(part),
        for_new_rows=True,
    )
    their_shares = theirs.shares_above(crossed.weights.reshape(-1, n_cells).sum(axis=0))
    return [
        replace(cutoff, swap=_swap(crossed, (bands >= band).astype(np.float64), their_shares[band]))
        for band, cutoff in enumerate(table)
    ]


def _swap(crossed: Ledger, ours: Vector, theirs: Vector) -> Swap:
    """From the approved share of each of our bands, and of each of the incumbent's cells."""
    swapped_in = crossed.mixed(np.outer(ours, 1 - theirs).ravel())
    swapped_out = crossed.mixed(np.outer(1 - ours, theirs).ravel())
    incumbent = crossed.mixed(np.tile(theirs, len(ours)))
    assert incumbent is not None
    if any(swapped and math.isnan(swapped.observed) for swapped in (swapped_in, swapped_out)):
        incumbent = incumbent.withheld()  # Its difference from our bad rate would give that handful away.
    return Swap(incumbent, swapped_in, swapped_out)


def _edges(rows: Scored) -> Vector:
    """Round numbers of points at which bands start. A band of a handful of cases joins a neighbour."""
    points, cases = _cases_by_points(rows)
    low, high = np.quantile(points, [_TAIL_SHARE, 1 - _TAIL_SHARE], weights=cases, method="inverted_cdf")
    widths = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
    width = next(width for width in widths if high // width - low // width < _MOST_BANDS)
    starts, band = np.unique(np.clip(points, low, high) // width * width, return_inverse=True)
    edges, gathered = [], 0.0
    for start, size in zip(starts[::-1], np.bincount(band, cases)[::-1], strict=True):
        gathered += size
        if gathered >= FEWEST_CASES:
            edges.append(start)
            gathered = 0.0
    return np.array([points[0] // width * width, *edges[-2::-1]])


def _cases_by_points(rows: Scored) -> tuple[Indices, Vector]:
    points, cases = np.empty(0, np.int64), np.empty(0)
    for part in rows.parts():
        points, places = np.unique(np.append(points, part.others["points"]), return_inverse=True)
        cases = np.bincount(places, np.append(cases, part.column("count"))).astype(np.float64)
    return points, cases
