"""The columns as the solver sees them, with the constraints that the user put on each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.binning.axis import Axis
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Levels
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.solver.basis import ColumnLayout
from binarsity_cli.model.solver.hessian import MAX_ACTIVE
from binarsity_cli.model.solver.rows import Rows
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.training.encoding import EncodedShard
from binarsity_cli.model.training.orders import joins_previous
from binarsity_cli.model.training.roles import Constraints
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.support import averaged_bins

TOO_FEW = "too few cases for an effect"


def lay_out(
    rows: Rows,
    cases: Vector,
    least: float,
    columns: Sequence[BinnedColumn],
    axes: Sequence[Axis | None],
    constraints: Constraints,
    settings: FitSettings,
) -> tuple[list[ColumnLayout], dict[str, str]]:
    """Also gives the reason for each column that can have no effect.

    `cases` are by bin, and an effect needs more than `least`.
    """
    per_bin, start = rows.total(Shard.bin_counts), 1
    layouts, frozen = [], {}
    first_with: dict[object, str] = {}
    for column, axis, *digests in zip(columns, axes, *rows.map(EncodedShard.column_digests), strict=True):
        bins, name = column.bins, column.name
        sign, forced = constraints.directions.get(name, 0), name in constraints.forced
        n_levels = 0 if bins.n_ordered else bins.missing_code
        n_chain = bins.n_ordered or n_levels * (settings.chosen_penalty == "btv")
        is_line = name in constraints.linear
        first = name if is_line else first_with.setdefault((n_chain, sign, *digests), name)
        # FISTA is the slides' algorithm on all columns, and inside a ball a duplicate changes the problem.
        if first != name and settings.solver == "newton" and not forced:
            frozen[name] = f"duplicate of {quoted(first)}"
        counts, penalised = per_bin[start : start + bins.size], name not in constraints.unpenalized
        axis = axis and axis.supported_by(cases[start : start + n_chain], least)
        layout = ColumnLayout(counts, n_chain, sign, False, n_levels, forced, penalised, axis=axis)
        if is_line:
            layout = replace(
                layout, given_ramps=np.array([[0], [n_chain]]), closed=np.arange(bins.size) < n_chain
            )
        if isinstance(bins, Levels) and bins.n_ordered and settings.solver == "newton":
            closed = np.zeros(bins.size, bool)
            if name in constraints.level_cuts:
                closed[:n_chain] = [
                    level not in constraints.level_cuts[name] for level in bins.levels[:n_chain]
                ]
            else:
                fewest = 0.0 if settings.keep_identifiers else least
                closed[:n_chain] = joins_previous(cases[start : start + n_chain], fewest)
            layout = replace(layout, closed=closed)
        averaged = averaged_bins(cases[start : start + bins.size], layout, least, settings.keep_identifiers)
        if averaged is not None and np.count_nonzero(counts * ~averaged) < 2:
            frozen[name] = TOO_FEW
        layouts.append(
            replace(layout, frozen=name in frozen, forced=forced and name not in frozen, averaged=averaged)
        )
        start += bins.size
    return layouts, frozen


def refuse_unmet(
    rows: Rows,
    family: Family,
    columns: Sequence[BinnedColumn],
    layouts: Sequence[ColumnLayout],
    settings: FitSettings,
) -> None:
    """Refuse limits that the table, or the bins that the user forces, cannot meet."""
    if not (settings.min_events or settings.linear or any(layout.forced for layout in layouts)):
        return
    totals, least_events = rows.total(Shard.bin_totals, family, None), settings.min_events or 0
    if totals[1, 0] < 2 * least_events:
        cause = f"the table has {totals[1, 0]:,.10g} events, too few for two bins of {least_events:,}."
        raise InputError(cause, "Lower it.", "--min-events")
    steps, stop = sum(layout.given_ramps is not None for layout in layouts), 1
    for column, layout in zip(columns, layouts, strict=True):
        start, stop = stop, stop + len(layout.counts)
        if not layout.forced:
            continue
        flag, n_ordinary = (
            "--cuts" if layout.penalised else "--unpenalized",
            layout.n_chain or layout.n_levels,
        )
        # Ordered levels that must share an effect are one bin, which is counted at the first of them.
        starts_bin = np.ones(len(layout.counts), bool) if layout.closed is None else ~layout.closed
        starts_bin[0] = True
        by_bin = np.zeros((2, len(starts_bin)))
        by_bin[:, starts_bin] = np.add.reduceat(totals[:, start:stop], np.flatnonzero(starts_bin), axis=1)
        n_forced = int(starts_bin[: layout.n_chain].sum()) or layout.n_named
        if n_forced > (settings.max_bins or n_forced):
            cause = f"{flag} gives {quoted(column.name)} {n_forced:,} bins, more than --max-bins."
            raise InputError(cause, "Raise --max-bins, or force fewer bins.")
        counts, events = by_bin[:, :n_ordinary] if layout.penalised else by_bin
        shares, counted = counts / totals[0, 0], (np.arange(len(counts)) < n_ordinary) | (counts > 0)
        counted &= starts_bin[: len(counted)]
        if layout.averaged is not None:
            counted &= ~layout.averaged[: len(counted)]
        for code in np.flatnonzero(counted):
            fault = _fault(shares[code] if code < n_ordinary else 1, events[code], settings)
            if fault:
                flaw, remedy = fault
                cause = (
                    f"{flag} forces the bin {column.labels()[code]} of {quoted(column.name)}, which {flaw}."
                )
                raise InputError(cause, f"{remedy}, or take the column out of {flag}.")
        steps += int(counted.sum()) - 1
    if not isinstance(settings.max_steps, str | None) and steps > settings.max_steps:
        flags = "--cuts, --linear and --unpenalized" if settings.linear else "--cuts and --unpenalized"
        cause = f"{flags} force {steps:,} steps, but --max-steps is {settings.max_steps:,}."
        raise InputError(cause, "Raise --max-steps, or force fewer cuts.")
    if family.n_scores > 1 and steps * family.n_scores > MAX_ACTIVE:
        cause = (
            f"--cuts and --unpenalized force {steps:,} steps for each of {family.n_scores} labels, "
            f"past the limit of {MAX_ACTIVE:,} in all."
        )
        raise InputError(cause, "Force fewer bins, or merge labels.")


def _fault(share: float, events: float, settings: FitSettings) -> tuple[str, str] | None:
    if share == 0:
        return "has no training row", "Remove a cut"
    if share < (settings.min_share or 0) - 1e-12:
        return f"holds {share:.2%} of the rows", "Lower --min-share"
    if events < (settings.min_events or 0) * (1 - 1e-12):
        return f"has {events:,.10g} events", "Lower --min-events"
    return None
