"""Pictures of a selection: the methods, the spectrum and the leverage scores; and the curve of sizes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from binarsity_cli.base.errors import quoted
from binarsity_cli.output.figures import figure, literal
from binarsity_cli.subset.comparison import Comparison
from binarsity_cli.subset.options import NORMS
from binarsity_cli.subset.panel.selection import Selection
from binarsity_cli.subset.ties import decreasing_order

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PLAIN, _CHOSEN = "tab:blue", "tab:red"
_MOST_NAMES = 25


def plot_selection(path: Path, selection: Selection) -> None:
    comparison = selection.comparison
    top = 1.5 + 0.28 * len(comparison.by_method)
    with figure(path, 11, top + 4) as drawing:
        rows = drawing.add_gridspec(2, 1, height_ratios=[top, 4])
        methods, below = drawing.add_subfigure(rows[0]), drawing.add_subfigure(rows[1])
        for axes, norm in zip(methods.subplots(1, 2, sharey=True), NORMS, strict=True):
            _plot_methods(axes, comparison, norm)
        handles = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
        methods.legend(handles.values(), list(handles), loc="outside upper center", ncols=4, frameon=False)
        spectrum, leverage = below.subplots(1, 2)
        _plot_spectrum(spectrum, comparison)
        _plot_leverage(leverage, selection)


def plot_curve(path: Path, curve: Sequence[Mapping[str, Any]], axis: str) -> None:
    from matplotlib.ticker import PercentFormatter

    sizes = [point["k"] for point in curve]
    with figure(path, 7, 4.5) as drawing:
        axes = drawing.subplots()
        for key, label, color in (("explained", f"chosen {axis}", _CHOSEN), ("pca_explained", "PCA", _PLAIN)):
            training, held_out = ([point[prefix + key] for point in curve] for prefix in ("", "held_out_"))
            axes.plot(
                sizes, training, "o--", color=color, markerfacecolor="white", label=f"{label}, training"
            )
            if None not in held_out:
                axes.plot(sizes, held_out, "o-", color=color, label=f"{label}, held out")
                if key == "explained":
                    errors = [point["held_out_standard_error"] for point in curve]
                    axes.errorbar(sizes, held_out, errors, fmt="none", color=color, capsize=3)
        if len(sizes) <= 12:
            axes.set_xticks(sizes)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(title="Share explained, by size", xlabel="k", ylabel="share of the variance")
        axes.legend()


def _plot_methods(axes: "Axes", comparison: Comparison, norm: str) -> None:
    exact, methods = comparison.best.frobenius.ratio is None, comparison.by_method
    measure = "residual" if exact else "ratio"
    errors = [[getattr(getattr(draw, norm), measure) for draw in draws] for draws in methods.values()]
    for row, values in enumerate(errors):
        low, first, median, third, high = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
        axes.hlines(row, low, high, color=_PLAIN, linewidth=1, label="range")
        axes.hlines(row, first, third, color=_PLAIN, linewidth=9, alpha=0.35, label="quartiles")
        axes.plot(median, row, "o", color=_PLAIN, label="median")
    winner = getattr(getattr(comparison.best, norm), measure)
    axes.plot(
        winner, list(methods).index(comparison.best.method), "*", color=_CHOSEN, markersize=13, label="chosen"
    )
    axes.set_yticks(range(len(methods)), list(methods))
    axes.set_ylim(len(methods) - 0.4, -0.6)
    axes.set_title(f"{NORMS[norm][0].upper()}{NORMS[norm][1:]} norm")
    axes.set_xlabel("residual" if exact else f"error / best rank-{comparison.spectrum.k} error")
    if not exact:
        axes.axvline(1, color="grey", linestyle=":")
        if max(map(max, errors)) > 20 and min(map(min, errors)) > 1e-3:
            axes.set_xscale("log")


def _plot_spectrum(axes: "Axes", comparison: Comparison) -> None:
    spectrum = comparison.spectrum
    values = comparison.matrix.unit * spectrum.values
    axes.semilogy(np.arange(1, len(values) + 1), values, ".-" if len(values) <= 100 else "-", color=_PLAIN)
    axes.axvline(spectrum.k, color=_CHOSEN, linestyle="--", label=f"k = {spectrum.k}")
    if len(values) > 100:
        axes.set_xscale("log")
    else:
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    title = "Spectrum" if spectrum.whole else f"Spectrum (the first {len(values)} values)"
    axes.set(title=title, xlabel="rank", ylabel="singular value")
    axes.legend()


def _plot_leverage(axes: "Axes", selection: Selection) -> None:
    spectrum, names = selection.comparison.spectrum, selection.candidates.names
    order = decreasing_order(spectrum.leverage)
    scores, ranks = spectrum.leverage[order], np.arange(1, len(order) + 1)
    chosen = np.isin(order, selection.comparison.best.indices)
    few = len(names) <= _MOST_NAMES
    axes.plot(
        ranks,
        scores,
        "o" if few else "-",
        color=_PLAIN,
        markersize=4,
        label=f"all {selection.candidates.axis}",
    )
    axes.plot(ranks[chosen], scores[chosen], "o", color=_CHOSEN, label="chosen")
    if few:
        labels = [literal(quoted(names[index], 18)[1:-1]) for index in order]
        axes.set_xticks(ranks, labels, rotation=45, ha="right", rotation_mode="anchor", fontsize=8)
    else:
        axes.set_xscale("log")
    title = f"Leverage scores (sparsity p = {spectrum.sparsity:,})"
    axes.set(
        title=title,
        xlabel=f"{selection.candidates.axis}, by decreasing score",
        ylabel=f"{spectrum.k}-leverage score",
    )
    axes.legend()
