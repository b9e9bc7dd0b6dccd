"""The convergence of quadrature methods: a table, fitted slopes and a log-log plot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from binarsity_cli.base.arrow import from_strings
from binarsity_cli.kernel_quadrature.convergence import Trial, fitted_slopes
from binarsity_cli.output.figures import figure
from binarsity_cli.output.terminal import text_table
from binarsity_cli.output.writers import Columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKERS = "os^D"


@dataclass(frozen=True)
class Study:
    """The space in which methods are compared."""

    title: str
    methods: list[str]
    """All that it offers, so that each keeps its colour."""
    dpp_bound: Callable[[int], float] | None = None
    """On the DPP's mean squared error at a size, if one is known."""


def _rows(study: Study, trials: Sequence[Trial]) -> list[dict[str, object]]:
    return [
        {
            "method": trial.method,
            "k": trial.k,
            "draws": len(trial.errors),
            "mean_error_squared": trial.mean.value,
            "standard_error": trial.standard_error,
            "median_error_squared": trial.median,
            "best_error_squared": trial.best.error.value,
            "below_resolution": not trial.mean.resolved,
            "dpp_mean_bound": study.dpp_bound(trial.k)
            if study.dpp_bound and trial.method == "dpp"
            else np.nan,
        }
        for trial in trials
    ]


def convergence_document(study: Study, trials: Sequence[Trial]) -> dict[str, object]:
    return {"convergence": _rows(study, trials), "slopes": fitted_slopes(trials)}


def convergence_columns(study: Study, trials: Sequence[Trial]) -> Columns:
    rows = _rows(study, trials)
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return columns | {"method": from_strings([trial.method for trial in trials])}


def convergence_summary(trials: Sequence[Trial]) -> str:
    slopes = fitted_slopes(trials)
    sizes = sorted({trial.k for trial in trials})
    means = {(t.method, t.k): f"{'' if t.mean.resolved else '< '}{t.mean.value:.3e}" for t in trials}
    rows = [[str(k), *(means.get((method, k), "") for method in slopes)] for k in sizes]
    if len(sizes) > 1:
        rows.append(["slope", *("" if slope is None else f"{slope:.2f}" for slope in slopes.values())])
    lines = ["Mean squared worst-case error", text_table(["k", *slopes], rows, ">" * (1 + len(slopes)))]
    if not all(trial.mean.resolved for trial in trials):
        lines.append("< marks an error below what floating point resolves. The slopes leave it out.")
    return "\n".join(lines)


def plot_convergence(folder: Path, study: Study, trials: Sequence[Trial]) -> None:
    with figure(folder / "convergence.png", 8.5, 4.8) as drawing:
        _draw_curves(drawing.subplots(), study, trials)
        drawing.legend(loc="outside right center", frameon=False)


def _draw_curves(axes: "Axes", study: Study, trials: Sequence[Trial]) -> None:
    """Labelled curves; the caller places the legend."""
    from matplotlib.ticker import FixedLocator, NullLocator, ScalarFormatter

    sizes = sorted({trial.k for trial in trials})
    for method, slope in fitted_slopes(trials).items():
        curve = sorted((trial for trial in trials if trial.method == method), key=lambda trial: trial.k)
        rank = study.methods.index(method)
        axes.plot(
            [trial.k for trial in curve],
            [trial.mean.value for trial in curve],
            color=f"C{rank}",
            marker=_MARKERS[rank],
            markevery=[trial.mean.resolved for trial in curve],
            label=method if slope is None else f"{method}, slope {slope:.2f}",
        )
        if study.dpp_bound and method == "dpp":
            bounds = [study.dpp_bound(trial.k) for trial in curve]
            axes.plot(
                [trial.k for trial in curve], bounds, "_--", color=f"C{rank}", label="bound on the dpp mean"
            )
    unresolved = [(trial.k, trial.mean.value) for trial in trials if not trial.mean.resolved]
    if unresolved:
        axes.plot(*zip(*unresolved, strict=True), "kv", fillstyle="none", label="unresolved: upper bound")
    axes.set(xscale="log", yscale="log", xlabel="nodes k", ylabel="mean squared worst-case error")
    axes.set_title(study.title, fontsize="medium")
    # A bound far below floating point's floor would flatten every curve.
    axes.set_ylim(bottom=max(axes.get_ylim()[0], min(trial.mean.value for trial in trials) / 100))
    axes.xaxis.set(major_locator=FixedLocator(sizes, nbins=8), minor_locator=NullLocator())
    axes.xaxis.set_major_formatter(ScalarFormatter())
