"""What the runs on a box say, as text and as a document."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context

import numpy as np

from binarsity_cli.base.errors import quoted
from binarsity_cli.kernel_quadrature.box.check import WITHIN, Check
from binarsity_cli.kernel_quadrature.box.distribution import Distribution, Figure
from binarsity_cli.kernel_quadrature.box.evidence import Basis
from binarsity_cli.kernel_quadrature.box.inputs import Box
from binarsity_cli.kernel_quadrature.box.surface import LEVEL, Mean, Surface
from binarsity_cli.kernel_quadrature.rules import Rule
from binarsity_cli.output.terminal import text_table


@dataclass(frozen=True)
class Finding:
    """All that is known of one column of values."""

    column: str
    surface: Surface
    mean: Mean
    check: Check
    distribution: Distribution

    @property
    def failed(self) -> int:
        return int(np.count_nonzero(~self.surface.finished))

    @property
    def copies(self) -> int:
        return len(self.surface.finished) - self.failed - len(self.surface.rows)


def box_document(box: Box, method: str, rule: Rule, findings: Sequence[Finding]) -> dict[str, object]:
    """The first column of values is also at the top level."""
    document = {
        "space": {"name": "box", "dim": box.dim, "inputs": [each.parameters for each in box.inputs]},
        "method": method,
        "k": len(rule.nodes),
        "error_squared": rule.error.value,
        "weight_sum": rule.weights.sum(),
        "absolute_weight_sum": rule.amplification,
    }
    columns = [_column_document(finding) for finding in findings]
    return document | columns[0] | {"values": columns} if columns else document


def _column_document(finding: Finding) -> dict[str, object]:
    surface, check = finding.surface, finding.check
    alone, total = (dict(zip(surface.box.names, shares, strict=True)) for shares in surface.shares)
    return {
        "column": finding.column,
        "integral": finding.mean.integral,
        "interval": finding.mean.interval,
        **_distribution_document(finding.distribution),
        "sensitivity": total,
        "main_effects": alone,
        "noise": surface.noise,
        "runs": len(surface.rows),
        "failed_runs": finding.failed,
        "leave_one_out": {
            "relative_error": surface.relative_error,
            "covered": check.covered,
            "unexplored": check.unexplored,
            "trusted": not check.doubts,
            "doubts": check.doubts,
        },
    }


def _distribution_document(distribution: Distribution) -> dict[str, object]:
    document: dict[str, object] = {
        "deviation": distribution.deviation.value,
        "deviation_interval": distribution.deviation.interval,
    }
    if distribution.quantiles:
        document["quantiles"] = [
            {"level": level, "value": figure.value, "interval": figure.interval}
            for level, figure in distribution.quantiles.items()
        ]
    for threshold, figure in distribution.above.items():
        document["above"] = {"threshold": threshold, "probability": figure.value, "interval": figure.interval}
    return document | {"tails_from": distribution.basis.value}


def finding_summary(finding: Finding) -> str:
    surface, mean, check = finding.surface, finding.mean, finding.check
    centre = _rounded(mean.integral, 0 if surface.is_constant else mean.half_width)
    low = _rounded(mean.interval[0], mean.half_width, ROUND_FLOOR)
    high = _rounded(mean.interval[1], mean.half_width, ROUND_CEILING)
    is_even = math.isclose(mean.integral - mean.interval[0], mean.interval[1] - mean.integral, rel_tol=0.1)
    margin = f" +/- {mean.half_width:.2g}" if is_even else ""
    rows = [("mean", centre + margin), (f"{LEVEL:.0%} interval", f"{low} to {high}")]
    lines = [f"{quoted(finding.column)}, from {len(surface.rows)} runs"]
    tails = _distribution_table(finding.distribution).split("\n")
    if surface.is_constant:
        return "\n  ".join([*lines, *(f"{label:<15}{text}" for label, text in rows), *tails])
    rows += [
        ("left-out runs", f"missed by {100 * surface.relative_error:.2g}% of the values' standard deviation"),
        ("", f"{check.covered:.0%} lie within {WITHIN} standard errors"),
        ("noise", f"{surface.noise:.2g}"),
    ]
    alone, total = surface.shares
    shares = [
        [surface.box.names[axis], f"{total[axis]:.1%}", f"{alone[axis]:.1%}"]
        for axis in np.argsort(-total, kind="stable")
    ]
    table = text_table(["input", "share of variance", "alone"], shares, "<>>")
    lines += [*(f"{label:<15}{text}" for label, text in rows), *tails, *table.split("\n")]
    return "\n  ".join(lines)


def _distribution_table(distribution: Distribution) -> str:
    figures = {
        "deviation": distribution.deviation,
        **{f"quantile {level:.15g}": figure for level, figure in distribution.quantiles.items()},
        **{f"P(above {threshold:.15g})": figure for threshold, figure in distribution.above.items()},
    }
    rows = [[label, *figure_texts(figure)] for label, figure in figures.items()]
    return text_table(["output", "estimate", f"{LEVEL:.0%} interval"], rows, "<><")


def figure_texts(figure: Figure) -> tuple[str, str]:
    """The estimate and its interval, which is rounded outwards."""
    (low, high), error = figure.interval, figure.half_width
    ends = _rounded(low, error, ROUND_FLOOR), _rounded(high, error, ROUND_CEILING)
    return _rounded(figure.value, error), " to ".join(ends)


def law_notes(box: Box) -> Iterator[str]:
    """scipy's parameters are easy to mistake, so say what each such law came to."""
    for each in box.inputs:
        if "parameters" in each.parameters:
            low, median, high = each.from_standard(each.quantiles(np.array([0.001, 0.5, 0.999])))
            middle, least, most = (_rounded(float(x), (high - low) / 100) for x in (median, low, high))
            name = quoted(each.name)
            yield f"{name} has the median {middle}, and at least 99.8% of it lies from {least} to {most}."


def finding_notes(finding: Finding) -> Iterator[str]:
    name = quoted(finding.column)
    if finding.copies and not finding.surface.is_exact:
        yield f"{name}: rows that copy another run, and count once: {finding.copies}."
    distribution = finding.distribution
    if (distribution.quantiles or distribution.above) and distribution.basis is not Basis.FIT:
        source = "come from" if distribution.basis is Basis.RUNS else "have intervals as wide as from"
        yield f"{name}: the fit is too rough to trust in its tails, so they {source} counting the runs."


def finding_warnings(finding: Finding) -> Iterator[str]:
    name = quoted(finding.column)
    if finding.failed:
        yield (
            f"{name} is empty in {finding.failed} of {len(finding.surface.finished)} runs. "
            "The results take the function to continue smoothly there."
        )
    for doubt in finding.check.doubts:
        yield f"the interval of {name} cannot be trusted: {doubt}"
    for caution in finding.distribution.cautions:
        yield f"{name}: {caution}"


def _rounded(number: float, error: float, rounding: str = ROUND_HALF_EVEN) -> str:
    """To the second digit of the error."""
    if not (number and error):
        return repr(number).removesuffix(".0")
    digits = min(max(math.floor(math.log10(abs(number))) - math.floor(math.log10(error)) + 2, 2), 17)
    return repr(float(Context(digits, rounding).create_decimal(number))).removesuffix(".0")
