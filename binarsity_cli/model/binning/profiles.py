"""What a first pass learns about each column, and the bins that follow from it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from binarsity_cli.base.arrays import Mask, Vector
from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.hashing import keyed_uniform
from binarsity_cli.base.notices import Notify
from binarsity_cli.model.binning.bins import MAX_LEVELS, Bins, Intervals, Levels, sorted_levels
from binarsity_cli.model.binning.cuts import quantile_cuts
from binarsity_cli.model.binning.keys import Distinct, counts_rows, name_says_key, nearly_all_differ
from binarsity_cli.tables.columns import ColumnSpec, Text
from binarsity_cli.tables.shards import RawShard

SAMPLE_ROWS = 200_000
_SAMPLE_CELLS = 50_000_000
_LEAST_SAMPLE_ROWS = 10_000
_SAMPLE_STREAM = 1

ALL_MISSING = "all missing"
CONSTANT = "constant"
IDENTIFIER = "identifier"
REPEATED_KEY = "repeated key"


@dataclass(frozen=True)
class Sampling:
    """Which rows give the cuts. It depends on the seed and the row number alone."""

    fraction: float
    seed: int

    @classmethod
    def of(cls, n_rows: int, n_columns: int, seed: int) -> "Sampling":
        size = min(SAMPLE_ROWS, max(_LEAST_SAMPLE_ROWS, _SAMPLE_CELLS // max(n_columns, 1)))
        return cls(size / n_rows, seed)

    def chosen(self, raw: RawShard) -> Mask:
        return keyed_uniform(raw.row_numbers, self.seed, _SAMPLE_STREAM) < self.fraction


@dataclass
class OrderedProfile:
    samples: list[np.ndarray]
    extremes: list[np.ndarray]
    """Each shard's least and greatest value, so that a value too rare for the sample still gets its bin."""
    has_missing: bool
    integer: bool
    distinct: Distinct | None
    """Counted only for whole numbers under the name of a key."""

    @property
    def span(self) -> tuple[float, float] | None:
        extremes = np.concatenate(self.extremes)
        extremes = extremes[~np.isnan(extremes)]
        if not len(extremes) or np.isinf(extremes).any():
            return None
        return float(str(extremes.min())), float(str(extremes.max()))  # A float32 keeps its few digits.

    @property
    def counts_rows(self) -> bool:
        return self.integer and counts_rows(np.concatenate(self.samples))

    def add(self, other: "OrderedProfile") -> None:
        self.distinct = self.distinct and other.distinct and self.distinct | other.distinct
        self.integer &= other.integer
        self.samples += other.samples
        self.extremes += other.extremes
        self.has_missing |= other.has_missing


@dataclass
class TextProfile:
    levels: set[str] | Distinct
    """Only counted once there are more than any model may have."""
    has_missing: bool

    @property
    def distinct(self) -> Distinct:
        return Distinct.of_levels(self.levels) if isinstance(self.levels, set) else self.levels

    def add(self, other: "TextProfile") -> None:
        if isinstance(self.levels, set) and isinstance(other.levels, set):
            self.levels |= other.levels
            self.levels = self.distinct if len(self.levels) > MAX_LEVELS else self.levels
        else:
            self.levels = self.distinct | other.distinct
        self.has_missing |= other.has_missing


@dataclass
class Profiles:
    n_rows: int
    columns: dict[str, OrderedProfile | TextProfile]
    sample_weights: list[Vector] = field(default_factory=list)

    def add(self, other: "Profiles") -> None:
        self.n_rows += other.n_rows
        self.sample_weights += other.sample_weights
        for name, profile in self.columns.items():
            profile.add(other.columns[name])  # type: ignore[arg-type]


def profile_shard(
    raw: RawShard,
    names: Sequence[str],
    sampling: Sampling,
    usable: Mask | None = None,
    weight: Vector | None = None,
) -> Profiles:
    chosen = sampling.chosen(raw)
    rows = slice(None) if usable is None or usable.all() else np.flatnonzero(usable)
    sampled = np.flatnonzero(chosen[rows])
    columns: dict[str, OrderedProfile | TextProfile] = {}
    for name in names:
        values = raw.column(name)
        columns[name] = (
            _text(values, rows) if isinstance(values, Text) else _ordered(name, values[rows], sampled)
        )
    return Profiles(len(chosen[rows]), columns, [] if weight is None else [weight[rows][sampled]])


def _ordered(name: str, values: np.ndarray, sampled: np.ndarray) -> OrderedProfile:
    extremes = [values.min(), values.max()] if len(values) else []
    has_missing = bool(np.isnan(extremes).any())
    if has_missing:
        extremes = [np.fmin.reduce(values), np.fmax.reduce(values)]
    # The first values settle most columns.
    integer = not any((part > np.floor(part)).any() for part in (values[:100], values))
    distinct = Distinct.of_numbers(values) if integer and name_says_key(name) else None
    return OrderedProfile(
        [values.take(sampled)], [np.array(extremes, values.dtype)], has_missing, integer, distinct
    )


