"""Fitting given bins without a penalty, with standard errors."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from msgspec import structs

from binarsity_cli.base.arrays import Indices, Matrix
from binarsity_cli.base.errors import listed, quoted
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals, Levels
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.ramps import RampsTerm
from binarsity_cli.model.fitted.term import ColumnTerm, Term
from binarsity_cli.model.solver.basis import Basis
from binarsity_cli.model.solver.problem import Problem
from binarsity_cli.model.solver.sandwich import count_groups
from binarsity_cli.model.solver.unpenalized import PRIOR_DEVIATION, Estimate, covariance, estimate
from binarsity_cli.model.training.assembly import assemble
from binarsity_cli.model.training.data import Resources, TrainingData
from binarsity_cli.model.training.evidence import gather_evidence
from binarsity_cli.model.training.fingerprint import finds_overlap, has_its_rows
from binarsity_cli.model.training.given import Given
from binarsity_cli.model.training.refit_design import GivenDesign, given_design
from binarsity_cli.model.training.rule_terms import rule_terms
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.tuning import Choice
from binarsity_cli.model.training.walks import Method

_MOST_NAMED = 6
_FEW_GROUPS = 30


def refit(data: TrainingData, settings: FitSettings, given: Given, resources: Resources) -> StepModel:
    layout = given_design(data, given)
    problem = Problem(data.rows, layout.design, data.family, speed=resources.speed)
    estimated = estimate(problem, layout.one_sided, settings.max_iterations)
    choice = Choice(lambda: estimated.fit, method=Method("unpenalized"))
    model = assemble(replace(data, groups=layout.groups), settings, choice, estimated.fit, {}, given.levels)
    kind = _kind_of_errors(data, given, problem, estimated, resources)
    terms = model.terms if kind == "none" else _with_errors(model, data, problem, estimated, kind != "model")
    lost = [f"{quoted(item.column)} ({item.reason})" for item in data.useless]
    if lost:
        resources.warn(f"these rows cannot show an effect of {_named(lost)}, so the model loses it.")
    for message in _warnings(model, data, layout, estimated, given):
        resources.warn(message)
    record = structs.replace(
        model.fit,
        errors=kind,
        rows_checked=finds_overlap(given.fingerprint, data),
        **structs.asdict(given.limits),
    )
    return replace(model, terms=terms, fit=record, fingerprint=given.fingerprint)


def _kind_of_errors(
    data: TrainingData, given: Given, problem: Problem, estimated: Estimate, resources: Resources
) -> str:
    if given.fingerprint and has_its_rows(given.fingerprint, data, estimated.fit.point):
        resources.warn(
            "these rows, or many of them, chose the bins, so the effects get no standard errors: they would "
            "look surer than they are. For errors, refit on rows that the model has not seen."
        )
        return "none"
    n_groups = count_groups(problem)
    if not (n_groups or data.encoding.roles.weight):
        return "model"
    if 0 < n_groups <= len(estimated.free):
        resources.warn(f"{n_groups} groups are too few for standard errors of so many effects.")
        return "none"
    worth = min(n_groups or np.inf, data.tally.effective_cases)
    if worth < _FEW_GROUPS:
        resources.warn(
            f"the rows are worth only {worth:.0f} independent cases, so the errors may be too small."
        )
    return "grouped" if n_groups else "sandwich"


def _fine_bins(term: ColumnTerm, column: BinnedColumn) -> Indices:
    """For each bin of the term, the first of the column's fine bins that it holds."""
    coarse, fine = term.column.bins, column.bins
    if isinstance(coarse, Intervals) and isinstance(fine, Intervals):
        starts = np.searchsorted(fine.cuts, coarse.cuts) + 1
        return np.concatenate([[0], starts, np.arange(fine.n_ordered, fine.size)])
    assert isinstance(coarse, Levels) and isinstance(fine, Levels)
    return np.array(
        [fine.code_of[level] for level in coarse.levels] + [fine.missing_code] * fine.has_missing, int
    )


def _by_column(model: StepModel, data: TrainingData, basis: Basis) -> Iterator[tuple[ColumnTerm, Indices]]:
    """Each column's term, and where its bins are in the basis."""
    terms = [term for term in model.terms if isinstance(term, ColumnTerm)]
    for term, column, start in zip(terms, data.encoding.columns, basis.starts[1:-1], strict=True):
        yield term, start + _fine_bins(term, column)


def _with_errors(
    model: StepModel, data: TrainingData, problem: Problem, estimated: Estimate, is_robust: bool
) -> list[Term]:
    """An averaged or aliased bin has none. Nor has a one-sided bin any residuals for a sandwich."""
    basis, point, matrix = problem.basis, estimated.fit.point, covariance(problem, estimated, is_robust)
    unknown = np.append(estimated.aliased, estimated.separated) if is_robust else estimated.aliased
    terms: list[Term] = []
    for term, bins in _by_column(model, data, basis):
        if problem.design.ramps and basis.column[bins[0]] in problem.design.ramps.column:
            terms.append(_with_ramp_errors(term, bins, problem, estimated, matrix, unknown))
            continue
        leaders, inverse = np.unique(basis.representatives[bins], return_inverse=True)
        contrasts = basis.contrasts(leaders, estimated.free)
        largest = contrasts[inverse[term.largest_case().conditions[0].codes[0]]]
        errors = _errors_of(matrix, contrasts, contrasts - largest)
        errors[:, np.isin(leaders, unknown) | ~contrasts.any(axis=1)] = np.nan
        terms.append(replace(term, errors=errors[:, inverse]))
    if len(model.terms) > len(terms):
        errors = np.full(problem.design.size, np.nan)
        errors[estimated.free], errors[unknown] = np.sqrt(np.maximum(matrix.diagonal(), 0)), np.nan
        terms += rule_terms(point, data.encoding.columns, data.rows, gather_evidence(data, point), errors)
    return terms


