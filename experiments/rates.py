"""Every slope on the page, with its interval and its verdict."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from binarsity_cli.kernel_quadrature.catalog import make_space
from binarsity_cli.oracle.slopes import Slope, fit_slope
from experiments.records import Document

REGRESSIONS = {
    "theorem-1-wide": "Least squares",
    "theorem-1": "Least squares",
    "theorem-2-wide": "Logistic",
    "theorem-2": "Logistic",
}
SPACES = {
    "quadrature-sobolev": "Sobolev",
    "quadrature-korobov": "Korobov",
    "quadrature-gaussian": "Gaussian, line",
    "quadrature-gaussian-plane": "Gaussian, plane",
}


@dataclass(frozen=True)
class Rate:
    experiment: str
    name: str
    setting: str
    against: str
    """The quantity on whose logarithm the log error is regressed, in TeX."""
    slope: Slope


def regression_rates(reports: dict[str, Document]) -> Iterator[Rate]:
    for name, family in REGRESSIONS.items():
        if name not in reports:
            continue
        design, rate = reports[name]["design"], reports[name]["rate"]
        if rate["in_rows"]:
            rows = f"n from {rate['slope_from_rows']:,} to {rate['sizes'][-1]['rows']:,}"
            setting = f"{family}; p = {design['features']:,}, {rows}"
            yield Rate(name, "slope in n", setting, "n", _slope(rate["in_rows"]))
        if rate["in_bins"]:
            columns = f"p from {rate['widths'][0]['features']:,} to {rate['widths'][-1]['features']:,}"
            setting = f"{family}; n = {design['rows']:,}, {columns}"
            yield Rate(name, "slope in d", setting, r"A + \log\,d", _slope(rate["in_bins"]))


def _slope(document: Document) -> Slope:
    """JSON has no infinity, so an interval from one draw has null ends."""
    low = -np.inf if document["low"] is None else document["low"]
    high = np.inf if document["high"] is None else document["high"]
    return Slope(document["value"], low, high, document["claimed"], document["verdict"])


def resolved_trials(report: Document, method: str) -> list[Document]:
    return [row for row in report["convergence"] if row["method"] == method and not row["below_resolution"]]


def next_eigenvalues(report: Document, sizes: list[int]) -> np.ndarray:
    """sigma_(k+1) at each size k."""
    return make_space(**report["space"]).eigenvalues(max(sizes) + 1)[sizes]


def quadrature_rates(reports: dict[str, Document]) -> Iterator[Rate]:
    """The DPP is set against the eigenvalues, which are the talk's rates and need not be powers of k."""
    for name, space in SPACES.items():
        if name not in reports:
            continue
        for method in "dpp", "monte-carlo":
            trials = resolved_trials(reports[name], method)
            if len(trials) < 2:
                continue
            sizes, means = [row["k"] for row in trials], [row["mean_error_squared"] for row in trials]
            covariance = np.diag(np.array([row["standard_error"] for row in trials], dtype=float) ** 2)
            setting = f"{space}; k from {min(sizes)} to {max(sizes)}"
            if method == "dpp":
                eigenvalues = next_eigenvalues(reports[name], sizes)
                slope = fit_slope(eigenvalues, means, covariance, 1.0, or_steeper=True)
                yield Rate(name, method, f"DPP, {setting}", r"\sigma_{k+1}", slope)
            else:
                yield Rate(
                    name, method, f"Monte Carlo, {setting}", "k", fit_slope(sizes, means, covariance, -1.0)
                )
