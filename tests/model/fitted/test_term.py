import csv
import io
import sqlite3
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from binarsity_cli import Model
from binarsity_cli.model.fitted.cases import Case, conditions
from binarsity_cli.model.fitted.term import Term


@dataclass
class Corner(Term):
    """2 where both columns are in their first bins."""

    kind, version, importance = "corner", 2, 1.0
    columns: tuple = ()

    def effect(self, codes, values):
        return 2.0 * (codes[0] == 0) * (codes[1] == 0)

    def cases(self, *, grouped=False):
        first = [own for column in self.columns for own in conditions(column) if own.codes == (0,)]
        return [Case(tuple(first), 2.0, 5, 0.5)]

    def saved(self):
        return {"kind": self.kind}


def test_the_first_condition_that_takes_a_value_has_its_code(build):
    column = build.steps("x", [0, 1.5], specials=(-9, 1.5)).column

    def takes(own, value):
        if own.kind == "interval":
            return own.upper is None or value < own.upper
        return np.isnan(value) if own.kind == "missing" else value in own.values

    values = np.array([-10, -9, 0, 1, 1.5, 2, np.nan])
    expected = [next(own.codes[0] for own in conditions(column) if takes(own, value)) for value in values]
    assert column.encode(values).tolist() == expected


def test_a_new_kind_of_term_is_scored_explained_and_exported(build):
    x, y = build.steps("x", [1], specials=(-9,)), build.levels("y", ["a", "b"])
    plain, model = Model(build.model(x, y)), Model(build.model(x, y, Corner((x.column, y.column))))
    data = pd.DataFrame({"x": [0, 0, 2, -9, None, 0], "y": ["a", "b", "a", "a", "a", None]})
    assert model.predict(data) - plain.predict(data) == pytest.approx([2, 0, 0, 0, 0, 0])
    assert model.columns == ["x", "y"] and "effect_x:y" in model.contributions(data)
    with closing(sqlite3.connect(":memory:")) as database:
        data.to_sql("data", database)
        np.testing.assert_allclose(
            pd.read_sql(model.explain("sql"), database).prediction, model.predict(data)
        )
    text = 'x < 1, except -9 and y = "a"'
    assert text in model.explain() and "x:y" in model.explain("html")
    assert text in [row["rule"] for row in csv.DictReader(io.StringIO(model.explain("csv")))]
    assert [own.to_dict()["format_version"] for own in (plain, model)] == [1, 2]
