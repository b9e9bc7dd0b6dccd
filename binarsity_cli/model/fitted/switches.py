"""Columns that held only 0 and 1, whose bins read `fleet = 1` and not `fleet >= 1`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.fitted.levels import LevelsTerm
from binarsity_cli.model.fitted.rules import RulesTerm
from binarsity_cli.model.fitted.steps import StepsTerm
from binarsity_cli.model.fitted.term import Term


def with_switches_marked(terms: Sequence[Term]) -> list[Term]:
    """Only a column's own term knows its training range or its order, and rules over it must read alike."""
    switches = frozenset(term.name for term in terms if _is_switch(term))
    orders = {term.name: term.column.spec.order for term in terms if isinstance(term, LevelsTerm)}
    return [_marked(term, switches, orders) for term in terms]


def _is_switch(term: Term) -> bool:
    if not isinstance(term, StepsTerm) or not isinstance(term.column.bins, Intervals):
        return False
    return term.column.bins.integer and term.histogram.span == (0, 1)


def _marked(term: Term, switches: frozenset[str], orders: Mapping[str, tuple[str, ...]]) -> Term:
    if isinstance(term, RulesTerm):
        return replace(term, switches=switches, orders=orders)
    if isinstance(term, StepsTerm) and term.name in switches:
        return replace(term, column=replace(term.column, is_switch=True))
    return term
