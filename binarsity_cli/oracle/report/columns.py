"""The report on column selection."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from binarsity_cli.oracle.column_errata import column_errata
from binarsity_cli.oracle.columns import ColumnStudy, MatrixStudy
from binarsity_cli.oracle.report.checks import Report
from binarsity_cli.oracle.verdicts import Check
from binarsity_cli.output.figures import figure

_VOLUME, _DPP = "(5) volume, Frobenius", "(12) DPP, Frobenius"
_RATIOS = ("(3) length squared", "(4) leverage", _VOLUME, "(6) volume, spectral", _DPP, "(13) DPP, spectral")


def columns_report(study: ColumnStudy, is_toy: bool) -> Report:
    first = study.matrices[0]
    k, width = first.spectrum.k, len(first.spectrum.leading)
    means = (
        "Means are exact, from every subset." if first.enumerated else "Means are estimated from the draws."
    )
    summary = [
        f"k = {k} of d = {width:,} columns. Bounds are on squared ratios to the best rank-k error. {means}"
    ]
    rows = [_matrix_document(matrix) for matrix in study.matrices]
    plots = {"bounds.png": partial(_plot_bounds, [check for check in study.checks if check.name in _RATIOS])}
    if is_toy:
        summary.append(
            f"Each row shows the worst of {len(rows)} toy matrices; p columns have non-zero leverage."
        )
        plots["sparsity.png"] = partial(_plot_sparsity, k, rows)
    if not first.spectrum.whole:
        summary.append("(5), (6) and (8) were left out: the matrix is too large for its whole spectrum.")
    details = {"k": k, "columns": width, "enumerated": first.enumerated, "matrices": rows}
    return Report(study.checks, column_errata(), summary, details, plots)


def _matrix_document(matrix: MatrixStudy) -> dict[str, float | None]:
    checks = {check.name: check for check in matrix.checks}
    return {
        "sparsity": matrix.spectrum.sparsity,
        "flatness": matrix.spectrum.flatness,
        "volume_mean": checks[_VOLUME].left if _VOLUME in checks else None,
        "dpp_mean": checks[_DPP].left,
        "dpp_bound": checks[_DPP].right,
    }


def _plot_bounds(checks: Sequence[Check], path: Path) -> None:
    names = [check.name + (" (vacuous)" if check.vacuous else "") for check in checks]
    lefts, rights = [check.left for check in checks], [check.right for check in checks]
    with figure(path, 8, 3.8) as drawing:
        axes = drawing.subplots()
        axes.hlines(names, lefts, rights, color="lightgrey")
        axes.plot(lefts, names, "o", label="observed mean, or quantile for (3) and (4)", clip_on=False)
        axes.plot(rights, names, "|", color="C3", markersize=14, markeredgewidth=2, label="bound")
        axes.set_xscale("symlog", linthresh=1)
        axes.set(xlim=(0, 2 * max(lefts + rights)), xlabel="squared ratio to the best rank-k error")
        axes.invert_yaxis()
        drawing.legend(loc="outside lower center", ncols=2, frameon=False)


def _plot_sparsity(k: int, rows: Sequence[dict], path: Path) -> None:
    sparsities = [row["sparsity"] for row in rows]
    curves = (
        ("volume_mean", "s-", "volume sampling"),
        ("dpp_mean", "o-", "projection DPP"),
        ("dpp_bound", "k--", "bound (12)"),
    )
    with figure(path, 7, 4.4) as drawing:
        axes = drawing.subplots()
        for key, style, label in curves:
            axes.plot(sparsities, [row[key] for row in rows], style, label=label)
        axes.set(xlabel="columns with non-zero leverage, p", ylabel="mean squared Frobenius ratio")
        axes.set_title(f"Toy matrices, 100 x 20, k = {k}", fontsize="medium")
        axes.locator_params(axis="x", integer=True)
        drawing.legend(loc="outside lower center", ncols=3, frameon=False)
