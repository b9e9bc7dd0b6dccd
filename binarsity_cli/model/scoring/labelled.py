"""Scoring the rows of a table that has a target, and keeping the few numbers that measures need of each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import BinCodes, Mask, Vector
from binarsity_cli.base.confidential import Confidential
from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.notices import Notify, Progress
from binarsity_cli.model.families.measures import Scored
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.outcomes import Outcomes, Roles, Target, read_outcomes
from binarsity_cli.model.scoring.comparison import incumbent_values
from binarsity_cli.model.scoring.groups import Groups
from binarsity_cli.model.scoring.points import Scorecard
from binarsity_cli.model.scoring.report_bins import ReportBins
from binarsity_cli.model.scoring.scorer import Scorer
from binarsity_cli.model.scoring.segments import MOST_SEGMENTS, Segments, shared_spec
from binarsity_cli.model.scoring.sizes import count_column
from binarsity_cli.model.scoring.tallies import Addends, Ledger
from binarsity_cli.tables.columns import Batch, ColumnSpec, Text
from binarsity_cli.tables.shards import RawShard
from binarsity_cli.tables.table import Table


@dataclass(frozen=True)
class Asked:
    """What the user wants beside the measures. Columns are named as they were typed."""

    by: str | None = None
    against: str | None = None
    group: str | None = None
    count: str | None = None
    """This and `group` stand in for the model's."""
    card: Scorecard | None = None
    horizon: float | None = None
    with_curves: bool = False


@dataclass(frozen=True)
class Labelled:
    rows: Scored
    left_out: tuple[int, int, int]
    """Rows without a target, with weight zero and with exposure zero."""
    by_line: list[Ledger]
    """For each column."""
    groups: Groups | None
    segments: Segments | None
    segment_of_row: BinCodes
    cases_by_segment: Vector


def scoring_roles(model: StepModel) -> Roles:
    """Without the count, which a table may lack. An exposure is a weight already, and counts once."""
    target, weight, exposure = model.target, model.weight, model.exposure
    if weight and exposure and weight.name == exposure.name:
        weight = None
    return Roles(
        target.scoring_spec, (), weight, exposure, offset=model.offset, time=target.time, strata=target.strata
    )


def read_labelled(
    model: StepModel,
    table: Table,
    report_bins: Sequence[ReportBins],
    asked: Asked,
    note: Notify,
    warn: Notify,
    progress: Progress,
) -> Labelled:
    by, against, count = asked.by, asked.against, count_spec(model, table, asked.count, note)
    roles = replace(scoring_roles(model), count=count)
    scorer = Scorer(replace(model, exposure=None))
    specs = list(dict.fromkeys([*scorer.model.specs, *roles.specs]))
    if against is not None and model.family.has_classes:
        raise InputError(
            "one column cannot hold the chances of several labels.", "Leave it out.", "--against"
        )
    rival = None if against is None else _incumbent_spec(table, against, specs)
    specs += [rival] if rival and rival not in specs else []
    groups = Groups.find(model, table, asked.group, specs, note)
    specs = list(dict.fromkeys([*specs, *(groups.specs if groups else ())]))
    segments = None if by is None else Segments(table, by, specs, count)
    specs += [segments.reading] if segments is not None and segments.reading not in specs else []
    # A bytearray grows in place, where joining a list of arrays would need twice the memory.
    kept: dict[str, bytearray] = defaultdict(bytearray)
    types: dict[str, np.dtype] = {}
    n_lines = [len(column.cases) for column in report_bins]
    by_line = [Ledger(model.family, size, groups is not None, sum(n_lines)) for size in n_lines]
    n_rows = n_labelled = n_void = 0
    cases_by_segment = np.zeros(MOST_SEGMENTS)
    new_strata: dict[str | None, int] = {}
    for whole in table.cases(specs):
        outcomes, batch, target, others = outcome_columns(model, roles, groups, whole, new_strata)
        part = Scored(model.family, target, scorer.score(batch), others)
        columns: dict[str, np.ndarray] = {"target": part.target, "score": part.score, **others}
        columns |= {"incumbent": incumbent_values(part, batch, rival.name)} if rival else {}
        columns |= {"points": asked.card.total(batch).astype(np.int32)} if asked.card else {}
        if segments is not None:
            columns["segment"] = segments.of(batch)
            cases_by_segment += np.bincount(columns["segment"], part.column("count"), MOST_SEGMENTS)
        for name, array in columns.items():
            kept[name] += array.tobytes()
            types[name] = array.dtype
        addends = Addends.of(part)
        for ledger, column in zip(by_line, report_bins, strict=True):
            ledger.add(column.lines(batch), addends)
        n_rows, n_void = n_rows + whole.n_rows, n_void + outcomes.zero_exposure
        n_labelled += int(np.count_nonzero(outcomes.has_target))
        progress(f"Scored {n_rows:,} rows", n_rows / (table.n_rows or 2**62))
    segment_of_row = np.frombuffer(kept.pop("segment", b""), np.uint16)
    arrays = {name: np.frombuffer(buffer, types[name]) for name, buffer in kept.items()}
    rows = Scored(
        model.family,
        arrays.pop("target"),
        arrays.pop("score").reshape(-1, *np.shape(model.intercept)),
        arrays,
    )
    if not len(rows):
        role = "exposure" if n_void else "weight or count" if count else "weight"
        cause = f"every row with a target has {role} zero." if n_labelled else "no row has a target."
        place = f"{table.name}, column {quoted(roles.target.name)}"
        raise InputError(cause, "To score rows without a target, use predict.", place)
    for message in scorer.warnings():
        warn(message)
    if new_strata and model.baseline and not model.baseline.pooled:
        names = listed(["(missing)" if level is None else level for level in new_strata], 5)
        message = (
            "the model has no baseline for {}. Expected events and survival use the average baseline there; "
            "the concordance and the loss need none."
        )
        warn(Confidential(message.format(f"the strata {names}"), message.format("some strata")))
    left_out = n_rows - n_labelled, n_labelled - len(rows) - n_void, n_void
    return Labelled(rows, left_out, by_line, groups, segments, segment_of_row, cases_by_segment)


