"""`evaluate`."""

from typing import Unpack

from threadpoolctl import threadpool_limits

from binarsity_cli.api.conventions import Config, FilePath, Reading, listener, public
from binarsity_cli.api.fitted import FittedModel, as_model
from binarsity_cli.api.inputs import Column, Data, thread_count
from binarsity_cli.api.reading import read_options
from binarsity_cli.api.reports import Report, ReportFormat, reporting
from binarsity_cli.api.roles import joined, with_roles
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
    by: str | None = None,
    against: str | None = None,
    horizon: float | None = None,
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
        by: Also report each value of this column; dates by month.
        against: Compare with the predictions in this column.
        horizon: For survival, the time at which to compare the chance of survival.
        output: Also save the report here.
        format: Of `output`: "table", "json" or "html". By default its extension decides.
        threads: The most threads to use.
        config: A TOML file of options, or a list of them. Arguments override it.
        **reading: How to read `data`, such as `date_order="dmy"`.
    """
    thread_count(threads)
    caller, model, options = listener(), as_model(model), read_options(**reading)
    data = with_roles(model.fitted, data, target=target, weight=weight, exposure=exposure, event=event)
    if count is not None and not isinstance(count, str):
        data, names = joined(data, {"count": count}, replace=False)
        count = names["count"]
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
