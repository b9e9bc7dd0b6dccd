"""The shares of variance, the leave-one-out check and the distribution, with a panel for each output."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from binarsity_cli.kernel_quadrature.box.check import WITHIN
from binarsity_cli.kernel_quadrature.box.distribution import Distribution
from binarsity_cli.kernel_quadrature.box.report import Finding, figure_texts
from binarsity_cli.kernel_quadrature.box.surface import LEVEL
from binarsity_cli.output.figures import figure, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure

_LONGEST_LABEL = 30
_BARS = 50
_RAREST, _USUAL_TAIL = 1e-9, 5e-4
"""The probability axis ends at the second, unless a mark lies farther out."""


def plot_findings(folder: Path, findings: Sequence[Finding]) -> None:
    _panels(folder / "sensitivity.png", findings, _shares, 5.5, 1.6 + 0.28 * findings[0].surface.box.dim)
    _panels(folder / "leave-one-out.png", findings, _left_out, 8, 3.8)
    _panels(folder / "distribution.png", findings, _distribution, 9.5, 4.2)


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


def _distribution(panel: "SubFigure", finding: Finding) -> None:
    distribution, name = finding.distribution, _label(finding.column)
    thresholds, values = distribution.thresholds, finding.surface.values
    bars, tails = panel.subplots(1, 2)
    step = max(len(thresholds) // _BARS, 1)
    bars.stairs(-100 * np.diff(distribution.curve[0, ::step]), thresholds[::step], fill=True, alpha=0.5)
    along_the_axis = bars.get_xaxis_transform()
    bars.plot(values, np.full(len(values), 0.02), "|", color="0.2", transform=along_the_axis, label="runs")
    bars.axvline(finding.mean.integral, color="0.2", linewidth=1, label="mean")
    bars.set(ylabel="probability of each bar (%)")
    _exceedance(tails, distribution)
    for axes in bars, tails:
        for threshold in distribution.above:
            axes.axvline(threshold, color="C3", linestyle="--", linewidth=1)
        axes.set(xlabel=name, xlim=(thresholds[0], thresholds[-1]))
    panel.legend(loc="outside lower center", ncols=5, frameon=False)
    title = "{}: deviation {} ({})".format(name, *figure_texts(distribution.deviation))
    for threshold, found in distribution.above.items():
        title += "; P(above {:.6g}) = {} ({})".format(threshold, *figure_texts(found))
    panel.suptitle(title, fontsize="medium")


def _exceedance(axes: "Axes", distribution: Distribution) -> None:
    """On a logit scale, which shows both tails."""
    marks = [*distribution.quantiles, *(found.value for found in distribution.above.values())]
    rarest = max(min([_USUAL_TAIL, *(min(mark, 1 - mark) / 3 for mark in marks if 0 < mark < 1)]), _RAREST)
    shares, low, high = distribution.curve.clip(rarest / 10, 1 - rarest / 10)
    band = f"{LEVEL:.0%} interval"
    step: Literal["mid"] | None = "mid" if distribution.is_whole else None
    axes.fill_between(distribution.thresholds, low, high, step=step, alpha=0.25, linewidth=0, label=band)
    axes.plot(distribution.thresholds, shares, drawstyle="steps-mid" if step else "default")
    if distribution.quantiles:
        values = [found.value for found in distribution.quantiles.values()]
        axes.plot(values, 1 - np.array([*distribution.quantiles]), "o", color="C1", label="quantiles")
    for threshold, found in distribution.above.items():
        axes.plot(threshold, np.clip(found.value, rarest, 1 - rarest), "s", color="C3", label="threshold")
    axes.set(yscale="logit", ylim=(rarest, 1 - rarest), ylabel="probability of a larger value")
    powers = range(1, math.floor(-math.log10(rarest)) + 1)
    ticks = [0.5, *(10.0**-power for power in powers), *(1 - 10.0**-power for power in powers)]
    axes.set_yticks(ticks, [f"{tick:.9g}" for tick in ticks])
    axes.set_yticks([], minor=True)


def _label(name: str) -> str:
    return literal(name if len(name) <= _LONGEST_LABEL else name[:_LONGEST_LABEL] + "...")
