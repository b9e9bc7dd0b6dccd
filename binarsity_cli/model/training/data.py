"""A table made ready for fitting: its target, bins and folds, and its rows as shards of bin codes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from binarsity_cli.base.arrays import Indices, Vector
from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.notices import Notify, Progress, ignore
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.keys import are_addresses, is_repeated_key, nearly_all_differ
from binarsity_cli.model.binning.profiles import (
    IDENTIFIER,
    REPEATED_KEY,
    BinRules,
    OrderedProfile,
    Profiles,
    TextProfile,
    choose_bins,
    distinct_values,
    note_identifiers,
    useless_because,
)
from binarsity_cli.model.families.cox import Cox
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.fitted.evidence import handful
from binarsity_cli.model.fitted.model import Dropped
from binarsity_cli.model.outcomes import Roles
from binarsity_cli.model.solver.basis import ColumnLayout
from binarsity_cli.model.solver.rows import Rows
from binarsity_cli.model.solver.rules.space import Scope
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.solver.speed import BINNING_ROWS_WORTH_THREADS, Speed
from binarsity_cli.model.solver.storage import InMemory, Spill
from binarsity_cli.model.training.axes import find_axes
from binarsity_cli.model.training.cases import find_cases, weights_count_cases
from binarsity_cli.model.training.encoding import EncodedShard, Encoding
from binarsity_cli.model.training.folds import plan_folds
from binarsity_cli.model.training.given import GivenColumn
from binarsity_cli.model.training.layouts import lay_out, refuse_unmet
from binarsity_cli.model.training.orders import as_chain
from binarsity_cli.model.training.out_of_time import plan_time_folds
from binarsity_cli.model.training.passes import Passes
from binarsity_cli.model.training.roles import Constraints, assign_roles, constraints_and_bins, interacting
from binarsity_cli.model.training.settings import DEFAULT_MEMORY, FitSettings
from binarsity_cli.model.training.support import row_worth
from binarsity_cli.model.training.target import Tally, decide_target
from binarsity_cli.parallel.choice import runner_for
from binarsity_cli.parallel.cluster import Client
from binarsity_cli.parallel.runner import Map
from binarsity_cli.tables.columns import ColumnSpec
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
    speed: Speed = field(default_factory=Speed)
    """Which of the solver's methods run. They agree to within its tolerances."""


class Census(NamedTuple):
    """Whatever the weights, for every bin. The first entry of each covers the table."""

    rows: Vector
    cases: Vector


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
    frozen: dict[str, str]
    """The reason for each column that has bins, but can have no effect."""
    scope: Scope
    """Of the rules."""
    spans: Mapping[str, tuple[float, float]]
    """The least and the greatest value of each ordered column."""
    counters: Sequence[str]
    """The columns that seem to number the rows."""
    groups: Sequence[Indices]
    """With given bins: for each column, the one that holds each of its own."""
    census: Census
    row_worth: float
    """The cases that each one counts for, when a bin is judged thin."""
    constraints: Constraints

    @property
    def least_cases(self) -> float:
        """An effect needs more than this many."""
        return float(handful(self.census.cases[0])) / self.row_worth


