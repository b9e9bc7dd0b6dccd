"""An estimator that was saved and loaded answers as it did before."""

import json

import numpy as np
import pandas as pd
import pytest

from binarsity_cli import Binarizer, BinarsityClassifier, BinarsityRegressor, fit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X = np.column_stack([np.arange(120) % 6, np.ones(120)])


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["none", "severe"]),
        np.array(["10", "9"]),
        np.array(["10", "9", "100"], object),
        np.array(["Yes", "no"]),
        np.array(["True", "False"]),
        np.array(["NA", "EU"]),
        np.array(["1.0", "1", " a"]),
        np.array(["2024-01-01", "$5", "007"]),
        np.array([True, False]),
        np.array([10, 9], np.int8),
        np.array([1.0, -1.0, 0.0], np.float32),
        np.array([2**53 + 1, 2**53]),
    ],
    ids=str,
)
def test_labels_keep_their_values_type_and_order(tmp_path, labels):
    y = labels[X[:, 0].astype(int) * len(labels) // 6]
    fitted = BinarsityClassifier(strength=0.01).fit(X, y)
    fitted.save(path := tmp_path / "m.json")
    loaded = BinarsityClassifier.load(path)
    for estimator in (fitted, loaded):
        assert estimator.classes_.tolist() == sorted(labels.tolist())
        assert estimator.classes_.dtype == labels.dtype
        assert estimator.predict(X).tolist() == y.tolist()
        assert estimator.classes_[estimator.predict_proba(X).argmax(axis=1)].tolist() == y.tolist()
    assert np.array_equal(loaded.predict_proba(X), fitted.predict_proba(X))
    if labels.dtype.kind in "UO":
        document = json.loads(path.read_text())
        saved = document.get("labels") or [document["negative"], document["positive"]]
        assert set(map(str.lower, saved)) == set(map(str.lower, labels))


def test_the_command_evaluates_a_classifier_by_its_labels_and_gives_no_points_on_a_guess(binarsity):
    frame = pd.DataFrame({"x": X[:, 0], "harm": np.where(X[:, 0] < 3, "none", "severe")})
    frame.to_csv("a.csv", index=False)
    BinarsityClassifier(strength=0.01).fit(frame[["x"]], frame.harm).save("m.json")
    assert json.loads(binarsity("evaluate", "m.json", "a.csv", "--json").out)["measures"]["auc"] == 1
    assert "--positive" in binarsity("explain", "m.json", "--points", 600, status=2).err


def test_a_loaded_estimator_refuses_an_array_of_another_width(tmp_path):
    path, wider = tmp_path / "m.json", np.column_stack([np.arange(120), X])
    for fitted in (BinarsityRegressor(strength=0.01).fit(X, X[:, 0]), fit(X, X[:, 0], strength=0.01)):
        fitted.save(path)
        assert np.array_equal(BinarsityRegressor.load(path).predict(X), fitted.predict(X))
        with pytest.raises(ValueError, match="X has 3 features"):
            BinarsityRegressor.load(path).predict(wider)


def test_a_loaded_estimator_takes_a_frame_by_name_and_an_array_by_position(tmp_path):
    frame = pd.DataFrame(X, columns=["dose", "one"])
    fitted = BinarsityRegressor(strength=0.01).fit(frame, X[:, 0])
    fitted.save(tmp_path / "m.json")
    loaded = BinarsityRegressor.load(tmp_path / "m.json")
    assert loaded.feature_names_in_.tolist() == ["dose", "one"]
    for data in (frame.assign(more=1).iloc[:, ::-1], X):
        assert np.array_equal(loaded.predict(data), fitted.predict(frame))
    with pytest.raises(ValueError, match="X has 1 features"):
        loaded.predict(X[:, :1])


@pytest.mark.parametrize("names", [["name", "dose", "one"], ["dose", "one"]])
def test_a_loaded_binarizer_takes_a_frame_by_name_and_an_array_by_position(tmp_path, names):
    frame = pd.DataFrame({"name": [f"n{row}" for row in range(120)], "dose": X[:, 0], "one": X[:, 1]})
    frame = frame[names]
    Binarizer().fit(frame).save(tmp_path / "bins.json")
    loaded = Binarizer.load(tmp_path / "bins.json").set_params(format="codes")
    for data in (frame.iloc[:, ::-1], frame.to_numpy()):
        assert loaded.transform(data).tolist() == [[dose, 0] for dose in X[:, 0]]
    with pytest.raises(ValueError, match="X has 1 features"):
        loaded.transform(X[:, :1])
