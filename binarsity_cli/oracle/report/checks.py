"""What every `oracle-check` report shares: the table of checks, the errata and report.json."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from binarsity_cli.oracle.verdicts import Check, Erratum
from binarsity_cli.output.terminal import text_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Report:
    checks: Sequence[Check]
    errata: Sequence[Erratum]
    summary: Sequence[str]
    """Lines under the table."""
    details: Mapping[str, object]
    """Further keys of report.json."""
    plots: Mapping[str, Callable[[Path], None]]
    """By file name."""
    input_sha256: str | None = None

    @property
    def violated(self) -> bool:
        return any(check.verdict == "violated" for check in self.checks)


def checks_document(report: Report) -> dict[str, object]:
    errata = [
        _sides(each.check) | {"counterexample": each.check.evidence, "correction": each.correction}
        for each in report.errata
    ]
    checks = [{**_sides(check), "vacuous": check.vacuous, **check.evidence} for check in report.checks]
    return {"checks": checks, "errata": errata, **report.details}


def _sides(check: Check) -> dict[str, object]:
    return {
        "name": f"{check.name}: {check.case}" if check.case else check.name,
        "claim": check.claim,
        "left": check.left,
        "right": check.right,
        "slack": check.right - check.left,
        "verdict": check.verdict,
    }


def checks_table(report: Report) -> str:
    header = ["check", "left", "right", "slack", "verdict", "evidence"]
    table = iter(text_table(header, [_row(check) for check in report.checks], "<>>><<").split("\n"))
    lines = [next(table), next(table)]
    for case, checks in groupby(report.checks, lambda check: check.case):
        if case:
            lines.append(case)
        lines += [next(table) for _ in checks]
    errata = [
        [each.check.name, _number(each.check.left), _number(each.check.right), each.check.verdict]
        for each in report.errata
    ]
    heading = "Errata: printed claims on their counterexamples. They do not affect the status."
    printed = text_table(["printed claim", "left", "right", "verdict"], errata, "<>><")
    return "\n".join([*lines, "", *report.summary, "", heading, printed])


def conclusion(report: Report) -> str:
    counts = Counter(check.verdict for check in report.checks)
    text = f"{counts['holds']} hold, {counts['undecided']} undecided, {counts['violated']} violated."
    if any(check.vacuous for check in report.checks):
        text += " A vacuous bound says nothing at this size: an empty answer would pass it too."
    return text


def mark_values(axes: "Axes", increasing: Sequence[float], style: str) -> None:
    """Label a logarithmic x axis at those of these values that have room; its own labels can overlap."""
    room, ticks = (increasing[-1] / increasing[0]) ** (1 / 7), [increasing[0]]
    for value in increasing:
        if value > room * ticks[-1]:
            ticks.append(value)
    axes.set_xticks(ticks, [format(tick, style) for tick in ticks])
    axes.set_xticks([], minor=True)


def _row(check: Check) -> list[str]:
    verdict = f"{check.verdict}, vacuous" if check.vacuous else check.verdict
    sides = map(_number, (check.left, check.right, check.right - check.left))
    return [("  " if check.case else "") + check.name, *sides, verdict, _evidence(check.evidence)]


def _evidence(evidence: Mapping[str, object]) -> str:
    parts = [f"{name} = {evidence[name]}" for name in ("p", "k") if name in evidence]
    match evidence:
        case {"failures": failures, "draws": draws, "allowed_frequency": float(allowed)}:
            parts.append(f"{failures}/{draws} fail, {100 * allowed:.3g}% may")
        case {"interval": [float(low), float(high)]}:
            parts.append(f"mean in [{low:.3g}, {high:.3g}]")
        case {"sufficient_constant": float(constant)}:
            parts.append("C is not given" + ("" if math.isnan(constant) else f"; {constant:.2g} would do"))
        case {"subsets": subsets}:
            parts.append(f"{subsets:,} subsets")
        case {"draws": draws}:
            parts.append(f"{draws:,} draws")
    return ", ".join(parts)


def _number(value: float) -> str:
    return "?" if math.isnan(value) else f"{value:.4g}"
