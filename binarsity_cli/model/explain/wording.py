"""Phrases and rounded figures that the formats for people share."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from binarsity_cli.base.errors import listed, quoted
from binarsity_cli.model.families.links import LARGEST_SCORE
from binarsity_cli.model.fitted.cases import Case
from binarsity_cli.model.fitted.model import FitRecord, StepModel, Validation
from binarsity_cli.model.fitted.ramps import RampsTerm
from binarsity_cli.model.fitted.term import Term
from binarsity_cli.model.scoring.points import Scorecard
from binarsity_cli.tables.columns import DAY, ColumnSpec

Table = tuple[list[str], list[list[str]]]
"""A header, and the cells of each line."""

MOST_LINES, _LINES_KEPT, _LONGEST_CELL = 4000, 1000, 300
"""A page cuts a longer table of bins down to the second number."""

NO_BIN = "A level or a missing value that training never saw has effect 0, which is its column's average."
NO_BIN_REBASED = "A level or a missing value that training never saw gets its column's average effect."
NOT_CONVERGED = "The solver did not converge, so these effects may be far from the optimum."
SEARCHED = "a search, which is not proven to have found the best steps"
AGAINST_EVIDENCE = "its effect runs against its weight of evidence"
_ERRORS = {
    "model": "from the model's own variance",
    "sandwich": "robust: from the spread of the rows, each taken as one case",
    "grouped": "robust: from the spread of the groups, whose rows may be related",
    "none": "none, since these rows chose the bins or form too few groups",
}
_QUASI_POISSON = "from the Poisson variance times the dispersion"
_UNCHECKED = "valid only if these rows played no part in choosing the bins"
COMBINED = (
    "A column headed by a part's name holds that part's multiplier. Rows and exposure are those of the first "
    "part's training, and blank where it did not count that very bin. For observed rates, evaluate the model."
)
RAMPS = "Along a ramp the effect changes in a straight line from one end of its bin to the other."
RULES = 'A row also gets the effect of every rule that it meets. Only "is missing" takes a missing value.'
_PLAIN_REASONS = {"no effect at this lambda": "adds too little to be kept"}
"""For a committee, in place of the words that model files hold."""
Z95 = 1.959963984540054
_UNITS = {
    "month": ("a year", 12),
    "date": ("a year", 365.25),
    "datetime": ("a day", DAY),
    "time": ("an hour", 3600),
    "days": ("a day", 1),
    "seconds": ("a second", 1),
}
"""For a slope: what it is given for, and how many of the column's own units that is."""
_SIZE_RULES = {
    "cv": "that which did best on held-out rows",
    "cv-1se": "the smallest within one standard error of the best on held-out rows",
    "theory": "set by the theorem's formula",
    "given": "set by the modeller",
}


def model_title(model: StepModel) -> str:
    family, target = model.family, model.target
    power = f" with power {family.power:g}" if "--power" in family.takes else ""
    parts = [f"{family.name}{power}, of {quoted(target.name)}"]
    if model.parts:
        parts = [f"{' * '.join(part.name for part in model.parts)}, of {quoted(target.name)}"]
    if target.labels:
        parts.append(f"the labels are {listed(list(target.labels), 12)}")
    elif target.time:
        parts.append(f"the event is {quoted(target.spec.name)} = {quoted(str(target.positive))}")
        parts += [f"the strata are {quoted(target.strata.name)}"] if target.strata else []
    elif target.positive is not None:
        parts.append(f"the positive label is {quoted(target.positive)}")
    roles = {"weight": model.weight, "count": model.count, "exposure": model.exposure, "offset": model.offset}
    for role, spec in roles.items():
        parts += [f"the {role} is {quoted(spec.name)}"] if spec else []
    return "; ".join(parts)


def row_count(rows: int, without_target: int, zero_weight: int, zero_exposure: int) -> str:
    dropped = (
        (without_target, "without a target"),
        (zero_weight, "with weight zero"),
        (zero_exposure, "with exposure zero"),
    )
    return "; ".join([f"{rows:,}", *(f"dropped {count:,} {reason}" for count, reason in dropped if count)])


