"""A tariff from a frequency and a severity, and the price of a risk that has no exposure yet."""

import io
import json
import re
import sqlite3
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from binarsity_cli import InputError, combine, fit, load, predict
from tests.policies import table


@pytest.fixture(scope="module")
def book():
    random, size = np.random.default_rng(0), 3000
    rows = pd.DataFrame(
        {
            "age": random.integers(18, 80, size),
            "area": random.choice(["north", "south", "west"], size),
            "value": random.uniform(0, 50, size).round(1),
            "years": random.uniform(0.2, 1, size),
        }
    )
    rows["claims"] = random.poisson(rows.years * np.exp(0.5 * (rows.area == "west") - rows.age / 80))
    rows["cost"] = random.gamma(5 * rows.claims, 100 * np.exp(rows.value / 50 + 0.5 * (rows.age > 60)))
    return rows.assign(mean_cost=rows.cost / rows.claims)


@pytest.fixture(scope="module")
def frequency(book):
    return fit(
        book, "claims", columns=["age", "area"], family="poisson", exposure="years", strength=0.01, bins=8
    )


@pytest.fixture(scope="module")
def severity(book):
    return fit(
        book, "cost", columns=["age", "value"], family="gamma", exposure="claims", strength=0.01, bins=12
    )


@pytest.fixture
def tariff(binarsity, book, frequency, severity):
    frequency.save("frequency.json")
    severity.save("severity.json")
    book.to_csv("book.csv", index=False)
    book[["age", "area", "value"]].to_csv("quotes.csv", index=False)
    binarsity("combine", "severity.json", "frequency.json", "-o", "tariff.json")
    return load("tariff.json")


def test_the_tariff_is_claims_times_the_cost_of_one(binarsity, tariff, book, frequency, severity):
    premium = frequency.predict(book) * severity.predict(book, exposure=1)
    scored = table(binarsity("predict", "tariff.json", "book.csv", "--contributions"))
    np.testing.assert_allclose(scored.prediction, premium, rtol=1e-12)
    np.testing.assert_allclose(np.exp(scored.drop(columns="prediction").sum(axis=1)), premium, rtol=1e-12)
    saved = json.loads(Path("tariff.json").read_text())
    assert (saved["format_version"], saved["target"]["name"], saved["exposure"]["name"]) == (
        3,
        "cost",
        "years",
    )
    assert [part["name"] for part in saved["parts"]] == ["frequency", "severity"]
    assert combine("severity.json", "frequency.json").to_dict() == saved
    assert (
        "overwrite"
        in binarsity("combine", "severity.json", "frequency.json", "-o", "severity.json", status=2).err
    )
    assert "two models" in binarsity("combine", "severity.json", "-o", "one.json", status=2).err


def test_a_mean_cost_weighted_by_claims_gives_the_same_tariff(book, frequency):
    options = {"columns": ["area"], "family": "gamma", "strength": 0}
    tariff = combine(frequency, fit(book, "cost", exposure="claims", **options))
    weighted = combine(fit(book, "mean_cost", weight="claims", **options), frequency)
    np.testing.assert_allclose(weighted.predict(book), tariff.predict(book), rtol=1e-5)
    with pytest.raises(InputError, match=r"claims \* mean_cost(?s:.*)Name the column"):
        weighted.evaluate(book)
    measured = weighted.evaluate(book, book.cost)["measures"]
    assert measured == pytest.approx(tariff.evaluate(book)["measures"], rel=1e-3)


def test_every_size_that_the_table_shows_is_a_count_of_the_portfolio(tariff, book):
    bins = tariff.bins().query("kind in ('interval', 'level')")
    assert "observed_rate" not in bins and bins.query("column == 'value'").rows.isna().all()
    known = bins.dropna(subset="rows").fillna({"lower": -np.inf, "upper": np.inf})
    for line in known.itertuples():
        cells = book[line.column]
        is_in = cells == line.value if line.kind == "level" else cells.between(line.lower, line.upper, "left")
        assert line.rows == is_in.sum()
        assert np.isnan(line.exposure) or line.exposure == pytest.approx(book.years[is_in].sum())
    assert set(known.column) == {"age", "area"} and known.exposure.count() >= 3


