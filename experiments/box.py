"""The actual errors of the methods on a box, for the sizes and draws of their comparison of worst cases."""

import sys
from pathlib import Path

import numpy as np

from binarsity_cli.kernel_quadrature.box.inputs import parse_box
from binarsity_cli.kernel_quadrature.box.placement import METHODS
from binarsity_cli.kernel_quadrature.box.surface import Surface
from binarsity_cli.output.documents import json_text
from binarsity_cli.output.figures import figure
from experiments.integrands import Integrand, borehole, ishigami
from experiments.records import read_json


def relative_error(integrand: Integrand, name: str, k: int, draws: int, seed: int) -> float:
    """The root mean square over the draws."""
    box, method, means = parse_box(integrand.ranges), METHODS[name], []
    for draw in range(draws):
        points = method.place(box, k, np.random.default_rng([seed, draw]))
        values = integrand.function(points)
        means.append(values.mean() if method.averages else Surface(box, points, values).mean.integral)
    return float(np.sqrt(np.mean((np.array(means) / integrand.mean - 1) ** 2)))


def add_errors(folder: Path) -> None:
    """To the report that the command wrote there."""
    report = read_json(folder / "report.json")
    trials, seed = report["convergence"], report["provenance"]["seed"]
    errors: dict[str, dict[str, dict[int, float]]] = {}
    with figure(folder / "errors.png", 9.5, 4.2) as drawing:
        for axes, integrand in zip(drawing.subplots(1, 2), (ishigami(), borehole()), strict=True):
            by_method = errors[integrand.name] = {}
            for trial in trials:
                error = relative_error(integrand, trial["method"], trial["k"], trial["draws"], seed)
                by_method.setdefault(trial["method"], {})[trial["k"]] = error
            for method, by_size in by_method.items():
                axes.loglog(list(by_size), list(by_size.values()), "o-", label=method)
            axes.set(title=integrand.name, xlabel="nodes k", ylabel="relative RMS error of the mean")
            axes.set_xticks(list(by_size), list(map(str, by_size)))
            axes.set_xticks([], minor=True)
        drawing.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    (folder / "report.json").write_text(json_text(report | {"relative_errors": errors}), encoding="utf-8")


if __name__ == "__main__":
    add_errors(Path(sys.argv[1]))
