"""The `costs` of `select_columns`, from a dict, a series or a table."""

import hashlib
from collections.abc import Mapping

from binarsity_cli.api.inputs import Data, is_path, opened, warn
from binarsity_cli.api.listener import Listener, listening
from binarsity_cli.base.errors import InputError
from binarsity_cli.subset.input.costs import REMEDY, Costs, header_cost, name_of, read_costs
from binarsity_cli.tables.options import ReadOptions

_CHECKSUM_DIGITS = 12


def given_costs(costs: Data) -> Costs:
    if getattr(costs, "shape", ())[1:] == (1,) and hasattr(costs, "iloc"):
        costs = costs.iloc[:, 0]  # Its index has the names.
    if isinstance(costs, Mapping) or (getattr(costs, "ndim", 0) == 1 and hasattr(costs, "items")):
        return [(name_of(name), cost) for name, cost in costs.items()]
    doubts: list[str] = []
    try:
        options = ReadOptions(keep_index=is_path(costs))
        with listening(Listener()), opened(costs, options, warn=doubts.append) as table:
            read, has_header = read_costs(table), not header_cost(table)
    except InputError as error:
        if is_path(costs):
            remedy = REMEDY if "--" in error.remedy else error.remedy
            raise InputError(error.cause, remedy, error.place) from error
        raise InputError(error.cause, "Pass a dict of costs by name.", "--costs") from error
    for doubt in doubts:
        if has_header or "--no-header" not in doubt:
            warn(f"in --costs, {doubt.partition(' Pass ')[0]} {REMEDY}")
    return read


def costs_checksum(costs: Costs) -> str:
    """Of the names and costs, in any order and from any format."""
    lines = sorted(f"{name}\t{cost}".removesuffix(".0") for name, cost in costs)
    return hashlib.sha256(ascii(lines).encode()).hexdigest()[:_CHECKSUM_DIGITS]
