"""The forms in which a Python caller may give an argument, and the remedies for those that are refused."""

import datetime
import inspect
import pickle

import numpy as np
import pandas
import pytest
from sklearn.model_selection import GroupKFold

import binarsity_cli
from binarsity_cli import Binarizer, BinarsityClassifier, ColumnSelector, InputError, Model, fit

QUICK = {"strength": 0.01, "bins": 8, "threads": 1}
FUNCTIONS = [getattr(binarsity_cli, name) for name in binarsity_cli.__all__] + list(vars(Model).values())
SWITCHES = [
    (function, name)
    for function in filter(inspect.isfunction, FUNCTIONS)
    for name, parameter in inspect.signature(function).parameters.items()
    if isinstance(parameter.default, bool) or name == "header"
]


def test_no_switch_takes_text():
    assert {"center", "contributions", "keep_index"} < {name for _, name in SWITCHES}
    for function, name in SWITCHES:
        with pytest.raises(InputError, match=f"`{name}`: 'no' is not True or False"):
            function(**{name: "no"})


def test_nor_does_a_switch_of_an_estimator_or_a_config_file(loans, tmp_path):
    (tmp_path / "fit.toml").write_text('keep-identifiers = "false"')
    X = loans[["age", "rate"]]
    for call in (
        lambda: fit(loans, "bad", config=tmp_path / "fit.toml"),
        lambda: BinarsityClassifier(options={"keep_identifiers": "false"}).fit(X, loans.bad),
        lambda: ColumnSelector(center="false").fit(X),
        lambda: Binarizer(sparse_output="false").fit(X),
    ):
        with pytest.raises(InputError, match="'false' is not True or False"):
            call()


def test_a_rival_and_segments_may_be_arrays_or_a_model(models, loans):
    model, rival = models["card"], models["rules"]
    table = loans.assign(against=rival.predict(loans))
    expected = model.evaluate(table, against="against", by="job")
    assert model.evaluate(loans, against=rival, by=loans.job) == expected
    assert model.evaluate(loans, against=table.against.to_numpy(), by="job") == expected
    assert model.drift(loans, by=loans.job) == model.drift(loans, by="job")
    with pytest.raises(InputError, match="same label"):
        model.evaluate(loans, against=fit(loans, "bad", positive=0, columns="age", **QUICK))


def test_several_horizons_give_a_column_each(models, loans):
    model = models["survival"]
    expected = np.column_stack([model.survival(loans, time) for time in (0.5, 2)])
    assert np.array_equal(model.survival(loans, [0.5, 2]), expected)


def test_a_duration_may_be_a_cut_a_horizon_or_iso_text(loans):
    table = pandas.DataFrame(
        {"wait": pandas.to_timedelta(loans.age, "D"), "time": pandas.to_timedelta(loans.time, "D")}
    ).assign(died=loans.died)
    cuts = [pandas.Timedelta(days=35, hours=12), np.timedelta64(48 * 24, "h")]
    model = fit(table, "time", event="died", unpenalized="wait", cuts={"wait": cuts}, **QUICK)
    assert {35.5, 48} <= set(model.bins()["lower"].dropna().astype(float))
    for horizon in (datetime.timedelta(hours=36), np.timedelta64(36, "h")):
        assert np.array_equal(model.survival(table, horizon), model.survival(table, 1.5))
    expected = model.predict([{"wait": datetime.timedelta(days=days)} for days in (20, 40, 35.5)])
    assert np.array_equal(model.predict({"wait": ["P20D", "PT960H", "P35DT12H"]}), expected)


def test_an_exposure_may_be_one_number_or_another_column(models, loans):
    model = models["claims"]
    expected = model.predict(loans.assign(years=2))
    assert np.array_equal(model.predict(loans.drop(columns="years"), exposure=2), expected)
    assert np.array_equal(model.predict(loans.assign(term=2), exposure="term"), expected)


def test_a_series_is_a_table_and_an_integer_a_label(loans):
    expected = fit(loans[["age", "bad"]], "bad", **QUICK).predict(loans)
    assert np.array_equal(fit(loans.age, loans.bad, **QUICK).predict(loans.age), expected)
    numbered = loans[["age", "bad"]].set_axis([0, 1], axis=1)
    assert np.array_equal(fit(numbered, 1, **QUICK).predict(numbered), expected)


def test_columns_that_interact_may_be_tuples(loans):
    as_tuple, as_text = (
        fit(loans[["age", "job", "bad"]], "bad", interact=[pair], **QUICK)
        for pair in (("age", "job"), "age:job")
    )
    assert as_tuple.to_dict() == as_text.to_dict()


def test_an_estimator_scores_records(loans):
    X = loans[["age", "job"]]
    estimator = BinarsityClassifier(strength=0.01, bins=8).fit(X, loans.bad)
    records = X.iloc[:2, ::-1].to_dict("records")
    assert np.array_equal(estimator.predict_proba(records), estimator.predict_proba(X[:2]))
    assert np.array_equal(estimator.predict_proba(records[0]), estimator.predict_proba(X[:1]))


def test_a_pickled_explanation_can_be_saved(models, tmp_path):
    explanation = models["card"].explain(points=600)
    copy = pickle.loads(pickle.dumps(explanation))
    explanation.save(tmp_path / "first.csv")
    copy.save(tmp_path / "second.csv")
    assert copy == explanation
    assert (tmp_path / "first.csv").read_bytes() == (tmp_path / "second.csv").read_bytes()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda model, rows: binarsity_cli.binarize(rows, use_bins=model),
            "`use_bins`: .* Model is not a path",
        ),
        (lambda model, rows: model.score(rows, points=[600]), "`points`: .* not a number"),
        (lambda model, rows: model.score(rows, horizon=datetime.timedelta(1)), "not fitted on durations"),
        (lambda model, rows: model.predict(rows.assign(age=[[1]] * len(rows))), "Give each cell one"),
        (lambda model, rows: model.predict(rows[["age", "age"]]), r"its own name\.$"),
        (lambda _, rows: fit(rows, "bad", seed=None), "`seed`: None is not allowed"),
        (lambda _, rows: fit(rows, "bad", config={"bins": 4}), r"`config`: .*\n.*\*\*options"),
        (lambda _, rows: fit(rows, "bad", cuts={"age": ["x"]}), r'`cuts=\{"age": \[18, 25.5, 65\]\}`'),
        (lambda _, rows: fit(rows, "bad", strength=1, folds=3), '`strength="cv"` or `strength="cv-1se"`'),
        (lambda _, rows: BinarsityClassifier(n_jobs=0).fit(rows[["age"]], rows.bad), "^`n_jobs`: 0"),
        (lambda _, rows: BinarsityClassifier(cv=GroupKFold(2)).fit(rows[["age"]], rows.bad), "Pass `groups`"),
        (lambda *_: binarsity_cli.reconstruct(__file__, {}), "written by `binarsity select-columns -o`"),
    ],
)
def test_a_refusal_has_a_remedy_that_python_can_follow(models, loans, call, message):
    with pytest.raises(InputError, match=message):
        call(models["card"], loans)