def _errors_of(covariance: Matrix, *contrasts: Matrix) -> Matrix:
    """A row of standard errors for each matrix of contrasts."""
    return np.sqrt(np.maximum([((rows @ covariance) * rows).sum(axis=1) for rows in contrasts], 0))


def _with_ramp_errors(
    term: ColumnTerm,
    bins: Indices,
    problem: Problem,
    estimated: Estimate,
    covariance: Matrix,
    unknown: Indices,
) -> ColumnTerm:
    """At the start of each bin, at the end of each interval, and for the rise between them."""
    basis, ramps, free = problem.basis, problem.design.ramps, estimated.free
    assert ramps is not None
    span = problem.design.spans[ramps.kind]
    is_ramp, column = (free >= span.start) & (free < span.stop), basis.column[bins[0]]
    n_intervals = int(np.count_nonzero(basis.in_chain[bins]))
    last_bins = np.append(bins[1:n_intervals], basis.starts[column] + basis.chain_lengths[column]) - 1
    at_start, at_end = basis.contrasts(bins, free), basis.contrasts(bins[:n_intervals], free)
    at_start[:, is_ramp] = ramps.at_edges(bins, free[is_ramp] - span.start)[0]
    at_end[:, is_ramp] = ramps.at_edges(last_bins, free[is_ramp] - span.start)[1]
    largest = at_start[term.largest_case().conditions[0].codes[0]]
    errors = _errors_of(covariance, at_start, at_start - largest)
    errors[:, np.isin(bins, unknown) | ~at_start.any(axis=1)] = np.nan
    if not isinstance(term, RampsTerm):
        return replace(term, errors=errors)
    end_errors = _errors_of(covariance, at_end, at_end - largest, at_end - at_start[:n_intervals])
    return replace(term, errors=errors, end_errors=end_errors)


def _warnings(
    model: StepModel, data: TrainingData, layout: GivenDesign, estimated: Estimate, given: Given
) -> Iterator[str]:
    basis, family = layout.design.steps, data.family
    separated, aliased, empty, averaged, joined, flat = (list[str]() for _ in range(6))
    before = {column.spec.name: column for column in given.columns}
    for term, bins in _by_column(model, data, basis):
        for case in (case for case in term.cases(grouped=True) if case.has_bin):
            members = bins[list(case.conditions[0].codes)]
            first = members[0]
            if basis.representatives[first] in estimated.separated:
                separated.append(case.text)
            if first in estimated.aliased or basis.leaders[first] in estimated.aliased:
                aliased.append(case.text)
            is_run = case.conditions[0].levels and basis.in_chain[first]
            if np.isin(members if is_run else first, estimated.at_bound).any():
                flat.append(case.text)
            if not case.rows:
                empty.append(case.text)
            elif layout.thin[members].any():
                (joined if basis.in_chain[first] else averaged).append(case.text)
        coarse = term.column.bins
        new = sorted(set(coarse.levels) - given.levels[term.name]) if isinstance(coarse, Levels) else []
        if new:
            yield f"{quoted(term.name)} has levels that the model lacks, in one new bin: {listed(new)}."
        cuts = coarse.cuts if isinstance(coarse, Intervals) else np.empty(0)
        lost = np.setdiff1d(before[term.name].cuts, cuts).tolist()
        if lost:
            shown = ", ".join(map(term.column.spec.show, lost))
            yield f"{quoted(term.name)} loses its cut at {shown}: the bin beside it has no row."
    for column in data.encoding.columns:
        if isinstance(column.bins, Levels) and column.bins.n_ordered:
            new = sorted(set(column.bins.levels) - given.levels[column.name])
            if new:
                yield f"the order of {quoted(column.name)} lacks {listed(new)}, which get its average effect."
    unfitted, n_lost = np.append(estimated.aliased, estimated.at_bound), {}
    for kind, span in list(layout.design.spans.items())[1:]:
        n_separated = np.count_nonzero(
            (estimated.separated >= span.start) & (estimated.separated < span.stop)
        )
        separated += [f"{n_separated:,} of the {kind}"] if n_separated else []
        n_lost[kind] = np.count_nonzero((unfitted >= span.start) & (unfitted < span.stop))
    if separated:
        yield (
            f"{family.separating_bin}, in {_named(separated)}. The best effect is infinite, so a normal "
            f"prior with deviation {PRIOR_DEVIATION} keeps it finite. Merge such a bin with a neighbour."
        )
    if aliased:
        yield f"{family.aliasing_terms} determine {_named(aliased)}, so it has no effect or error of its own."
    if empty:
        yield f"no row falls in {_named(empty)}, so it gets its column's average effect."
    if averaged:
        yield f"too few cases or events fall in {_named(averaged)}, so it gets its column's average."
    if joined:
        yield f"too few cases fall in {_named(joined)}, so it shares the effect of a neighbour."
    if flat:
        yield f"the rows run against the direction at {_named(flat)}, so the effect stays flat."
    if layout.lost_rules:
        yield f"too few cases meet the rule {_named(layout.lost_rules)}, so the model loses it."
    for kind, count in n_lost.items():
        if count:
            yield f"the model loses {count:,} of its {kind}: others determine them, or a direction bars them."


def _named(texts: list[str]) -> str:
    more = f"; and {len(texts) - _MOST_NAMED:,} more" * (len(texts) > _MOST_NAMED)
    return "; ".join(text[:120] for text in texts[:_MOST_NAMED]) + more
