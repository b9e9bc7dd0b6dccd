"""Which column plays which part in a fit."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.lists import split_lists
from binarsity_cli.base.time_folds import text_as_time
from binarsity_cli.model.binning.profiles import BinRules
from binarsity_cli.model.outcomes import Roles
from binarsity_cli.model.training.orders import typed_level, with_order
from binarsity_cli.model.training.settings import MAX_BINS, ByColumn, FitSettings
from binarsity_cli.tables.cells.dates import read_moment
from binarsity_cli.tables.cells.traits import Conventions
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.table import Table, memory_table

_MOST_COLUMNS_FOR_RULES = 1000
"""The certificate has to scan every pair of them."""
_LINE_BINS = 250
"""A line sees each row at its bin's mean, so it gets as many bins as one byte can number."""
_UNPENALIZED_BINS = 10
"""No penalty merges the bins of such a column, so it gets few."""


def assign_roles(table: Table, settings: FitSettings, given: Sequence[ColumnSpec] = ()) -> Roles:
    """Every column without another part is a feature, unless it is excluded or a list of columns omits it.

    If features are `given`, there are no others, and they are read as a model reads them.
    """
    typed = {
        "--target": settings.target,
        "--exposure": settings.exposure,
        "--count": settings.count,
        "--weight": settings.weight,
        "--group": settings.group,
        "--offset": settings.offset,
        "--event": settings.event,
        "--strata": settings.strata,
        "--time": settings.time,
    }
    names = {flag: table.resolve(name, flag) for flag, name in typed.items() if name is not None}
    for flag, name in names.items():
        if flag != "--target" and name == names["--target"]:
            raise InputError(f"--target and {flag} both name {quoted(name)}.", "Name two different columns.")
    # A column that gives the size of a row in two roles counts once.
    for first, second in combinations(("--exposure", "--count", "--weight"), 2):
        if first in names and names.get(second) == names[first]:
            del names[second]
    excluded = table.resolve_all(settings.exclude, "--exclude")
    listed = (
        table.names
        if settings.columns is None
        else [table.resolve(n, "--columns-from") for n in settings.columns]
    )
    is_time_asked_for = "--time" in names and names["--time"] in _named_features(table, settings)
    taken = {name for flag, name in names.items() if flag != "--time" or not is_time_asked_for}
    wanted = set(listed) - {*taken, *excluded}
    known = {table.resolve(spec.name, "--bins-from"): spec for spec in given}
    features = [name for name in (known if given else table.names) if name in wanted]
    if not features:
        raise InputError(
            "no column is left to fit on.", "The table needs one besides the target.", table.name
        )
    labelled = names.get("--event", names["--target"])
    surveyed = [*(() if given else features), *names.values()]
    specs = known | {spec.name: spec for spec in table.specs(surveyed, labelled)}
    for flag, name in names.items():
        allowed = ("number", "text") if name == labelled and flag in ("--target", "--event") else ("number",)
        if flag == "--time" and specs[name].kind == "text":
            raise text_as_time(f"{table.name}, column {quoted(name)}")
        if flag not in ("--group", "--strata", "--time") and specs[name].kind not in allowed:
            raise InputError(
                f"it holds {specs[name].kind} values, not numbers.",
                f"Name another column for {flag}, or pass --numeric to find the cell at fault.",
                f"{table.name}, column {quoted(name)}",
            )
    others: dict[str, Any] = {flag.removeprefix("--"): specs[name] for flag, name in names.items()}
    others["timestamp"] = others.pop("time", None)
    if "event" in others:
        others["time"], others["target"] = others["target"], others.pop("event")
    strata = others.get("strata")
    if strata and strata.kind != "text":
        if list(names.values()).count(strata.name) > 1 + (names.get("--group") == strata.name):
            raise InputError(
                f"{quoted(strata.name)} has another part already.", "Name another column.", "--strata"
            )
        others["strata"] = ColumnSpec(
            strata.name, "text", missing=strata.missing, na_is_missing=True, labels=strata.labels
        )
        others |= {"group": others["strata"]} if names.get("--group") == strata.name else {}
    roles = Roles(features=[specs[name] for name in features], **others)
    for name, levels in _by_name(table, settings.order, "--order").items():
        specs[name] = with_order(_feature(roles, name, "--order"), levels)
    return replace(roles, features=[specs[name] for name in features])


