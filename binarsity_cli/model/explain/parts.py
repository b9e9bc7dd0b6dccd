"""The figures that the table of a combined model has in place of training evidence."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.model.combining.evidence import effects_by_part, known_sizes, portfolio
from binarsity_cli.model.explain import wording
from binarsity_cli.model.fitted.cases import Case
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.term import ColumnTerm, Term

Values = list[float | None]


class Multipliers(NamedTuple):
    """One part's, for each case. Only a ramp has one at its end."""

    start: Values
    end: Values


def sizes(model: StepModel, term: Term, cases: Sequence[Case]) -> dict[str, Values]:
    """The portfolio's `share`, `rows` and `exposure` in each case, without those known for none."""
    if not isinstance(term, ColumnTerm):
        return {}
    known = known_sizes(model, term)
    source = portfolio(model).model.column_terms.get(term.name)
    by_key = {"share": known.rows / (source.total_rows if source else 1), **known._asdict()}
    totals = {key: [_total(by_code, case) for case in cases] for key, by_code in by_key.items()}
    return {key: values for key, values in totals.items() if any(values)}


def _total(by_code: Vector, case: Case) -> float | None:
    total = float(by_code[list(case.conditions[0].codes)].sum()) if case.has_bin else math.nan
    return None if math.isnan(total) else total


def multipliers(
    model: StepModel, term: Term, cases: Sequence[Case], is_rebased: bool
) -> dict[str, Multipliers]:
    """By the name of each part. They multiply to the case's own multiplier."""
    if not isinstance(term, ColumnTerm):
        return {}
    codes = [case.conditions[0].codes[0] for case in cases]
    base_code = term.largest_case().conditions[0].codes[0]
    by_part = {}
    for name, ends in effects_by_part(model, term).items():
        shift = ends.start[base_code] if is_rebased else 0.0
        starts, lasts = (np.append(effects, [0, 0])[codes] - shift for effects in ends)
        by_part[name] = Multipliers(
            list(map(wording.ratio, starts)),
            [wording.ratio(last) if case.ramp else None for case, last in zip(cases, lasts, strict=True)],
        )
    return by_part


def base_rates(model: StepModel, is_rebased: bool) -> dict[str, float]:
    """By the name of each part. Empty if they do not multiply to the base rate, as after an edit."""
    scores = {part.name: part.model.intercept for part in model.parts}
    if not scores or not math.isclose(sum(scores.values()), model.intercept, abs_tol=1e-9):
        return {}
    for term in model.column_terms.values() if is_rebased else ():
        by_part, base_code = effects_by_part(model, term), term.largest_case().conditions[0].codes[0]
        if not by_part:
            return {}
        for name, ends in by_part.items():
            scores[name] += ends.start[base_code]
    return {name: wording.ratio(score) for name, score in scores.items()}
