import numpy as np
import pandas
import pytest
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

from binarsity_cli import BinarsityRegressor, BinarsitySurvival, InputError, fit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def patients():
    rng, n = np.random.default_rng(2), 240
    X = pandas.DataFrame({"age": rng.integers(30, 90, n), "stage": rng.integers(1, 4, n)})
    lifetime, censoring = (
        rng.exponential(np.exp(-1.5 * (X["age"] > 60) - 0.5 * X["stage"])),
        rng.exponential(1, n),
    )
    return X, pandas.DataFrame({"time": np.minimum(lifetime, censoring), "died": lifetime < censoring})


@pytest.fixture(scope="module")
def estimator(patients):
    return BinarsitySurvival(strength=0.02, bins=8).fit(*patients)


def test_it_is_the_model_of_the_function(patients, estimator):
    X, y = patients
    model = fit(X.join(y), "time", event="died", strength=0.02, bins=8)
    assert np.array_equal(estimator.predict(X), model.predict(X))
    assert np.array_equal(estimator.predict_survival(X, [0.1, 0.3])[:, 1], model.survival(X, 0.3))


def test_y_may_be_a_frame_an_array_or_a_structured_array_in_either_order(patients, estimator):
    X, y = patients
    swapped = y[["died", "time"]]
    for other in (y.to_numpy(float), y.to_numpy(), swapped, swapped.to_records(index=False)):
        assert np.array_equal(clone(estimator).fit(X, other).predict(X), estimator.predict(X))


@pytest.mark.parametrize("weighted", [False, True])
def test_the_score_is_the_share_of_concordant_pairs(patients, estimator, weighted):
    X, y = patients
    risk, time = estimator.predict(X), y["time"].to_numpy()
    weight = 1.0 + np.arange(len(X)) % 3 * weighted
    comparable = np.outer(weight * y["died"], weight) * (time[:, None] < time)
    concordant = (risk[:, None] > risk) + 0.5 * (risk[:, None] == risk)
    expected = (comparable * concordant).sum() / comparable.sum()
    assert estimator.score(X, y, weight if weighted else None) == pytest.approx(expected, abs=1e-12)


def test_a_search_over_a_pipeline_prefers_a_model_to_none(patients):
    pipeline = make_pipeline(SimpleImputer(), BinarsitySurvival(bins=8))
    search = GridSearchCV(pipeline, {"binarsitysurvival__strength": [10, 0.02]}, cv=2).fit(*patients)
    assert search.cv_results_["mean_test_score"][0] == 0.5 and search.best_score_ > 0.65


def test_a_saved_estimator_keeps_its_strata_and_is_no_regressor(patients, tmp_path):
    X, y = patients
    fitted = BinarsitySurvival(strata="stage", bins=4, cv=KFold(2)).fit(X, y)
    fitted.save(tmp_path / "m.json")
    loaded = BinarsitySurvival.load(tmp_path / "m.json")
    assert loaded.strata == "stage" and loaded.score(X, y) == fitted.score(X, y)
    assert np.array_equal(loaded.predict_survival(X, 0.2), fitted.predict_survival(X, 0.2))
    with pytest.raises(InputError, match="cannot hold a cox model"):
        BinarsityRegressor.load(tmp_path / "m.json")


def test_an_uncertain_event_and_a_lone_time_are_refused(patients):
    X, y = patients
    with pytest.raises(InputError, match="`positive`"):
        BinarsitySurvival().fit(X, y.assign(died=np.where(y["died"], "x", "y")))
    with pytest.raises(InputError, match="needs two"):
        BinarsitySurvival().fit(X, y["time"])


def test_an_option_that_is_no_parameter_is_named_as_a_key_of_options():
    X, y = pandas.DataFrame({"day": ["01/02/2020", "03/04/2020"] * 30}), [0.0, 1.5, 0.5, 2.5] * 15
    with pytest.raises(InputError, match=r'`options\["date_order"\]="dmy"`'):
        BinarsityRegressor().fit(X, y)
    assert BinarsityRegressor(strength=0, options={"date_order": "dmy"}).fit(X, y).model_.columns == ["day"]
    with pytest.raises(InputError, match="does not belong"):
        BinarsityRegressor(options={"bins": 4}).fit(X, y)
