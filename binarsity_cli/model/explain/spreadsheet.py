"""The rules as CSV, in full precision, and safe to open in a spreadsheet."""

import csv
import io
import re

from binarsity_cli.model.explain import wording
from binarsity_cli.model.explain.rules import Rule, by_importance, rules
from binarsity_cli.model.fitted.model import StepModel, Term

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
_FORMULA = r"""[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20]"""
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_NOT_A_SENTENCE = re.compile(rf"['\t\r]|{_FORMULA}")
_NOT_A_WORD = re.compile(rf"[\W\d]|(?:true|false)$|(?:{_MONTH})[a-z]*\W*\d", re.IGNORECASE)
# Where the list separator is a semicolon, a spreadsheet starts a cell there, whatever the quotes say.
_INNER_FORMULA = re.compile(rf"(?<=[;\t\r\n])(?='|{_FORMULA})")

Record = dict[str, str | float]


def spreadsheet(model: StepModel) -> str:
    records: list[Record] = [{"kind": "intercept", "rule": "every row", "effect": model.intercept}]
    records += [_record(term, rule) for term in by_importance(model) for rule in rules(term, grouped=False)]
    fields = list(_FIELDS)
    if name := model.family.link.ratio:
        fields.append(name.replace(" ", "_"))
        for record in records:
            record[fields[-1]] = wording.ratio(float(record["effect"]))
    output = io.StringIO()
    output.write(",".join(fields) + "\n")
    csv.DictWriter(output, fields, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(records)
    return output.getvalue()


def _record(term: Term, rule: Rule) -> Record:
    spec = term.column.spec
    record: Record = {
        "column": _as_text(spec.name, _NOT_A_WORD),
        "type": "float32" if spec.float32 else spec.kind,
        "importance": term.importance,
        "kind": rule.kind,
        "rule": _as_text(rule.text, _NOT_A_SENTENCE),
        "rows": _plain(rule.rows),
        "share": rule.share,
        "effect": rule.effect,
    }
    for field, bound in (("value" if rule.kind == "special" else "lower", rule.lower), ("upper", rule.upper)):
        if bound is not None:
            record[field] = _plain(bound) if spec.kind == "number" else spec.show(bound)
    if rule.levels:
        record["value"] = _as_text(rule.levels[0], _NOT_A_WORD)
    return record


def _plain(number: float) -> float:
    return int(number) if float(number).is_integer() and abs(number) < 1e15 else number


def _as_text(text: str, converted: re.Pattern[str]) -> str:
    """With an apostrophe before whatever a spreadsheet would run, or turn into a number or a date."""
    return "'" * bool(converted.match(text)) + _INNER_FORMULA.sub("'", text)
