"""A term as rules: every value of its column meets exactly one of them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.fitted.model import StepModel, Term
from binarsity_cli.tables.cells.scan import read_cell
from binarsity_cli.tables.cells.traits import Conventions, Trait
from binarsity_cli.tables.columns import DAY, ColumnSpec


@dataclass(frozen=True)
class Rule:
    kind: Literal["interval", "special", "level", "missing", "unseen"]
    text: str
    effect: float = 0.0
    rows: float = 0.0
    share: float = 0.0
    lower: float | None = None
    """Included. For a special value, the value."""
    upper: float | None = None
    """Excluded."""
    levels: tuple[str, ...] = ()
    has_bin: bool = True
    """False for values that training never saw."""


def by_importance(model: StepModel) -> list[Term]:
    return sorted(model.terms, key=lambda term: -term.importance)


def rules(term: Term, *, grouped: bool) -> list[Rule]:
    """If `grouped`, levels with the same effect share a rule, and the largest effect comes first."""
    spec, bins = term.column.spec, term.column.bins
    effects, rows, total = term.effects.tolist(), term.rows.tolist(), float(term.rows.sum())

    def counted(rule: Rule, *codes: int) -> Rule:
        count = sum(rows[code] for code in codes)
        return replace(rule, effect=effects[codes[0]], rows=count, share=count / total)

    if isinstance(bins, Intervals):
        found = [counted(rule, code) for code, rule in enumerate(_ordered(spec, bins))]
    else:
        groups: dict[float, list[int]] = {}
        for code in range(len(bins.levels)):
            groups.setdefault(-effects[code] if grouped else code, []).append(code)
        found = [
            counted(_levels(spec, [bins.levels[code] for code in codes]), *codes)
            for _, codes in sorted(groups.items())
        ]
        found.append(Rule("unseen", f"{spec.name} is any other level", has_bin=False))
    missing = Rule("missing", " or ".join([f"{spec.name} is missing", *map(_in_quotes, spec.missing)]))
    found.append(counted(missing, bins.missing_code) if bins.has_missing else replace(missing, has_bin=False))
    return sorted(found, key=lambda rule: not rule.has_bin)


def missing_values(spec: ColumnSpec) -> list[float]:
    """Those extra missing tokens of an ordered column that are values of its kind, such as -999."""
    kinds = (Trait.DATE, Trait.DATETIME) if spec.kind in ("date", "datetime") else (spec.kind,)
    cells = [read_cell(token, Conventions()) for token in spec.missing]
    unit = DAY if spec.kind == "date" else 1
    return sorted({cell.first / unit for cell in cells if cell.traits and cell.traits[0] in kinds})


def _ordered(spec: ColumnSpec, bins: Intervals) -> list[Rule]:
    name, show, found = spec.name, spec.show, []
    elsewhere = sorted({*bins.specials, *missing_values(spec)})
    for lower, upper in pairwise([None, *bins.cuts.tolist(), None]):
        if lower is None:
            text = f"{name} has a value" if upper is None else f"{name} < {show(upper)}"
        else:
            text = f"{name} >= {show(lower)}" if upper is None else f"{show(lower)} <= {name} < {show(upper)}"
        inside = [
            show(value)
            for value in elsewhere
            if (lower is None or lower <= value) and (upper is None or value < upper)
        ]
        text += f", except {', '.join(inside)}" if inside else ""
        found.append(Rule("interval", text, lower=lower, upper=upper))
    return found + [Rule("special", f"{name} = {show(value)}", lower=value) for value in bins.specials]


def _levels(spec: ColumnSpec, levels: Sequence[str]) -> Rule:
    shown = ", ".join(map(_in_quotes, levels))
    text = f"{spec.name} = {shown}" if len(levels) == 1 else f"{spec.name} in ({shown})"
    return Rule("level", text, levels=tuple(levels))


def _in_quotes(level: str) -> str:
    return json.dumps(level, ensure_ascii=False)
