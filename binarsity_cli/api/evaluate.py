"""`evaluate`."""

from typing import Unpack

from threadpoolctl import threadpool_limits

from binarsity_cli.api.conventions import Config, FilePath, Reading, listener, public
from binarsity_cli.api.fitted import FittedModel, Horizon, as_model
from binarsity_cli.api.inputs import Column, Data, is_path, thread_count
from binarsity_cli.api.predict import predictions
from binarsity_cli.api.reading import read_options
from binarsity_cli.api.reports import Report, ReportFormat, reporting
from binarsity_cli.api.roles import with_column, with_roles
from binarsity_cli.base.errors import InputError
from binarsity_cli.model.explain import evaluation as evaluation_report
from binarsity_cli.model.scoring.evaluation import evaluate_model
from binarsity_cli.tables.columns import ColumnSpec


@public
def evaluate(
    model: FittedModel | FilePath,
    data: Data,
    target: Column = None,
    *,
    weight: Column = None,
    count: Column = None,
    exposure: Column = None,
    event: Column = None,
    by: Column = None,
    against: FittedModel | Column = None,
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
        target: One value for each row, in place of the column that the model names.
        weight: Likewise.
        count: The identical cases that each row stands for, whether or not the fit had counts.
        exposure: One value for each row, in place of the column that the model names.
        event: Likewise.
        by: Also report each value of this column or array; dates by month.
        against: Compare with the predictions in this column or array, or with those of this model.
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
    if isinstance(against, FittedModel):
        against = _rival_predictions(model, against, data, exposure, reading)
    data = with_roles(model.fitted, data, target=target, weight=weight, exposure=exposure, event=event)
    data, count = with_column(data, count, "count")
    data, by = with_column(data, by, "by")
    data, against = with_column(data, against, "against")
    with reporting(model.path, data, options, output, format, single_pass=by is None) as job:
        # Only numpy's BLAS is used, and `one_blas_thread` would load scipy's as well.
        with caller.progress() as progress, threadpool_limits(1, "blas"):
            measured = evaluate_model(
                model.fitted,
                job.table,
                by=by,
                against=against,
                horizon=horizon,
                count=None if count is None else ColumnSpec(count, "number"),
                with_curves=job.needs("html"),
                note=caller.note,
                warn=caller.warn,
                progress=progress,
            )
        origin = job.origin(model.file_name, model.checksum)
        report = Report(evaluation_report.Report(model.fitted, measured), origin)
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
