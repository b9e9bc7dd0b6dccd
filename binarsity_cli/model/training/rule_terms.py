"""From the solver's rules over bin codes to terms over values."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from binarsity_cli.base.arrays import Indices, Vector
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.binning.saved import plain_numbers
from binarsity_cli.model.fitted.evidence import Evidence
from binarsity_cli.model.fitted.rules import RulesTerm, SavedCondition, SavedRule, SavedRules
from binarsity_cli.model.scoring.shared import recoding
from binarsity_cli.model.solver.problem import Point
from binarsity_cli.model.solver.rows import Rows
from binarsity_cli.model.solver.rules.block import RuleBlock
from binarsity_cli.model.solver.rules.clauses import Clause
from binarsity_cli.model.solver.shard import Shard
from binarsity_cli.model.training.evidence import as_in_terms


def rule_terms(
    point: Point,
    columns: Sequence[BinnedColumn],
    rows: Rows,
    evidence: Evidence,
    errors: Vector | None = None,
) -> list[RulesTerm]:
    """One for each set of columns, with its weightiest rule first. `errors` are by coefficient."""
    design, block = point.design, point.design.find(RuleBlock)
    if block is None:
        return []
    span, first_evidence = design.single.spans[block.kind], design.single.sum_spans[block.kind].start
    by_score = design.by_score(point.coefficients)[:, span]
    effects, sizes = as_in_terms(by_score), np.abs(by_score).max(axis=0)
    table_weight = float(design.steps.columns[0].counts.sum())

    by_set: dict[tuple[int, ...], dict[int, SavedRule]] = defaultdict(dict)
    for index in np.argsort(-sizes * block.scale, kind="stable")[: np.count_nonzero(sizes)].tolist():
        clauses, share = block.keys[index], float(block.shares[index])
        conditions = [_condition(columns[clause.column], clause) for clause in clauses]
        (weight,) = plain_numbers([float(f"{share * table_weight:.13g}")])
        rule = SavedRule(conditions, effects[index].tolist(), weight, share)
        if errors is not None and np.isfinite(errors[span][index]):
            rule.standard_error = float(errors[span][index])
        by_set[tuple(clause.column for clause in clauses)][first_evidence + index] = rule
    return [
        _term(numbers, columns, list(rules.values()), rows, evidence.take(list(rules)))
        for numbers, rules in sorted(by_set.items())
    ]


def _term(
    numbers: tuple[int, ...],
    table: Sequence[BinnedColumn],
    rules: list[SavedRule],
    rows: Rows,
    evidence: Evidence,
) -> RulesTerm:
    columns = [table[number] for number in numbers]
    special = tuple(getattr(column.bins, "specials", ()) for column in columns)
    specs = [column.spec for column in columns]
    saved = SavedRules(
        columns=specs, special=special if any(special) else (), importance=0, rules=rules, evidence=evidence
    )
    term = saved.term()
    cells = [
        cell_of_code[recoding(column.bins, coarse.bins)]
        for cell_of_code, column, coarse in zip(term.cell_of_code, columns, term.columns, strict=True)
    ]
    shape = term.table.shape[: len(columns)]
    counts = rows.total(_rows_by_cell, np.array(numbers), cells, shape)
    effects = term.table.reshape(len(counts), -1)
    centred = effects - np.average(effects, axis=0, weights=counts)
    saved.importance = float(np.average(np.abs(centred).mean(axis=1), weights=counts))
    if len(columns) == 2:
        saved.grid = tuple(tuple(plain_numbers(line)) for line in counts.reshape(shape))
    return term


def _rows_by_cell(shard: Shard, columns: Indices, cells: Sequence[Indices], shape: tuple[int, ...]) -> Vector:
    by_column = [table.take(codes) for table, codes in zip(cells, shard.codes.columns(columns), strict=True)]
    joint_cells = np.ravel_multi_index(by_column, shape)
    return np.bincount(joint_cells, shard.weights(None), int(np.prod(shape))).astype(float)


def _condition(column: BinnedColumn, clause: Clause) -> SavedCondition:
    bins = column.bins
    if clause.start == bins.missing_code:
        return SavedCondition(column.name, missing=True)
    if not isinstance(bins, Intervals):
        met = np.flatnonzero(clause.holds(np.arange(bins.size)))
        return SavedCondition(column.name, levels=tuple(bins.levels[code] for code in met))
    if clause.start >= bins.n_ordered:
        return SavedCondition(column.name, value=bins.specials[clause.start - bins.n_ordered])
    edges = [None, *plain_numbers(bins.cuts), None]
    return SavedCondition(column.name, edges[clause.start], edges[clause.stop])
