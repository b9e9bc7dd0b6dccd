"""Pictures of a selection: where its columns lie, the methods, the spectrum, and the curve of sizes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from binarsity_cli.base.errors import quoted
from binarsity_cli.output.figures import figure, literal
from binarsity_cli.subset.comparison import Comparison
from binarsity_cli.subset.options import NORMS
from binarsity_cli.subset.panel.selection import Selection
from binarsity_cli.subset.residuals import column_basis, residual_squares
from binarsity_cli.subset.ties import decreasing_order

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure

_PLAIN, _CHOSEN = "tab:blue", "tab:red"
_MOST_NAMES = 25


def plot_selection(path: Path, selection: Selection) -> None:
    comparison = selection.comparison
    strips = {_draw_places: 4.5}
    if len(comparison.draws) > 1:
        strips[_draw_methods] = 1.5 + 0.28 * len(comparison.by_method)
    if not comparison.matrix.has_targets:
        strips[_draw_spectrum] = 3.6
    with figure(path, 11, sum(strips.values())) as drawing:
        grid = drawing.add_gridspec(len(strips), 1, height_ratios=list(strips.values()))
        for row, draw in enumerate(strips):
            draw(drawing.add_subfigure(grid[row]), selection)


def plot_curve(path: Path, curve: Sequence[Mapping[str, Any]], axis: str) -> None:
    """Where nearly all is explained, it shows what is left instead, on a logarithmic scale."""
    from matplotlib.ticker import PercentFormatter

    sizes = [point["k"] for point in curve]
    shows_rest = 0.99 < curve[-1]["explained"] < 1 - 1e-14
    with figure(path, 7, 4.5) as drawing:
        axes = drawing.subplots()
        for key, label, color in (("explained", f"chosen {axis}", _CHOSEN), ("pca_explained", "PCA", _PLAIN)):
            for prefix, rows, style, face in (
                ("", "training", "o--", "white"),
                ("held_out_", "held out", "o-", color),
            ):
                shares = np.array([point[prefix + key] for point in curve], float)
                if np.isnan(shares).all():
                    continue
                shown = 1 - shares if shows_rest else shares
                axes.plot(sizes, shown, style, color=color, markerfacecolor=face, label=f"{label}, {rows}")
                errors = [point["held_out_standard_error"] for point in curve]
                if prefix + key == "held_out_explained" and None not in errors:
                    axes.errorbar(sizes, shown, errors, fmt="none", color=color, capsize=3)
        if len(sizes) <= 12:
            axes.set_xticks(sizes)
        if shows_rest:
            axes.set_yscale("log")
        else:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        title = "Share left unexplained, by size" if shows_rest else "Share explained, by size"
        axes.set(title=title, xlabel="k", ylabel="share of the variance")
        axes.legend()


def _draw_places(strip: "SubFigure", selection: Selection) -> None:
    """The chosen columns in the order of the input, over each column's mean and over what is left of it."""
    candidates, chosen = selection.candidates, list(selection.comparison.best.indices)
    matrix, places = candidates.centered, np.array(candidates.positions)
    is_shown = ~matrix.rebuilt(chosen) if matrix.has_targets else np.ones(matrix.width, bool)
    has_profile = candidates.axis == "columns" and not candidates.is_standardized
    has_rest = not (has_profile and matrix.has_targets)
    panels = strip.subplots(has_profile + has_rest, 1, sharex=True, squeeze=False)[:, 0]
    if has_profile:
        means = np.where(is_shown, matrix.scaling.means, np.nan)
        deviations = matrix.unit * np.sqrt(np.maximum(matrix.squared_norms, 0) / matrix.n_rows)
        panels[0].fill_between(places, means - deviations, means + deviations, alpha=0.2, linewidth=0)
        panels[0].plot(places, means, color=_PLAIN, linewidth=1)
        panels[0].plot(places[chosen], means[chosen], "o", color=_CHOSEN, markersize=4)
        panels[0].set_ylabel("mean and deviation")
    if has_rest:
        squares = residual_squares(matrix, column_basis(matrix, chosen))
        varies = is_shown & (matrix.squared_norms > 0) & ~np.isin(np.arange(matrix.width), chosen)
        rest = squares[varies] / matrix.squared_norms[varies]
        panels[-1].plot(places[varies], rest, ".", color=_PLAIN, markersize=8 if len(rest) < 200 else 2)
        panels[-1].set_ylabel("share left unexplained")
        panels[-1].set_ylim(bottom=0)
    for axes in panels:
        across = axes.get_xaxis_transform()
        width = 1 if len(chosen) <= _MOST_NAMES else 0.4
        axes.vlines(places[chosen], 0, 1, transform=across, color=_CHOSEN, linewidth=width, alpha=0.6)
    if len(chosen) <= _MOST_NAMES:
        _name_places(panels[0], places[chosen], selection.columns, float(np.ptp(places)))
    panels[-1].locator_params(axis="x", integer=True)
    panels[-1].set_xlabel(f"{candidates.axis}, by their place in the input")
    strip.suptitle(f"Where the chosen {candidates.axis} lie")


def _name_places(axes: "Axes", places: np.ndarray, names: Sequence[str], span: float) -> None:
    """Above the plot. The names of neighbours move apart, so that none covers another."""
    steps = 0.018 * span * np.arange(len(places))
    spread = np.maximum.accumulate(places - steps) + np.minimum.accumulate((places - steps)[::-1])[::-1]
    above = axes.secondary_xaxis("top")
    above.set_ticks(
        spread / 2 + steps, list(map(_label, names)), rotation=60, ha="left", rotation_mode="anchor"
    )
    above.tick_params(length=0, labelsize=8, labelcolor=_CHOSEN)
    above.spines["top"].set_visible(False)


def _label(name: str) -> str:
    return literal(quoted(name, 18)[1:-1])


def _draw_methods(strip: "SubFigure", selection: Selection) -> None:
    for axes, norm in zip(strip.subplots(1, 2, sharey=True), NORMS, strict=True):
        _plot_methods(axes, selection.comparison, norm)
    handles = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    strip.legend(handles.values(), list(handles), loc="outside upper center", ncols=4, frameon=False)


def _draw_spectrum(strip: "SubFigure", selection: Selection) -> None:
    spectrum, leverage = strip.subplots(1, 2)
    _plot_spectrum(spectrum, selection.comparison)
    _plot_leverage(leverage, selection)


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
        labels = [_label(names[index]) for index in order]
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