def _named_features(table: Table, settings: FitSettings) -> set[str]:
    """The columns that the user has listed or shaped, and so wants in the model."""
    lists = {
        "--linear": settings.linear,
        "--increasing": settings.increasing,
        "--decreasing": settings.decreasing,
        "--unpenalized": settings.unpenalized,
    }
    named = {name for flag, typed in lists.items() for name in table.resolve_all(typed, flag)}
    named |= {table.resolve(name, "--columns-from") for name in settings.columns or ()}
    return named | set(_by_name(table, settings.cuts, "--cuts"))


def _by_name(table: Table, typed: ByColumn, flag: str) -> dict[str, list[object]]:
    """The values of a flag such as `COL=1,2`, by the table's own name of each column."""
    values: dict[str, list[object]] = {}
    for name, items in typed.items():
        values.setdefault(table.resolve(name, flag), []).extend(items)
    return values


@dataclass(frozen=True)
class Constraints:
    directions: Mapping[str, int]
    unpenalized: Collection[str]
    forced: Collection[str]
    """The columns that keep all their cuts."""
    linear: Collection[str]
    level_cuts: Mapping[str, Collection[str]]
    """For ordered text under --cuts: the levels that may start a bin."""
    special_levels: Mapping[str, Collection[str]]
    """And under --special: those that stand outside the order."""


def constraints_and_bins(table: Table, roles: Roles, settings: FitSettings) -> tuple[Constraints, BinRules]:
    signs, rules = _directions(table, roles, settings), _bin_rules(table, roles, settings)
    free = {
        _feature(roles, name, "--unpenalized").name
        for name in table.resolve_all(settings.unpenalized, "--unpenalized")
    }
    coarse = dict.fromkeys(free, min(settings.bins, settings.max_bins or _UNPENALIZED_BINS))
    level_cuts = _typed_levels(table, roles, settings.cuts, "--cuts")
    special_levels = _typed_levels(table, roles, settings.special, "--special")
    forced = free | {*rules.cuts, *level_cuts} if settings.searches else free
    lines = _lines(table, roles, settings, {"--unpenalized": free, "--cuts": rules.cuts})
    coarse |= dict.fromkeys(lines, max(settings.bins, _LINE_BINS))
    shaped = {*signs, *free, *lines, *rules.cuts, *rules.specials}
    numeric = {spec.name for spec in roles.features if spec.kind == "number"}
    rules = replace(rules, own_n_bins=coarse, rounded=settings.searches, may_be_keys=numeric - shaped)
    ordered = {name for name, levels in _by_name(table, settings.order, "--order").items() if levels}
    rules = replace(rules, never_keys={*ordered, *signs, *level_cuts, *special_levels})
    return Constraints(signs, free, forced, lines, level_cuts, special_levels), rules


def _typed_levels(table: Table, roles: Roles, typed: ByColumn, flag: str) -> dict[str, set[str]]:
    """The values of --cuts or --special for ordered text."""
    by_column = {}
    for name, items in _by_name(table, typed, flag).items():
        spec = _ordered_feature(roles, name, flag)
        if spec.kind != "text":
            continue
        levels = by_column[name] = {typed_level(spec, item) for item in items}
        unknown = sorted(levels.difference(spec.order))
        if flag == "--cuts" and unknown:
            cause = f"the order of {quoted(name)} lacks {listed(unknown)}."
            raise InputError(cause, "Name the first level of each bin.", flag)
        if flag == "--special" and levels.issuperset(spec.order):
            raise InputError(f"no level of {quoted(name)} is left in its order.", "Name fewer.", flag)
    return by_column


def _lines(
    table: Table, roles: Roles, settings: FitSettings, others: Mapping[str, Collection[str]]
) -> set[str]:
    """The columns of --linear, which no flag of the `others` may name."""
    names = table.resolve_all(settings.linear, "--linear")
    for name in names:
        if _feature(roles, name, "--linear").kind == "text":
            cause = f"{quoted(name)} is text, and a line needs numbers."
            raise InputError(cause, "Take it out of --linear.", "--linear")
    lines = set(names)
    for flag, named in others.items():
        for name in sorted(lines.intersection(named)):
            raise InputError(f"--linear and {flag} both name {quoted(name)}.", "Choose one of them.")
    return lines


