"""What `quadrature` does on a box: propose nodes, or fit the runs that were made at them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from binarsity_cli.base.arrays import Array, Vector
from binarsity_cli.base.errors import InputError, listed
from binarsity_cli.base.notices import Progress
from binarsity_cli.kernel_quadrature.box import report
from binarsity_cli.kernel_quadrature.box.check import check
from binarsity_cli.kernel_quadrature.box.distribution import describe
from binarsity_cli.kernel_quadrature.box.evidence import Basis
from binarsity_cli.kernel_quadrature.box.inputs import Box, parse_box
from binarsity_cli.kernel_quadrature.box.placement import (
    MAX_RUNS,
    METHODS,
    box_method,
    box_trials,
    fixed_rule,
    further_nodes,
    sobol_nodes,
)
from binarsity_cli.kernel_quadrature.box.plots import plot_findings
from binarsity_cli.kernel_quadrature.box.report import Finding
from binarsity_cli.kernel_quadrature.box.rounding import rounding_shifts
from binarsity_cli.kernel_quadrature.box.runs import (
    Points,
    Runs,
    outside_cause,
    read_others,
    read_points,
    read_runs,
)
from binarsity_cli.kernel_quadrature.box.surface import Surface
from binarsity_cli.kernel_quadrature.estimate import SquaredError
from binarsity_cli.kernel_quadrature.options import Request
from binarsity_cli.kernel_quadrature.outcome import Channels, Opening, Outcome, compare_trials
from binarsity_cli.kernel_quadrature.report.convergence import Study
from binarsity_cli.kernel_quadrature.rules import Rule
from binarsity_cli.output.writers import Columns

_WILD = 10
"""An error bound of this many times the range of the runs' values leaves a fitted value no meaning."""


def propose_nodes(request: Request, channels: Channels) -> Outcome:
    """The best rule of the largest size and, of several sizes or methods, their comparison."""
    box = parse_box(request.ranges)
    with channels.progress() as advance:
        trials = box_trials(box, request.methods, request.sizes, request.draw_count, request.seed, advance)
    outcome, best = compare_trials(Study(box.title, list(METHODS)), trials, channels)
    if best is None:
        return outcome
    channels.say(f"{box.title}: {best.k} nodes ({best.method}).")
    for note in report.law_notes(box):
        channels.note(note)
    if best.k < box.fewest_runs:
        channels.warn(f"{best.k} runs will be too few for a mean: this box needs {box.fewest_runs}.")
    n_distinct = len(np.unique(best.best.nodes, axis=0))
    if n_distinct < best.k:
        channels.note(
            f"only {n_distinct} nodes differ. Without noise, run each once and copy its value to its repeats."
        )
    channels.note("add a column of your values, and come back with the same ranges, --nodes and --values.")
    outcome.rule = _table(box, best.best.nodes, {}, {"weight": best.best.weights})
    outcome.document = report.box_document(box, best.method, best.best, []) | outcome.document
    return outcome


