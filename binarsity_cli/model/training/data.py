"""A table made ready for fitting: its target, bins and folds, and its rows as shards of bin codes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from binarsity_cli.base.arrays import Indices
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import Notify, Progress, ignore
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.profiles import (
    IDENTIFIER,
    BinRules,
    OrderedProfile,
    Profiles,
    choose_bins,
    note_identifiers,
    useless_because,
)
from binarsity_cli.model.families.cox import Cox
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.fitted.model import Dropped
from binarsity_cli.model.outcomes import Roles
from binarsity_cli.model.solver.basis import ColumnLayout
from binarsity_cli.model.solver.rows import Rows
from binarsity_cli.model.solver.rules.space import Scope
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.solver.storage import InMemory, Spill
from binarsity_cli.model.training.folds import plan_folds
from binarsity_cli.model.training.given import GivenColumn
from binarsity_cli.model.training.layouts import lay_out, refuse_unmet
from binarsity_cli.model.training.passes import Encoding, Passes
from binarsity_cli.model.training.roles import assign_roles, constraints_and_bins, interacting
from binarsity_cli.model.training.settings import DEFAULT_MEMORY, FitSettings
from binarsity_cli.model.training.target import Tally, decide_target
from binarsity_cli.parallel.cluster import Client
from binarsity_cli.parallel.runner import Map, runner_for
from binarsity_cli.tables.table import Table


@dataclass(frozen=True)
class Resources:
    """Where the work runs and whom it tells. None of it changes the model."""

    threads: int = 1
    memory: int = DEFAULT_MEMORY
    """Bytes of shards to hold before the rest go to a temporary file."""
    client: Client | None = None
    note: Notify = ignore
    progress: Progress = ignore
    warn: Notify = ignore


@dataclass(frozen=True)
class TrainingData:
    family: Family
    encoding: Encoding
    tally: Tally
    rows: Rows
    held_out: Sequence[tuple[Rows, int]]
    """For each fold or split: its rows, and the number of the fold that it leaves out of them."""
    layouts: Sequence[ColumnLayout]
    """One for each of the encoding's columns."""
    n_bins: int
    """Of all features, useless ones included: the theorems' d."""
    useless: Sequence[Dropped]
    twins: dict[str, str]
    """The reason for each column that is frozen as a duplicate."""
    scope: Scope
    """Of the rules."""
    spans: Mapping[str, tuple[float, float]]
    """The least and the greatest value of each ordered column."""
    counters: Sequence[str]
    """The columns that seem to number the rows."""
    groups: Sequence[Indices]
    """With given bins: for each column, the one that holds each of its own."""


@contextmanager
def prepare(
    table: Table, settings: FitSettings, resources: Resources, given: Sequence[GivenColumn] = ()
) -> Iterator[TrainingData]:
    roles = assign_roles(table, settings, [own.spec for own in given])
    constraints, rules = constraints_and_bins(table, roles, settings)
    if given:
        specials = {own.spec.name: [item.value for item in own.special] for own in given}
        rules = replace(rules, specials=specials, keep_identifiers=True)
    sets = interacting(table, roles, settings)
    with Spill(resources.memory) as spill, runner_for(resources.threads, resources.client) as runner:
        passes = Passes(table, len(roles.features), runner, resources.progress)
        profiles, tally = passes.survey(roles, settings.named_family, settings.seed)
        family, target = decide_target(roles, tally, settings, table.name)
        settings.check_family(family)
        if follow_up := passes.follow_up(roles, target):
            family = Cox(follow_up.timeline)
        columns, useless, n_bins = _bin_columns(roles, profiles, rules, runner.each, resources.note)
        source = {own.spec.name: own for own in given}
        laid = [source[own.name].laid_over(own.bins, resources.warn) for own in columns if given]
        columns, groups = [own for own, _ in laid] or columns, [own for _, own in laid]
        ordered = {name: own for name, own in profiles.columns.items() if isinstance(own, OrderedProfile)}
        spans = {name: span for name, own in ordered.items() if (span := own.span)}
        counters = [
            own.name for own in columns if own.spec.kind == "number" and ordered[own.name].counts_rows
        ]
        del profiles, ordered
        folds = None
        if settings.validates and not settings.splits:
            group, sizes = roles.group.name if roles.group else None, passes.count_groups(roles, target)
            folds = plan_folds(settings, target, tally, group, sizes, resources.note)

        encoding = Encoding(
            replace(roles, features=[item.spec for item in columns]), columns, target, folds, follow_up
        )
        encode = partial(passes.encode, sum(tally.usable_by_shard), InMemory if runner.is_remote else spill)
        rows = encode(encoding)
        fold_rows = rows.unthreaded() if folds and len(folds.held_out) >= resources.threads else rows
        held_out = [(fold_rows, fold) for fold in (folds.held_out if folds else ())]
        for split in settings.splits if settings.validates else ():
            held_out.append((_checked_split(encode(replace(encoding, split=split)), family), 0))
        layouts, twins = lay_out(rows, columns, constraints, settings)
        refuse_unmet(rows, family, columns, layouts, settings)
        yield TrainingData(
            family,
            encoding,
            tally,
            rows,
            held_out,
            layouts,
            n_bins,
            useless,
            twins,
            _scope(sets, columns, settings),
            spans,
            counters,
            groups,
        )


def _bin_columns(
    roles: Roles, profiles: Profiles, rules: BinRules, each: Map, note: Notify
) -> tuple[list[BinnedColumn], list[Dropped], int]:
    """The columns that can have an effect, those that cannot, and the number of bins of both."""
    each = each if profiles.n_rows > 20_000 else map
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


def _scope(sets: Sequence[set[str]], columns: Sequence[BinnedColumn], settings: FitSettings) -> Scope:
    numbered = [tuple(at for at, column in enumerate(columns) if column.name in own) for own in sets]
    return Scope(settings.depth or max(map(len, sets), default=1), numbered if sets else None)


def _checked_split(rows: Rows, family: Family) -> Rows:
    trained, whole = (rows.total(Shard.null_sums, family, held_out)[0] for held_out in (0, None))
    if not 0 < trained < whole:
        raise InputError("a split has no row with a target and a weight on one of its sides.", place="cv")
    return rows