@contextmanager
def prepare(
    table: Table, settings: FitSettings, resources: Resources, given: Sequence[GivenColumn] = ()
) -> Iterator[TrainingData]:
    roles = assign_roles(table, settings, [column.spec for column in given])
    constraints, rules = constraints_and_bins(table, roles, settings)
    if given:
        specials = {column.spec.name: [item.value for item in column.special] for column in given}
        rules = replace(rules, specials=specials, keep_identifiers=True)
    sets = interacting(table, roles, settings)
    with Spill(resources.memory) as spill, runner_for(resources.threads, resources.client) as runner:
        passes = Passes(table, len(roles.features), runner, resources.progress)
        profiles, tally, sample = passes.survey(roles, settings.named_family, settings.seed)
        roles, useless, group = _without_keys(roles, profiles, rules, resources.note)
        counts_cases = settings.validates or settings.searches or bool(given)
        if counts_cases and not settings.splits and weights_count_cases(sample, roles, tally, resources.warn):
            assert roles.weight is not None
            resources.note(
                f"the rows are a frequency table, so {quoted(roles.weight.name)} is taken as --count."
            )
            roles = replace(roles, count=roles.weight, weight=None)
            profiles, tally, sample = passes.survey(roles, settings.named_family, settings.seed)
        family, target = decide_target(roles, tally, settings, table.name)
        settings.check_family(family)
        follow_up = passes.follow_up(roles, target)
        if follow_up:
            family = Cox(follow_up.timeline)
        has_folds = settings.validates and not settings.splits and roles.timestamp is None
        time_folds = None
        if roles.timestamp is not None:
            counted = passes.count_times(roles, target, family)
            time_folds = plan_time_folds(settings, roles, target, tally, counted)
        cases = find_cases(
            sample, roles, group, has_folds or bool(given or time_folds or settings.bootstrap), resources.warn
        )
        if time_folds and cases.subjects:
            resources.note(
                f"{listed([spec.name for spec in cases.subjects], 4)} repeat as if subjects had several "
                "rows. To judge the model only on new subjects, pass their key as --group."
            )
        columns, constant, n_bins = _bin_columns(roles, profiles, rules, runner.each)
        columns = [_chained(column, constraints, rules, resources.note) for column in columns]
        columns, groups = _with_given_bins(columns, given)
        each = runner.each if profiles.n_rows > BINNING_ROWS_WORTH_THREADS else map
        axes = find_axes(columns, profiles, rules, constraints, given, settings.has_ramps, each)
        spans, counters = _spans_and_counters(columns, profiles)
        del profiles, sample
        has_clusters = bool(given) and cases.are_dependent
        sizes = passes.count_groups(roles, target, cases) if has_folds or has_clusters else None
        folds = plan_folds(settings, target, tally, sizes, resources.note) if has_folds else None

        roles = replace(roles, features=[item.spec for item in columns], keys=cases.specs)
        weights_repeat = not counts_cases and tally.has_whole_weights
        encoding = Encoding(
            roles,
            columns,
            target,
            family,
            cases,
            sizes,
            folds,
            follow_up,
            has_clusters,
            weights_repeat,
            time_folds=time_folds,
            is_resampled=bool(settings.bootstrap),
        )
        keep = InMemory if runner.is_remote else spill
        encode = partial(passes.encode, sum(tally.usable_by_shard), keep, resources.speed)
        rows = encode(encoding)
        numbers = list(folds.held_out) if folds else []
        numbers += time_folds.held_out(rows, family, resources.note) if time_folds else []
        fold_rows = rows.unthreaded() if len(numbers) >= resources.threads else rows
        held_out = [(fold_rows, fold) for fold in numbers]
        for split in settings.splits if settings.validates else ():
            held_out.append((_checked_split(encode(replace(encoding, split=split)), family), 0))
        census = Census(*rows.total(EncodedShard.rows_and_cases))
        worth = row_worth(rows, family, roles.exposure is not None)
        least = float(handful(census.cases[0])) / worth if settings.needs_support else 0.0
        layouts, frozen = lay_out(rows, census.cases, least, columns, axes, constraints, settings)
        refuse_unmet(rows, family, columns, layouts, settings)
        yield TrainingData(
            family,
            encoding,
            tally,
            rows,
            held_out,
            layouts,
            n_bins,
            [*useless, *constant],
            frozen,
            _scope(sets, columns, settings),
            spans,
            counters,
            groups,
            census,
            worth,
            constraints,
        )


