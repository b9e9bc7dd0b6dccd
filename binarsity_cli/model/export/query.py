"""The model as one SQL query: for one database, or the same text for SQLite and DuckDB.

The prediction is the inverse link of the intercept plus one CASE for each term. Inner queries first read the
cells that cannot be compared as they are stored. A row gets what `predict` gives it, or NULL.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from sqlglot import exp, parse_one

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.model.export.cells import Cells
from binarsity_cli.model.export.dialects import DIALECTS, PORTABLE, Dialect
from binarsity_cli.model.export.literals import ZERO, double, identifier, string, table_parts
from binarsity_cli.model.export.nodes import (
    NULL,
    Sql,
    bracketed_sum,
    chain,
    choice,
    filled,
    listing,
    unless,
    written,
)
from binarsity_cli.model.export.query_points import card_columns, earned
from binarsity_cli.model.export.query_terms import addends
from binarsity_cli.model.families.links import LARGEST_SCORE, LOGIT
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.points import Scorecard
from binarsity_cli.model.scoring.rates import ASSUMED_EXPOSURE, rate_model

_ROOM = 50.0


def query(
    model: StepModel,
    table: str = "data",
    keep: Sequence[str] = (),
    dialect: str | None = None,
    points: Scorecard | None = None,
    rate: bool = False,
) -> str:
    model = rate_model(model) if rate else model
    for flag, names in (("--table", [table]), ("--keep", keep)):
        if not all(name.strip() for name in names):
            raise InputError("a name is empty.", "Pass the name as the database has it.", flag)
    if dialect is not None and dialect not in DIALECTS:
        raise InputError(f"{quoted(dialect)} is unknown.", f"Pass one of {listed([*DIALECTS])}.", "--dialect")
    engine = DIALECTS[dialect] if dialect else PORTABLE
    names = [*keep, *(spec.name for spec in model.specs)]
    for name in [table, *names, *model.target.labels] if dialect == "spark" else []:
        if "${" in name:
            raise InputError(f"Spark would read a variable in the name {quoted(name)}.", "Rename it.")
    alike = _alike([spec.name for spec in model.specs], engine)
    if alike:
        cause = f"the database cannot tell apart the columns {listed(alike)}."
        raise InputError(cause, "Rename them and fit again.")
    cells = Cells(model, table_parts(table), keep, engine)
    scored = (
        _classes(model, cells, engine) if model.target.labels else _single(model, cells, engine, points, rate)
    )
    return written(scored, engine) + "\n"


def _single(model: StepModel, cells: Cells, dialect: Dialect, card: Scorecard | None, is_rate: bool) -> Sql:
    """For a model of one score."""
    doubts = _doubts(model, cells)
    branches = [(doubt, NULL) for doubt in doubts]
    if model.exposure:  # Zero has no logarithm.
        branches.append((exp.EQ(this=cells.ordered[model.exposure.name].number, expression=ZERO), ZERO))
    selected = {"prediction": choice(branches, _mean(model, cells, dialect))}
    if is_rate:
        selected[ASSUMED_EXPOSURE] = double(1.0)
    if card is None:
        return _select(cells.kept, selected, cells.source())
    by_term = {f"points_{place}": sql for place, sql in enumerate(earned(card, cells), 1)}
    prediction, *points = (exp.column(name, "scored") for name in [*selected, *by_term])
    is_unscored = [exp.Is(this=prediction, expression=NULL)]
    outer = {name: unless(is_unscored, sql) for name, sql in card_columns(card, points, dialect).items()}
    return _over(cells, selected | by_term, {"prediction": prediction} | outer)


def _classes(model: StepModel, cells: Cells, dialect: Dialect) -> Sql:
    """An inner query gives each label's odds. Of equal odds, the earlier label is the prediction."""
    labels = model.target.labels
    inner = {f"odds_{place}": _mean(view, cells, dialect) for place, view in enumerate(model.by_class, 1)}
    inner["odds_1"] = unless(_doubts(model, cells), inner["odds_1"])
    odds = [exp.column(name, "scored") for name in inner]
    wins = [(exp.Is(this=odds[0], expression=NULL), NULL)]
    for index, label in enumerate(labels[:-1]):
        beats = [exp.GTE(this=odds[index], expression=other) for other in odds[index + 1 :]]
        wins.append((chain(exp.And, beats), string(label)))
    total, outer = filled("{0}", bracketed_sum(odds)), {"prediction": choice(wins, string(labels[-1]))}
    for name, label_odds in zip(_probability_names(labels, dialect), odds, strict=True):
        outer[name] = filled("{0} / {1}", label_odds, total)
    return _over(cells, inner, outer)


