"""Given bins and rules as a design. Bins with too few cases here get no coefficient of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from binarsity_cli.base.arrays import Indices, Mask, Vector
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Levels
from binarsity_cli.model.fitted.cases import Condition
from binarsity_cli.model.scoring.shared import recoding
from binarsity_cli.model.solver.basis import Basis, ColumnLayout
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.ramps import Ramps
from binarsity_cli.model.solver.rules.block import RuleBlock, RuleList
from binarsity_cli.model.solver.rules.clauses import Clause, Clauses
from binarsity_cli.model.solver.rules.space import has_enough_cases, rule_sizes
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.training.data import TrainingData
from binarsity_cli.model.training.given import Given, GivenColumn, Outline


@dataclass(frozen=True)
class GivenDesign:
    design: Design
    groups: Sequence[Indices]
    """For each column: the bin of the model that holds each of the table's own."""
    thin: Mask
    """The bins that are too thin for the effect that they would otherwise have."""
    one_sided: Mask
    """By coefficient: the bins and rules that hold only events, or none."""
    lost_rules: list[str] = field(default_factory=list)


def given_design(data: TrainingData, given: Given) -> GivenDesign:
    source = {column.spec.name: column for column in given.columns}
    events = data.rows.total(Shard.bin_totals, data.family, None)[1]
    starts = np.cumsum([1, *(len(layout.counts) for layout in data.layouts)])[:-1]
    by_column = zip(
        data.encoding.columns,
        data.layouts,
        data.groups,
        np.split(data.census.cases, starts)[1:],
        np.split(events, starts)[1:],
        strict=True,
    )
    least = data.least_cases
    layouts, groups, thin, one_sided = [], [], [np.zeros(1, bool)], [np.zeros(1, bool)]
    for column, layout, bins, cases, column_events in by_column:
        counts = _Counts(cases, column_events, least, given.limits.min_events or 0)
        layout, bins, is_thin = _lay_out(column, layout, bins, counts, source[column.name], given.is_limited)
        layouts.append(layout)
        groups.append(bins)
        thin.append(is_thin)
        shared = _sharing(layout)
        totals = (np.bincount(shared, values)[shared].astype(float) for values in (cases, column_events))
        one_sided.append(_is_one_sided(data, *totals))
    steps = Basis(layouts, "centered")
    rules, rule_is_one_sided, lost = _rules(data, given, layouts)
    ramps = Ramps(steps) if Ramps.any_in(layouts) else None
    one_sided.append(np.zeros(len(ramps.keys) if ramps else 0, bool))
    design = Design(steps, *(block for block in (ramps, rules) if block is not None))
    return GivenDesign(
        design, groups, np.concatenate(thin), np.concatenate([*one_sided, rule_is_one_sided]), lost
    )


@dataclass(frozen=True)
class _Counts:
    """By the table's own bins of one column."""

    cases: Vector
    events: Vector
    least_cases: float
    least_events: float


def _lay_out(
    column: BinnedColumn,
    layout: ColumnLayout,
    bins: Indices,
    counts: _Counts,
    given: GivenColumn,
    is_limited: bool,
) -> tuple[ColumnLayout, Indices, Mask]:
    """Under a budget or a limit, a bin to which the model gave no step gets none here either."""
    n_chain, bins = layout.n_chain, bins.copy()
    is_ordered, intervals = np.arange(len(bins)) < n_chain, bins[:n_chain].copy()
    is_given = is_ordered if n_chain else bins < given.n_ordinary
    averaged = ~is_given & layout.averaged if layout.averaged is not None else np.zeros(len(bins), bool)
    if n_chain and isinstance(column.bins, Levels):  # A new level has no place in the order.
        averaged |= bins == given.n_ordinary
    if is_limited:
        averaged |= ~is_given & ~np.isin(bins, given.with_steps)
        if not n_chain:
            bins[bins == given.missing_bin] = given.group_of_missing
            averaged &= bins >= given.n_ordinary
    cases, events = (np.bincount(bins, values * ~averaged)[bins] for values in (counts.cases, counts.events))
    is_thin = (cases <= counts.least_cases) | (~is_given & (events < counts.least_events))
    is_thin &= ~averaged & ~is_ordered
    if counts.cases[is_thin & is_given].sum() >= 0.75 * counts.cases.sum():  # As in a designed experiment.
        is_thin &= ~is_given | (cases == 0)
    averaged |= is_thin
    closed, leaders = None, None
    if n_chain:
        bins[:n_chain] = _merged(bins[:n_chain], counts.cases[:n_chain], 0.0)
        sharing = _merged(bins[:n_chain], counts.cases[:n_chain], counts.least_cases)
        closed = np.append(np.diff(sharing, prepend=sharing[0]) == 0, np.zeros(len(bins) - n_chain, bool))
        is_thin[:n_chain] = np.bincount(bins, counts.cases)[bins[:n_chain]] <= counts.least_cases
        if layout.axis is not None and layout.given_ramps is None:
            layout, is_unbroken = _with_given_ramps(layout, intervals, counts, given.outline)
            closed[:n_chain] |= is_unbroken
    else:
        alone = np.where(averaged, bins.max() + 1 + np.arange(len(bins)), bins)
        _, first, inverse = np.unique(alone, return_index=True, return_inverse=True)
        leaders = first[inverse]
    if not (layout.counts * ~averaged).any():  # Nothing is left to take the average of.
        averaged, closed = np.zeros(len(bins), bool), np.ones(len(bins), bool)
    laid_out = replace(
        layout,
        direction=given.sign,
        frozen=False,
        forced=False,
        penalised=False,
        leaders=leaders,
        averaged=averaged if averaged.any() else None,
        closed=closed,
    )
    return laid_out, bins, is_thin


