"""Shares of the variance, for the report and the summary: by size, and by chosen column."""

import math
from collections.abc import Sequence
from typing import Any

from binarsity_cli.output.terminal import text_table
from binarsity_cli.subset.panel.selection import Selection
from binarsity_cli.subset.panel.stability import CLOSE, Member

_MOST_LINES = 50


def curve_records(selection: Selection) -> list[dict[str, Any]]:
    """Empty for one size without folds."""
    curve, validation = selection.curve, selection.validation
    if len(curve) == 1 and validation is None:
        return []
    return [
        {
            "k": point.k,
            "explained": point.explained,
            "held_out_explained": held_out and held_out.explained,
            "held_out_standard_error": held_out and held_out.standard_error,
            "pca_explained": point.pca_explained,
            "held_out_pca_explained": held_out and held_out.pca_explained,
        }
        for point, held_out in zip(
            curve, validation.points if validation else [None] * len(curve), strict=True
        )
    ]


def member_records(selection: Selection, members: Sequence[Member]) -> list[dict[str, object]]:
    def named(index: int) -> dict[str, object]:
        return {"column": selection.candidates.names[index], "index": selection.candidates.positions[index]}

    return [
        {
            **named(member.index),
            "adds": member.adds,
            "folds_chosen": member.folds_chosen,
            "folds_close": member.folds_close,
            "substitutes": [
                {**named(other.index), "cost": other.cost, "correlation": other.correlation}
                for other in member.substitutes
            ],
        }
        for member in members
    ]


def share_sentence(selection: Selection) -> str:
    point, validation = selection.curve[-1], selection.validation
    if math.isnan(point.explained):
        return "Every column is constant, so there is no variance to explain."
    whole = "variance" if selection.candidates.center else "sum of squares about zero"
    held_out = f", and {_percent(validation.points[-1].explained)} on held-out rows" if validation else ""
    explained, by_pca = _percent(point.explained), _percent(point.pca_explained)
    return f"They explain {explained} of the {whole} (PCA: {by_pca}){held_out}."


def _percent(share: float) -> str:
    """With the decimals that keep a share short of the whole from reading 100%."""
    texts = [f"{share:.{decimals}%}" for decimals in range(1, 7)]
    return next((text for text in texts if not text.startswith("100.")), texts[0])


def curve_lines(selection: Selection) -> list[str]:
    curve = curve_records(selection)
    if not curve:
        return []
    titles = {
        "explained": "explained",
        "held_out_explained": "held out",
        "held_out_standard_error": "+/-",
        "pca_explained": "PCA",
        "held_out_pca_explained": "PCA held out",
    }
    keys = [key for key in titles if curve[0][key] is not None]
    rows = [[f"{point['k']:,}", *(_percent(point[key]) for key in keys)] for point in curve]
    lines = ["", text_table(["k", *(titles[key] for key in keys)], rows, ">" * len(rows[0]))]
    if selection.validation:
        best = max(curve, key=lambda point: point["held_out_explained"])
        least = best["held_out_explained"] - best["held_out_standard_error"]
        enough = next(point["k"] for point in curve if point["held_out_explained"] >= least - 1e-9)
        if enough < curve[-1]["k"]:
            lines += ["", f"On held-out rows, k = {enough} is within a standard error of the best size."]
    return lines


def member_lines(selection: Selection, members: Sequence[Member]) -> list[str]:
    names, validation = selection.candidates.names, selection.validation
    n_folds = len(validation.subsets) if validation else 0
    rows = []
    for member in members[:_MOST_LINES]:
        folds = [f"{count}/{n_folds}" for count in (member.folds_chosen, member.folds_close) if n_folds]
        others = ", ".join(f"{names[other.index]} ({other.cost:.2%})" for other in member.substitutes[:2])
        rows.append([names[member.index], f"{member.adds:.2%}", *folds, others])
    counts = ["folds", "or close"] if n_folds else []
    header = [selection.candidates.axis[:-1], "adds", *counts, "best substitutes (cost of the swap)"]
    lines = ["", text_table(header, rows, "<>" + ">" * len(counts) + "<")]
    if len(members) > _MOST_LINES:
        lines.append(f"and {len(members) - _MOST_LINES:,} more, which -o lists in report.json.")
    if n_folds:
        lines += [
            "",
            f"The counts are of folds that chose the column, or one correlated with it by {CLOSE} or more.",
        ]
    return lines