def _doubts(model: StepModel, cells: Cells) -> list[Sql]:
    """With the rows that `predict` refuses, where a query can only give NULL."""
    doubts = cells.doubts()
    for spec, least in ((model.exposure, 0.0), (model.offset, -math.inf)):
        if spec:
            doubts += [*cells.ordered[spec.name].missing_tests(), cells.ordered[spec.name].is_outside(least)]
    return doubts


def _as_seen(name: str, dialect: Dialect) -> str:
    """All that the engine keeps of a name. SQLite and DuckDB fold the case of ASCII letters alone."""
    encoded = name.encode("utf-8", "backslashreplace")[: dialect.longest_name]
    return (encoded.lower() if dialect.ignores_case else encoded).decode("utf-8", "ignore")


def _alike(names: Sequence[str], dialect: Dialect) -> list[str]:
    """The names that the engine would take for another of them."""
    counts = Counter(_as_seen(name, dialect) for name in set(names))
    return [name for name in names if counts[_as_seen(name, dialect)] > 1]


def _probability_names(labels: Sequence[str], dialect: Dialect) -> list[str]:
    """As in `predict`. If the engine would confuse two, each name has its label's place before the label."""
    names = [f"probability_{label}" for label in labels]
    if not _alike(names, dialect):
        return names
    return [f"probability_{place}_{label}" for place, label in enumerate(labels, 1)]


def _over(cells: Cells, inner: Mapping[str, Sql], outer: Mapping[str, Sql]) -> Sql:
    """A query of the `outer` columns, which find the `inner` ones in the table `scored`."""
    kept = {name: exp.Column(this=identifier(name), table="scored") for name in cells.kept}
    # As a subquery, DuckDB would take long to plan it under the reasons.
    name = exp.Identifier(this="inner_rows" if cells.table_name.lower() == "scores" else "scores")
    scores = _select(cells.kept, inner, cells.source())
    return filled(
        "WITH {0} AS (\n{1}\n)\n{2}", name, scores, _select(kept, outer, filled("{0} AS scored", name))
    )


def _select(kept: Mapping[str, Sql], selected: Mapping[str, Sql], source: Sql) -> Sql:
    for name in kept:
        if name.lower() in map(str.lower, selected):
            cause = f"the query has a column {quoted(name.lower())} of its own."
            raise InputError(cause, "Rename the table's.", "--keep")
    columns = [filled("{0} AS {1}", sql, identifier(name)) for name, sql in kept.items()]
    columns += [filled("{0} AS {1}", sql, _alias(name)) for name, sql in selected.items()]
    return filled("SELECT {0} FROM {1}", listing(columns, ",\n  "), source)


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
        if math.isfinite(limit) and (offset or sign * reach > limit - _ROOM):
            clips.append((beyond(this=score, expression=double(sign * limit)), double(sign * limit)))
    if dialect.clip and clips:
        return filled(dialect.clip, score, double(limit))
    return choice(clips, score)


def _mean(model: StepModel, cells: Cells, dialect: Dialect) -> Sql:
    score = filled(dialect.score, _score(model, cells, dialect))

    def with_score(node: Sql) -> Sql:
        if isinstance(node, exp.Literal):  # SQLite would take 1 / 2 for zero.
            return double(float(node.name))
        return score if isinstance(node, exp.Column) else node

    return parse_one(model.family.link.formula).transform(with_score, copy=False)
