"""The report on Theorem 1 or 2."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from binarsity_cli.oracle import penalty_identities as identities
from binarsity_cli.oracle.regression import RegressionStudy, Simulation, error_slope
from binarsity_cli.oracle.regression_errata import Descent, least_squares_errata, logistic_errata
from binarsity_cli.oracle.report.checks import Report, mark_values
from binarsity_cli.oracle.slopes import COVERAGE, MARGIN, Slope
from binarsity_cli.output.figures import figure, literal

_BOUNDS = {"Theorem 1 as printed": "C3", "fast rate": "C1", "slow rate": "C2"}
_MOST_PANELS, _MOST_CURVES = 6, 20


def regression_report(study: RegressionStudy) -> Report:
    main, instance = study.main, study.main.instance
    steps, basis = instance.steps, instance.steps.basis
    names = instance.scenario.names or [f"x{column}" for column in range(steps.n_columns)]
    recovery, in_rows, in_bins = _recovery(main), study.slope_in_rows, study.slope_in_bins
    over_all_sizes = error_slope(study.by_size)
    details: dict[str, object] = {
        "design": {"rows": main.rows, "features": steps.n_columns, "total_bins": steps.n_bins},
        "truth": {
            "level": instance.truth[0],
            "jumps": [
                {"column": names[basis.column[i] - 1], "bin": basis.position[i], "size": instance.truth[i]}
                for i in instance.support[instance.support > 0]
            ],
        },
        "lambda": instance.strength,
        "radius": instance.radius,
        "kappa_squared": vars(main.kappa),
        "zero_estimate_error": main.zero_error,
        "recovery": recovery,
        "rate": {
            "slope": in_rows.value if in_rows else None,
            "slope_from_rows": study.asymptotic[0].rows,
            "slope_all_sizes": over_all_sizes.value if over_all_sizes else None,
            "in_rows": vars(in_rows) if in_rows else None,
            "in_bins": vars(in_bins) if in_bins else None,
            "sizes": [_size_document(each) for each in study.by_size],
            "widths": [_size_document(each) for each in study.by_width],
        },
    }
    summary = [
        f"n = {main.rows:,}, p = {steps.n_columns:,}, d = {steps.n_bins:,}, lambda = {instance.strength:.4g}",
        f"The mean error is {main.mean_error:.4g}; a zero estimate has {main.zero_error:.4g}.",
        f"kappa^2 lies in [{main.kappa.low:.4g}, {main.kappa.high:.4g}]"
        + ("." if main.kappa.high else ": the restricted eigenvalue assumption fails on this design."),
        f"Of {recovery['true_jumps']} true jumps a fit finds {recovery['mean_found']:.2f} at their cut and "
        f"{recovery['mean_found_within_one_bin']:.2f} within one bin, "
        f"among {recovery['mean_estimated']:.2f} jumps.",
    ]
    if in_rows:
        first, last = study.asymptotic[0].rows, study.asymptotic[-1].rows
        summary.append(_slope_line(f"From n = {first:,} to {last:,}", "log n", in_rows))
    plots = {"rate.png": partial(_plot_rate, study)}
    if in_bins:
        first, last = study.by_width[0].instance.steps.n_bins, study.by_width[-1].instance.steps.n_bins
        against = f"log({instance.scenario.confidence:g} + log d)"
        summary.append(_slope_line(f"From d = {first:,} to {last:,}", against, in_bins))
        plots["widths.png"] = partial(_plot_widths, study.by_width)
    if len(instance.active_columns):
        plots["recovery.png"] = partial(_plot_recovery, main, names)
    if instance.scenario.model.theorem == 2:
        checks = [*main.checks, identities.proposition_two(identities.prox_then_ball)]
        return Report(checks, logistic_errata(), summary, details, plots)
    errata, descent = least_squares_errata()
    details["fista_excess"] = {name: curve[-1] for name, curve in vars(descent).items()}
    plots["algorithm-2.png"] = partial(_plot_descent, descent)
    checks = [*main.checks, identities.lemma(identities.step_atoms())]
    return Report(checks, errata, summary, details, plots)


def _slope_line(span: str, against: str, slope: Slope) -> str:
    outcome = {"holds": "holds", "undecided": "is undecided", "violated": "does not show at these sizes"}
    return (
        f"{span} the slope of log error against {against} is {slope.value:.2f}.\n"
        f"Its {COVERAGE:.0%} interval is [{slope.low:.2f}, {slope.high:.2f}]. "
        f"The talk's {slope.claimed:g}, give or take {MARGIN:.0%}, {outcome[slope.verdict]}."
    )


def _recovery(simulation: Simulation) -> dict[str, float]:
    true = int(np.count_nonzero(simulation.instance.truth[1:]))
    counts = [draw.recovery for draw in simulation.draws]
    return {
        "true_jumps": true,
        "mean_estimated": fmean(each.estimated for each in counts),
        "mean_found": fmean(each.found for each in counts),
        "mean_found_within_one_bin": fmean(each.found_nearby for each in counts),
        "exact_frequency": fmean(each.found == each.estimated == true for each in counts),
    }


def _bounds(simulation: Simulation) -> dict[str, Any]:
    """At the lower end of kappa's bracket, the only one that is a guarantee."""
    bounds = (check for check in simulation.checks if check.name in _BOUNDS)
    return {check.name: check.evidence.get("right_at_most", check.right) for check in bounds}


