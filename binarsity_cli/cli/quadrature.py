"""`binarsity quadrature`."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from binarsity_cli.cli.options import FolderOutputOption
from binarsity_cli.cli.quadrature_options import Request, RequestOptions, Setting, SettingOptions
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import Run, RunOptions
from binarsity_cli.output.files import atomic_folder
from binarsity_cli.tables.options import ReadOptions

if TYPE_CHECKING:
    from binarsity_cli.output.writers import Columns
    from binarsity_cli.quadrature.assessment import Assessment


def quadrature(
    setting: SettingOptions,
    request: RequestOptions,
    reading: ReadingOptions,
    run: RunOptions,
    output: FolderOutputOption = None,
) -> None:
    """Choose where to evaluate a costly function, then integrate it with a worst-case error.

    Ask for -k nodes, add a column of your values to the rule, and come back with --nodes and --values.
    """
    inputs = [source for source in (request.nodes, request.at) if source is not None]
    with atomic_folder(output, inputs) if output else nullcontext() as folder:
        if request.nodes is None:
            found = _draw_nodes(setting, request, run, folder)
        else:
            found = _use_nodes(request.nodes, setting, request, reading, run, folder)
    if found and found.integral is not None and (output or request.at is None):
        print(repr(found.integral))


def _draw_nodes(setting: Setting, request: Request, run: Run, folder: Path | None) -> "Assessment | None":
    from binarsity_cli.quadrature.assessment import assess
    from binarsity_cli.quadrature.convergence import run_trials
    from binarsity_cli.quadrature.report import convergence

    g = setting.weight_function()
    with run.progress() as advance:
        trials = run_trials(g, request.methods, request.sizes, request.draw_count, request.seed, advance)
    best = min(trials, key=lambda trial: (-trial.k, trial.best.error.upper))
    details: dict[str, object] = {"draws": len(best.errors)}
    if request.is_comparison:
        run.say(convergence.convergence_summary(trials))
        _write_table(folder, "convergence.csv", convergence.convergence_columns(g, trials))
        if folder is None:
            return None
        convergence.plot_convergence(folder / "convergence.png", g, trials)
        details |= convergence.convergence_document(g, trials)
        run.say("\nrule.csv holds the best rule of the largest size:")
    found = assess(g, best.method, best.best)
    _report(found, run, folder, details)
    return found


def _use_nodes(
    source: str, setting: Setting, request: Request, reading: ReadOptions, run: Run, folder: Path | None
) -> "Assessment":
    from binarsity_cli.output.writers import table_writer
    from binarsity_cli.quadrature.assessment import assess
    from binarsity_cli.quadrature.nodes import coordinate_columns, read_nodes, read_points
    from binarsity_cli.quadrature.report.rule import point_columns
    from binarsity_cli.quadrature.rules import equal_weight_rule, optimal_rule
    from binarsity_cli.tables.table import open_table

    with open_table(source, reading, run.note, run.warn) as table:
        values = None if request.values is None else table.resolve(request.values, "--values")
        g = setting.weight_function(len(coordinate_columns(table, values=values)))
        nodes = read_nodes(table, g.space, values)
        checksum = table.checksum()
    rule = (equal_weight_rule if request.method else optimal_rule)(g, nodes.points)
    found = assess(g, request.method or "nodes", rule, nodes.values)
    if nodes.weights is not None and found.departs_from(nodes.weights):
        run.warn(
            "the file's weights differ from those computed here, and were not used. "
            "Unless you meant to change the nodes or the space, pass the options that made the file."
        )
    details: dict[str, object] = {}
    if request.at is not None and found.interpolant:
        with (
            open_table(request.at, reading, run.note, run.warn) as table,
            table_writer(folder and folder / "interpolant.csv") as writer,
        ):
            for points in read_points(table, g.space):
                estimates, bounds = found.interpolant(points)
                writer.write(point_columns(points, value=estimates, error_bound=bounds))
            details["at_sha256"] = table.checksum()
    _report(found, run, folder, details, checksum)
    return found


def _report(
    found: "Assessment",
    run: Run,
    folder: Path | None,
    details: dict[str, object],
    checksum: str | None = None,
) -> None:
    from binarsity_cli.output.documents import json_text, provenance
    from binarsity_cli.quadrature.report import rule as report

    run.say(report.rule_summary(found))
    for note in report.rule_notes(found):
        run.note(note)
    for warning in report.rule_warnings(found):
        run.warn(warning)
    if folder or found.integral is None:
        _write_table(folder, "rule.csv", report.rule_columns(found.rule))
    if folder:
        document = report.rule_document(found) | details | {"provenance": provenance(run.options, checksum)}
        (folder / "report.json").write_text(json_text(document), encoding="utf-8")


def _write_table(folder: Path | None, name: str, columns: "Columns") -> None:
    from binarsity_cli.output.writers import table_writer

    with table_writer(folder and folder / name) as writer:
        writer.write(columns)
