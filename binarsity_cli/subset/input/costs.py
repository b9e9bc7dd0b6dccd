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
_COST = re.compile(r"-?\d+(\.\d*)?([eE][-+]?\d+)?")
_SHAPE = "Give it a row for each column of the data, with the name and then the cost."


def read_costs(table: Table) -> Costs:
    """Among more than two columns, the costs are those headed `cost`."""
    headed = [name for name in table.names if folded(name) == "cost"]
    if len(table.names) < 2 or (len(table.names) > 2 and not headed):
        cause = f"it has the columns {listed(table.names)}, which are not a name and a cost."
        raise InputError(cause, _SHAPE, table.name)
    cost = (headed or table.names)[-1]
    others = [other for other in table.names if other != cost]
    name = next((other for other in others if other != "index"), others[0])
    (spec,) = table.specs([cost], target=cost)
    if spec.kind != "number":
        raise InputError(f"{quoted(cost)} holds cells that are not numbers.", _SHAPE, table.name)
    costs = header_cost(table)
    for batch in table.batches([spec], keep=[name]):
        names = map(name_of, batch.kept[name].to_pylist())
        costs += zip(names, np.asarray(batch.columns[cost]).tolist(), strict=True)
    return costs


def header_cost(table: Table) -> list[tuple[str, object]]:
    """What was read as the header, if that is a name and a cost."""
    name, cost = table.names[0], table.names[-1].replace(",", ".")
    return [(name, float(cost))] if name != "index" and _COST.fullmatch(cost) else []


def name_of(cell: object) -> str:
    """A workbook stores the name 850 as a number."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip()


def with_budget(constraints: Constraints, names: Sequence[str], costs: Costs, limit: float) -> Constraints:
    """Only a column that may be chosen needs a cost. One that is too dear in any panel is forbidden."""
    by_name, forbidden = _by_name(names, costs), set(constraints.forbid)
    needed = [name for index, name in enumerate(names) if index not in forbidden]
    absent = [name for name in needed if name not in by_name]
    if absent:
        remedy = "Give a cost to each column that may be chosen, or name the others in --forbid or --exclude."
        raise InputError(f"there is no cost for {listed(absent)}.", remedy, "--costs")
    for name in needed:
        cost = by_name[name]
        if not isinstance(cost, Real) or not 0 <= float(cost) < math.inf:
            cause = f"the cost of {quoted(name)} is {cost}."
            raise InputError(cause, "Give it a finite number that is not negative.", "--costs")
    each = [0.0 if index in forbidden else by_name[name] for index, name in enumerate(names)]
    budget, include = Budget(np.array(each, np.float64), limit), list(constraints.include)
    if budget.left(include) < 0:
        cause = f"{limit:g} is less than the {budget.spent(include):g} that the columns of --include cost."
        raise InputError(cause, "Raise it, or include fewer.", "--budget")
    too_dear = set(np.flatnonzero(budget.costs > budget.left(include)).tolist()).difference(include)
    if len(too_dear) == len(needed):
        cheapest = min(too_dear, key=lambda index: (budget.costs[index], index))
        cause = f"{limit:g} is below every cost: the least is {budget.costs[cheapest]:g}"
        raise InputError(f"{cause}, of {quoted(names[cheapest])}.", "Raise the budget.", "--budget")
    return Constraints(constraints.include, tuple(sorted(forbidden | too_dear)), budget)


def _by_name(names: Sequence[str], costs: Costs) -> Mapping[str, object]:
    """A blank cost is none. A name that the data lacks is passed over, so one list serves many tables."""
    finder, by_name = NameFinder(names, "--costs"), dict[str, object]()
    for typed, cost in costs:
        if finder.matches(typed) and not (isinstance(cost, float) and math.isnan(cost)):
            name = finder.find(typed, "")
            if by_name.setdefault(name, cost) != cost:
                cause = f"{quoted(name)} has two costs, {by_name[name]} and {cost}."
                raise InputError(cause, "Keep one of them.", "--costs")
    return by_name
