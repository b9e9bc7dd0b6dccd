"""The bins as CSV, in full precision, and safe to open in a spreadsheet."""

import csv
import io
import re
from dataclasses import replace

from binarsity_cli.model.explain.view import View
from binarsity_cli.model.fitted.cases import Case
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.term import Term
from binarsity_cli.model.scoring.points import Scorecard
from binarsity_cli.output.formulas import as_text

_FIELDS = (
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
)
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_NOT_A_WORD = re.compile(rf"[\W\d]|(?:true|false)$|(?:{_MONTH})[a-z]*\W*\d", re.IGNORECASE)

Record = dict[str, str | float | None]


def spreadsheet(model: StepModel, points: Scorecard | None = None, base: str | None = None) -> str:
    records = [
        record | ({} if label is None else {"label": as_text(label, _NOT_A_WORD)})
        for label, own in zip(model.target.labels or [None], model.by_class, strict=True)
        for record in _records(View(replace(own, target=replace(own.target, labels=())), points, base), model)
    ]
    fields = list(dict.fromkeys([*_FIELDS, *(key for record in records for key in record)]))
    output = io.StringIO()
    output.write(",".join(fields) + "\n")
    csv.DictWriter(output, fields, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(records)
    return output.getvalue()


def _records(view: View, whole: StepModel) -> list[Record]:
    """Of one score. The order and the importance are those of the whole model."""
    points, own_terms = view.card, dict(zip(map(id, whole.terms), view.model.terms, strict=True))
    start = {own.key: own.values[0] for own in view.intercept_figures()}
    records: list[Record] = [{"kind": "intercept", "rule": "every row", **start}]
    for joint in whole.by_importance:
        term = own_terms[id(joint)]
        shared: Record = {"column": as_text(term.name, _NOT_A_WORD), "importance": joint.importance}
        more: Record = {"best_points": points.best(term)} if points and points.reasons else {}
        more |= {} if (value := view.information_value(term)) is None else {"information_value": value}
        figures = view.figures(term, cases := term.cases())
        for at, case in enumerate(cases):
            numbers = {
                own.key: _plain(own.values[at], own.style) for own in figures if own.key != "points_lost"
            }
            records.append(shared | _record(term, case) | numbers | more)
    return records


def _record(term: Term, case: Case) -> Record:
    text = as_text(case.text)
    record: Record = {"rule": text}
    if len(case.conditions) > 1:
        return record | {"kind": term.kind}
    condition = case.conditions[0]
    spec, value = condition.column.spec, condition.values[0] if condition.kind == "special" else None
    record |= {"type": "float32" if spec.float32 else spec.kind, "kind": condition.kind}
    for field, bound in (("lower", condition.lower), ("upper", condition.upper), ("value", value)):
        if bound is not None:
            record[field] = _plain(bound) if spec.kind == "number" else spec.show(bound)
    if condition.levels:
        record["value"] = as_text(condition.levels[0], _NOT_A_WORD)
    return record


def _plain(number: float | None, style: str = "count") -> float | None:
    if number is None or style != "count":
        return number
    return int(number) if float(number).is_integer() and abs(number) < 1e15 else number
