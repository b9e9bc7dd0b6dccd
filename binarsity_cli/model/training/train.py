"""Fitting a model to a table."""

from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.notices import Notify, Progress, ignore
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.binning.profiles import (
    IDENTIFIER,
    BinRules,
    Profiles,
    choose_bins,
    note_identifiers,
    useless_because,
)
from binarsity_cli.model.fitted.model import Dropped, FitRecord, StepModel, Term
from binarsity_cli.model.outcomes import Tally, decide_target
from binarsity_cli.model.solver.basis import Basis, ColumnLayout
from binarsity_cli.model.solver.problem import Fit, Problem
from binarsity_cli.model.solver.rows import LocalRows, Rows
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.solver.storage import InMemory, Spill
from binarsity_cli.model.training.folds import plan_folds
from binarsity_cli.model.training.passes import EncodedShard, Encoding, count_groups, encode_slab, survey
from binarsity_cli.model.training.roles import Roles, assign_roles, bin_rules, directions
from binarsity_cli.model.training.settings import DEFAULT_MEMORY, FitSettings
from binarsity_cli.model.training.tuning import tune_and_solve
from binarsity_cli.parallel.blas import one_blas_thread
from binarsity_cli.parallel.cluster import Client
from binarsity_cli.parallel.on_cluster import ClusterFeed, ClusterRows
from binarsity_cli.parallel.sharding import shard_bounds
from binarsity_cli.tables.shards import Feed, LocalFeed
from binarsity_cli.tables.table import Table

NO_EFFECT = "no effect at this lambda"


@dataclass(frozen=True)
class Resources:
    """Where the work runs and whom it tells. None of it changes the model."""

    threads: int = 1
    memory: int = DEFAULT_MEMORY
    """Bytes of shards to hold before the rest go to a temporary file."""
    client: Client | None = None
    note: Notify = ignore
    progress: Progress = ignore


def train(table: Table, settings: FitSettings, resources: Resources) -> StepModel:
    settings.check()
    roles = assign_roles(table, settings)
    signs, rules = directions(table, roles, settings), bin_rules(table, roles, settings)
    with ExitStack() as stack:
        stack.enter_context(one_blas_thread())
        spill = stack.enter_context(Spill(resources.memory))
        pool = ThreadPoolExecutor(resources.threads) if resources.threads > 1 else None
        if pool is not None:
            stack.callback(pool.shutdown, cancel_futures=True)
        bounds = shard_bounds(table.n_rows or 0, len(roles.features))
        feed: Feed = LocalFeed(table, bounds, resources.threads)
        if resources.client is not None:
            feed = ClusterFeed(table, bounds, resources.client)

        profiles, tally = survey(
            feed,
            roles,
            settings.named_family,
            settings.seed,
            lambda done: resources.progress("Reading", done),
        )
        family, target = decide_target(roles.target, tally, settings, table.name)
        settings.check_family(family)
        columns, dropped, n_bins = _bin_columns(roles, profiles, rules, pool, resources.note)
        del profiles
        folds = None
        if settings.validates and not settings.splits:
            group = roles.group.name if roles.group else None
            sizes = count_groups(feed, roles, target, group) if group is not None else None
            folds = plan_folds(settings, target, tally, group, sizes, resources.note)

        roles = replace(roles, features=[column.spec for column in columns])
        encoding = Encoding(roles, columns, target, folds)
        rows = _encode(feed, encoding, sum(tally.usable_by_shard), pool, spill, resources.progress)
        layouts, twins = _layouts(rows, columns, signs, settings)
        problem = Problem(rows, Basis(layouts, settings.chosen_penalty), family)
        held_out = folds.held_out if folds else ()
        fold_rows = rows.unthreaded() if len(held_out) >= resources.threads else rows
        parts = [replace(problem, rows=fold_rows, held_out=fold) for fold in held_out]
        for split in settings.splits if settings.validates else ():
            own = _encode(feed, replace(encoding, split=split), rows.n_rows, pool, spill, resources.progress)
            parts.append(_checked_split(replace(problem, rows=own, held_out=0)))
        fit, validation = tune_and_solve(
            problem, parts, settings, folds, n_bins, resources.threads, resources.progress
        )

    if validation is not None and 0 < validation.chosen == len(validation.losses) - 1:
        resources.note("the validation loss was still falling at the smallest lambda tried (see --lambda).")
    intercept, terms = _terms(problem.basis.effects(fit.point.coefficients), columns, layouts)
    kept = {term.column.name for term in terms}
    dropped += [
        Dropped(column.name, twins.get(column.name, NO_EFFECT))
        for column in columns
        if column.name not in kept
    ]
    record = _record(fit, settings, tally)
    return StepModel(
        problem.family, target, intercept, terms, record, validation, dropped, roles.weight, roles.exposure
    )


