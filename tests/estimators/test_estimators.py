import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from binarsity_cli import Binarizer, BinarsityClassifier, BinarsityRegressor, ColumnSelector, InputError

ESTIMATORS = [
    BinarsityRegressor(cv=2, bins=16),
    BinarsityClassifier(cv=2, bins=16),
    Binarizer(),
    ColumnSelector(),
]


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": random.normal(size=200).round(1), "kind": random.choice(["a", "b", None], 200)}
    )
    frame["y"] = 2.0 * (frame.x > 0) + (frame.kind == "a") + random.normal(size=200) / 2
    return frame


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_scikit_learns_checks_pass(estimator):
    estimator_checks.check_estimator(estimator)
    name = type(estimator).__name__
    estimator_checks.check_dataframe_column_names_consistency(name, estimator)
    if hasattr(estimator, "transform"):
        estimator_checks.check_transformer_get_feature_names_out_pandas(name, estimator)
        estimator_checks.check_set_output_transform_pandas(name, estimator)


def test_the_regressor_shares_its_model_file_with_the_command(binarsity, table):
    table = table.assign(y=np.exp(table.y), years=np.linspace(1, 2, 200))
    table.to_parquet("t.parquet")
    binarsity("fit", "t.parquet", "--target", "y", "--family", "gamma", "--exposure", "years", "-o", "c.json")
    features = table.drop(columns="y")
    regressor = BinarsityRegressor(family="gamma", exposure="years").fit(features, table.y)
    regressor.save("e.json")
    saved = json.loads(Path("e.json").read_text())
    assert saved.pop("estimator")["names"] == list(features)
    assert saved == json.loads(Path("c.json").read_text())
    loaded = pickle.loads(pickle.dumps(BinarsityRegressor.load("c.json")))
    assert loaded.get_params() == regressor.get_params()
    np.testing.assert_array_equal(loaded.predict(table), regressor.predict(features))
    with pytest.raises(InputError, match="cannot hold a gamma model"):
        BinarsityClassifier.load("c.json")


@pytest.mark.parametrize(("low", "high"), [(2, 10), (False, True), ("good", "bad"), ("no", "Yes")])
def test_a_loaded_classifier_has_the_commands_labels(binarsity, table, low, high):
    table["y"] = np.where(table.y > 1, high, low)
    table.to_csv("t.csv", index=False)
    binarsity("fit", "t.csv", "--target", "y", "--positive", high, "--lambda", 0.02, "-o", "m.json")
    scored = pd.read_csv(io.StringIO(binarsity("predict", "m.json", "t.csv").out)).prediction
    features = table.drop(columns="y")
    for classifier in (
        BinarsityClassifier.load("m.json"),
        BinarsityClassifier(strength=0.02).fit(features, table.y),
    ):
        assert classifier.classes_.tolist() == sorted([low, high])
        probability = classifier.predict_proba(features)[:, int(high > low)]
        np.testing.assert_allclose(probability, scored, atol=1e-6)
        np.testing.assert_array_equal(classifier.predict(features), np.where(scored > 0.5, high, low))


@pytest.mark.parametrize("labels", [("NA", "x"), ("1", "1.0"), ("10", "9"), ("2024-01-01", "2025-01-01")])
def test_labels_that_the_reader_would_change_are_still_classes(table, labels):
    y = np.where(table.x > 0, *labels)
    assert BinarsityClassifier(strength=0.01).fit(table[["x"]], y).score(table[["x"]], y) == 1


@pytest.mark.parametrize(
    "splitter",
    [TimeSeriesSplit(3), ShuffleSplit(3, train_size=0.5, test_size=0.3, random_state=0), GroupKFold(3)],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_validation_uses_exactly_the_rows_of_each_split(splitter):
    """The path ends near lambda zero, where a split's model is the two means of its training rows."""
    random = np.random.default_rng(0)
    x, groups = random.integers(0, 2, 90), np.arange(90) // 10
    weight, y = random.integers(0, 3, 90), 1000 * x + random.normal(size=90) + groups
    regressor = BinarsityRegressor(cv=splitter).fit(x[:, None], y, weight, groups)
    validation = regressor.model_.to_dict()["validation"]
    spread = np.sqrt(np.cov(x, fweights=weight, ddof=0))
    losses, weights = [], []
    for trained, held_out in splitter.split(x, y, groups):
        (variance, covariance), _ = np.cov(x[trained], y[trained], fweights=weight[trained], ddof=0)
        slope = (covariance - validation["lambda"][-1] * spread) / variance
        intercept = np.average(y[trained] - slope * x[trained], weights=weight[trained])
        losses += list((y - intercept - slope * x)[held_out] ** 2 / 2)
        weights += list(weight[held_out])
    assert validation["loss"][-1] == pytest.approx(np.average(losses, weights=weights), rel=1e-4)


@pytest.mark.parametrize("splits", [[], [([], [1, 2])], [([1, 2], [])]])
def test_empty_splits_are_refused(table, splits):
    splits = [tuple(np.array(side, int) for side in split) for split in splits]
    with pytest.raises(InputError, match="split"):
        BinarsityRegressor(cv=splits).fit(table[["x"]], table.y)


def test_a_grid_search_over_a_pipeline_finds_the_setting_that_keeps_the_signal(table):
    features = table[["x"]].assign(copy=2 * table.x, other=np.cos(np.arange(200)))
    pipeline = make_pipeline(ColumnSelector(2), BinarsityRegressor()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"binarsityregressor__strength": [9.0, 0.05]}, cv=2).fit(
        features, table.y
    )
    assert search.best_params_ == {"binarsityregressor__strength": 0.05} and search.best_score_ > 0.5
    assert search.best_estimator_[0].get_feature_names_out()[-1] == "other"


