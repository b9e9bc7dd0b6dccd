"""The report on kernel quadrature."""

import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from binarsity_cli.kernel_quadrature.estimate import mean_error
from binarsity_cli.oracle.quadrature import Size, SpaceStudy
from binarsity_cli.oracle.quadrature_errata import quadrature_errata
from binarsity_cli.oracle.report.checks import Report, mark_values
from binarsity_cli.output.figures import figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CURVES = {
    "mean_sup_error_squared": ("C0o-", "supremum over g"),
    "dpp_mean_supremum": ("C0_--", "corrected bound (20)"),
    "next_eigenvalue": ("C0_:", "lower bound"),
    "mean_error_squared": ("C1s-", "fixed g"),
    "dpp_mean": ("C1_--", "bound for fixed g"),
}


def quadrature_report(studies: Sequence[SpaceStudy]) -> Report:
    spaces = [
        {"space": each.space.parameters, "sizes": list(map(_size_document, each.sizes))} for each in studies
    ]
    return Report(
        [check for study in studies for check in study.checks],
        quadrature_errata(),
        ["Errors are squared. Each row shows the number of nodes k at which its claim fares worst."],
        {"spaces": spaces},
        {
            "errors.png": partial(_plot_panels, _draw_errors, studies),
            "eigenvalues.png": partial(_plot_panels, _draw_eigenvalues, studies),
        },
    )


def _size_document(size: Size) -> dict[str, float]:
    error, supremum = mean_error(size.errors), mean_error(size.suprema)
    return {
        "k": size.k,
        "mean_error_squared": error.value,
        "mean_sup_error_squared": supremum.value,
        "below_resolution": not (error.resolved and supremum.resolved),
        **vars(size.bounds),
    }


def _plot_panels(
    draw: Callable[["Axes", SpaceStudy], None], studies: Sequence[SpaceStudy], path: Path
) -> None:
    across = min(3, len(studies))
    down = -(-len(studies) // across)
    with figure(path, max(7, 3.8 * across), 3.3 * down + 0.9) as drawing:
        for place, study in enumerate(studies, 1):
            axes = drawing.add_subplot(down, across, place)
            draw(axes, study)
            axes.set_title(textwrap.fill(study.space.title, 42), fontsize="small")
        entries = max(
            (axes.get_legend_handles_labels() for axes in drawing.axes), key=lambda each: len(each[0])
        )
        drawing.legend(*entries, loc="outside lower center", ncols=3, frameon=False)


def _draw_errors(axes: "Axes", study: SpaceStudy) -> None:
    rows, sizes = [_size_document(size) for size in study.sizes], [size.k for size in study.sizes]
    for key, (style, label) in _CURVES.items():
        axes.loglog(sizes, [row[key] for row in rows], style, label=label)
    means = [(size.k, mean_error(errors)) for size in study.sizes for errors in (size.errors, size.suprema)]
    unresolved = [(k, mean.value) for k, mean in means if not mean.resolved]
    if unresolved:
        label = "below floating point: an upper bound"
        axes.plot(*zip(*unresolved, strict=True), "kv", markersize=11, fillstyle="none", label=label)
    axes.set(xlabel="nodes k", ylabel="mean squared error")
    mark_values(axes, sizes, ",")


def _draw_eigenvalues(axes: "Axes", study: SpaceStudy) -> None:
    count = max(2, int(np.count_nonzero(study.eigenvalues > 1e-30 * study.eigenvalues[0])))
    ranks = np.arange(1, count + 1)
    axes.loglog(ranks, study.eigenvalues[:count], label="eigenvalues")
    axes.loglog(
        ranks, np.minimum(study.envelope[:count], 1e6), "k--", label="the rate, with a proven constant"
    )
    axes.set(xlabel="rank k", ylabel="eigenvalue")
