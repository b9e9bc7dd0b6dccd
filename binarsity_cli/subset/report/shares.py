"""Shares of the variance and errors, as records of the report: by size, by target and by chosen column."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from binarsity_cli.parallel.blas import one_blas_thread
from binarsity_cli.subset.panel.selection import Selection
from binarsity_cli.subset.panel.stability import Member
from binarsity_cli.subset.residuals import column_basis, residual_squares


def size_records(selection: Selection) -> list[dict[str, Any]]:
    curve, validation = selection.curve, selection.validation
    return [
        {
            "k": point.k,
            "explained": point.explained,
            "held_out_explained": held_out and held_out.explained,
            "held_out_standard_error": held_out and held_out.standard_error,
            "pca_explained": point.pca_explained,
            "held_out_pca_explained": held_out and held_out.pca_explained,
            "unmeasured_explained": point.unmeasured_explained,
            "held_out_unmeasured_explained": held_out and held_out.unmeasured_explained,
            "held_out_unmeasured_standard_error": held_out and held_out.unmeasured_standard_error,
            "error": point.error,
            "held_out_error": held_out and held_out.error,
        }
        for point, held_out in zip(
            curve, validation.points if validation else [None] * len(curve), strict=True
        )
    ]


def curve_records(selection: Selection) -> list[dict[str, Any]]:
    """Empty for one size without folds."""
    return size_records(selection) if len(selection.curve) > 1 or selection.validation else []


def target_records(selection: Selection) -> list[dict[str, Any]]:
    """Errors are root mean squares in each target's own units. Empty without targets."""
    matrix, validation = selection.candidates.centered, selection.validation
    if not matrix.has_targets or validation is None:
        return []
    with one_blas_thread():
        basis = column_basis(matrix, selection.comparison.best.indices)
        squares = residual_squares(matrix.responses, basis)
    scales = matrix.scaling.scales
    return [
        {
            "column": selection.candidates.names[index],
            "explained": float(1 - square / matrix.squared_norms[index]),
            "error": float(scales[index] * np.sqrt(square / matrix.n_rows)),
            "expected_error": float(scales[index] * np.sqrt(validation.mean_squared_errors[index])),
        }
        for index, square in zip(np.arange(matrix.width)[matrix.counted], squares, strict=True)
    ]


def member_records(selection: Selection, members: Sequence[Member]) -> list[dict[str, object]]:
    budget = selection.candidates.constraints.budget

    def named(index: int) -> dict[str, object]:
        return {"column": selection.candidates.names[index], "index": selection.candidates.positions[index]}

    return [
        {
            **named(member.index),
            "adds": member.adds,
            **({"cost": float(budget.costs[member.index])} if budget else {}),
            "folds_chosen": member.folds_chosen,
            "folds_close": member.folds_close,
            "substitutes": [
                {**named(other.index), "cost": other.cost, "correlation": other.correlation}
                for other in member.substitutes
            ],
        }
        for member in members
    ]