def test_a_rating_page_leads_with_the_base_rate_and_plots_multipliers(tariff, frequency):
    for model in (tariff, frequency):
        page, base = model.explain("html", base="largest"), model.bins(base="largest").multiplier[0]
        name, value = re.search("<dt>(.*?)</dt><dd>(.*?)</dd>", page).groups()
        assert (name, float(value)) == ("base rate for each unit of years", pytest.approx(base, rel=1e-4))
        assert ">multiplier</text>" in page and ">effect</text>" not in page
    header, base, *_ = openpyxl.load_workbook(io.BytesIO(tariff.explain("xlsx")))["Rating table"].values
    base = dict(zip(header, base, strict=True))
    assert base["multiplier"] == pytest.approx(base["frequency"] * base["severity"])


def test_drift_is_that_of_the_portfolio_and_a_refit_takes_the_bins(binarsity, tariff):
    whole, part = (
        binarsity("drift", name, "book.csv", "--json") for name in ("tariff.json", "frequency.json")
    )
    assert json.loads(whole.out)["columns"] == json.loads(part.out)["columns"]
    assert 'no training counts of "value"' in whole.err
    binarsity("fit", "book.csv", "--target", "cost", "--bins-from", "tariff.json", "-o", "refit.json")
    refit = load("refit.json")
    assert refit.to_dict()["family"] == "tweedie" and set(refit.bins().rule) == set(tariff.bins().rule)


def test_without_an_exposure_a_prediction_is_a_rate_and_says_so(binarsity, tariff, book):
    quotes, rates = book[["age", "area", "value"]], tariff.predict(book, exposure=1)
    expected = pd.DataFrame({"prediction": rates, "assumed_exposure": 1.0})
    absent = binarsity("predict", "tariff.json", "quotes.csv")
    assert 'no column "years", so each prediction is the rate' in absent.err
    database = sqlite3.connect(":memory:")
    quotes.to_sql("data", database)
    for scored in (
        table(absent),
        table(binarsity("predict", "tariff.json", "book.csv", "--rate")),
        tariff.score(quotes),
        tariff.score(quotes.iloc[0].to_dict()),
        pd.read_sql(binarsity("explain", "tariff.json", "--dialect", "sqlite", "--rate").out, database),
    ):
        pd.testing.assert_frame_equal(scored, expected[: len(scored)], check_dtype=False, rtol=1e-12)
    assert np.array_equal(tariff.predict(quotes), rates)
    assert np.array_equal(predict(tariff, book, rate=True), rates)
    assert tariff.predict(quotes.iloc[0].to_dict()) == pytest.approx(rates[:1], rel=1e-12)
    assert list(tariff.score(quotes[:0])) == list(expected)


@pytest.mark.parametrize("name", ["yaers", "year", "years_insured", "Exposure"])
def test_a_misspelt_exposure_does_not_pass_for_an_absent_one(tariff, book, name):
    rows = book[["age", "area", "value"]].assign(**{name: 0.5})
    for score in (tariff.predict, tariff.score):
        for data in (rows, rows.iloc[0].to_dict()):
            with pytest.raises(InputError, match=f'"{name}" looks like it'):
                score(data)


def test_an_exposure_is_still_needed_where_a_rate_could_pass_for_a_total(tariff, book):
    renamed = book.rename(columns={"years": "term"})
    with pytest.warns(UserWarning, match='If it is among "term"'):
        tariff.predict(renamed)
    with pytest.raises(InputError, match='no column "years"'):
        tariff.evaluate(renamed)
    with pytest.raises(InputError, match='no key "years"'):
        tariff.predict([book.iloc[0].to_dict(), renamed.iloc[0].to_dict()])
