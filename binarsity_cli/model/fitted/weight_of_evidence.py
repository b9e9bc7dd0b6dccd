"""What a column's bins say about two labels on their own, with no other column held fixed."""

import math
from dataclasses import dataclass

import numpy as np

from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.term import ColumnTerm, Term


@dataclass(frozen=True)
class Classes:
    """The weights of the positive and the negative training rows, and that of half an average case."""

    events: float
    others: float
    half_case: float

    @classmethod
    def of(cls, model: StepModel, term: Term) -> "Classes | None":
        """None where a weight of evidence means nothing."""
        events = model.fit.observed
        if not (model.family.has_labels and isinstance(term, ColumnTerm) and term.evidence and events):
            return None
        total = term.total_rows
        if total <= events:  # A user has deleted bins.
            return None
        return cls(events, total - events, 0.5 * total / max(model.fit.cases or model.fit.rows, 1))

    def shares(self, events: float, rows: float) -> tuple[float, float]:
        """A bin's shares of the negative and the positive rows. A class that it lacks has half a case."""
        others, events = (
            count if count > 1e-12 * rows else self.half_case for count in (rows - events, events)
        )
        return others / self.others, events / self.events

    def woe(self, events: float, rows: float) -> float:
        """Positive where the positive label is rare."""
        of_others, of_events = self.shares(events, rows)
        return math.log(of_others / of_events)


def _counted_bins(term: Term) -> list[tuple[float, float, float]]:
    """The effect, the events and the rows of each bin whose evidence is known."""
    bins = term.cases(grouped=True)
    return [(case.middle_effect, case.totals.events, case.rows) for case in bins if case.totals and case.rows]


def information_value(model: StepModel, term: Term) -> float | None:
    if not (classes := Classes.of(model, term)):
        return None
    shares = [classes.shares(events, rows) for _, events, rows in _counted_bins(term)]
    return sum((of_others - of_events) * math.log(of_others / of_events) for of_others, of_events in shares)


def runs_against_evidence(model: StepModel, term: Term) -> bool:
    """Whether, on the whole, the effect is higher in the bins where the positive label is rarer."""
    if not Classes.of(model, term) or not (bins := _counted_bins(term)):
        return False
    effects, events, rows = np.array(bins).T
    excess = events - rows * events.sum() / rows.sum()
    return bool(effects @ excess < -1e-9 * np.abs(effects) @ rows)