def _size_document(simulation: Simulation) -> dict[str, object]:
    return {
        "rows": simulation.rows,
        "features": simulation.instance.steps.n_columns,
        "total_bins": simulation.instance.steps.n_bins,
        "replicates": len(simulation.draws),
        "log_d_over_n": simulation.rate,
        "mean_error": simulation.mean_error,
        "standard_error": simulation.standard_error,
        "kappa_squared": vars(simulation.kappa),
        "bounds": _bounds(simulation),
    }


def _plot_rate(study: RegressionStudy, path: Path) -> None:
    sizes, slope = study.by_size, study.slope_in_rows
    rows, errors = [each.rows for each in sizes], np.array([each.mean_error for each in sizes])
    rates = np.array([each.rate for each in sizes])
    measure = study.main.instance.scenario.model.error_name
    with figure(path, 10, 4.8) as drawing:
        by_rows, by_rate = drawing.subplots(1, 2)
        label = f"error, slope {slope.value:.2f} from n = {study.asymptotic[0].rows:,}" if slope else "error"
        by_rows.plot(rows, errors, "o-", color="C0", label=label)
        for name in _bounds(study.main):
            bounds = [_bounds(each)[name] for each in sizes]
            if np.isfinite(bounds).any():
                by_rows.plot(rows, bounds, ".--", color=_BOUNDS[name], label=name)
        by_rows.plot(
            rows, [each.zero_error for each in sizes], ":", color="black", label="error of a zero estimate"
        )
        by_rows.set(xscale="log", yscale="log", xlabel="rows n", ylabel=measure, title="Error and bounds")
        mark_values(by_rows, rows, ",")
        by_rate.errorbar(rates, errors, [2 * each.standard_error for each in sizes], fmt="o", color="C0")
        if rates[0] > 0:
            by_rate.plot(
                rates, rates * errors[-1] / rates[-1], color="grey", label="proportional to log(d) / n"
            )
            by_rate.set_xscale("log")
            mark_values(by_rate, sorted(rates), ".2g")
        by_rate.set(
            yscale="log", xlabel="log(d) / n", ylabel=measure, title="Error, with two standard errors"
        )
        drawing.legend(loc="outside lower center", ncols=3, frameon=False)


def _plot_widths(widths: Sequence[Simulation], path: Path) -> None:
    bins, scenario = [each.instance.steps.n_bins for each in widths], widths[0].instance.scenario
    errors, terms = np.array([(each.mean_error, each.log_term) for each in widths]).T
    with figure(path, 7, 4.2) as drawing:
        axes = drawing.subplots()
        spread = [2 * each.standard_error for each in widths]
        axes.errorbar(bins, errors, spread, fmt="o", label="error, with two standard errors")
        label = f"proportional to {scenario.confidence:g} + log d"
        axes.plot(bins, terms * np.mean(errors / terms), color="grey", label=label)
        axes.set(xscale="log", xlabel="bins d", ylabel=scenario.model.error_name)
        axes.set_title(f"{scenario.rows:,} rows", fontsize="medium")
        mark_values(axes, bins, ",")
        drawing.legend(loc="outside lower center", ncols=2, frameon=False)


def _plot_recovery(simulation: Simulation, names: Sequence[str], path: Path) -> None:
    instance, basis = simulation.instance, simulation.instance.steps.basis
    shown = np.isin(basis.column, instance.active_columns)
    truth, owners = basis.effects(instance.truth)[shown], basis.column[shown]
    columns, draws = instance.active_columns[:_MOST_PANELS], simulation.draws[:_MOST_CURVES]
    with figure(path, max(5, 2.8 * len(columns)), 3.6) as drawing:
        panels = drawing.subplots(1, len(columns), sharey=True, squeeze=False)[0]
        for axes, column in zip(panels, columns, strict=True):
            in_column = owners == column
            edges = np.arange(in_column.sum() + 1) - 0.5
            for draw in draws:
                fit = axes.stairs(draw.shapes[in_column], edges, baseline=None, color="C0", alpha=0.35)
            true = axes.stairs(truth[in_column], edges, baseline=None, color="black", linewidth=2)
            axes.set(xlabel="bin", title=literal(names[column - 1][:24]))
            axes.locator_params(axis="x", integer=True)
        panels[0].set_ylabel("effect, from the first bin")
        drawing.legend(
            [true, fit], ["truth", f"{len(draws)} fits"], loc="outside lower center", ncols=2, frameon=False
        )


def _plot_descent(descent: Descent, path: Path) -> None:
    with figure(path, 7, 4.2) as drawing:
        axes = drawing.subplots()
        for curve, label in ((descent.exact_prox, "exact prox"), (descent.algorithm_2, "Algorithm 2")):
            axes.semilogy(np.arange(1, len(curve) + 1), np.maximum(curve, 1e-15), label=label)
        axes.set(xlabel="FISTA iteration", ylabel="objective / minimum - 1, floored at 1e-15")
        axes.set_title("Least squares on 500 rows, 10 columns of 10 bins", fontsize="medium")
        drawing.legend(loc="outside lower center", ncols=2, frameon=False)
