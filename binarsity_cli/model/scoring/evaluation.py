"""How well a model predicts the target of a table."""

from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import Mask
from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.notices import Notify, Progress, ignore
from binarsity_cli.model.families.measures import Measures, Scored
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.outcomes import Roles, Target, read_outcomes
from binarsity_cli.model.scoring.scorer import Scorer
from binarsity_cli.tables.columns import Batch, Text
from binarsity_cli.tables.shards import RawShard
from binarsity_cli.tables.table import Table


@dataclass(frozen=True)
class Evaluation:
    rows: int
    rows_without_target: int
    rows_with_zero_weight: int
    rows_with_zero_exposure: int
    mean_target: float
    mean_prediction: float
    measures: Measures
    baseline: Measures
    """The same measures for the constant that fits these rows best."""


def evaluate_model(
    model: StepModel, table: Table, warn: Notify = ignore, progress: Progress = ignore
) -> Evaluation:
    roles = Roles(model.target.scoring_spec, (), model.weight, model.exposure)
    scorer = Scorer(replace(model, exposure=None))
    parts, n_rows, n_labelled, n_void = [], 0, 0, 0
    for batch in table.batches([*scorer.model.specs, *roles.specs]):
        outcomes = read_outcomes(RawShard(0, [(batch, slice(0, batch.n_rows))]), roles, model.family)
        usable, target = outcomes.usable, model.target.encode(outcomes.target)
        if (unknown := np.flatnonzero(usable & np.isnan(target))).size:
            raise _unknown_label(model.target, batch, int(unknown[0]))
        score = scorer.score(_only(batch, usable))
        weight = np.ones(len(score)) if outcomes.weight is None else outcomes.weight[usable]
        offset = np.zeros(len(score)) if outcomes.exposure is None else np.log(outcomes.exposure[usable])
        parts.append(np.array([target[usable], score + offset, weight, offset]))
        n_rows, n_void = n_rows + batch.n_rows, n_void + outcomes.zero_exposure
        n_labelled += int(np.count_nonzero(outcomes.has_target))
        progress(f"Scored {n_rows:,} rows", n_rows / (table.n_rows or 2**62))
    target, score, weight, offset = np.concatenate(parts, axis=1)
    del parts
    if not len(target):
        role = "exposure" if n_void else "weight"
        cause = f"every row with a target has {role} zero." if n_labelled else "no row has a target."
        place = f"{table.name}, column {quoted(roles.target.name)}"
        raise InputError(cause, "To score rows without a target, use predict.", place)
    for message in scorer.watch.warnings():
        warn(message)
    rows = Scored(model.family, target, score, weight)
    baseline = rows.best_constant(offset)
    found = model.family.measures(rows, baseline)
    if undefined := [name for name, value in found.items() if value is None]:
        warn(f"the target does not vary, which leaves {listed(undefined)} undefined.")
    counts = len(target), n_rows - n_labelled, n_labelled - len(target) - n_void, n_void
    means = rows.average(target), rows.average(rows.prediction)
    return Evaluation(*counts, *means, found, model.family.measures(baseline, baseline))


def _only(batch: Batch, rows: Mask) -> Batch:
    """So that a row which is left out raises no warning."""
    if rows.all():
        return batch
    columns = {name: values[rows] for name, values in batch.columns.items()}
    return Batch(batch.first_row, int(np.count_nonzero(rows)), columns)


def _unknown_label(target: Target, batch: Batch, row: int) -> InputError:
    values = batch.columns[target.spec.name]
    label = values.levels[values.codes[row]] if isinstance(values, Text) else target.spec.show(values[row])
    known = listed([str(target.negative), str(target.positive)])
    return InputError(
        f"{quoted(label)} is not one of the model's labels, which are {known}.",
        "Fix the value, or pass --missing for a label that means no value.",
        batch.place(row, target.spec.name),
    )
