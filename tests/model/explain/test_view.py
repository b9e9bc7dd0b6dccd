"""Each bin's evidence, a base level and the workbook."""

import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from binarsity_cli import Model
from binarsity_cli.tables.columns import ColumnSpec
from tests.policies import FEATURES, fit, policies, predict, term

DATA = policies()


def bins(binarsity, *flags):
    return pd.read_csv(io.StringIO(binarsity("explain", "model.json", "--format", "csv", *flags).out))


def rows_of(line):
    values = DATA[line.column]
    if line.kind == "interval":
        return values.notna() & ~(values < line.lower) & ~(values >= line.upper)
    return values.isna() if line.kind == "missing" else values == line.value


@pytest.mark.parametrize("flags", ["lapsed", "paid --family tweedie --exposure years"])
def test_the_evidence_of_each_bin_is_that_of_its_training_rows(binarsity, flags):
    target, *more = flags.split()
    frame = DATA[[*FEATURES, "weight", target, *more[3:]]]
    _, outcome = fit(binarsity, frame, target, "--weight", "weight", "--max-steps", 6, "--lambda", 0, *more)
    y, fitted = DATA[target] if more else DATA.lapsed == "yes", predict(binarsity, DATA).prediction
    lines, values = bins(binarsity).query("rows > 0"), {}
    for line in lines.itertuples():
        weight = DATA.weight * rows_of(line)
        size = weight @ DATA.years if more else weight.sum()
        expected = weight.sum(), weight @ (y > 0), weight @ y / size, weight @ fitted / size
        assert (line.rows, line.events, line.observed_rate, line.fitted_rate) == pytest.approx(expected)
        if not more:
            good, bad = (weight @ own / (DATA.weight @ own) for own in (~y, y))
            assert line.woe == pytest.approx(np.log(good / bad))
            values[line.column] = values.get(line.column, 0) + (good - bad) * np.log(good / bad)
    for name in values.keys() - {"region"}:
        assert lines.information_value[lines.column == name].iloc[0] == pytest.approx(values[name])
    assert len(lines) > 6 and f"({DATA.weight @ fitted / (DATA.weight @ y):.1%})" in outcome.err


def test_relativities_against_the_largest_bin_multiply_to_the_prediction(binarsity):
    frame = DATA[["age", "income", "years", "claims"]]
    fit(
        binarsity,
        frame,
        "claims",
        *["--family", "poisson", "--exposure", "years", "--lambda", "0.03", "--shape", "steps"],
    )
    lines = bins(binarsity, "--base", "largest")
    product = DATA.years * lines.multiplier[0]
    for line in lines[1:].itertuples():
        product *= np.where(rows_of(line), line.multiplier, 1)
    assert list(product) == pytest.approx(list(predict(binarsity, DATA).prediction))
    assert (lines.multiplier[lines[1:].groupby("column").exposure.idxmax()] == 1).all()


def test_the_base_rate_of_a_model_with_an_offset_says_that_it_leaves_the_offset_out(build):
    model = replace(build.model(family="logistic", intercept=0.0), offset=ColumnSpec("old", "number"))
    assert "gets 0.5, at an offset of 0\n" in Model(model).explain(base="largest")


def test_a_workbook_holds_the_cards_numbers_and_keeps_text_as_text(binarsity, build):
    names = ["=1+1", "<r><t>x</t></r>", "007", "https://example.com", "{=A1}"]
    Model(build.model(*(build.steps(name, [1]) for name in names), family="logistic")).save("model.json")
    binarsity("explain", "model.json", "--points", 600, "-o", "card.xlsx")
    sheet = openpyxl.load_workbook("card.xlsx")["Scorecard"]
    assert not any(cell.data_type == "f" or cell.hyperlink for row in sheet.iter_rows() for cell in row)
    header, *rows = sheet.values
    card, lines = pd.DataFrame(rows, columns=header), bins(binarsity, "--points", 600)
    assert set(card.column[1:]) == set(names) and list(card.points) == list(lines.points)
    assert list(card.effect) == pytest.approx(list(lines.effect), rel=1e-14)


def test_a_cut_moved_by_hand_takes_its_columns_evidence_with_it(binarsity):
    model, _ = fit(binarsity, DATA[["age", "income", "lapsed"]], "lapsed", "--max-steps", 3, "--lambda", 0)
    term(model, "age")["cuts"][0] -= 2
    Path("model.json").write_text(json.dumps(model))
    assert set(bins(binarsity).dropna(subset="woe").column) == {"income"}
