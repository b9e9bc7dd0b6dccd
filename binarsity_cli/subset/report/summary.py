"""The terminal summary of a column selection. It leads with the columns that are not measured."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from binarsity_cli.base.errors import listed
from binarsity_cli.output.terminal import text_table
from binarsity_cli.subset.comparison import Comparison, Draw
from binarsity_cli.subset.options import NORMS
from binarsity_cli.subset.panel.selection import Selection
from binarsity_cli.subset.panel.stability import CLOSE, Member
from binarsity_cli.subset.report.draws import EXACT, bound_records, distributions
from binarsity_cli.subset.report.shares import size_records, target_records

_MOST_LINES = 50
_MOST_DECIMALS = 9
_SHARES = {
    "unmeasured_explained": "explained",
    "held_out_unmeasured_explained": "held out",
    "held_out_unmeasured_standard_error": "+/-",
}
_ERRORS = {"error": "error", "held_out_error": "held out"}
_OF_ALL = {"explained": "of all", "pca_explained": "PCA"}


def selection_summary(selection: Selection, members: Sequence[Member]) -> str:
    sizes, targets = size_records(selection), target_records(selection)
    parts = [
        _opening(selection, targets) + _share_lines(selection, sizes[-1], targets),
        _target_table(targets),
        _size_table(selection, sizes),
        _member_table(selection, members),
        _method_table(selection),
        [] if targets else _notes(selection),
        _bound_table(selection.comparison),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def percent(share: float, decimals: int = 1) -> str:
    """With two digits of its distance from nothing or from the whole, so that 99.9983% is not 100.0%."""
    distance = 100 * min(abs(share), abs(1 - share))
    if distance >= 10.0**-_MOST_DECIMALS:
        decimals = max(decimals, 1 - math.floor(math.log10(distance)))
    return f"{round(share, decimals + 2) + 0.0:.{decimals}%}"


def _opening(selection: Selection, targets: Sequence[Mapping[str, Any]]) -> list[str]:
    comparison, axis = selection.comparison, selection.candidates.axis
    matrix, best, larger = comparison.matrix, comparison.best, comparison.best_larger
    across = f"{matrix.n_rows:,} {'rows' if axis == 'columns' else 'columns'}"
    chose = f"Chose {len(best.indices):,} of {matrix.width - len(targets):,} {axis} on {across}"
    if targets:
        lines = [f"{chose} to predict {listed([target['column'] for target in targets])}, by {best.method}."]
    else:
        lines = [f"{chose}: {_verdict(best)}"]
    if larger:
        lines.append(f"Best with more than k {axis} ({len(larger.indices):,}): {_verdict(larger)}")
    if budget := selection.candidates.constraints.budget:
        lines.append(f"They cost {budget.spent(best.indices):,.12g} of the budget of {budget.limit:,.12g}.")
    return lines


def _share_lines(
    selection: Selection, size: Mapping[str, Any], targets: Sequence[Mapping[str, Any]]
) -> list[str]:
    if math.isnan(size["explained"]):
        return ["Every column is constant, so there is no variance to explain."]
    candidates, lines = selection.candidates, []
    whole = "variance" if candidates.center else "sum of squares about zero"
    held_out = f"on {'later' if candidates.follows_time else 'held-out'} rows"
    if size["error"] is not None:
        n_others = candidates.matrix.width - len(selection.comparison.best.indices)
        others = f"the other {n_others:,} {candidates.axis}" if n_others > 1 else "the other one"
        rebuilt = {0: others, 1: "the target"}.get(len(targets), "the targets")
        tested, spread = size["held_out_unmeasured_explained"], size["held_out_unmeasured_standard_error"]
        beside = ""
        if tested is not None:
            beside = (
                f", and {percent(tested)}{'' if spread is None else f' +/- {percent(spread)}'} {held_out}"
            )
            if candidates.follows_time:
                beside += " (about the earlier means)"
        lines.append(
            f"They explain {percent(size['unmeasured_explained'])} of the {whole} of {rebuilt}{beside}."
        )
        if len(targets) < 2:
            lines += _error_lines(selection, size, held_out)
    if not targets:
        explained, by_pca = percent(size["explained"]), percent(size["pca_explained"])
        lines.append(f"Counting themselves, they explain {explained} of the {whole} (PCA: {by_pca}).")
    return lines


def _error_lines(selection: Selection, size: Mapping[str, Any], held_out: str) -> list[str]:
    """One target's errors are in its own units."""
    matrix, validation = selection.candidates.centered, selection.validation
    rebuilt = matrix.rebuilt(selection.comparison.best.indices)
    scale = float(matrix.scaling.scales[rebuilt][0] / matrix.unit) if matrix.has_targets else 1.0
    line = f"The root mean square error is {_error(scale * size['error'])}"
    line += "" if matrix.has_targets else _unit(selection)
    if validation is None or size["held_out_error"] is None:
        return [f"{line}."]
    lines = [f"{line}, and {_error(scale * size['held_out_error'])} {held_out}."]
    if validation.follows_time:
        stated = scale * matrix.unit * math.sqrt(validation.mean_squared_errors[rebuilt].mean())
        lines.append(f"Allowing for further drift, the panel states {_error(stated)}.")
    return lines


