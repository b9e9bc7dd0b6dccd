"""`--costs`: a table of names and costs, matched to the columns that may be chosen."""

import math
import re
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.subset.options import Budget, Constraints
from binarsity_cli.tables.names import NameFinder, folded
from binarsity_cli.tables.table import Table

Costs = Sequence[tuple[str, object]]
"""Each name with its cost, as given."""
REMEDY = "Save the costs in UTF-8 under the header `column,cost`, each as a plain number such as 1200.5."
"""The flags for reading apply to the data alone, so the reader's own remedies would not help."""
_HEADING = re.compile(r"\b(cost|price)s?\b")
_AMOUNT = re.compile(r"[^\w-]*(-?\d+(?:\.\d*|,\d\d?)?(?:[eE][-+]?\d+)?)\W*")


def read_costs(table: Table) -> Costs:
    """Among more than two columns the heading tells the costs, and any other may hold the names."""
    columns = [name for name in table.names if name != "index" or len(table.names) == 2]
    headed = [name for name in columns if _HEADING.search(folded(name))]
    if len(columns) < 2 or (len(columns) > 2 and len(headed) != 1):
        raise InputError(f"cannot tell the names and the costs among {listed(columns)}.", REMEDY, table.name)
    cost = (headed or columns)[-1]
    others = [name for name in columns if name != cost]
    (spec,) = table.specs([cost], target=cost)
    if spec.kind != "number":
        raise InputError(f"{quoted(cost)} holds cells that are not numbers.", REMEDY, table.name)
    costs = header_cost(table)
    for batch in table.batches([spec], keep=others):
        for cells in batch.kept.values():
            costs += zip(
                map(name_of, cells.to_pylist()), np.asarray(batch.columns[cost]).tolist(), strict=True
            )
    return costs


def header_cost(table: Table) -> list[tuple[str, object]]:
    """What was read as the header, if that is a name and a cost."""
    name, amount = table.names[0], _AMOUNT.fullmatch(table.names[-1])
    return [(name, float(amount[1].replace(",", ".")))] if amount and name != "index" else []


def name_of(cell: object) -> str:
    """A workbook stores the name 850 as a number."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip()


def with_budget(constraints: Constraints, names: Sequence[str], costs: Costs, limit: float) -> Constraints:
    """Only a column that may be chosen needs a cost."""
    finder, forbidden = NameFinder(names, "--costs"), set(constraints.forbid)
    by_name = _by_name(finder, costs)
    needed = [name for index, name in enumerate(names) if index not in forbidden]
    absent = [name for name in needed if name not in by_name]
    if absent:
        unknown = [typed for typed, _ in costs if not finder.matches(typed)]
        beside = f" It does name {listed(unknown, 4)}, which the data lacks." if unknown else ""
        remedy = "Give a cost to each column that may be chosen, or name the others in --forbid or --exclude."
        raise InputError(f"there is no cost for {listed(absent)}.{beside}", remedy, "--costs")
    for name in needed:
        cost = by_name[name]
        if not isinstance(cost, Real) or not 0 <= float(cost) < math.inf:
            cause = f"the cost of {quoted(name)} is {cost}."
            raise InputError(cause, "Give it a finite number that is not negative.", "--costs")
    each = [0.0 if index in forbidden else by_name[name] for index, name in enumerate(names)]
    budget = Budget(np.array(each, np.float64), limit)
    within = constraints.within(budget)
    if within is not None:
        return within
    if constraints.include:
        spent = budget.spent(constraints.include)
        cause = f"{limit:g} is less than the {spent:g} that the columns of --include cost."
        raise InputError(cause, "Raise it, or include fewer.", "--budget")
    cheapest = min(needed, key=lambda name: budget.costs[names.index(name)])
    cause = f"{limit:g} is below every cost: the least is {by_name[cheapest]:g}, of {quoted(cheapest)}."
    raise InputError(cause, "Raise the budget.", "--budget")


def _by_name(finder: NameFinder, costs: Costs) -> Mapping[str, object]:
    """A blank cost is none. A name that the data lacks is passed over, so one list serves many tables."""
    by_name = dict[str, object]()
    for typed, cost in costs:
        if finder.matches(typed) and not (isinstance(cost, float) and math.isnan(cost)):
            name = finder.find(typed, "")
            if by_name.setdefault(name, cost) != cost:
                cause = f"{quoted(name)} has two costs, {by_name[name]} and {cost}."
                raise InputError(cause, "Keep one of them.", "--costs")
    return by_name
