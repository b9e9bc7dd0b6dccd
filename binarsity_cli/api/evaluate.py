"""`evaluate`."""

from typing import Unpack

from threadpoolctl import threadpool_limits

from binarsity_cli.api.conventions import Config, FilePath, Reading, listener, public
from binarsity_cli.api.fitted import FittedModel, Horizon, as_model
from binarsity_cli.api.inputs import Column, Data, is_path, thread_count
from binarsity_cli.api.predict import predictions
from binarsity_cli.api.reading import read_options
from binarsity_cli.api.reports import Report, ReportFormat, reporting
from binarsity_cli.api.roles import named_roles, with_column, with_roles
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.combining.units import has_target_column
from binarsity_cli.model.explain import evaluation as evaluation_report
from binarsity_cli.model.scoring.evaluation import evaluate_model
from binarsity_cli.model.scoring.groups import group_columns
from binarsity_cli.model.scoring.labelled import Asked
from binarsity_cli.model.scoring.points import Scorecard
from binarsity_cli.model.scoring.told import with_columns


@public
def evaluate(
    model: FittedModel | FilePath,
    data: Data,
    target: Column = None,
    *,
    weight: Column = None,
    count: Column = None,
    group: Column = None,
    exposure: Column = None,
    event: Column = None,
    by: Column = None,
    against: FittedModel | Column = None,
    points: float | None = None,
    odds: float | None = None,
    pdo: float | None = None,
    horizon: Horizon | None = None,
    output: FilePath | None = None,
    format: ReportFormat | None = None,
    threads: int | None = None,
    config: Config = None,
    **reading: Unpack[Reading],
) -> Report:
    """Measure how well a fitted model predicts the target of a table.

    Args:
        model: A model, or the path of its file.
        data: A table, or the path of one.
        target: The column that holds the target in this table, or one value for each row. For survival,
            the time. By default the column that the model names.
        weight: Likewise.
        count: The identical cases that each row stands for, whether or not the fit had counts.
        group: Rows that belong together, for the intervals. By default the model's group column.
        exposure: As `target`. A model that was fitted without one is taken to predict for one unit.
        event: As `target`.
        by: Also report each value of this column or array; dates by month, numbers by band.
        against: Compare with the predictions in this column or array, or with those of this model. With two
            labels, any score will do, in either direction.
        points: Add the table of cut-offs, for a scorecard with this many points at `odds`, such as 600.
        odds: Odds to 1 against the positive label; 50 by default.
        pdo: Points that double those odds; 20 by default.
        horizon: For survival, the time at which to compare the chance of survival.
        output: Also save the report here.
        format: Of `output`: "table", "json" or "html". By default its extension decides.
        threads: The most threads to use.
        config: A TOML file of options, or a list of them. Arguments override it.
        **reading: How to read `data`, such as `date_order="dmy"`.
    """
    thread_count(threads)
    caller, model, options = listener(), as_model(model), read_options(**reading)
    horizon = model.time_of(horizon)
    if target is None and not has_target_column(model.fitted):
        cause = f"the model predicts {quoted(model.fitted.target.name)}, which was no column in training."
        raise InputError(cause, "Name the column of that total as --target.", model.file_name)
    if isinstance(against, FittedModel):
        against = _rival_predictions(model, against, data, exposure, reading)
    card = Scorecard.asked(model.fitted, points=points, odds=odds, pdo=pdo)
    data, roles = named_roles(
        model.fitted, data, target=target, weight=weight, exposure=exposure, event=event
    )
    data, count = with_column(data, count, "count")
    data, group = with_column(data, group, "group")
    data, by = with_column(data, by, "by")
    data, against = with_column(data, against, "against")
    single_pass = by is None and group is None and not group_columns(model.fitted)
    with reporting(model.path, data, options, output, format, single_pass=single_pass) as job:
        fitted = with_columns(model.fitted, job.table, **roles)
        asked = Asked(by, against, group, count, card, horizon, with_curves=job.needs("html"))
        # Only numpy's BLAS is used, and `one_blas_thread` would load scipy's as well.
        with caller.progress() as progress, threadpool_limits(1, "blas"):
            measured = evaluate_model(fitted, job.table, asked, caller.note, caller.warn, progress)
        origin = job.origin(model.file_name, model.checksum)
        report = Report(evaluation_report.Report(fitted, measured), origin)
        job.write(report)
    return report


def _rival_predictions(
    model: FittedModel, rival: FittedModel, data: Data, exposure: Column, reading: Reading
) -> Column:
    if is_path(data):
        remedy = "Pass a data frame, or name a column of the file."
        raise InputError("a model cannot be combined with a file.", remedy, "--against")
    if rival.fitted.target.positive != model.fitted.target.positive:
        remedy = "Fit both with the same --positive."
        raise InputError("the two models do not predict the same label.", remedy, "--against")
    data = with_roles(rival.fitted, data, exposure=exposure if rival.fitted.exposure else None)
    return predictions(rival.scorer(), data, reading)
