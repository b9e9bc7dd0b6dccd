"""What `quadrature` does in a fixed space: draw new nodes, or integrate on the user's own."""

from functools import partial

from binarsity_cli.kernel_quadrature.assessment import Assessment, assess
from binarsity_cli.kernel_quadrature.bounds import error_bounds
from binarsity_cli.kernel_quadrature.convergence import run_trials
from binarsity_cli.kernel_quadrature.nodes import coordinate_columns, read_nodes, read_points
from binarsity_cli.kernel_quadrature.options import Request
from binarsity_cli.kernel_quadrature.outcome import Channels, Opening, Outcome, compare_trials
from binarsity_cli.kernel_quadrature.report import rule
from binarsity_cli.kernel_quadrature.report.convergence import Study
from binarsity_cli.kernel_quadrature.rules import METHODS, equal_weight_rule, optimal_rule
from binarsity_cli.kernel_quadrature.targets import WeightFunction


def propose_nodes(request: Request, channels: Channels) -> Outcome:
    """The best rule of the largest size and, of several sizes or methods, their comparison."""
    g = request.space.weight_function()
    with channels.progress() as advance:
        trials = run_trials(g, request.methods, request.sizes, request.draw_count, request.seed, advance)
    study = Study(g.space.title, list(METHODS), partial(_dpp_bound, g))
    outcome, best = compare_trials(study, trials, channels)
    if best is not None:
        _add_rule(outcome, assess(g, best.method, best.best), channels)
    return outcome


def use_nodes(
    request: Request, nodes_table: Opening, points_table: Opening | None, channels: Channels
) -> Outcome:
    """Weigh the nodes, integrate the column of values, and interpolate it at the points."""
    with nodes_table as table:
        column = table.resolve(request.values[0], "--values") if request.values else None
        g = request.space.weight_function(default_dim=len(coordinate_columns(table, values=column)))
        nodes = read_nodes(table, g.space, column)
        outcome = Outcome(input_sha256=table.checksum())
    if request.method == "monte-carlo":
        assessment = assess(g, "monte-carlo", equal_weight_rule(g, nodes.points), nodes.values)
    else:
        assessment = assess(g, "nodes", optimal_rule(g, nodes.points), nodes.values)
    if nodes.weights is not None and assessment.departs_from(nodes.weights):
        channels.warn(
            "the file's weights differ from those computed here, and were not used. "
            "Unless you meant to change the nodes or the space, pass the options that made the file."
        )
    if points_table is not None and assessment.interpolant:
        with points_table as table, channels.interpolant_writer() as writer:
            for points in read_points(table, g.space):
                estimates, bounds = assessment.interpolant(points)
                writer.write(rule.point_columns(points, value=estimates, error_bound=bounds))
            outcome.document["at_sha256"] = table.checksum()
    if column is not None and assessment.integral is not None:
        outcome.integrals[column] = assessment.integral
    _add_rule(outcome, assessment, channels)
    return outcome


def _dpp_bound(g: WeightFunction, k: int) -> float:
    return error_bounds(g, k).dpp_mean


def _add_rule(outcome: Outcome, assessment: Assessment, channels: Channels) -> None:
    channels.say(rule.rule_summary(assessment))
    for note in rule.rule_notes(assessment):
        channels.note(note)
    for warning in rule.rule_warnings(assessment):
        channels.warn(warning)
    outcome.rule = rule.rule_columns(assessment.rule)
    outcome.document = rule.rule_document(assessment) | outcome.document