def interacting(table: Table, roles: Roles, settings: FitSettings) -> list[set[str]]:
    """The sets of --interact. A name may itself hold a colon or a comma."""
    if (settings.depth or 1) > 1 and not settings.interact and len(roles.features) > _MOST_COLUMNS_FOR_RULES:
        cause = f"{len(roles.features):,} columns are past the limit of {_MOST_COLUMNS_FOR_RULES:,}."
        raise InputError(cause, "Use fewer columns, or name their sets with --interact.", "--depth")
    sets = []
    for entry in settings.interact:
        for typed, names in _typed_sets(table, entry):
            columns = {
                _feature(roles, table.resolve(name.strip(), "--interact"), "--interact").name
                for name in names
            }
            if not 2 <= len(columns) == len(names) <= 3:
                raise InputError(
                    f"{quoted(typed)} is not two or three different columns.",
                    "Write `--interact A:B,C:D`.",
                    "--interact",
                )
            if len(columns) > (settings.depth or 3):
                raise InputError(
                    f"`--interact {typed}` does not go with `--depth {settings.depth}`.", "Leave out --depth."
                )
            sets.append(columns)
    return sets


def _typed_sets(table: Table, entry: str) -> list[tuple[str, list[str]]]:
    """Each set in one value of --interact, as typed and as names. A name may hold commas or colons."""
    whole = _split_set(table, entry)
    if whole:
        return [(entry, whole)]
    return [(typed, _split_set(table, typed) or typed.split(":")) for typed in split_lists(entry)]


def _split_set(table: Table, typed: str) -> list[str] | None:
    """Two or three names of columns with colons between them, if it can be read so."""
    words = typed.split(":")
    colons = range(1, min(len(words), 20))
    for cuts in [*combinations(colons, 1), *combinations(colons, 2)]:
        names = [":".join(words[start:stop]) for start, stop in pairwise([0, *cuts, len(words)])]
        if all(name in table.names for name in names):
            return names
    return None


def _directions(table: Table, roles: Roles, settings: FitSettings) -> dict[str, int]:
    """1 for each increasing column, -1 for each decreasing one."""
    signs: dict[str, int] = {}
    for flag, names, sign in (
        ("--increasing", settings.increasing, 1),
        ("--decreasing", settings.decreasing, -1),
    ):
        for name in table.resolve_all(names, flag):
            if signs.setdefault(_ordered_feature(roles, name, flag).name, sign) != sign:
                raise InputError(
                    f"--increasing and --decreasing both name {quoted(name)}.", "Choose one of them."
                )
    return signs


def _bin_rules(table: Table, roles: Roles, settings: FitSettings) -> BinRules:
    def by_column(typed: Mapping[str, Sequence[object]], flag: str) -> dict[str, list[float]]:
        values: dict[str, list[float]] = {}
        for name, items in typed.items():
            spec = _ordered_feature(roles, table.resolve(name, flag), flag)
            if spec.kind == "text":
                continue
            values[spec.name] = sorted(
                {*values.get(spec.name, ()), *(_value(spec, item, flag) for item in items)}
            )
            if len(values[spec.name]) >= MAX_BINS:
                raise InputError(
                    f"too many values for {quoted(name)}.", f"Pass fewer than {MAX_BINS:,}.", flag
                )
        return values

    return BinRules(
        settings.bins,
        by_column(settings.cuts, "--cuts"),
        by_column(settings.special, "--special"),
        settings.keep_identifiers,
    )


def _feature(roles: Roles, name: str, flag: str) -> ColumnSpec:
    spec = next((spec for spec in roles.features if spec.name == name), None)
    if spec is None:
        raise InputError(
            f"{quoted(name)} is not one of the model's columns.", f"Take it out of {flag}.", flag
        )
    return spec


def _ordered_feature(roles: Roles, name: str, flag: str) -> ColumnSpec:
    spec = _feature(roles, name, flag)
    if spec.kind == "text" and not spec.order:
        remedy = f"Take it out of {flag}, or give the order as `--order {name}=A,B,C`."
        raise InputError(f"{quoted(name)} is text, and its levels have no order.", remedy, flag)
    return spec


def _value(spec: ColumnSpec, item: object, flag: str) -> float:
    """A number with a decimal point, or a date or a duration as the column writes it."""
    try:
        is_duration = spec.unit is not None and read_moment(str(item), Conventions()) is not None
        if spec.kind == "number" and not is_duration:
            value = float(str(item))
        else:
            (batch,) = memory_table({spec.name: [str(item)]}).batches([replace(spec, missing=())])
            value = float(np.asarray(batch.columns[spec.name])[0])
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        example = "18,25.5,65" if spec.kind == "number" else "12:30" if spec.kind == "time" else "2024-03-01"
        raise InputError(
            f"{quoted(str(item))} is not a {spec.kind}.", f"Write `{flag} {spec.name}={example}`.", flag
        )
    return value
