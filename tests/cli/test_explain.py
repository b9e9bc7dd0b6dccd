import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def loans(binarsity):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"income": random.choice([40_000, 45_000, np.nan], 400), "same": 1})
    table["city"] = random.choice(["Köln", "Bonn", "Ulm"], 400)
    table["bad"] = random.random(400) < 0.1 + 0.6 * (table.income < 42_000) + 0.2 * (table.city == "Köln")
    table.to_csv("loans.csv", index=False)
    binarsity(
        "fit", "loans.csv", "--target", "bad", "--cuts", "income=42500", "--lambda", 0.02, "-o", "m.json"
    )
    return table


def test_the_table_shows_each_rule_with_its_share_and_odds_ratio(binarsity, loans):
    text = binarsity("explain", "m.json").out
    share, *_, effect, odds = next(
        line for line in text.split("\n") if line.startswith("income < 42500")
    ).split()[3:]
    assert share == f"{(loans.income < 42500).mean():.1%}"
    assert float(odds) == pytest.approx(np.exp(float(effect)), rel=2e-3)
    assert text.index("income >= 42500") < text.index("income is missing") < text.index('city = "Köln"')
    assert text.split()[-2:] == ["same", "constant"]


def test_the_query_of_a_fitted_model_matches_predict(binarsity, loans):
    binarsity("predict", "m.json", "loans.csv", "-o", "p.parquet")
    sql = binarsity("explain", "m.json", "--format", "sql").out
    assert sql.startswith("SELECT ") and ";" not in sql
    with closing(sqlite3.connect(":memory:")) as database:
        loans.to_sql("data", database)
        np.testing.assert_allclose(pd.read_sql(sql, database), pd.read_parquet("p.parquet"), rtol=1e-12)


def test_the_extension_picks_the_format_unless_one_is_given(binarsity, loans):
    starts = {"a.txt": "model ", "a.csv": "\ufeffcolumn,", "a.HTML": "<!DOCTYPE", "a.sql": "SELECT"}
    for name, start in starts.items():
        assert binarsity("explain", "m.json", "-o", name).out == ""
        assert Path(name).read_text("utf-8").startswith(start)
    binarsity("explain", "m.json", "-o", "a.txt", "--format", "sql")
    assert Path("a.txt").read_bytes() == Path("a.sql").read_bytes()


def test_bad_usage_is_refused_without_output(binarsity, loans):
    for arguments, message in [
        (["-o", "a.pdf"], '".pdf" names no format'),
        (["--table", "t", "-o", "a.csv"], "--table does not go with --format csv"),
        (["--keep", "id"], "--keep does not go with --format table"),
        (["--table", "", "-o", "a.sql"], "--table: a name is empty"),
        (["--keep", "", "-o", "a.sql"], "--keep: a name is empty"),
        (["--keep", "prediction", "-o", "a.sql"], "of its own"),
        (["--format", "sql", "-o", "m.json"], "overwrite an input"),
    ]:
        outcome = binarsity("explain", "m.json", *arguments, status=2)
        assert message in outcome.err and not outcome.out and not list(Path().glob("a.*"))


def test_the_summary_the_text_and_the_page_count_the_same_steps(binarsity, loans):
    summary = binarsity("fit", "loans.csv", "--target", "bad", "--lambda", 0.02, "-o", "m.json").err
    steps = json.loads(Path("m.json").read_text())["fit"]["binarsity"]
    for text in (summary, binarsity("explain", "m.json").out):
        assert re.search(rf"^steps +{steps}$", text, re.MULTILINE)
    assert f"<dt>steps</dt><dd>{steps}</dd>" in binarsity("explain", "m.json", "--format", "html").out


@pytest.mark.parametrize("command", ["binarize", "predict", "evaluate", "explain", "oracle-check"])
def test_help_shows_a_placeholder_for_each_flag_and_no_type(binarsity, command):
    flags = [line for line in binarsity(command, "--help").out.splitlines() if re.match(r"\W*--\w", line)]
    assert flags and not any(re.search(r"<\w", line) for line in flags)
