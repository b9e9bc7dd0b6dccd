"""The model as one SQL query, the same text for SQLite and DuckDB."""

from collections.abc import Sequence

from sqlglot import exp, parse_one
from sqlglot.generator import Generator

from binarsity_cli.base.errors import InputError
from binarsity_cli.model.export.literals import double, identifier, table_parts
from binarsity_cli.model.export.query_terms import (
    Sql,
    addends,
    as_number,
    bracketed_sum,
    chain,
    choice,
    with_exposure,
)
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.shared import whole_levels

_EXPOSURE_ROOM = 50.0


def query(model: StepModel, table: str = "data", keep: Sequence[str] = ()) -> str:
    for flag, names in (("--table", [table]), ("--keep", keep)):
        if not all(name.strip() for name in names):
            raise InputError("a name is empty.", "Pass the name as the database has it.", flag)
    if any(name.lower() == "prediction" for name in keep):
        raise InputError('the query has a column "prediction" of its own.', "Rename the table's.", "--keep")
    parts = table_parts(table)
    # Without its table, SQLite would read the name of an absent column as a string.
    names = [*keep, *(spec.name for spec in model.specs)]
    cells = {name: exp.Column(this=identifier(name), table=parts[-1]) for name in names}
    for spec in model.specs:
        cells[spec.name].meta["truths"] = spec.truths
    prediction = _mean(model.family.link.formula, _score(model, cells))
    if model.exposure:
        prediction = with_exposure(prediction, model.exposure, cells[model.exposure.name])
    selected = [*map(cells.get, dict.fromkeys(keep)), exp.Alias(this=prediction, alias="prediction")]
    select = exp.Select(expressions=selected).from_(exp.Table(this=chain(exp.Dot, parts)), copy=False)
    return _Writer().generate(select, copy=False) + "\n"


def _score(model: StepModel, cells: dict[str, Sql]) -> Sql:
    wholes = whole_levels(model.terms)
    effects = [addend for term in model.terms for addend in addends(term, cells, wholes)]
    offset = [exp.Ln(this=as_number(cells[model.exposure.name]))] if model.exposure else []
    score = bracketed_sum([double(model.intercept), *(addend.sql for addend in effects), *offset])
    # `predict` clips the score. Engines share no name for LEAST, so that repeats the sum, and is written
    # only for a model that can come near the limit.
    clips, limit = [], model.family.link.limit
    for beyond, sign, extreme in ((exp.GT, 1, max), (exp.LT, -1, min)):
        reach = model.intercept + sum(extreme(addend.values) for addend in effects)
        if sign * reach > limit - _EXPOSURE_ROOM:
            clips.append((beyond(this=score, expression=double(sign * limit)), double(sign * limit)))
    return choice(clips, score)


def _mean(formula: str, score: Sql) -> Sql:
    def filled(node: Sql) -> Sql:
        if isinstance(node, exp.Literal):  # SQLite would take 1 / 2 for zero.
            return double(float(node.name))
        return score if isinstance(node, exp.Column) else node

    return parse_one(formula).transform(filled, copy=False)


class _Writer(Generator):
    """A line for each branch. It indents as it goes, since a literal may hold line ends of its own."""

    depth = 1

    def case_sql(self, expression: exp.Case) -> str:
        self.depth += 1
        lines = [f"CASE {self.sql(expression, 'this')}".rstrip()]
        lines += [f"WHEN {self.sql(own.this)} THEN {self.sql(own, 'true')}" for own in expression.args["ifs"]]
        lines.append(f"ELSE {self.sql(expression, 'default')} END")
        self.depth -= 1
        return ("\n  " + "  " * self.depth).join(lines)

    def add_sql(self, expression: exp.Add) -> str:
        right = self.sql(expression.right)
        return self.sql(expression.left) + ("\n  + " if "\n" in right else " + ") + right

    def strposition_sql(self, expression: exp.StrPosition) -> str:
        return self.func("INSTR", expression.this, expression.args["substr"])

    def cast_sql(self, expression: exp.Cast, safe_prefix: str | None = None) -> str:
        if "text" not in expression.meta:  # All the cuts of a column share one cast.
            expression.meta["text"] = super().cast_sql(expression, safe_prefix)
        return expression.meta["text"]

    def datatype_sql(self, expression: exp.DataType) -> str:
        is_double = expression.this == exp.DataType.Type.DOUBLE
        return "DOUBLE PRECISION" if is_double else super().datatype_sql(expression)
