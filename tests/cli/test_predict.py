from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.policies import FEATURES, fit, policies, predict, table

DATA = policies()
FLAGS = "--family", "poisson", "--exposure", "years", "--lambda", 0.02, "--shape", "steps"


@pytest.fixture
def model(binarsity):
    return fit(binarsity, DATA[[*FEATURES[:3], "claims", "years"]].assign(flat=1), "claims", *FLAGS)[0]


def test_columns_are_found_by_name_and_unused_ones_are_not_needed(binarsity, model):
    shuffled = DATA[["years", "region", "cost", "income", "age"]]
    shuffled.to_parquet("score.parquet")
    binarsity("predict", "model.json", "score.parquet", "-o", "out.parquet")
    assert pd.read_parquet("out.parquet").equals(predict(binarsity, DATA))
    assert predict(binarsity, DATA.iloc[[17]]).prediction[0] == predict(binarsity, DATA).prediction[17]


def test_contributions_sum_to_the_linear_score_and_exposure_multiplies(binarsity, model):
    scored = predict(binarsity, DATA, "--contributions")
    assert np.exp(scored.drop(columns="prediction").sum(axis=1)).to_numpy() == pytest.approx(
        scored.prediction
    )
    assert scored[["effect_age", "effect_income", "effect_region"]].mean().tolist() == pytest.approx(
        [0] * 3, abs=1e-12
    )
    assert scored.prediction.sum() == pytest.approx(DATA.claims.sum())
    for factor in (0, 3):
        scaled = predict(binarsity, DATA.assign(years=factor * DATA.years)).prediction
        assert scaled.to_numpy() == pytest.approx(factor * scored.prediction, abs=0, rel=1e-12)


def test_values_outside_the_training_range_fall_in_the_end_bins(binarsity, model):
    rows = pd.DataFrame(
        {"age": [18, -5, -np.inf, 79, 500, np.inf], "income": 1, "region": "east", "years": 1}
    )
    assert predict(binarsity, rows).prediction.round(12).value_counts().tolist() == [3, 3]


def test_values_without_a_bin_get_the_average_effect_and_one_counted_warning(binarsity, model):
    Path("new.csv").write_text(
        "age,income,region,years\n,9000,moon,1\n40,2e4,moon,1\n50,3e4,,1\n25,4e4,south,1\n"
    )
    outcome = binarsity("predict", "model.json", "new.csv", "--contributions")
    scored = table(outcome)
    assert (scored.effect_region == 0).tolist() == [True, True, True, False]
    assert (scored.effect_age == 0).tolist() == [True, False, False, False]
    (warning,) = outcome.err.splitlines()
    assert warning.startswith(
        'warning: 4 cells have no bin: 2 with an unseen level in "region" (such as "moon")'
    )


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        (DATA.drop(columns="age"), [], '"age"'),
        (DATA.assign(years=DATA.years.where(DATA.index != 300, -1)), [], 'line 302, column "years"'),
        (DATA.assign(prediction=1), ["--keep", "prediction"], "--keep"),
    ],
)
def test_refusals_leave_no_output(binarsity, model, rows, flags, message):
    rows.to_csv("score.csv", index=False)
    assert message in binarsity("predict", "model.json", "score.csv", "-o", "out.csv", *flags, status=2).err
    assert not Path("out.csv").exists()


def test_an_empty_row_is_a_case_among_features_and_padding_beside_a_target(binarsity):
    fit(binarsity, DATA[["age", "cost"]].assign(flat=1), "cost", "--lambda", 0.1)
    for header, n_rows in (("age,flat", 3), ("age,cost", 2)):
        Path("rows.csv").write_text(f"{header}\n20,1\n,\n50,1\n")
        assert len(table(binarsity("predict", "model.json", "rows.csv"))) == n_rows


def test_threads_change_neither_the_rows_nor_the_warnings(binarsity, model, monkeypatch):
    rows = DATA[[*FEATURES[:3], "years"]].assign(age=DATA.age + 100)
    rows.loc[::100, "region"] = [f"new {at}" for at in range(len(rows[::100]))]
    rows.to_parquet("score.parquet")
    whole = binarsity("predict", "model.json", "score.parquet", "--threads", 1)
    monkeypatch.setattr("binarsity_cli.tables.limits.BATCH_ROWS", 64)
    split = binarsity("predict", "model.json", "score.parquet", "--threads", 3)
    assert (split.out, split.err) == (whole.out, whole.err)
    assert f'{len(rows[::100])} with an unseen level in "region" (such as "new 0"' in split.err
    assert "every value is above the training range" in split.err
