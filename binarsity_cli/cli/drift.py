"""`binarsity drift`."""

from typing import Annotated

import typer

from binarsity_cli.base.errors import quoted
from binarsity_cli.base.refusals import require_range
from binarsity_cli.cli.options import DataArgument, ModelArgument, OutputOption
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


def drift(
    model_path: ModelArgument,
    data: DataArgument,
    reading: ReadingOptions,
    run: RunOptions,
    output: OutputOption = None,
    form: FormatOption = None,
    as_json: JsonOption = False,
    by: ByOption = None,
    fail_above: Annotated[
        float | None, COMPARING("PSI", "Exit with status 1 if a PSI, beyond chance, is above this.")
    ] = None,
) -> None:
    """Measure how far the rows of DATA have moved from a model's training rows."""
    from binarsity_cli.model.explain.drift import Report
    from binarsity_cli.model.fitted.model_file import load_model
    from binarsity_cli.model.scoring.drift import measure_drift
    from binarsity_cli.output.files import atomic_file
    from binarsity_cli.tables.table import open_table

    require_range("--fail-above", fail_above, 0, 1e6)
    chosen, model = report_format(form, as_json, output), load_model(model_path)
    with (
        atomic_file(output, (model_path, data), chosen) as file,
        open_table(data, reading, run.note, reader_warnings(run, data), single_pass=by is None) as table,
    ):
        with run.progress() as progress:
            found = measure_drift(model, table, by, run.note, progress)
        if failed := [] if fail_above is None else found.above(fail_above):
            (label, worst), more = failed[0], f", and {len(failed) - 1:,} more" * (len(failed) > 1)
            place = (quoted(worst.name) if worst.lines else "the score") + (
                f" in {quoted(label)}" if label else ""
            )
            run.warn(f"the PSI beyond chance is above {fail_above:g} for {place} ({worst.excess:.4f}){more}.")
        file.write(report_bytes(Report(model, found), chosen, run, model_path, table))
    if failed:
        raise typer.Exit(1)