def _with_given_ramps(
    layout: ColumnLayout, intervals: Indices, counts: _Counts, outline: Outline
) -> tuple[ColumnLayout, Mask]:
    """Also marks the bins at whose lower edge the effect does not jump. A thin ramp becomes a jump.

    `intervals` has the number of the given interval that holds each ordered bin.
    """
    first_bins = np.searchsorted(intervals, np.arange(len(outline.is_sloped)))
    starts_piece = np.append(True, outline.bends)
    piece = np.cumsum(starts_piece) - 1
    cases = np.bincount(piece[intervals], counts.cases[: len(intervals)], piece[-1] + 1)
    is_flattened = outline.is_sloped & (cases <= counts.least_cases)[piece]
    is_unbroken = np.zeros(len(intervals), bool)
    is_unbroken[first_bins[1:]] = ~(outline.jumps | is_flattened[:-1])
    first = first_bins[starts_piece]
    pieces = np.array([first, np.append(first[1:], len(intervals))])
    is_ramp = (outline.is_sloped & ~is_flattened)[starts_piece]
    return replace(layout, given_ramps=pieces[:, is_ramp]), is_unbroken


def _merged(intervals: Indices, cases: Vector, least: float) -> Indices:
    """Each interval with at most `least` cases joins the next lower one that has more, or else the first."""
    filled = np.flatnonzero(np.bincount(intervals, cases) > least)
    if not len(filled):
        return np.zeros_like(intervals)
    return filled[np.maximum(np.searchsorted(filled, intervals, side="right") - 1, 0)]


def _sharing(layout: ColumnLayout) -> Indices:
    """Equal for the bins that have one effect."""
    if layout.leaders is not None:
        return layout.leaders
    assert layout.closed is not None
    return np.cumsum(~layout.closed)


def _is_one_sided(data: TrainingData, cases: Vector, events: Vector) -> Mask:
    return (events == 0) | ((events >= cases * (1 - 1e-12)) & data.family.has_labels)


def _rules(
    data: TrainingData, given: Given, layouts: Sequence[ColumnLayout]
) -> tuple[RuleBlock | None, Mask, list[str]]:
    """Also says which are one-sided, and names those that too few cases meet."""
    number_of = {column.name: number for number, column in enumerate(data.encoding.columns)}
    by_clauses: dict[Clauses, tuple[str, list[int]]] = {}
    lost = []
    for rule in (case for term in given.rules for case in term.cases()):
        numbers = [number_of.get(condition.column.name) for condition in rule.conditions]
        clauses, signs = [], []
        for number, condition in zip(numbers, rule.conditions, strict=True):
            if number is None:
                continue
            met = _bins_meeting(condition, data.encoding.columns[number])
            if met.any():
                clauses.append(Clause.among(number, met))
                signs.append(layouts[number].direction * _side(condition, met[: layouts[number].n_chain]))
        if len(clauses) == len(numbers):
            by_clauses[tuple(sorted(clauses))] = rule.text, signs
        else:
            lost.append(rule.text)
    if not by_clauses:
        return None, np.empty(0, bool), lost
    weights, cases, events = data.rows.total(rule_sizes, data.family, None, RuleList(list(by_clauses)))
    shares = weights / data.layouts[0].counts.sum()
    is_usable = has_enough_cases(cases) & (shares < 1 - 1e-9)
    lost += [text for (text, _), is_kept in zip(by_clauses.values(), is_usable, strict=True) if not is_kept]
    may_rise = is_usable & [min(signs) >= 0 for _, signs in by_clauses.values()]
    may_fall = is_usable & [max(signs) <= 0 for _, signs in by_clauses.values()]
    block = RuleBlock(RuleList.of(list(by_clauses), None, data.rows.n_rows), shares, 1.0, may_rise, may_fall)
    return block, _is_one_sided(data, cases, events), lost


def _side(condition: Condition, met_in_chain: Mask) -> int:
    """1 if the condition holds from some cut up, -1 if below one, and else 0."""
    if condition.levels and len(met_in_chain):
        return int(met_in_chain[-1]) - int(met_in_chain[0])
    return (condition.upper is None) - (condition.lower is None)


def _bins_meeting(condition: Condition, column: BinnedColumn) -> Mask:
    return np.isin(recoding(column.bins, condition.column.bins)[: column.bins.size], condition.codes)
