"""What can be told about a bin of a combined model: each part's share of its effect, and its size.

No rows were fitted with the product, so it has no observed or fitted totals. The first part saw the portfolio
and counted it by its own bins. Those counts hold for a bin of the product only if it has the same edges.
"""

from typing import NamedTuple

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.binning.bins import Bins, Intervals
from binarsity_cli.model.combining.columns import Ends, counting_term, ends_on, holding_codes
from binarsity_cli.model.combining.units import fitted_parts
from binarsity_cli.model.fitted.model import Part, StepModel
from binarsity_cli.model.fitted.ramps import RampsTerm
from binarsity_cli.model.fitted.steps import StepsTerm
from binarsity_cli.model.fitted.term import ColumnTerm


class Sizes(NamedTuple):
    """Shape (bins,), of the portfolio; NaN where it is not known exactly."""

    rows: Vector
    exposure: Vector


def portfolio(model: StepModel) -> Part:
    """The fitted model whose training rows stand for those of a combined one."""
    return fitted_parts(model.parts)[0]


def counting_part(model: StepModel, name: str) -> Part | None:
    """The fitted model whose training rows make the histogram of this column."""
    having = [part for part in fitted_parts(model.parts) if name in part.model.column_terms]
    terms = [part.model.column_terms[name] for part in having]
    return having[terms.index(counting_term(terms))] if having else None


def effects_by_part(model: StepModel, term: ColumnTerm) -> dict[str, Ends]:
    """By the name of each part. Empty if they do not add up to the term, as after a user has edited it."""
    bins, knots = term.column.bins, term.knots if isinstance(term, RampsTerm) else None
    none = Ends(np.zeros(bins.size), np.zeros(bins.size))
    by_part = {}
    for part in model.parts:
        part_term = part.model.column_terms.get(term.name)
        by_part[part.name] = none if part_term is None else ends_on(part_term, bins, knots)
    total = np.sum(list(by_part.values()), axis=0)
    return by_part if np.allclose(total, ends_on(term, bins, knots), rtol=0, atol=1e-9) else {}


def known_sizes(model: StepModel, term: ColumnTerm) -> Sizes:
    bins, source = term.column.bins, portfolio(model).model.column_terms.get(term.name)
    sizes = Sizes(np.full(bins.size, np.nan), np.full(bins.size, np.nan))
    if source is None or not _is_finer(bins, source.column.bins):
        return sizes
    codes = holding_codes(source.column.bins, bins)
    is_whole = np.bincount(codes)[codes] == 1
    if source.unnamed:  # A level that it does not name may be among those that it left out.
        is_whole &= codes <= source.column.bins.missing_code
    sizes.rows[is_whole] = np.append(source.rows, [0, 0])[codes[is_whole]]
    if source.evidence and source.evidence.exposure is not None:
        sizes.exposure[is_whole] = np.append(source.evidence.exposure, [0, 0])[codes[is_whole]]
    if isinstance(source, StepsTerm) and isinstance(bins, Intervals):
        rows = sizes.rows[: bins.n_ordered]
        rows[np.isnan(rows)] = _rows_between_cuts(source, bins)[np.isnan(rows)]
    return sizes


def _is_finer(bins: Bins, than: Bins) -> bool:
    """A product's intervals are, unless a user has removed a cut or a special value."""
    if isinstance(bins, Intervals) and isinstance(than, Intervals):
        return bool(np.isin(than.cuts, bins.cuts).all()) and set(than.specials) <= set(bins.specials)
    return True


def _rows_between_cuts(source: StepsTerm, bins: Intervals) -> Vector:
    """From the histogram, which also counts between the cuts that the fit did not keep."""
    histogram, counted = source.histogram, source.column.bins
    assert isinstance(counted, Intervals)
    rows_below = np.cumsum(histogram.rows)
    at_cuts = rows_below[np.searchsorted(histogram.cuts, bins.cuts)].astype(np.float64)
    at_cuts[~np.isin(bins.cuts, histogram.cuts)] = np.nan
    rows = np.diff(at_cuts, prepend=0, append=rows_below[-1])
    # An interval has lost an unknown number of rows to a value that only another part sets apart.
    rows[np.searchsorted(bins.cuts, np.setdiff1d(bins.specials, counted.specials), side="right")] = np.nan
    return rows
