"""The page's figures that join several experiments."""

from pathlib import Path

import numpy as np

from binarsity_cli.oracle.report.checks import mark_values
from binarsity_cli.output.figures import figure
from experiments.rates import REGRESSIONS, SPACES, next_eigenvalues, resolved_trials
from experiments.records import Document

_WIDTH, _HEIGHT = 11, 3.1
_METHODS = {"dpp": "DPP", "iid": "independent nodes", "grid": "grid", "monte-carlo": "Monte Carlo"}


def plot_rates(path: Path, reports: dict[str, Document]) -> None:
    """For each family, the error against n and then against d."""
    with figure(path, _WIDTH, _HEIGHT) as drawing:
        panels = iter(drawing.subplots(1, 2 * len(reports)))
        for name, report in reports.items():
            design, confidence = report["design"], report["provenance"]["options"]["confidence"]
            sweeps = [
                ("sizes", "rows", "rows n", f"p = {design['features']:,}"),
                ("widths", "total_bins", "bins d", f"n = {design['rows']:,}"),
            ]
            for sweep, key, label, fixed in sweeps:
                axes, points = next(panels), report["rate"][sweep]
                if not points:
                    continue
                values = [point[key] for point in points]
                errors = np.array([point["mean_error"] for point in points])
                spread = 2 * np.array([point["standard_error"] for point in points], dtype=float)
                rate = np.array([(confidence + np.log(row["total_bins"])) / row["rows"] for row in points])
                axes.errorbar(values, errors, spread, fmt="o", label="mean error, with two standard errors")
                fitted = rate * np.mean(errors / rate)
                axes.plot(values, fitted, color="grey", label="proportional to (A + log d) / n")
                axes.set(xscale="log", xlabel=label)
                if sweep == "sizes":
                    axes.set_ylabel("mean error")
                axes.set_title(f"{REGRESSIONS[name]}, {fixed}", fontsize="medium")
                mark_values(axes, values[::2], ",")
        entries = drawing.axes[0].get_legend_handles_labels()
        drawing.legend(*entries, loc="outside lower center", ncols=2, frameon=False)


def plot_quadrature(path: Path, reports: dict[str, Document]) -> None:
    with figure(path, _WIDTH, _HEIGHT + 0.3) as drawing:
        panels = drawing.subplots(1, len(reports), squeeze=False)[0]
        for axes, (name, report) in zip(panels, reports.items(), strict=True):
            for method, label in _METHODS.items():
                trials = resolved_trials(report, method)
                errors = [row["mean_error_squared"] for row in trials]
                axes.loglog([row["k"] for row in trials], errors, ".-", label=label)
            sizes = sorted({row["k"] for row in report["convergence"]})
            axes.loglog(sizes, next_eigenvalues(report, sizes), "k:", label=r"eigenvalue $\sigma_{k+1}$")
            axes.set_xlabel("nodes k")
            axes.set_title(SPACES[name], fontsize="medium")
            mark_values(axes, sizes, ",")
        panels[0].set_ylabel("mean squared error")
        drawing.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