def errors(fit: FitRecord) -> str:
    """Where a refit's standard errors come from."""
    is_settled = fit.rows_checked or fit.errors == "none"
    source = (
        _QUASI_POISSON
        if fit.errors == "model" and fit.dispersion is not None
        else _ERRORS.get(str(fit.errors))
    )
    return "; ".join(filter(None, [source, None if is_settled else _UNCHECKED]))


def how_chosen(fit: FitRecord) -> dict[str, str]:
    """For a committee: how the size of the model was decided, and the limits that it kept to."""
    if fit.method == "combined":
        return {}
    if fit.method == "unpenalized":
        facts = {"method": "maximum likelihood on given bins, without a penalty", "errors": errors(fit)}
    elif fit.optimum == "local":
        facts = {"method": SEARCHED, "size": _size(fit)}
    else:
        facts = {"method": "a penalty merges the bins that differ little", "size": _size(fit)}
    limits = {
        f"at most {fit.max_steps} steps": isinstance(fit.max_steps, int),
        f"at most {fit.max_bins} bins a column": fit.max_bins,
        f"at least {100 * (fit.min_share or 0):g}% of the rows a bin": fit.min_share,
        f"at least {fit.min_events} events a bin": fit.min_events,
        f"no penalty on {listed(list(fit.unpenalized))}": fit.unpenalized,
    }
    kept = "; ".join(limit for limit, applies in limits.items() if applies)
    return facts | ({"chosen with" if fit.method == "unpenalized" else "limits": kept} if kept else {})


def _size(fit: FitRecord) -> str:
    if fit.max_steps == "cv" or fit.rule == "cv-1se":
        return _SIZE_RULES["cv-1se"]
    return _SIZE_RULES.get(fit.rule, fit.rule)


def solver_facts(model: StepModel) -> dict[str, str]:
    """For whoever ran the fit: the penalty, and what is proven."""
    fit, facts = model.fit, {}
    if fit.optimum == "local":
        among = " among the lasso's steps" if fit.method == "guided" else ""
        facts["search"] = f"swaps{among}, with a ridge of {fit.ridge or 0:g} rows; the optimum is local"
    elif fit.method not in ("unpenalized", "combined"):
        facts["lambda"] = f"{fit.strength:.4g}; penalty {fit.penalty}"
    if fit.covers is not None and any(len(term.columns) > 1 for term in model.terms):
        facts["certificate"] = f"covers {fit.covers}"
    return facts


def has_ramps(model: StepModel) -> bool:
    return any(isinstance(term, RampsTerm) for term in model.terms)


def steps_name(model: StepModel) -> str:
    """What `fit.binarsity` counts."""
    return "steps and ramps" if has_ramps(model) else "steps"


def step_count(model: StepModel) -> str:
    return (
        f"{model.fit.binarsity:,}"
        + " in the parts" * bool(model.parts)
        + (", ramps included" if has_ramps(model) else "")
    )


def folds_used(validation: Validation) -> str:
    if validation.time is not None:
        folds = f"{validation.folds} fold{'s' * (validation.folds > 1)} out of time"
        if not validation.trained_until:
            return folds
        return f"{folds}, judged where {quoted(validation.time)} is after {validation.trained_until[0]}"
    if validation.one_split:
        return f"one row in {validation.folds} held out"
    return f"{validation.folds_held_out} of " * bool(validation.folds_held_out) + f"{validation.folds} folds"


def rule_facts(model: StepModel) -> dict[str, str]:
    """How many rules there are, and whether they were worth it."""
    if model.fit.covers is None:
        return {}
    terms, validation = [term for term in model.terms if len(term.columns) > 1], model.validation
    count = sum(len(term.cases()) for term in terms)
    facts = {
        "rules": f"{count:,} of the steps, over {len(terms):,} set{'s' * (len(terms) != 1)} of columns"
        if terms
        else "none worth keeping"
    }
    if validation and validation.additive_loss is not None and validation.rules_loss is not None:
        (name, plain), (_, ruled) = map(
            model.family.named_loss, (validation.additive_loss, validation.rules_loss)
        )
        facts["additive"] = (
            f"{name} {rounded(plain)}, against {rounded(ruled)} with rules on the same held-out rows"
        )
    return facts


