"""What `quadrature` does on a box: propose nodes, or fit the runs that were made at them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from binarsity_cli.base.arrays import Array, Vector
from binarsity_cli.base.errors import InputError, listed
from binarsity_cli.base.notices import Progress
from binarsity_cli.kernel_quadrature.box import report
from binarsity_cli.kernel_quadrature.box.check import check
from binarsity_cli.kernel_quadrature.box.inputs import Box
from binarsity_cli.kernel_quadrature.box.placement import (
    MAX_RUNS,
    METHODS,
    box_method,
    fixed_rule,
    further_nodes,
    sobol_nodes,
)
from binarsity_cli.kernel_quadrature.box.plots import plot_findings
from binarsity_cli.kernel_quadrature.box.report import Finding
from binarsity_cli.kernel_quadrature.box.rounding import rounding_shifts
from binarsity_cli.kernel_quadrature.box.runs import Runs, read_others, read_points, read_runs
from binarsity_cli.kernel_quadrature.box.surface import Surface
from binarsity_cli.kernel_quadrature.convergence import Trial
from binarsity_cli.kernel_quadrature.estimate import SquaredError
from binarsity_cli.kernel_quadrature.report.convergence import Study
from binarsity_cli.kernel_quadrature.rules import Rule
from binarsity_cli.kernel_quadrature.tasks import Destination, Opening
from binarsity_cli.output.writers import Columns, table_writer

Bar = Callable[[], AbstractContextManager[Progress]]


def report_box_trials(box: Box, trials: Sequence[Trial], to: Destination) -> None:
    if (chosen := to.best_of(Study(box.title, list(METHODS)), trials)) is None:
        return
    best, details = chosen
    to.say(f"{box.title}: {best.k} nodes ({best.method}).")
    if best.k < box.fewest_runs:
        to.warn(f"{best.k} runs will be too few for a mean: this box needs {box.fewest_runs}.")
    to.note("add a column of your values, and come back with the same ranges, --nodes and --values.")
    to.write_table("rule.csv", _table(box, best.best.nodes, {}, {"weight": best.best.weights}))
    to.write_report(report.box_document(box, best.method, best.best, []) | details)


@dataclass(frozen=True)
class Job:
    """What to do with the user's nodes."""

    box: Box
    method: str
    values: Sequence[str]
    add: int | None
    seed: int


def use_runs(job: Job, nodes: Opening, at: Opening | None, to: Destination, bar: Bar) -> list[float]:
    """Fit the values, interpolate at the points `at`, and add nodes, as asked. Return the means."""
    box, method = job.box, box_method(job.method)
    if job.add and method.place is not sobol_nodes:
        raise InputError(f"--add proposes Sobol nodes, not those of {job.method}.", "Leave out --method.")
    with nodes as table, at or nullcontext() as at_table:
        runs = read_runs(table, box, job.values)
        if len(runs.points) + (job.add or 0) > MAX_RUNS:
            cause = f"{len(runs.points)} nodes and {job.add} more pass the limit of {MAX_RUNS}."
            raise InputError(cause, "Add fewer.", "--add")
        others = read_others(table, box, runs.others) if job.add else {}
        checksum = table.checksum()
        batches = (
            read_points(at_table, box) if at_table else ()
        )  # A missing column is refused before the fit.
        with bar() as advance:
            findings = _fit(box, runs, method.averages, job.seed, advance)
        if at_table:
            _interpolate(box, findings, batches, to)
        details = {"at_sha256": at_table.checksum()} if at_table else {}
    _tell(findings, runs.others, to)
    if job.add:
        points = np.vstack([runs.points, further_nodes(box, runs.points, job.add, job.seed)])
        rule = fixed_rule(box, points, method)
        kept = {name: _padded(column, job.add) for name, column in (runs.values | others).items()}
        weights = {"weight": rule.weights}
        to.say(f"{len(runs.points)} nodes are kept, and the last {job.add} rows are new.")
    elif findings:
        first = findings[0].mean
        rule = Rule(runs.points, first.weights, SquaredError(first.error_squared, first.error_squared))
        kept = {}
        weights = {"weight": first.weights} | {f"weight_{f.column}": f.mean.weights for f in findings[1:]}
    else:
        rule = fixed_rule(box, runs.points, method)
        kept, weights = {}, {"weight": rule.weights}
        to.note("these weights do not know your function. Pass `--values COL` for its mean.")
    if to.folder or job.add or not findings:
        to.write_table("rule.csv", _table(box, rule.nodes, kept, weights))
    if to.folder and findings:
        plot_findings(to.folder, findings)
    name = job.method if method.averages else "nodes"
    to.write_report(report.box_document(box, name, rule, findings) | details, checksum)
    return [finding.mean.integral for finding in findings]


def _fit(box: Box, runs: Runs, averages: bool, seed: int, advance: Progress) -> list[Finding]:
    findings = []
    for done, (column, values) in enumerate(runs.values.items()):
        advance("Fitting the kernel", done / len(runs.values))
        surface = Surface(box, runs.points, values)
        mean = surface.plain_mean if averages else surface.mean
        shifts = rounding_shifts(surface, runs.points, seed)
        for shift in shifts:
            mean = mean.widened(*shift.bounds)
        findings.append(Finding(column, surface, mean, check(surface, runs.locate, shifts)))
    return findings


def _tell(findings: Sequence[Finding], unused: list[str], to: Destination) -> None:
    if findings and unused:
        to.note(f"columns that are neither inputs nor values: {listed(unused)}.")
    for finding in findings:
        to.say(report.finding_summary(finding))
        for note in report.finding_notes(finding):
            to.note(note)
        for warning in report.finding_warnings(finding):
            to.warn(warning)


def _interpolate(box: Box, findings: Sequence[Finding], batches: Iterable[Array], to: Destination) -> None:
    with table_writer(to.folder and to.folder / "interpolant.csv") as writer:
        for points in batches:
            results = {}
            for finding in findings:
                suffix = f"_{finding.column}" * (len(findings) > 1)
                results[f"value{suffix}"], results[f"error_bound{suffix}"] = finding.surface.at(points)
            writer.write(_table(box, points, {}, results))


def _table(box: Box, points: Array, kept: Columns, results: Mapping[str, Vector]) -> Columns:
    columns = {**dict(zip(box.names, points.T, strict=True)), **kept}
    for name, column in results.items():
        columns[_free(name, columns)] = column
    return columns


def _free(name: str, taken: Collection[str]) -> str:
    """The user's columns keep their names, and ours give way."""
    return _free(name + "_", taken) if name in taken else name


def _padded(column: pa.Array | Vector, count: int) -> pa.Array | Vector:
    if isinstance(column, np.ndarray):
        return np.r_[column, np.full(count, np.nan)]
    return pa.concat_arrays([column, pa.nulls(count, column.type)])
