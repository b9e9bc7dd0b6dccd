"""`binarsity predict`."""

from typing import Annotated

from binarsity_cli.api.reading import read_options
from binarsity_cli.base.errors import InputError
from binarsity_cli.cli.options import (
    OUTPUT,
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
    horizon: HorizonOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Score each row of DATA with a fitted model."""
    from binarsity_cli.model.fitted.model_file import load_model
    from binarsity_cli.model.scoring.points import Scorecard
    from binarsity_cli.model.scoring.scorer import Scorer, parts_folder, score_on_cluster
    from binarsity_cli.output.writers import table_writer
    from binarsity_cli.parallel.cluster import connect
    from binarsity_cli.tables.table import open_table

    model = load_model(model_path)
    scorer, inputs = Scorer(model, Scorecard.asked(model, **points), horizon), (model_path, data)
    with open_table(data, read_options(**reading), run.note, run.warn, single_pass=True) as table:
        kept = table.resolve_all(keep, "--keep")
        if scheduler is None:
            with (
                table_writer(output, inputs, scorer.text_columns) as writer,
                run.progress(output) as progress,
            ):
                for done, columns in scorer.scored(scorer.batches(table, kept), contributions, run.threads):
                    writer.write(columns)
                    progress(f"Scored {done:,} rows", done / table.n_rows if table.n_rows else 0.0)
        elif output is None:
            raise InputError("--scheduler writes a folder of Parquet parts.", "Name the folder with -o.")
        else:
            with parts_folder(output, inputs) as folder, connect(scheduler, run.threads) as client:
                score_on_cluster(scorer, table, kept, contributions, folder, client)
    for message in scorer.warnings():
        run.warn(message)