def balance(model: StepModel) -> dict[str, str]:
    """Only some losses make the predictions add up to the targets."""
    fit = model.fit
    if model.baseline or not (model.family.link.ratio and fit.observed and fit.fitted is not None):
        return {}
    totals = f"{rounded(fit.fitted)} predicted against {rounded(fit.observed)} observed"
    return {"totals": f"{totals} ({fit.fitted / fit.observed:.1%})"}


def dispersion(model: StepModel) -> dict[str, str]:
    if model.fit.dispersion is None:
        return {}
    return {"dispersion": f"{rounded(model.fit.dispersion)} (variance over mean; 1 if truly Poisson)"}


def part_facts(model: StepModel) -> dict[str, str]:
    """What a combined model was made of."""
    return {
        f"part {number}": f"{part.name}: {model_title(part.model)}; {part.model.fit.rows:,} rows"
        for number, part in enumerate(model.parts, 1)
    }


def base_rate_name(model: StepModel) -> str:
    return "base rate" + (f" for each unit of {model.exposure.name}" if model.exposure else "")


def columns_kept(model: StepModel) -> str:
    return f"{len(model.features):,} of {len(model.features) + len(model.dropped):,}"


def formula(model: StepModel) -> str:
    if model.target.labels:
        return "probability of a label = exp(its score) / the sum of exp(score) over the labels"
    predicted = (
        "probability" if model.family.has_labels else "hazard ratio" if model.baseline else "prediction"
    )
    return f"{predicted} = {'exposure * ' if model.exposure else ''}{model.family.link.formula}"


def ratio(effect: float) -> float:
    return math.exp(min(effect, LARGEST_SCORE))


def share_name(model: StepModel) -> str:
    return "weight" if model.weight else "cases" if model.count else "rows"


def dropped(model: StepModel) -> list[tuple[str, str]]:
    shares, lines = model.bootstrap.kept if model.bootstrap else {}, []
    for item in model.dropped:
        elsewhere = f"; used in {shares[item.column]:.0%} of the resamples" if item.column in shares else ""
        lines.append((item.column, _PLAIN_REASONS.get(item.reason, item.reason) + elsewhere))
    return lines


def points_facts(card: Scorecard | None) -> dict[str, str]:
    if card is None:
        return {}
    scale, label = card.scale, quoted(str(card.model.target.positive))
    facts = {
        "points": f"{card.base} + the points of each bin and rule that applies",
        "scale": f"{scale.points:g} points at odds of {scale.odds:g} to 1 against {label}; "
        f"{scale.pdo:g} more double those odds",
    }
    reasons = (
        f"up to {card.reasons}: the columns that lose most against their best; in a tie, the more important"
    )
    return facts | ({"reasons": reasons} if card.reasons else {})


def remarks(term: Term, digits: int = 4, card: Scorecard | None = None) -> str:
    """What a reader needs to know about a column besides its bins."""
    specs = [column.spec for column in term.columns]
    said = {
        f"importance {rounded(term.importance, digits)}": True,
        "constrained to increase": term.direction > 0,
        "constrained to decrease": term.direction < 0,
        flat_beyond(term): isinstance(term, RampsTerm) and term.is_sloped[[0, -1]].any(),
        "values and bounds are compared as float32": any(spec.float32 for spec in specs),
        "times are UTC": any(spec.kind == "datetime" for spec in specs),
    }
    if card and card.reasons:
        said[f"best points {card.best(term)}"] = True
    return "; ".join(remark for remark, applies in said.items() if applies)


def level_order(term: Term) -> str:
    """For ordered text, whose bins name only their first and last level; else nothing."""
    order = term.columns[0].spec.order if len(term.columns) == 1 else ()
    return f"In order: {', '.join(order)}." if len(order) > 2 else ""


def _roughly(spec: ColumnSpec, knot: float) -> str:
    """No bin ends at an outer knot, so it need not be exact."""
    return spec.show(float(f"{knot:.7g}") if spec.kind == "number" else knot)


def base_bins(model: StepModel) -> str:
    return "each column's largest bin" + " (at its start, if it is a ramp)" * has_ramps(model)


