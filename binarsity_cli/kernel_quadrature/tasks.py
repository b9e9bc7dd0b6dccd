"""The two things that `quadrature` does: draw new nodes, or integrate on the user's own."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from binarsity_cli.base.notices import Notify
from binarsity_cli.kernel_quadrature.assessment import Assessment, assess
from binarsity_cli.kernel_quadrature.bounds import error_bounds
from binarsity_cli.kernel_quadrature.convergence import Trial
from binarsity_cli.kernel_quadrature.nodes import coordinate_columns, read_nodes, read_points
from binarsity_cli.kernel_quadrature.report import convergence, rule
from binarsity_cli.kernel_quadrature.report.convergence import Study
from binarsity_cli.kernel_quadrature.rules import METHODS, equal_weight_rule, optimal_rule
from binarsity_cli.kernel_quadrature.targets import WeightFunction
from binarsity_cli.output.documents import provenance, write_report_json
from binarsity_cli.output.writers import Columns, table_writer

if TYPE_CHECKING:
    from binarsity_cli.tables.table import Table

Opening = AbstractContextManager["Table"]
"""A table that is not yet open."""


@dataclass(frozen=True)
class Destination:
    """Where results go. Without a folder, one table goes to standard output."""

    folder: Path | None
    options: Mapping[str, object]
    """For the report's provenance."""
    say: Notify
    note: Notify
    warn: Notify

    def write_table(self, name: str, columns: Columns) -> None:
        with table_writer(self.folder and self.folder / name) as writer:
            writer.write(columns)

    def report(self, found: Assessment, details: dict[str, object], checksum: str | None = None) -> None:
        self.say(rule.rule_summary(found))
        for note in rule.rule_notes(found):
            self.note(note)
        for warning in rule.rule_warnings(found):
            self.warn(warning)
        if self.folder or found.integral is None:
            self.write_table("rule.csv", rule.rule_columns(found.rule))
        self.write_report(rule.rule_document(found) | details, checksum)

    def write_report(self, document: Mapping[str, object], checksum: str | None = None) -> None:
        if self.folder:
            write_report_json(self.folder, document, provenance(self.options, checksum))

    def best_of(self, study: Study, trials: Sequence[Trial]) -> tuple[Trial, dict[str, object]] | None:
        """Compare several trials. Return the best of the largest size, and the keys for its report.

        None says that the comparison has taken standard output.
        """
        best = min(trials, key=lambda trial: (-trial.k, trial.best.error.upper))
        details: dict[str, object] = {"draws": len(best.errors)}
        if len(trials) > 1:
            self.say(convergence.convergence_summary(trials))
            self.write_table("convergence.csv", convergence.convergence_columns(study, trials))
            if self.folder is None:
                return None
            convergence.plot_convergence(self.folder / "convergence.png", study, trials)
            details |= convergence.convergence_document(study, trials)
            self.say("\nrule.csv holds the best rule of the largest size:")
        return best, details


def report_trials(g: WeightFunction, trials: Sequence[Trial], to: Destination) -> None:
    """The best rule of the largest size and, of several trials, their comparison."""
    study = Study(g.space.title, list(METHODS), lambda k: error_bounds(g, k).dpp_mean)
    if chosen := to.best_of(study, trials):
        best, details = chosen
        to.report(assess(g, best.method, best.best), details)


def use_nodes(
    nodes_table: Opening,
    weight_in: Callable[[int], WeightFunction],
    values: str | None,
    points_table: Opening | None,
    equal_weights: bool,
    to: Destination,
) -> float | None:
    """Weigh the nodes, integrate the column `values`, and interpolate it at the points.

    `weight_in` is given the nodes' dimension. The result is the integral.
    """
    with nodes_table as table:
        values = None if values is None else table.resolve(values, "--values")
        g = weight_in(len(coordinate_columns(table, values=values)))
        nodes = read_nodes(table, g.space, values)
        checksum = table.checksum()
    method, weigh = ("monte-carlo", equal_weight_rule) if equal_weights else ("nodes", optimal_rule)
    found = assess(g, method, weigh(g, nodes.points), nodes.values)
    if nodes.weights is not None and found.departs_from(nodes.weights):
        to.warn(
            "the file's weights differ from those computed here, and were not used. "
            "Unless you meant to change the nodes or the space, pass the options that made the file."
        )
    details: dict[str, object] = {}
    if points_table is not None and found.interpolant:
        with points_table as table, table_writer(to.folder and to.folder / "interpolant.csv") as writer:
            for points in read_points(table, g.space):
                estimates, bounds = found.interpolant(points)
                writer.write(rule.point_columns(points, value=estimates, error_bound=bounds))
            details["at_sha256"] = table.checksum()
    to.report(found, details, checksum)
    return found.integral