def outcome_columns(
    model: StepModel, roles: Roles, groups: Groups | None, whole: Batch, new_strata: dict[str | None, int]
) -> tuple[Outcomes, Batch, Vector, dict[str, np.ndarray]]:
    """A batch's outcomes; then its usable rows, with their `target` and `others` as `Scored` holds them."""
    outcomes = read_outcomes(RawShard(0, [(whole, slice(0, whole.n_rows))]), roles, model.family)
    usable, target = outcomes.usable, model.target.encode(outcomes.target)
    if (unknown := np.flatnonzero(usable & np.isnan(target))).size:
        raise _unknown_label(model.target, whole, int(unknown[0]))
    batch = only(whole, usable)
    given: dict[str, np.ndarray | None] = {
        "weight": outcomes.weight if roles.weight else None,
        "count": outcomes.count,
    }
    given |= {"exposure": outcomes.exposure, "offset": outcomes.offset}
    given |= {"group": groups.lots(whole) if groups else None}
    others = {name: values[usable] for name, values in given.items() if values is not None}
    if model.baseline and outcomes.time is not None:
        stratum = model.baseline.numbers(batch, roles.strata, new_strata)
        others["time"] = outcomes.time[usable]
        others["hazard"] = model.baseline.hazard(others["time"], stratum)
        others |= {"stratum": stratum.astype(np.int32)} if roles.strata else {}
    return outcomes, batch, target[usable], others


def count_spec(model: StepModel, table: Table, typed: str | None, note: Notify) -> ColumnSpec | None:
    if typed is not None:
        return ColumnSpec(typed, "number")
    if model.count:
        table.batches(list(dict.fromkeys([*model.specs, *scoring_roles(model).specs])))  # Finds the header.
    return count_column(model.count, table, note)


def _incumbent_spec(table: Table, typed: str, needed: Sequence[ColumnSpec]) -> ColumnSpec:
    shared = shared_spec(table, typed, "--against", needed)
    spec = ColumnSpec(shared, "number") if isinstance(shared, str) else shared
    if spec.kind != "number":
        raise InputError(
            f"{quoted(spec.name)} does not hold numbers.", "Name a column of predictions.", "--against"
        )
    return spec


def only(batch: Batch, rows: Mask) -> Batch:
    """So that a row which is left out raises no warning."""
    if rows.all():
        return batch
    columns, numbers = {name: values[rows] for name, values in batch.columns.items()}, np.flatnonzero(rows)
    return Batch(batch.first_row, len(numbers), columns, locate=lambda row: batch.locate(int(numbers[row])))


def _unknown_label(target: Target, batch: Batch, row: int) -> InputError:
    values = batch.columns[target.spec.name]
    label = values.levels[values.codes[row]] if isinstance(values, Text) else target.spec.show(values[row])
    known = listed(list(target.coded))
    return InputError(
        f"{quoted(label)} is not one of the model's labels, which are {known}.",
        "Fix the value, or pass --missing for a label that means no value.",
        batch.place(row, target.spec.name),
    )