def ratio_of_line(model: StepModel, term: Term) -> str:
    """For a column that is one line: what a unit more multiplies, as a paper would give it."""
    ratio = model.family.link.ratio
    if not isinstance(term, RampsTerm) or len(term.knots) > 2 or ratio is None or model.target.labels:
        return ""
    case, spec = term.cases()[0], term.column.spec
    if case.ramp is None:
        return ""
    unit, size = _UNITS.get(spec.unit or spec.kind, ("a unit", 1))
    error = case.ramp.rise_error / (case.ramp.end - case.ramp.start)
    logs = size * (case.slope + np.array([0, -Z95 * error, Z95 * error]))
    value, low, high = np.exp(logs.clip(-700, 700))
    digits = int(np.clip(3 - np.floor(np.log10(abs(value - 1) + 1e-9)), 4, 9))
    interval = "" if math.isnan(error) else f" (95% from {low:.{digits}g} to {high:.{digits}g})"
    return f"{ratio} {value:.{digits}g} {unit}{interval}"


def flat_beyond(term: Term) -> str:
    """Where the ramps of the two outer intervals end."""
    if not isinstance(term, RampsTerm):
        return ""
    ends = zip(("below", "above"), term.outer_knots, term.is_sloped[[0, -1]], strict=True)
    return "flat " + " and ".join(
        f"{side} {_roughly(term.column.spec, knot)}" for side, knot, is_ramp in ends if is_ramp
    )


def ramp_text(case: Case, start: str, end: str) -> str:
    """As in "from -0.20 to +0.41 (0.024 a unit)", given the effects at its ends."""
    assert case.ramp is not None
    spec = case.conditions[0].column.spec
    unit, size = _UNITS.get(spec.unit or spec.kind, ("a unit", 1))
    slope = f"{rounded(case.slope * size, 3)} {unit}"
    if not math.isnan(case.ramp.rise_error):
        slope += f", s.e. {rounded(case.ramp.rise_error / (case.ramp.end - case.ramp.start) * size, 2)}"
    return f"from {start} to {end} ({slope})"


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "\u2026"


def largest_lines(lines: list[list[str]], sizes: Iterable[float]) -> list[list[str]]:
    """In their own order. The largest is often a group of thousands of levels, which is cut short."""
    kept = np.sort(np.argsort(-np.fromiter(sizes, float), kind="stable")[:_LINES_KEPT])
    return [[shortened(cell, _LONGEST_CELL) for cell in lines[position]] for position in kept]


def intercepts(model: StepModel, intercept: Any, digits: int) -> str:
    by_label = zip(model.target.labels, np.atleast_1d(intercept).tolist(), strict=False)
    return ", ".join(f"{quoted(label)} {rounded(value, digits)}" for label, value in by_label) or rounded(
        intercept, digits
    )


def rounded(value: float, digits: int = 4) -> str:
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value + 0.0:.{digits}g}"


def decimals(values: Sequence[float | None], digits: int = 4) -> int:
    """Enough to give the largest value so many digits."""
    largest = max((abs(value) for value in values if value), default=1.0)
    return min(max(0, digits - 1 - math.floor(math.log10(largest))), 15)


def column_text(style: str, values: Sequence[float | None]) -> list[str]:
    """The numbers of one column get the same decimals."""
    largest = max((abs(value) for value in values if value), default=1.0)
    signed = "+" * (style in ("effect", "woe", "by label"))
    places = {"woe": 3, "by label": 3, "whole": 0}.get(
        style, decimals(values, 3 if style in ("error", "count") else 4)
    )
    places *= style != "count" or any(value % 1 for value in values if value)
    spec = f"{signed}z,.{places}f" if 1e-6 < largest < 1e15 else f"{signed}.3e"
    special = {"share": percent, "ratio": _ratio_text, "whole": str}.get(style)
    return [
        "" if value is None else special(value) if special else format(value, spec) if value else "0"
        for value in values
    ]


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _ratio_text(value: float) -> str:
    return f"{value:,.3f}" if 0.01 <= value < 1e6 else f"{value:.2e}"
