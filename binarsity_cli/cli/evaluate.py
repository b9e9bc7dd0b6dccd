"""`binarsity evaluate`."""

from typing import Annotated

from binarsity_cli.api.reading import read_options
from binarsity_cli.cli.options import DataArgument, HorizonOption, ModelArgument, OutputOption
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.reports import (
    COMPARING,
    ByOption,
    FormatOption,
    JsonOption,
    reader_warnings,
    report_bytes,
    report_format,
)
from binarsity_cli.cli.run import RunOptions


def evaluate(
    model_path: ModelArgument,
    data: DataArgument,
    reading: ReadingOptions,
    run: RunOptions,
    output: OutputOption = None,
    form: FormatOption = None,
    as_json: JsonOption = False,
    by: ByOption = None,
    against: Annotated[str | None, COMPARING("COL", "Compare with the predictions in this column.")] = None,
    horizon: HorizonOption = None,
) -> None:
    """Measure how well a fitted model predicts the target of DATA."""
    from threadpoolctl import threadpool_limits

    from binarsity_cli.model.explain.evaluation import Report
    from binarsity_cli.model.fitted.model_file import load_model
    from binarsity_cli.model.scoring.evaluation import evaluate_model
    from binarsity_cli.output.files import atomic_file
    from binarsity_cli.tables.table import open_table

    chosen, model = report_format(form, as_json, output), load_model(model_path)
    with (
        atomic_file(output, (model_path, data), chosen) as file,
        open_table(
            data, read_options(**reading), run.note, reader_warnings(run, data), single_pass=by is None
        ) as table,
    ):
        # Only numpy's BLAS is used, and `one_blas_thread` would load scipy's as well.
        with run.progress() as progress, threadpool_limits(1, "blas"):
            found = evaluate_model(
                model, table, run.warn, progress, by, against, chosen == "html", horizon, run.note
            )
        file.write(report_bytes(Report(model, found), chosen, run, model_path, table))
