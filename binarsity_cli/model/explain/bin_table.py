"""The bins as one table in full precision, with a record for the intercept, each bin and each rule."""

from dataclasses import replace

from binarsity_cli.model.explain.stability import shown
from binarsity_cli.model.explain.view import AT_END, View
from binarsity_cli.model.fitted.cases import Case
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.term import Term
from binarsity_cli.model.scoring.points import Scorecard

_FIRST_FIELDS = [
    "column",
    "type",
    "importance",
    "kind",
    "rule",
    "lower",
    "upper",
    "value",
    "rows",
    "share",
    "effect",
]

Record = dict[str, str | float | None]


def bin_records(model: StepModel, card: Scorecard | None, base: str | None) -> list[Record]:
    """With many labels, the whole table for each label in turn."""
    if not model.target.labels:
        return _records(View(model, card, base), model)
    records = []
    for label, of_label in zip(model.target.labels, model.by_class, strict=True):
        one_score = replace(of_label, target=replace(of_label.target, labels=()))
        records += [record | {"label": label} for record in _records(View(one_score, card, base), model)]
    return records


def field_names(records: list[Record]) -> list[str]:
    return list(dict.fromkeys([*_FIRST_FIELDS, *(name for record in records for name in record)]))


def _records(view: View, whole: StepModel) -> list[Record]:
    """Of one score. The order and the importance are those of the whole model."""
    term_of_score = dict(zip(map(id, whole.terms), view.model.terms, strict=True))
    intercept = {figure.key: figure.values[0] for figure in view.intercept_figures()}
    records: list[Record] = [{"kind": "intercept", "rule": "every row", **intercept}]
    for whole_term in whole.by_importance:
        term = term_of_score[id(whole_term)]
        leading: Record = {"column": term.name, "importance": whole_term.importance}
        trailing = _of_whole_term(view, term)
        cases = term.cases()
        figures = [
            figure
            for figure in view.figures(term, cases)
            if figure.key not in ("points_lost", "points_lost" + AT_END)
        ]
        for position, case in enumerate(cases):
            numbers = {figure.key: _plain(figure.values[position], figure.style) for figure in figures}
            records.append(
                leading | _described(term, case) | numbers | trailing | _resampled(view, term, case)
            )
    return records


def _of_whole_term(view: View, term: Term) -> Record:
    record: Record = {}
    if view.card and view.card.reasons:
        record["best_points"] = view.card.best(term)
    information_value = view.information_value(term)
    if information_value is not None:
        record["information_value"] = information_value
    return record


def _resampled(view: View, term: Term, case: Case) -> Record:
    """After a bootstrap: of the column, and of the cut at which this bin starts."""
    found, condition = view.model.stability_of(term), case.conditions[0]
    if found is None:
        return {}
    record: Record = {"kept": found.kept}
    start = condition.levels[0] if condition.levels else condition.lower
    for cut in (cut for cut in found.cuts if cut.cut == start):
        record["cut_found"] = cut.found
        for field, bound in zip(("cut_low", "cut_high"), cut.interval or (), strict=False):
            record[field] = bound if condition.column.spec.kind == "number" else shown(term, bound)
    return record


def _described(term: Term, case: Case) -> Record:
    if len(case.conditions) > 1:
        return {"rule": case.text, "kind": term.kind}
    (condition,) = case.conditions
    spec = condition.column.spec
    record: Record = {
        "rule": case.text,
        "type": "float32" if spec.float32 else spec.kind,
        "kind": condition.kind,
    }
    special = condition.values[0] if condition.kind == "special" else None
    bounds = {"lower": condition.lower, "upper": condition.upper, "value": special}
    bounds |= {"ramp_start": case.ramp.start, "ramp_end": case.ramp.end} if case.ramp else {}
    for field, bound in bounds.items():
        if bound is not None:
            record[field] = _plain(bound) if spec.kind == "number" else spec.show(bound)
    if condition.levels:
        record["value"] = condition.levels[0]
    return record


def _plain(number: float | None, style: str = "count") -> float | None:
    """A whole count or bound is written without a decimal point."""
    if number is None or style != "count":
        return number
    return int(number) if float(number).is_integer() and abs(number) < 1e15 else number
