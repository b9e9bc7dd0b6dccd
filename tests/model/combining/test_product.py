import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from binarsity_cli import InputError, Model, combine, load
from binarsity_cli.model.fitted.steps import Histogram
from binarsity_cli.tables.columns import ColumnSpec

pytestmark = pytest.mark.filterwarnings("ignore:.*no bin", "ignore:.*very differently")
PLACES = [-2.5, -1, 0, 0.1, 0.7, 1, 3, 40.25]
LEVELS = ["a", "b", "c", "d"]


def subsets(values, least=0, most=None):
    return st.lists(st.sampled_from(values), min_size=least, max_size=most, unique=True).map(sorted)


@st.composite
def terms(draw, build):
    """Of the columns x and area, with any bins; and perhaps rules over both, in either order."""
    knots, specials = draw(subsets(PLACES, 2)), draw(subsets([-9, 0, 0.5, 3], most=2))
    if draw(st.booleans()):
        x = build.ramps("x", knots, specials=specials, has_missing=draw(st.booleans()))
        x = replace(x, histogram=Histogram(np.array([0.0, 1.0]), np.ones(3), (-3, 50)))
    else:
        x = build.steps("x", knots[1:], specials=specials, has_missing=draw(st.booleans()))
    area = build.levels("area", draw(subsets(LEVELS, 1)), has_missing=draw(st.booleans()))
    chosen = [term for term in (x, area) if draw(st.integers(0, 4))]
    if len(chosen) == 2 and draw(st.booleans()):
        on_x = [
            {"lower": knots[1]},
            {"upper": knots[1]},
            {"missing": True},
            *({"value": v} for v in specials),
        ]
        rules = [(condition, {"levels": area.column.bins.levels[:1]}) for condition in on_x]
        order = draw(st.sampled_from([1, -1]))
        chosen.append(build.rules([x, area][::order], *(rule[::order] for rule in rules)))
    return chosen


def every_case():
    places = np.array([*PLACES, -9, 0.5])
    values = [*places, *np.nextafter(places, -np.inf), *(places + 0.03), -1e9, 1e9, np.nan]
    cells = [(value, area, 0.5) for value in values for area in [*LEVELS, "unseen", None]]
    return pd.DataFrame(cells, columns=["x", "area", "years"])


ROWS = every_case()


@settings(max_examples=20)
@given(st.data())
def test_a_combined_model_equals_the_product_of_its_parts(build, tmp_path, data):
    frequency, severity, loading = (
        Model(build.model(*data.draw(terms(build)), family=family, target=target, exposure=exposure))
        for family, target, exposure in [
            ("poisson", "claims", "years"),
            ("gamma", "cost", "claims"),
            ("tweedie", "loading", None),
        ]
    )
    claims = frequency.predict(ROWS)
    product = severity.predict(ROWS, exposure=claims) * loading.predict(ROWS)
    combine(combine(loading, frequency), severity, output=tmp_path / "tariff.json")
    tariff = load(tmp_path / "tariff.json")
    for model in (tariff, combine([severity, loading, frequency])):
        np.testing.assert_allclose(model.predict(ROWS), product, rtol=1e-12)
    with closing(sqlite3.connect(":memory:")) as database:
        ROWS.to_sql("data", database)
        in_sql = pd.read_sql(tariff.explain(dialect="sqlite"), database).prediction
    np.testing.assert_allclose(in_sql, product, rtol=1e-12)
    bins = tariff.bins(base="largest").query("kind != 'rules'")
    for suffix in ("", "_at_end") if "multiplier_at_end" in bins else ("",):
        of_parts = bins[[name for name in bins if name.endswith("]" + suffix)]].prod(axis=1, min_count=2)
        np.testing.assert_allclose(of_parts, bins["multiplier" + suffix], rtol=1e-12)
    assert "nan" not in tariff.explain("html").replace("dominant", "")


def test_lines_that_meet_in_the_parts_meet_in_the_product(build):
    parts = []
    for target, knots in (("claims", [0, 0.3, 0.7, 5]), ("cost", [0.1, 0.35, 1.1, 3])):
        term = build.ramps("x", knots, has_missing=False)
        joined = replace(term, end_effects=np.append(term.effects[1:], 0.1))
        parts.append(Model(build.model(joined, family="gamma", target=target)))
    (term,) = combine(parts).to_dict()["terms"]
    assert (term["cuts"], term["outer_knots"]) == ([0.1, 0.3, 0.35, 0.7, 1.1, 3], [0, 5])
    assert term["effects"][1:] == term["end_effects"][:-1]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (lambda build: build.model(family="gaussian"), "a gaussian model are no multipliers"),
        (lambda build: build.model(family="logistic"), "a logistic model are no multipliers"),
        (lambda build: build.model(family="cox"), "hazard ratios"),
        (lambda build: build.model(family="gamma", exposure="years"), "only one exposure"),
        (lambda build: build.model(family="gamma", exposure="n"), 'y for each unit of "n"'),
        (lambda build: build.model(family="gamma", target="years", exposure="claims"), "only one exposure"),
        (lambda build: replace(build.model(family="gamma"), offset=ColumnSpec("b", "number")), "one offset"),
        (
            lambda build: build.model(build.levels("x", ["1"]), family="gamma"),
            "as number in claims, and as text",
        ),
        (
            lambda build: build.model(build.steps("x", [1], decimal=","), family="gamma"),
            'differ in "decimal"',
        ),
        (lambda build: build.model(build.steps("X", [1]), family="gamma"), 'y calls it "X"'),
        (
            lambda build: build.model(build.levels("zip", ["12"]), family="gamma"),
            '"012" in claims is "12" in y',
        ),
        (lambda build: build.model(build.levels("job", ["a"]), family="gamma"), 'written as "n/a" in claims'),
    ],
)
def test_models_that_cannot_be_multiplied_are_refused(build, tmp_path, second, message):
    columns = build.steps("x", [2]), build.levels("zip", ["012"]), build.levels("job", ["a", "n/a"], False)
    first = build.model(*columns, family="poisson", target="claims", exposure="years")
    first = replace(first, offset=ColumnSpec("a", "number"))
    with pytest.raises(InputError, match=message):
        combine(Model(first), Model(second(build)), output=tmp_path / "out.json")
    assert not list(tmp_path.iterdir())


def test_rating_on_the_number_of_claims_is_warned_of(build):
    frequency = Model(build.model(family="poisson", target="claims"))
    with pytest.warns(UserWarning, match='y rates on "claims"'):
        combine(frequency, Model(build.model(build.steps("claims", [2]), family="gamma")))


def test_after_an_edit_the_parts_no_longer_explain_that_column(build, tmp_path):
    columns = build.steps("x", [2]), build.levels("area", LEVELS)
    document = combine([Model(build.model(*columns, family="gamma", target=name)) for name in "ab"]).to_dict()
    document["terms"][0] |= {"cuts": [3], "effects": [0.1, 0.2]}
    (tmp_path / "edited.json").write_text(json.dumps(document))
    known = load(tmp_path / "edited.json").bins().groupby("column").count()
    assert known["multiplier[a]"].to_dict() == {"area": 6, "x": 0}
    assert known["rows"].to_dict() == {"area": 5, "x": 0}
