"""Calibration, lift and double lift: rows in tenths of equal weight or exposure, by some key."""

from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Matrix, Vector
from binarsity_cli.model.families.links import IDENTITY, LOG
from binarsity_cli.model.families.measures import ByRow, Scored
from binarsity_cli.model.scoring.sizes import FEWEST_CASES
from binarsity_cli.model.scoring.tallies import Ledger, Slicing, Tally


@dataclass(frozen=True)
class DoubleLift:
    """Tenths by how far the model's price is above the incumbent's, from the lowest."""

    by_ratio: bool
    """Or else by the difference, as where a least-squares prediction is not above zero."""
    tenths: list[Tally]
    incumbent: list[Tally]
    """The same, with its predictions."""


def n_slices(rows: Scored, wanted: int) -> int:
    return max(min(wanted, rows.n_cases // FEWEST_CASES), 1)


def tenths(rows: Scored, by_rate: bool) -> list[Tally]:
    """From the lowest predictions up; or of the exposure, from the lowest predicted rates up."""
    return _Tenths(
        rows, lambda part: part.score if by_rate else part.family.compared(part)[1], by_rate
    ).tallies


def double_lift(rows: Scored) -> DoubleLift | None:
    """Only for a price. The rows hold the incumbent's scores."""
    link = rows.family.link
    if link not in (LOG, IDENTITY):
        return None
    divides = link is IDENTITY and min(rows.score.min(), rows.others["incumbent"].min()) > 0

    def disagreement(part: Scored) -> Vector:
        return (np.divide if divides else np.subtract)(part.score, part.others["incumbent"])

    sliced = _Tenths(rows, disagreement, "exposure" in rows.others)
    means = sliced.means(lambda part: replace(part, score=part.others["incumbent"]).prediction)
    incumbent = [
        replace(tally, predicted=mean) for tally, mean in zip(sliced.tallies, means.tolist(), strict=True)
    ]
    return DoubleLift(bool(divides) or link is LOG, sliced.tallies, incumbent)


class _Tenths:
    def __init__(self, rows: Scored, key: ByRow, of_exposure: bool) -> None:
        def size(part: Scored) -> Vector:
            return part.column("exposure") if of_exposure else np.ones(len(part))

        marks = np.linspace(0, rows.totals(size)[0], n_slices(rows, 10) + 1)[1:]
        marks = marks if of_exposure or "weight" in rows.others else marks.round()
        self._rows, self._slicing = rows, Slicing.at(rows, key, size, marks)
        self._ledger = ledger = Ledger.of(rows, self._slicing.n_cells, self._slicing.cells)
        above = self._slicing.shares_above(ledger.exposures if of_exposure else ledger.weights)
        above[-1] = 1.0
        self._shares: Matrix = np.diff(above, axis=0, prepend=0)[::-1]
        # Rounding the running count makes the tenths' rows add up to the table's.
        sizes = np.diff((above @ ledger.cases).round(6).round(), prepend=0)[::-1]
        self.tallies = [
            replace(tally, rows=int(size)).discreet()
            for tally, size in zip(map(ledger.mixed, self._shares), sizes, strict=True)
            if tally is not None
        ]

    def means(self, of: ByRow) -> Vector:
        totals = np.zeros(self._slicing.n_cells)
        for part in self._rows.parts():
            totals += np.bincount(self._slicing.cells(part), part.weight * np.asarray(of(part)), len(totals))
        weights = self._shares @ self._ledger.weights
        return (self._shares @ totals)[weights > 0] / weights[weights > 0]
