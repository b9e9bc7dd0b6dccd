"""The report on one quadrature rule."""

from collections.abc import Iterator
from dataclasses import asdict

from binarsity_cli.base.arrays import Array
from binarsity_cli.kernel_quadrature.assessment import Assessment
from binarsity_cli.kernel_quadrature.estimate import SquaredError
from binarsity_cli.kernel_quadrature.nodes import coordinate_names
from binarsity_cli.kernel_quadrature.rules import Rule

_FRAGILE = 1e3
"""The sum of absolute weights from which rounded or noisy values deserve a warning."""
_SUM_TOLERANCE = 0.01
"""Absolute, since g has norm 1 and its integral may be zero."""


def point_columns(points: Array, **others: Array) -> dict[str, Array]:
    return dict(zip(coordinate_names(points.shape[1]), points.T.copy(), strict=True)) | others


def rule_columns(rule: Rule) -> dict[str, Array]:
    return point_columns(rule.nodes, weight=rule.weights.copy())


def rule_document(assessment: Assessment) -> dict[str, object]:
    rule = assessment.rule
    document = {
        "space": assessment.space.parameters,
        "method": assessment.method,
        "k": len(rule.nodes),
        "error_squared": rule.error.value,
        "below_resolution": not rule.error.resolved,
        "error_bound": rule.error_bound,
        "error_squared_without_nodes": assessment.empty_error,
        "sup_error_squared": assessment.supremum and assessment.supremum.value,
        "sup_below_resolution": assessment.supremum and not assessment.supremum.resolved,
        "bounds": {
            name: bound
            for name, bound in asdict(assessment.bounds).items()
            if assessment.method == "dpp" or not name.startswith("dpp_")
        },
        "weight_sum": rule.weights.sum(),
        "absolute_weight_sum": rule.amplification,
        "repeated_nodes": assessment.repeated_nodes,
    }
    if assessment.interpolant:
        document |= {"integral": assessment.integral, "interpolant_norm": assessment.interpolant.norm}
    return document


def rule_summary(assessment: Assessment) -> str:
    rule, bounds = assessment.rule, assessment.bounds
    origin = "your own" if assessment.method == "nodes" else assessment.method
    rows = [
        ("nodes", f"{len(rule.nodes)} ({origin})"),
        ("squared worst-case error", f"{_shown(rule.error)}; {assessment.empty_error:.4g} without nodes"),
    ]
    if assessment.supremum:
        floor = f"no {len(rule.nodes)} nodes get below {bounds.next_eigenvalue:.4g}"
        rows.append(("its supremum over g", f"{_shown(assessment.supremum)}; {floor}"))
    if assessment.method == "dpp":
        mean = min(bounds.dpp_mean, bounds.dpp_mean_2019)
        rows.append(("their means over draws", f"at most {mean:.4g} and {bounds.dpp_mean_supremum:.4g}"))
    if assessment.interpolant:
        rows.append(("integral", repr(assessment.integral)))
    rows.append(("error of the integral", f"at most {_rounded_up(rule.error_bound)} x the integrand's norm"))
    if assessment.interpolant:
        rows.append(
            ("the integrand's norm", f"at least {assessment.interpolant.norm:.4g}, given these values")
        )
    return "\n".join([assessment.space.title, *(f"  {label:<26}{text}" for label, text in rows)])


def rule_notes(assessment: Assessment) -> Iterator[str]:
    if assessment.repeated_nodes:
        yield f"repeated or nearly repeated nodes, which add nothing: {assessment.repeated_nodes}."
    if _too_few(assessment) and not _misses_constants(assessment):
        yield (
            "these nodes are too few for this space, so the weights shrink the integral far towards zero. "
            "Use more nodes, a smoother space, or `--method monte-carlo`."
        )


def _too_few(assessment: Assessment) -> bool:
    return assessment.method != "monte-carlo" and assessment.rule.error.value > assessment.empty_error / 4


def _misses_constants(assessment: Assessment) -> bool:
    return bool(abs(assessment.rule.weights.sum() - assessment.due_sum) >= _SUM_TOLERANCE)


def rule_warnings(assessment: Assessment) -> Iterator[str]:
    if _misses_constants(assessment):
        total, due = float(assessment.rule.weights.sum()), round(assessment.due_sum, 12) + 0.0
        remedy = "Use more nodes" + (
            "." if assessment.method == "monte-carlo" else ", a smoother space, or `--method monte-carlo`."
        )
        yield (
            f"the weights sum to {total:.4g} instead of {due:.4g}, so even a constant is integrated wrongly, "
            f"by {abs(total - due):.1%} of its value. The nodes are too few or too uneven. {remedy}"
        )
    amplification = assessment.rule.amplification
    if amplification > _FRAGILE:
        yield (
            f"the weights magnify any noise or rounding in the values up to {amplification:.2g} "
            "times, which the error bound leaves out. Spread the nodes out, or choose a rougher space."
        )
    if assessment.interpolant and assessment.interpolant.conflicting:
        yield "a repeated node has different values. They were averaged, and the error bound leaves that out."


def _shown(error: SquaredError) -> str:
    if error.resolved:
        return f"{error.value:.6g}"
    return f"at most {_rounded_up(error.upper)} (below what floating point resolves)"


def _rounded_up(bound: float) -> str:
    return f"{bound * 1.0005:.4g}"
