"""The shares of variance and the leave-one-out check, with a panel for each column of values."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from binarsity_cli.kernel_quadrature.box.check import WITHIN
from binarsity_cli.kernel_quadrature.box.report import Finding
from binarsity_cli.output.figures import figure, literal

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

_LONGEST_LABEL = 30


def plot_findings(folder: Path, findings: Sequence[Finding]) -> None:
    _panels(folder / "sensitivity.png", findings, _shares, 5.5, 1.6 + 0.28 * findings[0].surface.box.dim)
    _panels(folder / "leave-one-out.png", findings, _left_out, 8, 3.8)


def _panels(
    path: Path,
    findings: Sequence[Finding],
    draw: Callable[["SubFigure", Finding], None],
    width: float,
    height: float,
) -> None:
    across = math.ceil(len(findings) / 8)
    down = math.ceil(len(findings) / across)
    with figure(path, width * across, height * down) as drawing:
        for panel, finding in zip(
            drawing.subfigures(down, across, squeeze=False).flat, findings, strict=False
        ):
            draw(panel, finding)


def _shares(panel: "SubFigure", finding: Finding) -> None:
    alone, total = (100 * shares for shares in finding.surface.shares)
    order = np.argsort(-total, kind="stable")
    places = np.arange(len(order))
    axes = panel.subplots()
    bars = axes.barh(places, total[order], color="C0", alpha=0.4, label="with its interactions")
    axes.barh(places, alone[order], color="C0", label="alone")
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.set_yticks(places, [_label(finding.surface.box.names[axis]) for axis in order])
    axes.set(xlim=(0, 112), xlabel=f"share of the variance of {_label(finding.column)} (%)")
    axes.invert_yaxis()
    axes.grid(False, axis="y")
    panel.legend(loc="outside upper center", ncols=2, frameon=False)


def _left_out(panel: "SubFigure", finding: Finding) -> None:
    surface, name = finding.surface, _label(finding.column)
    predicted = surface.values - surface.misses
    against, misses = panel.subplots(1, 2)
    ends = surface.values.min(), surface.values.max()
    against.plot(ends, ends, color="0.6", linewidth=1)
    against.plot(predicted, surface.values, ".")
    against.set(xlabel="predicted from the other runs", ylabel=name)
    misses.axhspan(-WITHIN, WITHIN, color="C0", alpha=0.12)
    misses.plot(predicted, surface.standard_misses, ".")
    misses.set(xlabel="predicted from the other runs", ylabel="miss, in standard errors")
    verdict = "; the interval cannot be trusted" if finding.check.doubts else ""
    panel.suptitle(
        f"{name}: {finding.check.covered:.0%} of misses lie in the band{verdict}", fontsize="medium"
    )


def _label(name: str) -> str:
    return literal(name if len(name) <= _LONGEST_LABEL else name[:_LONGEST_LABEL] + "...")
