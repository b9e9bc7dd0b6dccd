"""`binarsity predict`."""

from typing import Annotated

from binarsity_cli.cli.options import (
    OUTPUT,
    RATE_HELP,
    DataArgument,
    HorizonOption,
    KeepOption,
    ModelArgument,
    OutputOption,
    SchedulerOption,
)
from binarsity_cli.cli.points import PointsOptions
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import RunOptions


def predict(
    model_path: ModelArgument,
    data: DataArgument,
    reading: ReadingOptions,
    run: RunOptions,
    points: PointsOptions,
    output: OutputOption = None,
    keep: KeepOption = None,
    contributions: Annotated[
        bool, OUTPUT("", "Add the intercept and each column's effect.", "--contributions")
    ] = False,
    rate: Annotated[bool, OUTPUT("", RATE_HELP, "--rate")] = False,
    horizon: HorizonOption = None,
    interval: Annotated[
        float | None, OUTPUT("0.9", "Add lower and upper, between which this share of new values falls.")
    ] = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Score each row of DATA with a fitted model."""
    from binarsity_cli.api.predict import predict

    predict(
        model_path,
        data,
        keep=keep or (),
        contributions=contributions,
        rate=rate,
        horizon=horizon,
        interval=interval,
        **points,
        output=output or "-",
        scheduler=scheduler,
        threads=run.threads,
        **reading,
    )
