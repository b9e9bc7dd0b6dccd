"""Fitting given bins without a penalty, with standard errors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from binarsity_cli.base.arrays import Indices, Vector
from binarsity_cli.base.errors import quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.term import ColumnTerm
from binarsity_cli.model.solver.basis import Basis, ColumnLayout
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.problem import Problem
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.solver.unpenalized import PRIOR_DEVIATION, Estimate, centred, estimate
from binarsity_cli.model.training.assembly import assemble
from binarsity_cli.model.training.budget import Way
from binarsity_cli.model.training.data import TrainingData
from binarsity_cli.model.training.given import Given
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.tuning import Choice

_MOST_NAMED = 6


def refit(data: TrainingData, settings: FitSettings, given: Given, warn: Notify) -> StepModel:
    columns, family = data.encoding.columns, data.family
    layouts = list(map(_tied, data.layouts, data.groups))
    basis = Basis(layouts, "centered")
    problem = Problem(data.rows, Design(basis), family)
    rows, events = map(basis.tied_sums, data.rows.total(Shard.bin_totals, family, None))
    found = estimate(problem, (events == 0) | ((events >= rows) & family.has_labels), settings.max_iterations)
    model = assemble(data, settings, Choice(lambda: found.fit, way=Way("unpenalized")), found.fit, {})
    terms = [
        _with_errors(term, column, start, problem, found)
        for term, column, start in zip(model.terms, columns, basis.starts[1:].tolist(), strict=False)
        if isinstance(term, ColumnTerm)
    ]
    if lost := [f"{quoted(item.column)} ({item.reason})" for item in data.useless]:
        warn(f"these rows cannot show an effect of {_named(lost)}, so the model loses it.")
    for message in _warnings(terms, columns, basis, found, given, family.has_time):
        warn(message)
    return replace(model, terms=terms)


def _tied(layout: ColumnLayout, groups: Indices) -> ColumnLayout:
    """The fine bins of each given bin share a coefficient. An interval without rows joins a neighbour."""
    ordered, groups = slice(0, layout.n_chain), groups.copy()
    filled = np.flatnonzero(np.bincount(groups[ordered], layout.counts[ordered]))
    if len(filled):
        groups[ordered] = filled[np.maximum(np.searchsorted(filled, groups[ordered], side="right") - 1, 0)]
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    return ColumnLayout(layout.counts, 0, forced=True, penalised=False, leaders=first[inverse])


def _fine_codes(term: ColumnTerm, column: BinnedColumn) -> Indices:
    """For each bin of the term, the first of the column's fine bins that it holds."""
    coarse, fine = term.column.bins, column.bins
    if isinstance(coarse, Intervals) and isinstance(fine, Intervals):
        starts = np.searchsorted(fine.cuts, coarse.cuts) + 1
        return np.concatenate([[0], starts, np.arange(fine.n_ordered, fine.size)])
    return np.arange(fine.size)


def _with_errors(
    term: ColumnTerm, column: BinnedColumn, start: int, problem: Problem, found: Estimate
) -> ColumnTerm:
    """A bin without rows gets the column's average effect. It has no error, nor has an aliased bin."""
    basis = problem.basis
    leaders, inverse = np.unique(basis.leaders[start + _fine_codes(term, column)], return_inverse=True)
    is_empty, contrasts = basis.share[leaders] == 0, centred(problem, leaders, found.free)
    term = replace(term, effects=np.where(is_empty[inverse], 0.0, term.effects))
    largest = inverse[term.largest_case().conditions[0].codes[0]]
    variances = [
        ((own @ found.covariance) * own).sum(axis=1) for own in (contrasts, contrasts - contrasts[largest])
    ]
    errors = np.where(is_empty | np.isin(leaders, found.aliased), np.nan, np.sqrt(np.maximum(variances, 0)))
    errors[:, ~contrasts.any(axis=1)] = np.nan  # All the column's other bins are aliased.
    return replace(term, errors=errors[:, inverse])


def _warnings(
    terms: list[ColumnTerm],
    columns: Sequence[BinnedColumn],
    basis: Basis,
    found: Estimate,
    given: Given,
    has_time: bool,
) -> Iterator[str]:
    held, aliased, empty = list[str](), list[str](), list[str]()
    before = {own.spec.name: own for own in given.columns}
    for term, column, start in zip(terms, columns, basis.starts[1:].tolist(), strict=False):
        leaders, bins, source = (
            basis.leaders[start + _fine_codes(term, column)],
            term.column.bins,
            before[term.name],
        )
        for case in (case for case in term.cases(grouped=True) if case.has_bin):
            leader = leaders[case.conditions[0].codes[0]]
            held += [case.text] * (leader in found.held)
            aliased += [case.text] * (leader in found.aliased)
            empty += [case.text] * (not case.rows)
        if isinstance(bins, Intervals):
            if lost := np.setdiff1d(source.cuts, bins.cuts).tolist():
                cuts = ", ".join(map(column.spec.show, lost))
                yield f"{quoted(term.name)} loses its cut at {cuts}: the bin beside it has no row."
            jumps: Vector = np.diff(term.effects[: bins.n_ordered])
            if (jumps * {"increasing": 1, "decreasing": -1}.get(str(source.direction), 0) < 0).any():
                yield f"{quoted(term.name)} is no longer {source.direction}. Remove the cut that breaks it."
    if held:
        cause = "no events, or none but the earliest," if has_time else "one class only, or no events,"
        yield (
            f"{cause} in {_named(held)}. The best effect is infinite, so a normal "
            f"prior with deviation {PRIOR_DEVIATION} keeps it finite. Merge such a bin with a neighbour."
        )
    if aliased:
        others = "other bins or the strata" if has_time else "others"
        yield f"{others} determine {_named(aliased)}, so it has no effect or error of its own."
    if empty:
        yield f"no row falls in {_named(empty)}, so it gets its column's average effect."


def _named(texts: list[str]) -> str:
    more = f"; and {len(texts) - _MOST_NAMED:,} more" * (len(texts) > _MOST_NAMED)
    return "; ".join(text[:120] for text in texts[:_MOST_NAMED]) + more
