"""Phrases and rounded figures that the formats for people share."""

import math

from binarsity_cli.base.errors import quoted
from binarsity_cli.model.explain.rules import Rule
from binarsity_cli.model.families.links import LARGEST_SCORE
from binarsity_cli.model.fitted.model import FitRecord, StepModel, Term

NO_BIN = "A level or a missing value that training never saw has effect 0, which is its column's average."
NOT_CONVERGED = "The solver did not converge, so these effects may be far from the optimum."
_LAMBDA_RULES = {
    "cv": "lowest validation loss",
    "cv-1se": "largest within one standard error of the lowest validation loss",
    "theory": "the theorem's formula",
    "given": "given",
}


def model_title(model: StepModel) -> str:
    family, target = model.family, model.target
    power = f" with power {family.power:g}" if "--power" in family.takes else ""
    parts = [f"{family.name}{power}, of {quoted(target.spec.name)}"]
    if target.positive is not None:
        parts.append(f"the positive label is {quoted(target.positive)}")
    for role, spec in (("weight", model.weight), ("exposure", model.exposure)):
        parts += [f"the {role} is {quoted(spec.name)}"] if spec else []
    return "; ".join(parts)


def row_count(rows: int, without_target: int, zero_weight: int) -> str:
    dropped = ((without_target, "without a target"), (zero_weight, "with weight zero"))
    return "; ".join([f"{rows:,}", *(f"dropped {count:,} {reason}" for count, reason in dropped if count)])


def chosen_lambda(fit: FitRecord) -> str:
    return f"{fit.strength:.4g} ({_LAMBDA_RULES.get(fit.rule, fit.rule)})"


def formula(model: StepModel) -> str:
    predicted = "probability" if model.family.has_labels else "prediction"
    return f"{predicted} = {'exposure * ' if model.exposure else ''}{model.family.link.formula}"


def ratio(effect: float) -> float:
    return math.exp(min(effect, LARGEST_SCORE))


def share_name(model: StepModel) -> str:
    return "weight" if model.weight else "rows"


def remarks(term: Term) -> list[str]:
    """What a reader needs to know about a column besides its rules."""
    spec = term.column.spec
    said = {
        "constrained to increase": term.direction > 0,
        "constrained to decrease": term.direction < 0,
        "values and bounds are compared as float32": spec.float32,
        "times are UTC": spec.kind == "datetime",
    }
    return [remark for remark, applies in said.items() if applies]


def rounded(value: float, digits: int = 4) -> str:
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value + 0.0:.{digits}g}"


def figures(model: StepModel, term: Term, shown: list[Rule]) -> list[list[str]]:
    """Each rule's share, effect and ratio. A column's effects all get the same decimals."""
    largest = float(abs(term.effects).max()) or 1.0
    style = f"+z,.{max(0, 3 - math.floor(math.log10(largest)))}f" if 1e-6 < largest < 1e15 else "+.3e"
    return [
        [
            _percent(rule.share),
            format(rule.effect, style) if rule.effect else "0",
            *([_ratio_text(ratio(rule.effect))] if model.family.link.ratio else []),
        ]
        for rule in shown
    ]


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _ratio_text(value: float) -> str:
    return f"{value:,.3f}" if 0.01 <= value < 1e6 else f"{value:.2e}"
