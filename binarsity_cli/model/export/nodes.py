"""Building expressions, and writing them in a dialect.

Expressions share their nodes, which keeps a large query quick to build. Copy one before you change it.
"""

import math
from collections.abc import Iterable
from functools import reduce
from typing import Any

from sqlglot import exp
from sqlglot.generator import Generator

from binarsity_cli.model.export.dialects import Dialect

Sql = Any
"""An expression. Their base class differs between releases of sqlglot."""

NULL: Sql = exp.Null()
_LONGEST_SUM = 50
"""Engines refuse an expression 1,000 deep, and a flat sum is as deep as it is long."""


def filled(template: str, *operands: Sql) -> Sql:
    """A template is ours. Users' text comes only as an operand."""
    return exp.Anonymous(this=template, expressions=list(operands))


def listing(items: Iterable[Sql], between: str = ", ") -> Sql:
    operands = list(items)
    return filled(between.join(f"{{{place}}}" for place in range(len(operands))), *operands)


def chain(operator: type[exp.Binary], operands: Iterable[Sql]) -> Sql:
    return reduce(lambda left, right: operator(this=left, expression=right), operands)


def choice(branches: Iterable[tuple[Sql, Sql]], otherwise: Sql, subject: Sql = None) -> Sql:
    """A branch is what follows WHEN, and what follows THEN."""
    ifs = [exp.If(this=test, true=result) for test, result in branches]
    if subject is None and isinstance(otherwise, exp.Case) and otherwise.this is None:
        ifs, otherwise = ifs + otherwise.args["ifs"], otherwise.args["default"]
    return exp.Case(this=subject, ifs=ifs, default=otherwise) if ifs else otherwise


def unless(doubts: Iterable[Sql], result: Sql) -> Sql:
    """NULL if any of these tests holds."""
    return choice([(test, NULL) for test in doubts], result)


def bracketed_sum(items: list[Sql]) -> Sql:
    """A short sum adds in the order of `predict`, and so rounds as it does."""
    if len(items) > _LONGEST_SUM:
        step = max(_LONGEST_SUM, math.ceil(len(items) / _LONGEST_SUM))
        items = [bracketed_sum(items[start : start + step]) for start in range(0, len(items), step)]
    return exp.Paren(this=chain(exp.Add, items))


def written(query: Sql, dialect: Dialect) -> str:
    writer = _Writer()
    writer.target = dialect
    return writer.generate(query, copy=False)


class _Writer(Generator):
    """A line for each branch. It indents as it goes, since a literal may hold line ends of its own."""

    target: Dialect
    depth = 1

    def case_sql(self, expression: exp.Case) -> str:
        self.depth += 1
        lines = [f"CASE {self.sql(expression, 'this')}".rstrip()]
        for branch in expression.args["ifs"]:
            lines.append(f"WHEN {self.sql(branch.this)} THEN {self.sql(branch, 'true')}")
        lines.append(f"ELSE {self.sql(expression, 'default')} END")
        self.depth -= 1
        return ("\n  " + "  " * self.depth).join(lines)

    def add_sql(self, expression: exp.Add) -> str:
        right = self.sql(expression.right)
        return self.sql(expression.left) + ("\n  + " if "\n" in right else " + ") + right

    def anonymous_sql(self, expression: exp.Anonymous) -> str:
        if "{" not in expression.this:
            return super().anonymous_sql(expression)
        if "text" not in expression.meta:  # All the cuts of a column share one reading of its cell.
            expression.meta["text"] = expression.this.format(*map(self.sql, expression.expressions))
        return expression.meta["text"]

    def literal_sql(self, expression: exp.Literal) -> str:
        return self.target.string(expression.this) if expression.is_string else expression.this

    def identifier_sql(self, expression: exp.Identifier) -> str:
        mark = self.target.quote
        return mark + expression.this.replace(mark, 2 * mark) + mark if expression.quoted else expression.this
