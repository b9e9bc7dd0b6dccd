"""The files and the terminal summary of a column selection."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.output.terminal import text_table
from binarsity_cli.subset.bounds import method_bounds, volume_expectation
from binarsity_cli.subset.comparison import Comparison, Draw
from binarsity_cli.subset.options import NORMS
from binarsity_cli.subset.panel.panel import make_panel
from binarsity_cli.subset.panel.panel_file import FILE_NAME, MOST_WEIGHTS, panel_bytes
from binarsity_cli.subset.panel.selection import Selection
from binarsity_cli.subset.panel.stability import Member
from binarsity_cli.subset.report.plot import plot_curve, plot_selection
from binarsity_cli.subset.report.shares import (
    curve_lines,
    curve_records,
    member_lines,
    member_records,
    share_sentence,
)
from binarsity_cli.subset.samplers import high_leverage_columns

_EXACT = "The rank is exactly k, so the best error is zero and the ratios are undefined; see the residuals."


def column_lines(names: Sequence[str]) -> str:
    """A name a line."""
    refuse_line_breaks(names)
    return "".join(f"{name}\n" for name in names)


def refuse_line_breaks(names: Sequence[str]) -> None:
    for name in names:
        if "\n" in name or "\r" in name:
            cause = f"the chosen column {quoted(name)} has a line break in its name, so it cannot be listed."
            raise InputError(cause, "Rename the column.")


def write_selection(folder: Path, selection: Selection, warn: Notify) -> None:
    """Every file of the folder but report.json."""
    axis = selection.candidates.axis
    (folder / f"{axis}.txt").write_bytes(column_lines(selection.columns).encode())
    plot_selection(folder / "selection.png", selection)
    curve = curve_records(selection)
    if curve:
        plot_curve(folder / "curve.png", curve, axis)
    if axis == "columns":
        if len(selection.columns) * selection.candidates.matrix.width > MOST_WEIGHTS:
            warn(f"{FILE_NAME} is not written: k times the columns is past the limit of {MOST_WEIGHTS:,}.")
        else:
            (folder / FILE_NAME).write_bytes(panel_bytes(make_panel(selection)))


def selection_report(selection: Selection, members: Sequence[Member]) -> dict[str, object]:
    comparison, curve = selection.comparison, curve_records(selection)
    options, matrix, spectrum = comparison.options, comparison.matrix, comparison.spectrum
    theta = options.effective_sparsity

    def named(draw: Draw) -> dict[str, object]:
        return {"columns": selection.names_of(draw), **described(draw)}

    def described(draw: Draw) -> dict[str, object]:
        return {"method": draw.method, "indices": selection.positions_of(draw), **_measures(draw)}

    return {
        **named(comparison.best),
        "k": options.k,
        "axis": selection.candidates.axis,
        "explained": selection.curve[-1].explained,
        "pca_explained": selection.curve[-1].pca_explained,
        **({"curve": curve} if curve else {}),
        "folds": len(selection.validation.subsets) if selection.validation else None,
        "contributions": member_records(selection, members),
        "norm": options.norm,
        "best_frobenius_residual": matrix.unit * spectrum.best_frobenius_squared**0.5,
        "best_spectral_residual": matrix.unit * spectrum.best_spectral_squared**0.5,
        "rank_is_k": spectrum.is_exact,
        "note": _EXACT if spectrum.is_exact else None,
        "best_larger": named(comparison.best_larger) if comparison.best_larger else None,
        "rows": matrix.n_rows if selection.candidates.axis == "columns" else matrix.width,
        "imputed_cells": selection.candidates.imputed_cells,
        "rank": len(spectrum.values) if spectrum.whole else None,
        "sparsity": spectrum.sparsity,
        "effective_sparsity": None if theta is None else len(high_leverage_columns(spectrum, theta)),
        "flatness": spectrum.flatness,
        "principal_angles": spectrum.principal_angles(list(comparison.best.indices)),
        "volume_expected_squared_ratio": (
            volume_expectation(spectrum) if spectrum.whole and not spectrum.is_exact else None
        ),
        "methods": {name: _distributions(draws) for name, draws in comparison.by_method.items()},
        "bounds": _bounds(comparison),
        "singular_values": matrix.unit * spectrum.values,
        "candidates": selection.candidates.names,
        "leverage_scores": spectrum.leverage,
        "draws": [described(draw) for draw in comparison.draws],
    }


def selection_summary(selection: Selection, members: Sequence[Member]) -> str:
    comparison = selection.comparison
    matrix, spectrum, best = comparison.matrix, comparison.spectrum, comparison.best
    axis = selection.candidates.axis
    measure = "residual" if best.frobenius.ratio is None else "ratio"
    rows = []
    for name, draws in comparison.by_method.items():
        spread = _distributions(draws)
        sizes = dict.fromkeys(f"{spread['distinct_columns'][end]:.0f}" for end in ("min", "max"))
        errors = [_number(spread[f"{norm}_{measure}"][key]) for norm in NORMS for key in ("min", "median")]
        rows.append([name, f"{len(draws):,}", "-".join(sizes), *errors])
    header = [
        "method",
        "draws",
        axis,
        f"best Frobenius {measure}",
        "median",
        f"best spectral {measure}",
        "median",
    ]
    across = f"{matrix.n_rows:,} {'rows' if axis == 'columns' else 'columns'}"
    lines = [
        f"Chose {len(best.indices):,} of {matrix.width:,} {axis} on {across}: {_verdict(best)}",
        share_sentence(selection),
    ]
    larger = comparison.best_larger
    if larger:
        lines.append(f"Best with more than k {axis} ({len(larger.indices):,}): {_verdict(larger)}")
    lines += [*curve_lines(selection), *member_lines(selection, members)]
    lines += ["", text_table(header, rows, "<>>>>>>"), ""]
    if spectrum.is_exact:
        return "\n".join([*lines, _EXACT])
    lines.append(f"A ratio is the error over that of the best rank-{spectrum.k} approximation.")
    if selection.candidates.centered is not matrix:
        lines.append(
            "The choice and the ratios count the means too. Pass --center to choose for the variance."
        )
    bounds = _bounds(comparison)
    if bounds:
        header = ["method", "bound", "on the squared ratio", "observed", "theory"]
        lines += ["", text_table(header, [_bound_row(bound) for bound in bounds], "<<<>>")]
    if any(bound["claim"] != "always" for bound in bounds):
        lines += ["", "Theory covers all possible draws. A sample can be far from it, on either side."]
    return "\n".join(lines)


def _measures(draw: Draw) -> dict[str, float | None]:
    errors = {"frobenius": draw.frobenius, "spectral": draw.spectral}
    return {
        "distinct_columns": len(draw.indices),
        **{f"{norm}_ratio": error.ratio if error else None for norm, error in errors.items()},
        **{f"{norm}_residual": error.residual if error else None for norm, error in errors.items()},
    }


def _distributions(draws: Sequence[Draw]) -> dict[str, Any]:
    measures = [_measures(draw) for draw in draws]
    return {"draws": len(draws)} | {key: _spread([row[key] for row in measures]) for key in measures[0]}


def _spread(values: list[Any]) -> dict[str, float] | None:
    if None in values:
        return None
    quantiles = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
    return dict(zip(("min", "q1", "median", "q3", "max"), quantiles, strict=True)) | {"mean": np.mean(values)}


def _bounds(comparison: Comparison) -> list[dict[str, Any]]:
    options = comparison.options
    if options.constraints:
        return []

    return [
        {
            "method": name,
            **asdict(bound),
            "observed": bound.observed([getattr(draw, bound.norm).ratio ** 2 for draw in draws]),
        }
        for name, draws in comparison.by_method.items()
        for bound in method_bounds(
            name, comparison.spectrum, options.samples or options.k, options.effective_sparsity
        )
    ]


def _bound_row(bound: Mapping[str, Any]) -> list[str]:
    statistic = f"{bound['probability']:.0%} quantile" if bound["probability"] else bound["claim"]
    relation = "=" if bound["claim"] == "exact mean" else "<="
    theory = "vacuous" if bound["vacuous"] else f"{relation} {_number(bound['value'])}"
    return [
        bound["method"],
        bound["name"],
        f"{NORMS[bound['norm']]}, {statistic}",
        _number(bound["observed"]),
        theory,
    ]


def _verdict(draw: Draw) -> str:
    assert draw.spectral is not None
    if draw.frobenius.ratio is None or draw.spectral.ratio is None:
        return f"Frobenius residual {_number(draw.frobenius.residual)}, by {draw.method}."
    ratios = f"Frobenius ratio {_number(draw.frobenius.ratio)}, spectral ratio {_number(draw.spectral.ratio)}"
    return f"{ratios}, by {draw.method}."


def _number(value: float) -> str:
    if float(value).is_integer() and 1 < value < 1e7:
        return f"{value:,.0f}"
    if 0.01 <= value < 100:
        return f"{value:.4f}"
    return f"{value:,.0f}" if 100 <= value < 1e7 else f"{value:.3g}"
