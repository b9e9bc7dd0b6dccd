"""The rules of several models as one term for each set of columns."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np
from msgspec import structs

from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.fitted.rules import RulesTerm, SavedCondition, SavedRule, SavedRules


def summed_rules(terms: Sequence[RulesTerm], columns: Mapping[str, BinnedColumn]) -> RulesTerm:
    """The terms share their columns, in any order. `columns` has those of the combined model, by name."""
    ordered = [columns[column.name] for column in terms[0].columns]
    rules: dict[tuple[SavedCondition, ...], SavedRule] = {}
    for term in terms:
        for rule in _rules_over(term, ordered):
            key = tuple(rule.conditions)
            if key in rules:
                rule = structs.replace(rules[key], effect=float(np.add(rules[key].effect, rule.effect)))
            rules[key] = rule
    specials = tuple(_specials(column) for column in ordered)
    is_unchanged = len(terms) == 1 and specials == tuple(map(_specials, terms[0].columns))
    return SavedRules(
        columns=[column.spec for column in ordered],
        special=specials if any(specials) else (),
        importance=sum(term.importance for term in terms),
        rules=list(rules.values()),
        grid=terms[0].saved().grid if is_unchanged else (),
    ).term()


def _specials(column: BinnedColumn) -> tuple[float, ...]:
    return getattr(column.bins, "specials", ())


def _rules_over(term: RulesTerm, columns: Sequence[BinnedColumn]) -> Iterator[SavedRule]:
    """No interval takes a special value, so one that is special only in another model needs its own rule."""
    specials_before = {column.name: _specials(column) for column in term.columns}
    for rule in term.saved().rules:
        by_name = {condition.column: condition for condition in rule.conditions}
        alternatives = []
        for column in columns:
            condition = by_name[column.name]
            new = [value for value in _specials(column) if value not in specials_before[column.name]]
            taken = [SavedCondition(column.name, value=value) for value in new if _takes(condition, value)]
            alternatives.append([condition, *taken])
        first, *split_off = product(*alternatives)
        yield SavedRule(list(first), rule.effect, rule.rows, rule.share)
        yield from (SavedRule(list(conditions), rule.effect, 0, 0) for conditions in split_off)


def _takes(condition: SavedCondition, value: float) -> bool:
    if condition.missing or condition.value is not None:
        return False
    is_below = condition.lower is not None and value < condition.lower
    is_above = condition.upper is not None and value >= condition.upper
    return not (is_below or is_above)
