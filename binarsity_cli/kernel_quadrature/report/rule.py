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


def rule_document(found: Assessment) -> dict[str, object]:
    rule = found.rule
    document = {
        "space": found.space.parameters,
        "method": found.method,
        "k": len(rule.nodes),
        "error_squared": rule.error.value,
        "below_resolution": not rule.error.resolved,
        "error_bound": rule.error_bound,
        "error_squared_without_nodes": found.empty_error,
        "sup_error_squared": found.supremum and found.supremum.value,
        "sup_below_resolution": found.supremum and not found.supremum.resolved,
        "bounds": {
            name: bound
            for name, bound in asdict(found.bounds).items()
            if found.method == "dpp" or not name.startswith("dpp_")
        },
        "weight_sum": rule.weights.sum(),
        "absolute_weight_sum": rule.amplification,
        "repeated_nodes": found.repeated_nodes,
    }
    if found.interpolant:
        document |= {"integral": found.integral, "interpolant_norm": found.interpolant.norm}
    return document


def rule_summary(found: Assessment) -> str:
    rule, bounds = found.rule, found.bounds
    origin = "your own" if found.method == "nodes" else found.method
    rows = [
        ("nodes", f"{len(rule.nodes)} ({origin})"),
        ("squared worst-case error", f"{_shown(rule.error)}; {found.empty_error:.4g} without nodes"),
    ]
    if found.supremum:
        floor = f"no {len(rule.nodes)} nodes get below {bounds.next_eigenvalue:.4g}"
        rows.append(("its supremum over g", f"{_shown(found.supremum)}; {floor}"))
    if found.method == "dpp":
        mean = min(bounds.dpp_mean, bounds.dpp_mean_2019)
        rows.append(("their means over draws", f"at most {mean:.4g} and {bounds.dpp_mean_supremum:.4g}"))
    if found.interpolant:
        rows.append(("integral", repr(found.integral)))
    rows.append(("error of the integral", f"at most {_rounded_up(rule.error_bound)} x the integrand's norm"))
    if found.interpolant:
        rows.append(("the integrand's norm", f"at least {found.interpolant.norm:.4g}, given these values"))
    return "\n".join([found.space.title, *(f"  {label:<26}{text}" for label, text in rows)])


def rule_notes(found: Assessment) -> Iterator[str]:
    if found.repeated_nodes:
        yield f"repeated or nearly repeated nodes, which add nothing: {found.repeated_nodes}."
    if _too_few(found) and not _misses_constants(found):
        yield (
            "these nodes are too few for this space, so the weights shrink the integral far towards zero. "
            "Use more nodes, a smoother space, or `--method monte-carlo`."
        )


def _too_few(found: Assessment) -> bool:
    return found.method != "monte-carlo" and found.rule.error.value > found.empty_error / 4


def _misses_constants(found: Assessment) -> bool:
    return bool(abs(found.rule.weights.sum() - found.due_sum) >= _SUM_TOLERANCE)


def rule_warnings(found: Assessment) -> Iterator[str]:
    if _misses_constants(found):
        total, due = float(found.rule.weights.sum()), round(found.due_sum, 12) + 0.0
        remedy = "Use more nodes" + (
            "." if found.method == "monte-carlo" else ", a smoother space, or `--method monte-carlo`."
        )
        yield (
            f"the weights sum to {total:.4g} instead of {due:.4g}, so even a constant is integrated wrongly, "
            f"by {abs(total - due):.1%} of its value. The nodes are too few or too uneven. {remedy}"
        )
    if found.rule.amplification > _FRAGILE:
        yield (
            f"the weights magnify any noise or rounding in the values up to {found.rule.amplification:.2g} "
            "times, which the error bound leaves out. Spread the nodes out, or choose a rougher space."
        )
    if found.interpolant and found.interpolant.conflicting:
        yield "a repeated node has different values. They were averaged, and the error bound leaves that out."


def _shown(error: SquaredError) -> str:
    if error.resolved:
        return f"{error.value:.6g}"
    return f"at most {_rounded_up(error.upper)} (below what floating point resolves)"


def _rounded_up(bound: float) -> str:
    return f"{bound * 1.0005:.4g}"
