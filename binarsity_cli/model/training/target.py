"""What a first pass learns about the target, and the family and labels that follow from it."""

from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Mask, Vector
from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.model.binning.bins import sorted_levels
from binarsity_cli.model.families import FOR_CLASSES, FOR_LABELS, FOR_NUMBERS, family_named
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.families.multinomial import MOST_LABELS, Multinomial
from binarsity_cli.model.outcomes import LARGEST, Outcomes, Roles, Target
from binarsity_cli.model.training.events import event_labels, is_certain, positive_label
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.tables.columns import ColumnSpec, Text
from binarsity_cli.tables.shards import RawShard

_MOST_LABELS = 12
_LARGEST_OFFSET = 100


@dataclass
class Tally:
    """Counts of a target's first few distinct values in each shard, and of the rows that are left out.

    A row with a count is that many in `by_shard` and `counted_by_shard`.
    """

    by_shard: list[dict[str, int]]
    first_place: dict[str, str]
    usable_by_shard: list[int]
    without_target: int
    zero_weight: int
    zero_exposure: int
    extremes: list[float]
    largest_offset: float
    counted_by_shard: list[int]
    weight_sums: Vector
    """Of the cases' weights, and of their squares."""
    has_whole_weights: bool
    nonzero: int
    """The cases whose target is not zero, such as policies with a claim."""

    @classmethod
    def of(cls, raw: RawShard, spec: ColumnSpec, outcomes: Outcomes, family: Family | None) -> "Tally":
        may_be_classes = family.has_classes if family else spec.kind == "text"
        target, usable = outcomes.target, outcomes.usable
        values = target.codes if isinstance(target, Text) else target
        counts: dict[str, int] = {}
        places, left = {}, usable.copy()

        def counted(rows: Mask) -> int:
            return int(np.count_nonzero(rows) if outcomes.count is None else outcomes.count[rows].sum())

        while left.any() and len(counts) < (MOST_LABELS + 1 if may_be_classes else _MOST_LABELS):
            row = int(left.argmax())
            same = left & (values == values[row])
            shown = float(str(np.float32(values[row]))) if spec.float32 else values[row]
            label = target.levels[values[row]] if isinstance(target, Text) else spec.show(shown)
            counts[label], places[label] = counted(same), raw.place(row, spec.name)
            left &= ~same
        n_usable, n_labelled = int(np.count_nonzero(usable)), int(np.count_nonzero(outcomes.has_target))
        extremes = [values[usable].min(), values[usable].max()] if n_usable else []
        left_out = (
            len(usable) - n_labelled,
            n_labelled - n_usable - outcomes.zero_exposure,
            outcomes.zero_exposure,
        )
        offset = 0.0 if outcomes.offset is None else np.abs(outcomes.offset[usable]).max(initial=0.0)
        sums, is_whole = np.full(2, float(n_usable)), True
        if outcomes.weight is not None:
            weight = outcomes.weight[usable]
            per_case = weight if outcomes.count is None else weight / outcomes.count[usable]
            sums, is_whole = np.array([weight.sum(), weight @ per_case]), not (weight % 1).any()
        return cls(
            [counts],
            places,
            [n_usable],
            *left_out,
            extremes,
            offset,
            [counted(usable)],
            sums,
            is_whole,
            counted(usable & (values != 0)),
        )

    def add(self, other: "Tally") -> None:
        self.by_shard += other.by_shard
        self.first_place = other.first_place | self.first_place
        self.usable_by_shard += other.usable_by_shard
        self.without_target += other.without_target
        self.zero_weight += other.zero_weight
        self.zero_exposure += other.zero_exposure
        self.extremes += other.extremes
        self.largest_offset = max(self.largest_offset, other.largest_offset)
        self.counted_by_shard += other.counted_by_shard
        self.weight_sums = self.weight_sums + other.weight_sums
        self.has_whole_weights &= other.has_whole_weights
        self.nonzero += other.nonzero

    @property
    def effective_cases(self) -> float:
        """Kish's: how many cases of equal weight would give as exact a mean."""
        total, squares = self.weight_sums
        return float(total / squares * total) if squares > 0 else sum(self.counted_by_shard)

    @property
    def has_few_values(self) -> bool:
        return len(self.first_place) < _MOST_LABELS

    def count(self, label: str) -> int:
        return sum(counts.get(label, 0) for counts in self.by_shard)


