"""`drift`."""

from typing import Unpack

from binarsity_cli.api.conventions import Config, FilePath, Reading, listener, public
from binarsity_cli.api.fitted import FittedModel, as_model
from binarsity_cli.api.inputs import Column, Data, thread_count
from binarsity_cli.api.reading import read_options
from binarsity_cli.api.reports import Report, ReportFormat, reporting
from binarsity_cli.api.roles import with_column
from binarsity_cli.base.errors import listed, quoted
from binarsity_cli.base.refusals import require_range
from binarsity_cli.model.combining.evidence import portfolio
from binarsity_cli.model.explain import drift as drift_report
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.drift import Shift, measure_drift


class DriftReport(Report):
    """How far a table has moved from a model's training rows."""

    failed = False
    """Whether a PSI, beyond chance, is above `fail_above`. The command then exits with status 1."""


@public
def drift(
    model: FittedModel | FilePath,
    data: Data,
    *,
    by: Column = None,
    fail_above: float | None = None,
    output: FilePath | None = None,
    format: ReportFormat | None = None,
    threads: int | None = None,
    config: Config = None,
    **reading: Unpack[Reading],
) -> DriftReport:
    """Measure how far the rows of a table have moved from a model's training rows.

    Args:
        model: A model, or the path of its file.
        data: A table, or the path of one.
        by: Also report each value of this column or array; dates by month, numbers by band.
        fail_above: Warn, and set the result's `failed`, if a PSI beyond chance is above this.
        output: Also save the report here.
        format: Of `output`: "table", "json" or "html". By default its extension decides.
        threads: The most threads to use.
        config: A TOML file of options, or a list of them. Arguments override it.
        **reading: How to read `data`, such as `date_order="dmy"`.
    """
    require_range("--fail-above", fail_above, 0, 1e6)
    thread_count(threads)
    caller, model, options = listener(), as_model(model), read_options(**reading)
    data, by = with_column(data, by, "by")
    trained = _with_training_counts(model.fitted)
    with reporting(model.path, data, options, output, format, single_pass=by is None) as job:
        with caller.progress() as progress:
            measured = measure_drift(trained, job.table, by, caller.note, progress)
        too_far = [] if fail_above is None else measured.above(fail_above)
        if too_far:
            caller.warn(f"the PSI beyond chance is above {fail_above:g} for {_described(too_far)}.")
        origin = job.origin(model.file_name, model.checksum)
        report = DriftReport(drift_report.Report(trained, measured), origin)
        report.failed = bool(too_far)
        job.write(report)
    return report


def _with_training_counts(model: StepModel) -> StepModel:
    """Of a combined model, only the first part has counted the portfolio. A severity model saw the claims."""
    if not model.parts:
        return model
    first, caller = portfolio(model), listener()
    caller.note(f"the columns and the score are those of {first.name}, the part that saw the portfolio.")
    unchecked = [name for name in model.column_terms if name not in first.model.column_terms]
    if unchecked:
        caller.warn(
            f"{first.name} has no training counts of {listed(unchecked)}, so their drift is not measured. "
            "Run drift with the part that uses them, on rows like its own."
        )
    return first.model


def _described(shifts: list[tuple[str | None, Shift]]) -> str:
    """The largest shift, with its segment, and the number of the others."""
    segment, largest = shifts[0]
    text = quoted(largest.name) if largest.bins else "the score"
    if segment:
        text += f" in {quoted(segment)}"
    text += f" ({largest.excess:.4f})"
    return f"{text}, and {len(shifts) - 1:,} more" if len(shifts) > 1 else text