def _text(text: Text, rows: slice | np.ndarray) -> TextProfile:
    seen = np.bincount(text.codes[rows] + 1, minlength=1) > 0
    codes = np.flatnonzero(seen[1:]).tolist()
    levels = {text.levels[code] for code in codes}
    return TextProfile(levels if len(levels) <= MAX_LEVELS else Distinct.of_levels(levels), bool(seen[0]))


@dataclass(frozen=True)
class BinRules:
    n_bins: int
    cuts: Mapping[str, Sequence[float]] = field(default_factory=dict)
    specials: Mapping[str, Sequence[float]] = field(default_factory=dict)
    keep_identifiers: bool = False
    may_be_keys: Collection[str] = ()
    """The numeric columns that are left out, as text is, if they turn out to be identifiers."""
    never_keys: Collection[str] = ()
    """The text columns that the user has ordered or shaped."""
    own_n_bins: Mapping[str, int] = field(default_factory=dict)
    """For columns that differ from `n_bins`."""
    rounded: bool = False
    """Whether a cut may leave its quantile for a round number."""


def choose_bins(spec: ColumnSpec, profiles: Profiles, rules: BinRules) -> Bins | None:
    """The column's bins, or None for an identifier."""
    profile = profiles.columns[spec.name]
    if nearly_all_differ(distinct_values(spec, profile, rules), profiles.n_rows):
        return None
    if isinstance(profile, TextProfile):
        return _levels(spec, profile)
    specials = tuple(rules.specials.get(spec.name, ()))
    with_cuts = partial(
        Intervals,
        specials=specials,
        has_missing=profile.has_missing,
        integer=profile.integer and spec.kind == "number",
    )
    if spec.name in rules.cuts:
        return with_cuts(np.array(rules.cuts[spec.name], np.float64))
    values, weights = ordered_sample(spec, profiles, rules)
    n_bins = rules.own_n_bins.get(spec.name, rules.n_bins)
    on_clock = spec.kind in ("datetime", "time")
    is_rounded = rules.rounded and (on_clock or spec.kind == "number")
    return with_cuts(quantile_cuts(values, weights, n_bins, is_rounded, on_clock))


def ordered_sample(spec: ColumnSpec, profiles: Profiles, rules: BinRules) -> tuple[np.ndarray, Vector | None]:
    """Values and their weights, with the column's extremes. NaN stands for missing and special values."""
    profile = profiles.columns[spec.name]
    assert isinstance(profile, OrderedProfile)
    values = np.concatenate(profile.samples)
    weights = np.concatenate(profiles.sample_weights) if profiles.sample_weights else None
    if len(values) < profiles.n_rows:
        extremes = np.concatenate(profile.extremes)
        values = np.append(values, [np.fmin.reduce(extremes), np.fmax.reduce(extremes)])
        if weights is not None:
            usual_weight = weights.mean() if len(weights) else 1
            weights = np.append(weights, [usual_weight, usual_weight])
    specials = rules.specials.get(spec.name, ())
    if specials:
        with np.errstate(over="ignore"):
            values[np.isin(values, np.array(specials).astype(values.dtype))] = np.nan
    return values, weights


def distinct_values(spec: ColumnSpec, profile: OrderedProfile | TextProfile, rules: BinRules) -> float:
    """Of a column that may be a key; otherwise zero."""
    may_be_key = spec.name not in rules.never_keys if spec.kind == "text" else spec.name in rules.may_be_keys
    if rules.keep_identifiers or not may_be_key:
        return 0
    if isinstance(profile, TextProfile) and isinstance(profile.levels, set):
        return len(profile.levels)
    return 0 if profile.distinct is None else profile.distinct.count


def _levels(spec: ColumnSpec, profile: TextProfile) -> Levels:
    if not isinstance(profile.levels, set):
        raise InputError(
            f"more than {MAX_LEVELS:,} levels, which is the limit.",
            "Group its levels, or leave it out with --exclude.",
            f"column {quoted(spec.name)}",
        )
    return Levels(tuple(sorted_levels(list(profile.levels), spec.order)), profile.has_missing)


def useless_because(bins: Bins | None, profile: OrderedProfile | TextProfile) -> str | None:
    """Why the column can tell no rows apart, if so."""
    if bins is None:
        return IDENTIFIER
    if isinstance(profile, TextProfile):
        all_missing = not profile.levels
    else:
        all_missing = profile.has_missing and bool(np.isnan(np.concatenate(profile.extremes)).all())
    if all_missing:
        return ALL_MISSING
    return CONSTANT if bins.size == 1 else None


def note_identifiers(names: list[str], note: Notify) -> None:
    if names:
        role = "an identifier" if len(names) == 1 else "identifiers"
        note(f"left out {listed(names)} as {role}: nearly every row has a different value.")
