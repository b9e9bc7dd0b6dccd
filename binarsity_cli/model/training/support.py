"""Every effect rests on enough cases: more than a handful, and for a rise more than a handful of events."""

from collections.abc import Sequence

import numpy as np

from binarsity_cli.base.arrays import Mask, Vector
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.fitted.evidence import HANDFUL, handful
from binarsity_cli.model.solver.basis import ColumnLayout
from binarsity_cli.model.solver.rows import Rows
from binarsity_cli.model.solver.shard import Shard

_ENOUGH_TOGETHER, _MOST = 100, 0.75
"""Thin levels that hold this many cases or events, or this share of all, keep their effects. Validation can
then judge how far to shrink them."""


def row_worth(rows: Rows, family: Family, has_exposure: bool) -> float:
    """Rows with an exposure and several claims each are the cells of a tariff, and worth that many cases."""
    if not (has_exposure and family.power == 1):
        return 1.0
    claims = float(rows.total(Shard.bin_totals, family, None)[1, 0]) / rows.n_cases
    return claims if claims >= HANDFUL else 1.0


def averaged_bins(cases: Vector, layout: ColumnLayout, least: float, keeps_levels: bool) -> Mask | None:
    """The bins that get their column's average effect: those with at most `least` cases, intervals aside.

    A level that one case holds is among them at any `least`, so that no saved file names it.
    """
    is_thin = (cases <= least) & (np.arange(len(cases)) >= (0 if layout.n_levels else layout.n_chain))
    levels = slice(0, layout.n_levels)
    is_single = cases[levels] < 1.5
    together, total = cases[levels][is_thin[levels] & ~is_single].sum(), cases[levels].sum()
    is_like_a_key = cases[levels][is_single].sum() > total / 2
    if _are_enough(together, total) and not is_like_a_key:
        is_thin[levels] = False
    is_thin[levels] = (is_thin[levels] | is_single) & (not keeps_levels)
    return is_thin if is_thin.any() else None


def bin_support(
    layouts: Sequence[ColumnLayout],
    rows: Rows,
    family: Family,
    held_out: int | None,
    pools_levels: bool,
    worth: float,
) -> np.ndarray:
    """For `Basis.with_support`. It reads the training rows alone, so each fold decides for itself.

    With `pools_levels`, thin levels may vouch for each other. A search has no need of that: it groups them.
    """
    # Without events it needs no target, and a fold may count every row as the cuts do.
    has_events = family.has_events
    counts = rows.total(support_sums, family, held_out if has_events else None)
    share = rows.total(Shard.case_total, held_out)[0] / rows.n_cases if has_events else 1.0
    support = worth * counts / np.maximum(handful(counts[..., :1] / share) * share, 1e-9)
    start = 1
    for layout in layouts:
        if layout.n_levels and pools_levels:
            levels = slice(start, start + layout.n_levels)
            by_level = support[..., levels]
            by_level[is_pooled(counts[..., levels], by_level, layout, share)] = np.inf
        start += len(layout.counts)
    return support


def is_pooled(counts: np.ndarray, support: np.ndarray, layout: ColumnLayout, share: float) -> Mask:
    """The thin levels, where together they are enough. The last axis runs over the levels."""
    is_thin = support <= 1
    if layout.averaged is not None:
        is_thin &= ~layout.averaged[: layout.n_levels]
    together = (counts * is_thin).sum(axis=-1, keepdims=True)
    return is_thin & _are_enough(together / share, counts.sum(axis=-1, keepdims=True) / share)


def _are_enough(together: np.ndarray, total: np.ndarray) -> Mask:
    return together >= np.minimum(_ENOUGH_TOGETHER, _MOST * total)


def support_sums(shard: Shard, family: Family, held_out: int | None) -> np.ndarray:
    """Shape (scores, 2, bins): the cases that could support a rise of each bin, and a fall."""
    cases = shard.cases(held_out)
    every = shard.codes.histogram(cases)
    if not family.has_events:
        return np.array([[every, every]])
    support = []
    for events in np.atleast_2d(family.events_by_score(shard.target)):
        with_event = shard.codes.histogram(cases * (events > 0))
        support.append([with_event, every - with_event if family.has_labels else every])
    return np.array(support)
