"""The model as one SQL query: for one database, or the same text for SQLite and DuckDB."""

import math
from collections.abc import Mapping, Sequence

from sqlglot import exp, parse_one

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.model.export.dialects import DIALECTS, PORTABLE, Dialect
from binarsity_cli.model.export.literals import double, identifier, number, string, table_parts
from binarsity_cli.model.export.nodes import Sql, bracketed_sum, chain, choice, filled, listing, written
from binarsity_cli.model.export.query_points import card_columns, earned
from binarsity_cli.model.export.query_terms import Cells, addends, with_exposure
from binarsity_cli.model.families.links import LARGEST_SCORE, LOGIT
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.points import Scorecard

_EXPOSURE_ROOM = 50.0


def query(
    model: StepModel,
    table: str = "data",
    keep: Sequence[str] = (),
    dialect: str | None = None,
    points: Scorecard | None = None,
) -> str:
    for flag, names in (("--table", [table]), ("--keep", keep)):
        if not all(name.strip() for name in names):
            raise InputError("a name is empty.", "Pass the name as the database has it.", flag)
    if dialect is not None and dialect not in DIALECTS:
        raise InputError(f"{quoted(dialect)} is unknown.", f"Pass one of {listed([*DIALECTS])}.", "--dialect")
    own, parts = DIALECTS[dialect] if dialect else PORTABLE, table_parts(table)
    names = [*keep, *(spec.name for spec in model.specs)]
    for name in [table, *names, *model.target.labels] if dialect == "spark" else []:
        if "${" in name:
            raise InputError(f"Spark would read a variable in the name {quoted(name)}.", "Rename it.")
    # Without its table, SQLite would read the name of an absent column as a string.
    columns = {name: exp.Column(this=identifier(name), table=parts[-1]) for name in names}
    cells = Cells(model, columns, own)
    kept, source = {name: columns[name] for name in keep}, exp.Table(this=chain(exp.Dot, parts))
    hint = own.hint * any(spec.kind in ("month", "date", "datetime") for spec in model.specs)
    if model.target.labels:
        return written(_classes(model, cells, own, kept, source, hint), own) + "\n"
    prediction = _mean(model.family.link.formula, filled(own.score, _score(model, cells, own)))
    if model.exposure:
        prediction = with_exposure(prediction, cells.ordered[model.exposure.name])
    if model.offset:  # Which `predict` refuses, where a query can only give NULL.
        cell = cells.ordered[model.offset.name]
        is_finite = exp.Between(this=cell.number, low=number("-1e308"), high=number("1e308"))
        refused = [*cell.missing_tests(), *cell.unreadable_tests(), exp.Not(this=is_finite)]
        prediction = choice([(test, exp.Null()) for test in refused], prediction)
    selected = {"prediction": prediction}
    if points and points.reasons:
        by_term = {f"points_{place}": sql for place, sql in enumerate(earned(points, cells), 1)}
        source = filled("(\n{0}\n) AS scored", _select(kept, selected | by_term, source))
        kept = {name: exp.Column(this=identifier(name), table="scored") for name in keep}
        prediction, *named = (exp.column(name, "scored") for name in [*selected, *by_term])
        selected = {"prediction": prediction} | card_columns(points, named, own)
    elif points:
        selected |= card_columns(points, earned(points, cells), own)
    return written(_select(kept, selected, source, hint), own) + "\n"


def _classes(
    model: StepModel, cells: Cells, dialect: Dialect, kept: Mapping[str, Sql], source: Sql, hint: str
) -> Sql:
    """An inner query gives each label's odds. Of equal odds, the earlier label is the prediction."""
    labels = model.target.labels
    inner = {
        f"odds_{place}": _mean(model.family.link.formula, filled(dialect.score, _score(own, cells, dialect)))
        for place, own in enumerate(model.by_class, 1)
    }
    odds = [exp.column(name, "scored") for name in inner]
    wins = [
        (
            chain(exp.And, [exp.GTE(this=odds[at], expression=other) for other in odds[at + 1 :]]),
            string(label),
        )
        for at, label in enumerate(labels[:-1])
    ]
    total, selected = filled("{0}", bracketed_sum(odds)), {"prediction": choice(wins, string(labels[-1]))}
    selected |= {
        f"probability_{label}": filled("{0} / {1}", own, total)
        for label, own in zip(labels, odds, strict=True)
    }
    outer = {name: exp.Column(this=identifier(name), table="scored") for name in kept}
    return _select(outer, selected, filled("(\n{0}\n) AS scored", _select(kept, inner, source)), hint)


def _select(kept: Mapping[str, Sql], selected: Mapping[str, Sql], source: Sql, hint: str = "") -> Sql:
    for name in kept:
        if name.lower() in map(str.lower, selected):
            cause = f"the query has a column {quoted(name.lower())} of its own."
            raise InputError(cause, "Rename the table's.", "--keep")
    named = listing((filled("{0} AS {1}", sql, _alias(name)) for name, sql in selected.items()), ",\n  ")
    return filled(f"SELECT {hint}{{0}} FROM {{1}}", listing([*kept.values(), named]), source)


def _alias(name: str) -> Sql:
    return identifier(name) if name.startswith("probability_") else exp.Identifier(this=name)


def _score(model: StepModel, cells: Cells, dialect: Dialect) -> Sql:
    effects = [addend for term in model.terms for addend in addends(term, cells)]
    offset = [exp.Ln(this=cells.ordered[model.exposure.name].number)] if model.exposure else []
    offset += [cells.ordered[model.offset.name].number] if model.offset else []
    score = bracketed_sum([double(model.intercept), *(addend.sql for addend in effects), *offset])
    # `predict` clips the score, and most engines stop if EXP overflows. The clip is written only for a model
    # that can come near the limit. Without a dialect it repeats the sum, as engines share no name for LEAST.
    link = model.family.link
    limit = LARGEST_SCORE if link is LOGIT and dialect.clip else link.limit
    clips = []
    for beyond, sign, extreme in ((exp.GT, 1, max), (exp.LT, -1, min)):
        reach = model.intercept + sum(extreme(addend.values) for addend in effects)
        if sign * reach > limit - _EXPOSURE_ROOM:
            clips.append((beyond(this=score, expression=double(sign * limit)), double(sign * limit)))
    if dialect.clip and (clips or offset) and math.isfinite(limit):
        return filled(dialect.clip, score, double(limit))
    return choice(clips, score)


def _mean(formula: str, score: Sql) -> Sql:
    def with_score(node: Sql) -> Sql:
        if isinstance(node, exp.Literal):  # SQLite would take 1 / 2 for zero.
            return double(float(node.name))
        return score if isinstance(node, exp.Column) else node

    return parse_one(formula).transform(with_score, copy=False)
