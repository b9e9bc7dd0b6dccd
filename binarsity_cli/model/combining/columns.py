"""The sum of several models' terms of one column, over bins as fine as all of theirs.

Between two neighbouring knots of any term, every term is a straight line, and so is their sum. It is
therefore enough to add the effects at both ends of each such interval. A value without a bin has the effect
zero in every term, and so in the sum.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from binarsity_cli.base.arrays import Indices, Vector
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Bins, Intervals, Levels, sorted_levels
from binarsity_cli.model.fitted.levels import LevelsTerm
from binarsity_cli.model.fitted.ramps import RampsTerm, with_ramps
from binarsity_cli.model.fitted.steps import StepsTerm
from binarsity_cli.model.fitted.term import ColumnTerm


class Ends(NamedTuple):
    """Shape (bins,): the effect at the start and at the end of each bin, which differ only along a ramp."""

    start: Vector
    end: Vector


def summed(terms: Sequence[ColumnTerm]) -> ColumnTerm:
    """Its rows are those of `counting_term`, spread over the finer bins."""
    if isinstance(terms[0], StepsTerm):
        return _summed_steps(cast(Sequence[StepsTerm], terms))
    source, bins = counting_term(terms), all_levels(terms)
    ordinal = next((term for term in terms if term.column.spec.ordinal), source)
    codes = holding_codes(source.column.bins, bins)
    return LevelsTerm(
        BinnedColumn(ordinal.column.spec, bins),
        np.sum([ends_on(term, bins).start for term in terms], axis=0),
        np.append(source.rows, [0, 0])[codes],
        direction=_shared_direction(terms),
        unweighted=None if source.unweighted is None else np.append(source.unweighted, [0, 0])[codes],
        unnamed=source.unnamed,
    )


def counting_term(terms: Sequence[ColumnTerm]) -> ColumnTerm:
    """The first, unless its training rows had only one value and another's had more."""
    varied = (term for term in terms if not isinstance(term, StepsTerm) or len(term.histogram.cuts))
    return next(varied, terms[0])


def all_levels(terms: Sequence[ColumnTerm]) -> Levels:
    named = {level for term in terms for level in cast(Levels, term.column.bins).levels}
    order = next((term.column.spec.order for term in terms if term.column.spec.ordinal), ())
    has_missing = any(term.column.bins.has_missing for term in terms)
    return Levels(tuple(sorted_levels(list(named), order)), has_missing)


def holding_codes(coarse: Bins, fine: Bins) -> Indices:
    """For each of the fine bins, the code that its values have among the coarse ones."""
    if isinstance(coarse, Levels) and isinstance(fine, Levels):
        codes = np.array([coarse.code_of.get(level, coarse.unseen_code) for level in fine.levels], np.intp)
    else:
        assert isinstance(coarse, Intervals) and isinstance(fine, Intervals)
        intervals = np.searchsorted(coarse.cuts, np.append(-np.inf, fine.cuts), side="right")
        codes = np.append(intervals, coarse.encode(np.array(fine.specials, np.float64)))
    return np.append(codes, coarse.missing_code) if fine.has_missing else codes


def ends_on(term: ColumnTerm, fine: Bins, knots: Vector | None = None) -> Ends:
    """The term's effects in finer bins. A term with ramps needs the `knots` that bound their intervals."""
    codes = holding_codes(term.column.bins, fine)
    flat = term.effect_of_code[codes]
    if not isinstance(term, RampsTerm) or knots is None:
        return Ends(flat, flat)
    others = [*cast(Intervals, fine).specials, *[np.nan] * fine.has_missing]
    last_effects = np.append(term.end_effects, term.effect_of_code[len(term.end_effects) :])[codes]
    last_knots = np.append(term.knots[1:], np.full(len(term.effect_of_code), np.inf))[codes]

    def effects_at(places: Vector) -> Vector:
        """The end of a ramp is taken as it was saved, so that lines which met exactly still do."""
        values = np.append(places, others)
        return np.where(values >= last_knots, last_effects, term.effect([codes], [values]))

    return Ends(effects_at(knots[:-1]), effects_at(knots[1:]))


def _summed_steps(terms: Sequence[StepsTerm]) -> StepsTerm:
    all_bins = [cast(Intervals, term.column.bins) for term in terms]
    cuts = np.unique(np.concatenate([bins.cuts for bins in all_bins]))
    ramps = [term for term in terms if isinstance(term, RampsTerm) and term.is_sloped.any()]
    knots = None
    if ramps:
        # Where an outer ramp turns flat, the sum bends.
        bends = np.concatenate([np.array(term.outer_knots)[term.is_sloped[[0, -1]]] for term in ramps])
        low, high = np.append(cuts, bends).min(), np.append(cuts, bends).max()
        cuts = np.union1d(cuts, bends[(bends > low) & (bends < high)])
        knots = np.concatenate([[low], cuts, [high]])
    bins = Intervals(
        cuts,
        tuple(sorted({value for part in all_bins for value in part.specials})),
        any(part.has_missing for part in all_bins),
        all(part.integer for part in all_bins),
    )
    starts, ends = np.sum([ends_on(term, bins, knots) for term in terms], axis=0)
    source = cast(StepsTerm, counting_term(terms))
    steps = StepsTerm(
        BinnedColumn(source.column.spec, bins),
        starts,
        _spread_rows(source, bins),
        source.histogram,
        _shared_direction(terms),
    )
    if source.unweighted is not None:
        n_intervals = len(source.histogram.rows)
        others = _of_other_bins(source.unweighted[n_intervals:], source, bins)
        steps = replace(steps, unweighted=np.append(source.unweighted[:n_intervals], others))
    if knots is None:
        return steps
    return with_ramps(steps, ends[: bins.n_ordered], (float(knots[0]), float(knots[-1])))


def _shared_direction(terms: Sequence[ColumnTerm]) -> int:
    """A sum is sure to be monotone only if every term is, along the same order of any levels."""
    constraints = {(term.direction, term.column.spec.order) for term in terms}
    return terms[0].direction if len(constraints) == 1 else 0


def _spread_rows(source: StepsTerm, bins: Intervals) -> Vector:
    """A cut inside a bin of the histogram divides its rows in proportion to the widths."""
    histogram = source.histogram
    places, rows_below = histogram.cuts, np.cumsum(histogram.rows)
    total = rows_below[-1]
    low, high = histogram.span or (-np.inf, np.inf)
    # The greatest value is among the rows, so they end just above it.
    places = np.concatenate([[low], places, [high + 1 if bins.integer else np.nextafter(high, np.inf)]])
    rows_below = np.append(0, rows_below)
    is_finite = np.isfinite(places)
    at_cuts = np.zeros(len(bins.cuts))
    if is_finite.any():
        at_cuts = np.interp(bins.cuts, np.maximum.accumulate(places[is_finite]), rows_below[is_finite])
    intervals = np.maximum(np.diff(at_cuts, prepend=0, append=total), 0)
    n_ordered = cast(Intervals, source.column.bins).n_ordered
    return np.append(intervals, _of_other_bins(source.rows[n_ordered:], source, bins))


def _of_other_bins(counts: Vector, source: StepsTerm, bins: Intervals) -> Vector:
    """From counts of the source's special values and missing to those of `bins`, with zero for a new one."""
    n_ordered = cast(Intervals, source.column.bins).n_ordered
    by_code = np.concatenate([np.zeros(n_ordered), counts, [0]])
    return by_code[holding_codes(source.column.bins, bins)[bins.n_ordered :]]