def decide_target(roles: Roles, tally: Tally, settings: FitSettings, table: str) -> tuple[Family, Target]:
    spec = roles.target
    place = f"{table}, column {quoted(spec.name)}"
    labels = sorted_levels(list(tally.first_place))
    if not labels:
        for role, count in (("weight", tally.zero_weight), ("exposure", tally.zero_exposure)):
            if count:
                cause = f"every row with a target has {role} zero."
                raise InputError(cause, f"Check --target and --{role}.", place)
        raise InputError("no row has a target.", "Check --target.", place)
    if roles.time is not None:
        labels = event_labels(labels, settings.positive, place)
    if len(labels) == 1:
        raise InputError(f"the target is constant: always {quoted(labels[0])}.", "Check --target.", place)
    family_name = _default_family(labels, spec.kind == "text", bool(settings.positive))
    family = settings.named_family or family_named(family_name, settings.power)
    if family.has_classes:
        _check_classes(labels, tally, settings, place)
        return Multinomial(len(labels)), Target(spec, labels=tuple(labels))
    if family.link.ratio and tally.largest_offset > _LARGEST_OFFSET:
        scale = "log odds" if family.has_labels else "a logarithm"
        cause = f"an offset of size {tally.largest_offset:g} cannot be {scale}, which is what it is added to."
        raise InputError(cause, f"Convert the column to {scale}.", "--offset")
    if not (family.has_labels or family.has_time):
        if spec.kind == "text":
            cause = f"`--family {family.name}` needs numbers, but the target has the labels {listed(labels)}."
            raise InputError(cause, "Leave out --family, or name a numeric target.", place)
        if np.ptp(tally.extremes) < 1 / LARGEST:
            raise InputError(f"the target varies by less than {1 / LARGEST:g}.", "Rescale it.", place)
        return family, Target(spec)
    if family.has_time and tally.has_few_values:
        return family, _survival_target(labels, settings.positive, roles, place)
    if len(labels) > 2:
        noun = "an event column" if family.has_time else f"a {family.name} target"
        rarest = min(reversed(labels), key=tally.count)
        found = listed(labels, 10) if len(labels) < _MOST_LABELS else listed(labels[:8]) + " and more"
        remedy = "Merge the labels into two, or pass --missing for those that mean no value."
        if family.has_time:
            remedy = (
                "Pass the time as --target, and the column that tells an event from censoring as --event."
            )
        raise InputError(
            f"{quoted(rarest)} is one label too many: {noun} has two, and this one has {found}.",
            remedy,
            tally.first_place[rarest],
        )
    positive = positive_label(labels, settings.positive, spec)
    negative = labels[labels[0] == positive]
    is_guess = settings.positive is None and not is_certain(positive, negative, spec)
    return family, Target(spec, positive, negative, is_guess=is_guess)


def _default_family(labels: list[str], is_text: bool, has_positive: bool) -> str:
    if is_text and len(labels) > 2 and not has_positive:
        return FOR_CLASSES
    return FOR_LABELS if is_text or len(labels) == 2 else FOR_NUMBERS


def _survival_target(labels: list[str], typed: str | None, roles: Roles, place: str) -> Target:
    """With several causes, the hazard is that of the one named, and the others cut the time short."""
    spec = roles.target
    positive = positive_label(labels, typed, spec)
    negative, *others = (label for label in labels if label != positive)
    if typed is None and (others or not is_certain(positive, negative, spec)):
        cause = f"it is not certain which of {listed(labels)} marks the event."
        raise InputError(cause, "Pass that label as --positive. Any other counts as censoring.", place)
    return Target(spec, positive, negative, roles.time, roles.strata, also_negative=tuple(others))


def _check_classes(labels: list[str], tally: Tally, settings: FitSettings, place: str) -> None:
    if len(labels) > MOST_LABELS:
        cause = f"the target has more than {MOST_LABELS} labels, the limit: {listed(labels[:5])} and more."
        raise InputError(
            cause,
            "Merge the rare ones. If they are numbers, pass --numeric to find the cell at fault.",
            place,
        )
    rarest = min(reversed(labels), key=tally.count)
    if settings.validates and tally.count(rarest) < 2:
        raise InputError(
            f"the label {quoted(rarest)} has 1 row, too few to validate. The labels are {listed(labels)}.",
            "Merge it into another, or pass --missing for a label that means no value.",
            tally.first_place[rarest],
        )
