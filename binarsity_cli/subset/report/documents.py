"""The files of a column selection."""

from collections.abc import Sequence
from pathlib import Path

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.subset.bounds import volume_expectation
from binarsity_cli.subset.comparison import Draw
from binarsity_cli.subset.panel.panel import make_panel
from binarsity_cli.subset.panel.panel_file import FILE_NAME, MOST_WEIGHTS, panel_bytes
from binarsity_cli.subset.panel.selection import Selection
from binarsity_cli.subset.panel.stability import Member
from binarsity_cli.subset.report.draws import EXACT, bound_records, distributions, measures
from binarsity_cli.subset.report.plot import plot_curve, plot_selection
from binarsity_cli.subset.report.shares import curve_records, member_records, target_records
from binarsity_cli.subset.samplers import high_leverage_columns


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
        if len(selection.columns) * selection.candidates.matrix.responses.width > MOST_WEIGHTS:
            warn(f"{FILE_NAME} is not written: k times the columns is past the limit of {MOST_WEIGHTS:,}.")
        else:
            (folder / FILE_NAME).write_bytes(panel_bytes(make_panel(selection)))


def selection_report(selection: Selection, members: Sequence[Member]) -> dict[str, object]:
    comparison, curve = selection.comparison, curve_records(selection)
    options, matrix, spectrum = comparison.options, comparison.matrix, comparison.spectrum
    theta, budget, targets = options.effective_sparsity, options.constraints.budget, target_records(selection)
    least_squares = spectrum.best_frobenius_squared, spectrum.best_spectral_squared
    least = [None if targets else matrix.unit * square**0.5 for square in least_squares]

    def named(draw: Draw) -> dict[str, object]:
        return {"columns": selection.names_of(draw), **described(draw)}

    def described(draw: Draw) -> dict[str, object]:
        return {"method": draw.method, "indices": selection.positions_of(draw), **measures(draw)}

    return {
        **named(comparison.best),
        "k": options.k,
        "axis": selection.candidates.axis,
        "explained": selection.curve[-1].explained,
        "pca_explained": selection.curve[-1].pca_explained,
        "unmeasured_explained": selection.curve[-1].unmeasured_explained,
        "error": selection.curve[-1].error,
        **({"targets": targets} if targets else {}),
        **({"budget": budget.limit, "cost": budget.spent(comparison.best.indices)} if budget else {}),
        **({"curve": curve} if curve else {}),
        "folds": len(selection.validation.subsets) if selection.validation else None,
        "contributions": member_records(selection, members),
        "norm": options.norm,
        "best_frobenius_residual": least[0],
        "best_spectral_residual": least[1],
        "rank_is_k": spectrum.is_exact,
        "note": EXACT if spectrum.is_exact and not targets else None,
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
        "methods": {name: distributions(draws) for name, draws in comparison.by_method.items()},
        "bounds": bound_records(comparison),
        "singular_values": matrix.unit * spectrum.values,
        "candidates": selection.candidates.names,
        "leverage_scores": spectrum.leverage,
        "draws": [described(draw) for draw in comparison.draws],
    }