def _bin_columns(
    roles: Roles, profiles: Profiles, rules: BinRules, pool: Executor | None, note: Notify
) -> tuple[list[BinnedColumn], list[Dropped], int]:
    """The columns that can have an effect, those that cannot, and the number of bins of both."""
    each = pool.map if pool is not None and profiles.n_rows > 20_000 else map
    chosen = list(each(lambda spec: choose_bins(spec, profiles, rules), roles.features))
    columns, dropped, n_bins = [], [], 0
    for spec, bins in zip(roles.features, chosen, strict=True):
        n_bins += bins.size if bins else 0
        if reason := useless_because(bins, profiles.columns[spec.name]):
            dropped.append(Dropped(spec.name, reason))
        elif bins:
            columns.append(BinnedColumn(spec, bins))
    note_identifiers([item.column for item in dropped if item.reason == IDENTIFIER], note)
    return columns, dropped, n_bins


def _encode(
    feed: Feed, encoding: Encoding, n_rows: int, pool: Executor | None, spill: Spill, progress: Progress
) -> Rows:
    specs = encoding.roles.specs
    if isinstance(feed, ClusterFeed):
        progress("Binning", 0.0)
        return ClusterRows(
            n_rows, encoding.widths, pool, feed.client, feed.submit(encode_slab, specs, encoding, InMemory)
        )
    shards = []
    for shard in feed.map(encode_slab, specs, encoding, spill):
        shards.append(shard)
        progress("Binning", len(shards) / (len(feed.bounds) - 1))
    return LocalRows(shards, pool)


def _checked_split(part: Problem) -> Problem:
    if not (part.total_weight and part.null.held_out.weight):
        raise InputError("a split has no row with a target and a weight on one of its sides.", place="cv")
    return part


def _layouts(
    rows: Rows, columns: Sequence[BinnedColumn], signs: dict[str, int], settings: FitSettings
) -> tuple[list[ColumnLayout], dict[str, str]]:
    """The columns as the solver sees them, and the reason for each that is frozen as a duplicate."""
    per_bin, start = rows.total(Shard.bin_counts), 1
    layouts, twins = [], {}
    first_with: dict[object, str] = {}
    for column, *digests in zip(columns, *rows.map(EncodedShard.column_digests), strict=True):
        bins, sign = column.bins, signs.get(column.name, 0)
        if isinstance(bins, Intervals):
            n_chain = bins.n_ordered
        else:
            n_chain = len(bins.levels) if settings.chosen_penalty == "btv" else 0
        first = first_with.setdefault((n_chain, sign, *digests), column.name)
        # FISTA is the slides' algorithm on all columns, and inside a ball a duplicate changes the problem.
        if first != column.name and settings.solver == "newton":
            twins[column.name] = f"duplicate of {quoted(first)}"
        layouts.append(ColumnLayout(per_bin[start : start + bins.size], n_chain, sign, column.name in twins))
        start += bins.size
    return layouts, twins


def _terms(
    effects: Vector, columns: Sequence[BinnedColumn], layouts: Sequence[ColumnLayout]
) -> tuple[float, list[Term]]:
    """Centre each column's effects, with the intercept taking up the difference, and merge fused bins."""
    intercept, start, terms = float(effects[0]), 1, []
    for column, layout in zip(columns, layouts, strict=True):
        own = effects[start : start + len(layout.counts)]
        start += len(own)
        if own.any():
            mean = float(np.average(own, weights=layout.counts))
            intercept += mean
            terms.append(Term.fused(column, own - mean, layout.counts, layout.direction))
    return intercept, terms


def _record(fit: Fit, settings: FitSettings, tally: Tally) -> FitRecord:
    return FitRecord(
        strength=fit.strength,
        rule=settings.strength if isinstance(settings.strength, str) else "given",
        objective=fit.objective,
        converged=fit.certificate.holds,
        binarsity=fit.binarsity,
        certificate=fit.certificate,
        iterations=fit.iterations,
        penalty=settings.chosen_penalty,
        solver=settings.solver,
        bins=int(settings.bins),
        seed=int(settings.seed),
        rows=sum(tally.usable_by_shard),
        rows_without_target=tally.without_target,
        rows_with_zero_weight=tally.zero_weight,
        radius=settings.radius,
        norm=fit.norm,
    )
