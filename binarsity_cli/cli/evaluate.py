"""`binarsity evaluate`."""

from typing import Annotated

from binarsity_cli.cli.options import DataArgument, HorizonOption, ModelArgument, OutputOption
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.reports import COMPARING, ByOption, FormatOption, JsonOption, asked_format
from binarsity_cli.cli.run import RunOptions


def evaluate(
    model: ModelArgument,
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
    from binarsity_cli.api.evaluate import evaluate

    evaluate(
        model,
        data,
        by=by,
        against=against,
        horizon=horizon,
        output=output or "-",
        format=asked_format(form, as_json),
        threads=run.threads,
        **reading,
    )