def _without_keys(
    roles: Roles, profiles: Profiles, rules: BinRules, note: Notify
) -> tuple[Roles, list[Dropped], ColumnSpec | None]:
    """Also gives the column that groups the rows: that of --group, or else the coarsest repeated key."""
    distinct = {spec: distinct_values(spec, profiles.columns[spec.name], rules) for spec in roles.features}
    identifiers = [spec for spec, count in distinct.items() if nearly_all_differ(count, profiles.n_rows)]
    keys = [spec for spec, count in distinct.items() if is_repeated_key(spec.name, count, profiles.n_rows)]
    for spec in (spec for spec, count in distinct.items() if count and spec not in keys):
        profile = profiles.columns[spec.name]
        if (
            isinstance(profile, TextProfile)
            and isinstance(profile.levels, set)
            and are_addresses(profile.levels)
        ):
            keys.append(spec)
    keys = [spec for spec in keys if spec not in identifiers]
    group = roles.group or min(keys, key=distinct.__getitem__, default=None)
    note_identifiers([spec.name for spec in identifiers], note)
    for spec in keys:
        role = ", and its rows stay together" * (spec == group)
        if roles.timestamp and role:
            role = f". To judge the model only on new ones, pass `--group {spec.name}`"
        note(f"left out {quoted(spec.name)} as a repeated key{role}. --keep-identifiers makes it a feature.")
    reasons = dict.fromkeys(identifiers, IDENTIFIER) | dict.fromkeys(keys, REPEATED_KEY)
    features = [spec for spec in roles.features if spec not in reasons]
    return (
        replace(roles, features=features),
        [Dropped(spec.name, why) for spec, why in reasons.items()],
        group,
    )


def _bin_columns(
    roles: Roles, profiles: Profiles, rules: BinRules, each: Map
) -> tuple[list[BinnedColumn], list[Dropped], int]:
    """The columns that can have an effect, those that cannot, and the number of bins of both."""
    each = each if profiles.n_rows > BINNING_ROWS_WORTH_THREADS else map
    chosen = list(each(lambda spec: choose_bins(spec, profiles, rules), roles.features))
    columns, dropped, n_bins = [], [], 0
    for spec, bins in zip(roles.features, chosen, strict=True):
        n_bins += bins.size if bins else 0
        reason = useless_because(bins, profiles.columns[spec.name])
        if reason:
            dropped.append(Dropped(spec.name, reason))
        elif bins:
            columns.append(BinnedColumn(spec, bins))
    return columns, dropped, n_bins


def _chained(column: BinnedColumn, constraints: Constraints, rules: BinRules, note: Notify) -> BinnedColumn:
    specials = constraints.special_levels.get(column.name, ())
    return as_chain(column, specials, column.name in rules.never_keys, note)


def _with_given_bins(
    columns: list[BinnedColumn], given: Sequence[GivenColumn]
) -> tuple[list[BinnedColumn], list[Indices]]:
    """The columns, cut at the given bins too; and for each, the given bin that holds each of its bins."""
    if not given:
        return columns, []
    by_name = {column.spec.name: column for column in given}
    overlays = [by_name[column.name].laid_over(column.bins) for column in columns]
    return [column for column, _ in overlays], [groups for _, groups in overlays]


def _spans_and_counters(
    columns: Sequence[BinnedColumn], profiles: Profiles
) -> tuple[dict[str, tuple[float, float]], list[str]]:
    """As `TrainingData` has them."""
    ordered = {
        name: profile for name, profile in profiles.columns.items() if isinstance(profile, OrderedProfile)
    }
    spans = {name: profile.span for name, profile in ordered.items() if profile.span}
    numeric = [column.name for column in columns if column.spec.kind == "number"]
    return spans, [name for name in numeric if ordered[name].counts_rows]


def _scope(sets: Sequence[set[str]], columns: Sequence[BinnedColumn], settings: FitSettings) -> Scope:
    numbered = [
        tuple(number for number, column in enumerate(columns) if column.name in names) for names in sets
    ]
    return Scope(settings.depth or max(map(len, sets), default=1), numbered if sets else None)


def _checked_split(rows: Rows, family: Family) -> Rows:
    trained, whole = (rows.total(Shard.null_sums, family, held_out)[0] for held_out in (0, None))
    if not 0 < trained < whole:
        raise InputError("a split has no row with a target and a weight on one of its sides.", place="cv")
    return rows