def use_nodes(
    request: Request, nodes_table: Opening, points_table: Opening | None, channels: Channels
) -> Outcome:
    """Fit the values, interpolate at the points, and add nodes, as asked."""
    box, method_name, n_new = parse_box(request.ranges), request.methods[0], request.add or 0
    method = box_method(method_name)
    if n_new and method.place is not sobol_nodes:
        raise InputError(f"--add proposes Sobol nodes, not those of {method_name}.", "Leave out --method.")
    with nodes_table as table, points_table or nullcontext() as points:
        runs = read_runs(table, box, request.values)
        if len(runs.points) + n_new > MAX_RUNS:
            cause = f"{len(runs.points)} nodes and {n_new} more pass the limit of {MAX_RUNS}."
            raise InputError(cause, "Add fewer.", "--add")
        others = read_others(table, box, runs.others) if n_new else {}
        outcome = Outcome(input_sha256=table.checksum())
        # Opened here, so that a missing column is refused before the fit.
        batches = read_points(points, box) if points else ()
        with channels.progress() as advance:
            findings = _fit(box, runs, method.averages, request, advance)
        if points:
            _interpolate(box, findings, batches, channels)
            outcome.document["at_sha256"] = points.checksum()
    _tell(findings, runs.others, channels)
    if n_new:
        nodes = np.vstack([runs.points, further_nodes(box, runs.points, n_new, request.seed)])
        rule = fixed_rule(box, nodes, method)
        kept = {name: _padded(column, n_new) for name, column in (runs.values | others).items()}
        outcome.rule = _table(box, nodes, kept, {"weight": rule.weights})
        channels.say(f"{len(runs.points)} nodes are kept, and the last {n_new} rows are new.")
    elif findings:
        first = findings[0].mean
        rule = Rule(runs.points, first.weights, SquaredError(first.error_squared, first.error_squared))
        later = {f"weight_{finding.column}": finding.mean.weights for finding in findings[1:]}
        outcome.rule = _table(box, runs.points, {}, {"weight": first.weights} | later)
    else:
        rule = fixed_rule(box, runs.points, method)
        outcome.rule = _table(box, runs.points, {}, {"weight": rule.weights})
        channels.note("these weights do not know your function. Pass `--values COL` for its mean.")
    if findings:
        outcome.plots.append(partial(plot_findings, findings=findings))
    outcome.integrals = {finding.column: finding.mean.integral for finding in findings}
    reported_method = method_name if method.averages else "nodes"
    outcome.document = report.box_document(box, reported_method, rule, findings) | outcome.document
    return outcome


def _fit(box: Box, runs: Runs, averages: bool, request: Request, advance: Progress) -> list[Finding]:
    findings = []
    for done, (column, values) in enumerate(runs.values.items()):
        advance("Fitting the kernel", done / len(runs.values))
        surface = Surface(box, runs.points, values)
        shifts = rounding_shifts(surface, runs.points, request.seed)
        checked = check(surface, runs.locate, shifts)
        distribution = describe(surface, checked.unexplored, request.levels, request.above, request.seed)
        checked = replace(checked, doubts=checked.doubts + distribution.doubts)
        mean = surface.mean_of_sample() if distribution.basis is Basis.RUNS else surface.mean
        if averages:
            mean = surface.plain_mean
        for shift in shifts:
            mean = mean.widened(*shift.bounds)
        findings.append(Finding(column, surface, mean, checked, distribution))
    return findings


def _tell(findings: Sequence[Finding], unused: list[str], channels: Channels) -> None:
    if findings and unused:
        channels.note(f"columns that are neither inputs nor values: {listed(unused)}.")
    for finding in findings:
        channels.say(report.finding_summary(finding))
        for note in report.finding_notes(finding):
            channels.note(note)
        for warning in report.finding_warnings(finding):
            channels.warn(warning)


def _interpolate(
    box: Box, findings: Sequence[Finding], batches: Iterable[Points], channels: Channels
) -> None:
    n_outside, first_outside, n_wild = 0, "", 0
    with channels.interpolant_writer() as writer:
        for batch in batches:
            points, results = batch.points, {}
            outside = box.outside(points)
            is_inside = ~outside.any(axis=1)
            if not n_outside and outside.any():
                row, axis = np.argwhere(outside)[0]
                first_outside = (
                    f"{batch.place(row, axis)}: {outside_cause(box.inputs[axis], points[row, axis])}"
                )
            n_outside += int(np.count_nonzero(~is_inside))
            is_wild = np.zeros(len(points), dtype=bool)
            for finding in findings:
                suffix = f"_{finding.column}" if len(findings) > 1 else ""
                found = np.full((2, len(points)), np.nan)
                found[:, is_inside] = finding.surface.at(points[is_inside])
                results[f"value{suffix}"], results[f"error_bound{suffix}"] = found
                is_wild |= found[1] > _WILD * np.ptp(finding.surface.values)
            n_wild += int(np.count_nonzero(is_wild))
            writer.write(_table(box, points, batch.others, results))
    if n_outside:
        channels.warn(
            f"points outside the ranges get no value: {n_outside:,}. The first is at {first_outside}"
        )
    if n_wild:
        channels.warn(
            f"points too far from every run for their value to mean anything: {n_wild:,}. Their error_bound "
            f"is over {_WILD} times the range of the runs' values. Run the simulation there."
        )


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
