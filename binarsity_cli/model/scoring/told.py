"""A model that is told which columns of another table hold its target, its exposure and the like."""

from dataclasses import replace

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.segments import shared_spec
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.table import Table


def with_columns(
    model: StepModel,
    table: Table,
    target: str | None = None,
    event: str | None = None,
    weight: str | None = None,
    exposure: str | None = None,
) -> StepModel:
    """For survival the target is the time. A model that had no exposure is taken to predict for one unit."""
    outcome = model.target
    if exposure is not None and "--exposure" not in model.family.takes:
        cause = f"a {model.family.name} model does not predict a rate."
        raise InputError(cause, "Leave it out, or use a Poisson, gamma or Tweedie model.", "--exposure")
    if event is not None and outcome.time is None:
        raise InputError("the model was fitted without one.", "Leave it out.", "--event")

    def read_as(typed: str | None, flag: str, saved: ColumnSpec | None) -> ColumnSpec | None:
        if typed is None or (saved and typed == saved.name):
            return saved
        shared = shared_spec(table, typed, flag, [*model.features, *filter(None, [model.offset])])
        if isinstance(shared, str):
            return replace(saved, name=shared) if saved else ColumnSpec(shared, "number")
        if flag in ("--target", "--event") or shared.kind != "number":
            cause = f"the model reads {quoted(shared.name)} to make its predictions."
            raise InputError(cause, "Name another column.", flag)
        return shared

    if outcome.time:
        spec, time = read_as(event, "--event", outcome.spec), read_as(target, "--target", outcome.time)
    else:
        spec, time = read_as(target, "--target", outcome.spec), None
    return replace(
        model,
        target=replace(outcome, spec=spec or outcome.spec, time=time),
        weight=read_as(weight, "--weight", model.weight),
        exposure=read_as(exposure, "--exposure", model.exposure),
    )