def _unit(selection: Selection) -> str:
    return " standard deviations" if selection.candidates.is_standardized else ""


def _target_table(targets: Sequence[Mapping[str, Any]]) -> list[str]:
    rows = [
        [each["column"], percent(each["explained"]), _error(each["error"]), _error(each["expected_error"])]
        for each in targets
    ]
    header = ["target", "explained", "root mean square error", "on new rows"]
    return _table(header, rows, "<>>>") if len(rows) > 1 else []


def _size_table(selection: Selection, sizes: Sequence[Mapping[str, Any]]) -> list[str]:
    if len(sizes) == 1:
        return []
    has_targets = selection.candidates.matrix.has_targets
    titles = _SHARES | _ERRORS | ({} if has_targets else _OF_ALL)
    keys = [key for key in titles if sizes[0][key] is not None]

    def shown(key: str, value: float | None) -> str:
        return "" if value is None else _error(value) if key in _ERRORS else percent(value)

    rows = [[f"{size['k']:,}", *(shown(key, size[key]) for key in keys)] for size in sizes]
    lines = [text_table(["k", *(titles[key] for key in keys)], rows, ">" * len(rows[0]))]
    if _unit(selection) and has_targets:
        lines += ["", "These errors are in standard deviations."]
    if selection.validation:
        best = max(sizes, key=lambda size: size["held_out_explained"])
        least = best["held_out_explained"] - (best["held_out_standard_error"] or 0)
        enough = next(size["k"] for size in sizes if size["held_out_explained"] >= least - 1e-12)
        if enough < sizes[-1]["k"]:
            lines += ["", f"On held-out rows, k = {enough} is within a standard error of the best size."]
    return lines


def _member_table(selection: Selection, members: Sequence[Member]) -> list[str]:
    names, budget = selection.candidates.names, selection.candidates.constraints.budget
    n_folds = len(selection.validation.subsets) if selection.validation else 0
    rows = []
    for member in members:
        cost = [f"{budget.costs[member.index]:,.6g}"] if budget else []
        folds = [f"{count}/{n_folds}" for count in (member.folds_chosen, member.folds_close) if n_folds]
        others = [f"{names[other.index]} ({percent(other.cost, 2)})" for other in member.substitutes[:2]]
        rows.append([names[member.index], percent(member.adds, 2), *cost, *folds, ", ".join(others)])
    figures = ["adds", *["cost"] * bool(budget), *["folds", "or close"] * bool(n_folds)]
    header = [selection.candidates.axis[:-1], *figures, "best substitutes (share lost)"]
    lines = _table(header, rows, "<" + ">" * len(figures) + "<")
    if n_folds:
        counts = (
            f"The counts are of folds that chose the column, or one correlated with it by {CLOSE} or more."
        )
        lines += ["", counts]
    return lines


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], align: str) -> list[str]:
    lines = [text_table(header, rows[:_MOST_LINES], align)]
    if len(rows) > _MOST_LINES:
        lines.append(f"and {len(rows) - _MOST_LINES:,} more, which -o lists in report.json.")
    return lines


def _method_table(selection: Selection) -> list[str]:
    comparison = selection.comparison
    if len(comparison.draws) == 1:
        return []
    measure, rows = "residual" if comparison.best.frobenius.ratio is None else "ratio", []
    for name, draws in comparison.by_method.items():
        spread = distributions(draws)
        sizes = dict.fromkeys(f"{spread['distinct_columns'][end]:.0f}" for end in ("min", "max"))
        errors = [_number(spread[f"{norm}_{measure}"][key]) for norm in NORMS for key in ("min", "median")]
        rows.append([name, f"{len(draws):,}", "-".join(sizes), *errors])
    titles = [title for norm in NORMS.values() for title in (f"best {norm} {measure}", "median")]
    return [text_table(["method", "draws", selection.candidates.axis, *titles], rows, "<>>>>>>")]


def _notes(selection: Selection) -> list[str]:
    spectrum = selection.comparison.spectrum
    if spectrum.is_exact:
        return [EXACT]
    lines = [f"A ratio is the error over that of the best rank-{spectrum.k} approximation."]
    if selection.candidates.centered is not selection.comparison.matrix:
        lines.append(
            "The choice and the ratios count the means too. Pass --center to choose for the variance."
        )
    return lines


def _bound_table(comparison: Comparison) -> list[str]:
    bounds = [] if comparison.spectrum.is_exact else bound_records(comparison)
    if not bounds or len(bounds) == len(comparison.draws) == 1:
        return []
    header = ["method", "bound", "on the squared ratio", "observed", "theory"]
    lines = [text_table(header, [_bound_row(bound) for bound in bounds], "<<<>>")]
    if any(bound["claim"] != "always" for bound in bounds):
        lines += ["", "Theory covers all possible draws. A sample can be far from it, on either side."]
    return lines


def _error(value: float) -> str:
    return f"{value:,.0f}" if 100 <= value < 1e7 else f"{value:#.3g}" if value else "0"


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