@pytest.mark.filterwarnings("ignore:.*no bin")
@pytest.mark.parametrize("form", ["onehot", "codes"])
def test_the_binarizer_gives_the_commands_table_and_bins_file(binarsity, table, form):
    features, new = table[["x", "kind"]], pd.DataFrame({"x": [np.nan, 0, 99], "kind": ["a", "new", None]})
    features.to_parquet("t.parquet")
    new.to_parquet("new.parquet")
    binarsity("binarize", "t.parquet", "--bins", 4, "--save-bins", "c.json")
    written = binarsity("binarize", "new.parquet", "--use-bins", "c.json", "--format", form).out
    binarizer = Binarizer(bins=4).fit(features)
    binarizer.save("e.json")
    assert Path("e.json").read_bytes() == Path("c.json").read_bytes()
    for own in (binarizer, Binarizer.load("c.json")):
        own.set_params(format=form, sparse_output=False).set_output(transform="pandas")
        pd.testing.assert_frame_equal(
            own.transform(new), pd.read_csv(io.StringIO(written)), check_dtype=False
        )


def test_the_binarizer_feeds_a_linear_model(table):
    pipeline = make_pipeline(Binarizer(bins=8), LogisticRegression()).fit(
        table[["x", "kind"]], table.x.abs() > 1
    )
    assert pipeline.score(table[["x", "kind"]], table.x.abs() > 1) > 0.85


def test_a_selector_rebuilds_the_columns_that_it_dropped():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(5 + random.normal(size=(30, 2)) @ random.normal(size=(2, 6)), columns=list("abcdef"))
    selector = ColumnSelector(2, center=True).fit(frame[:20])
    few = selector.transform(frame[20:])
    by_name = frame[20:][selector.get_feature_names_out()[::-1]]
    for measured in (few, by_name):
        assert selector.inverse_transform(measured) == pytest.approx(frame[20:].to_numpy())
    assert selector.inverse_transform([[np.nan, np.nan]])[0] == pytest.approx(frame[:20].mean().to_numpy())
    for wrong in (few[:, :1], by_name.rename(columns=str.upper)):
        with pytest.raises(InputError, match="that transform gives"):
            selector.inverse_transform(wrong)


@pytest.mark.parametrize("estimator", [BinarsityRegressor, BinarsityClassifier])
def test_a_partial_dependence_draws_no_warning_of_drift(estimator, recwarn):
    from sklearn.inspection import partial_dependence

    features = np.random.default_rng(0).normal(size=(400, 2))
    fitted = estimator(strength=0.02).fit(features, (features.sum(axis=1) > 0).astype(int))
    recwarn.clear()
    partial_dependence(fitted, features, [0], grid_resolution=5)
    assert not recwarn
    with pytest.warns(UserWarning, match="PSI"):
        fitted.model_.predict(features * [0, 1])


def test_a_loaded_binarizer_refuses_a_wider_array(tmp_path):
    array = np.random.default_rng(0).normal(size=(30, 3))
    fitted = Binarizer(bins=3, format="codes").fit(array[:, :2])
    fitted.save(tmp_path / "bins.json")
    loaded = Binarizer.load(tmp_path / "bins.json").set_params(format="codes")
    np.testing.assert_array_equal(loaded.transform(array[:, :2]), fitted.transform(array[:, :2]))
    np.testing.assert_array_equal(
        loaded.transform(pd.DataFrame(array[:, :2])), fitted.transform(array[:, :2])
    )
    with pytest.raises(ValueError, match="X has 3 features"):
        loaded.transform(array)
