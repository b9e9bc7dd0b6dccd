"""`binarsity evaluate`."""

from typing import Annotated

from binarsity_cli.cli.options import DataArgument, HorizonOption, ModelArgument, OutputOption, Panel
from binarsity_cli.cli.points import SCORECARD, OddsOption, PdoOption
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.reports import COMPARING, ByOption, FormatOption, JsonOption, asked_format
from binarsity_cli.cli.run import RunOptions

_COLUMNS = Panel("Columns of DATA")
_MODELS = "the model's"


def evaluate(
    model: ModelArgument,
    data: DataArgument,
    reading: ReadingOptions,
    run: RunOptions,
    output: OutputOption = None,
    form: FormatOption = None,
    as_json: JsonOption = False,
    target: Annotated[
        str | None, _COLUMNS("COL", "The target; for survival, the time.", default=_MODELS)
    ] = None,
    exposure: Annotated[
        str | None, _COLUMNS("COL", "What each row's rate is multiplied by.", default=_MODELS)
    ] = None,
    count: Annotated[
        str | None, _COLUMNS("COL", "The identical cases that a row stands for.", default=_MODELS)
    ] = None,
    group: Annotated[
        str | None, _COLUMNS("COL", "Rows that belong together, for the intervals.", default=_MODELS)
    ] = None,
    by: ByOption = None,
    against: Annotated[
        str | None, COMPARING("COL", "Compare with the predictions or scores in this column.")
    ] = None,
    points: Annotated[
        float | None, SCORECARD("N", "Add cut-offs, with this many points at --odds, such as 600.")
    ] = None,
    odds: OddsOption = None,
    pdo: PdoOption = None,
    horizon: HorizonOption = None,
) -> None:
    """Measure how well a fitted model predicts the target of DATA."""
    from binarsity_cli.api.evaluate import evaluate

    evaluate(
        model,
        data,
        target,
        exposure=exposure,
        count=count,
        group=group,
        by=by,
        against=against,
        points=points,
        odds=odds,
        pdo=pdo,
        horizon=horizon,
        output=output or "-",
        format=asked_format(form, as_json),
        threads=run.threads,
        **reading,
    )
