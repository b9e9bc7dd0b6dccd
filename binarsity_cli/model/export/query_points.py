"""A scorecard's points and reasons in SQL."""

from sqlglot import exp

from binarsity_cli.model.export.cells import Cells
from binarsity_cli.model.export.dialects import Dialect
from binarsity_cli.model.export.literals import ZERO, string, whole
from binarsity_cli.model.export.nodes import Sql, bracketed_sum, filled, listing
from binarsity_cli.model.export.query_terms import addends
from binarsity_cli.model.scoring.points import Scorecard


def earned(card: Scorecard, cells: Cells) -> list[Sql]:
    """A row's points from each of the card's terms."""
    by_term = ([addend.sql for addend in addends(term, cells, whole)] or [ZERO] for term in card.terms)
    return [parts[0] if len(parts) == 1 else bracketed_sum(parts) for parts in by_term]


def card_columns(card: Scorecard, points: list[Sql], dialect: Dialect) -> dict[str, Sql]:
    """`points` stand for what is `earned`. Reasons repeat them, so there they should be names."""
    columns = {"points": bracketed_sum([whole(card.base), *points])} if card.has_total else {}
    losses = [
        filled(
            dialect.loss,
            exp.Sub(this=whole(card.best_points[place - 1]), expression=term_points),
            whole(place),
            string(term.name),
        )
        for place, (term, term_points) in enumerate(zip(card.terms, points, strict=True), 1)
    ]
    rows = filled("\n    {0}", listing(losses, dialect.losses_joined_by + "\n    "))
    for rank, name in enumerate(card.reason_names):
        columns[name] = filled(dialect.reason, rows, whole(rank)) if losses else exp.Null()
    return columns
