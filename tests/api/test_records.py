"""One record has a way of its own through the model. It must agree with a table of that row."""

import copy
import datetime
import json
import pickle
import warnings

import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from binarsity_cli import InputError, fit

ASKED = {
    "card": {"points": 600, "reasons": 3},
    "rules": {"points": 500, "pdo": 40, "reasons": 7},
    "claims": {"keep": "job"},
    "labels": {},
    "survival": {"horizon": 1.0},
}
ABSENT = st.sampled_from([None, np.nan, pandas.NA, "", "NA"])
DAYS = st.dates(datetime.date(2021, 12, 1), datetime.date(2024, 1, 31))
RECORDS = st.fixed_dictionaries(
    {
        "age": st.integers(15, 90)
        | st.integers(15, 90).map(str)
        | ABSENT
        | st.sampled_from([900, np.int8(40)]),
        "debt": st.floats(0, 5) | ABSENT | st.sampled_from([-999, "-999", "1.5", "$2,500", np.float32(1.6)]),
        "job": st.sampled_from(["clerk", " nurse ", "=cook", "7", 7, 7.0, "07", "pilot", True]) | ABSENT,
        "day": DAYS
        | DAYS.map(str)
        | DAYS.map(pandas.Timestamp)
        | st.sampled_from([None, pandas.NaT, "3 May 2023"]),
        "rate": st.sampled_from([0.69, 0.7, np.float32(0.7), "0.7", "70%", 0.25, None]),
        "fleet": st.sampled_from([0, 1, True, False, "yes", np.True_, 1.0]),
        "years": st.sampled_from([0, 0.5, 2, "1.5"]),
    }
)


def scored(model, data, options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        table = model.score(data, contributions=True, **options)
    return table, sorted(str(warning.message) for warning in caught)


@settings(max_examples=40)
@given(record=RECORDS, name=st.sampled_from(list(ASKED)))
def test_a_record_is_scored_and_warned_of_as_a_table_of_that_row(models, record, name):
    table, table_warnings = scored(models[name], {key: [value] for key, value in record.items()}, ASKED[name])
    alone, warnings_alone = scored(models[name], record, ASKED[name])
    assert list(alone) == list(table) and warnings_alone == table_warnings
    computed = [column for column in table if column != "job"]
    pandas.testing.assert_frame_equal(alone[computed], table[computed], check_exact=True)


@pytest.mark.parametrize("name", ASKED)
def test_training_rows_score_alike_one_by_one_and_as_a_list(models, loans, name):
    model, rows = models[name], loans[:60]
    records = rows.to_dict("records")
    expected = model.predict(rows)
    assert np.array_equal(np.concatenate([model.predict(record) for record in records]), expected)
    assert np.array_equal(model.predict(records), expected)
    assert np.array_equal(model.predict(rows.iloc[7]), expected[7:8])
    assert np.array_equal(
        model.predict({key.upper(): value for key, value in records[7].items()}), expected[7:8]
    )


@pytest.fixture(scope="module")
def timed():
    """A column of each kind of time, and a model with an effect of each."""
    rng, n = np.random.default_rng(0), 300
    moments = pandas.Timestamp("2022-01-01") + pandas.to_timedelta(rng.integers(0, 6e10, (3 * n)), "ms")
    table = pandas.DataFrame(
        {
            "moment": moments[:n].tz_localize("Asia/Tokyo"),
            "month": moments[n : 2 * n].strftime("%Y-%m"),
            "clock": moments[2 * n :].time,
            "wait": pandas.to_timedelta(rng.integers(0, 4e8, n), "ms"),
        }
    )
    return table, fit(table, table.rank().sum(axis=1), strength=0.01, bins=8, threads=1)


@pytest.mark.filterwarnings("ignore:.*no bin")
def test_times_in_a_record_are_read_as_in_a_table(timed):
    table, model = timed
    assert sorted(model.columns) == sorted(table)
    records = table[:10].to_dict("records") + json.loads(
        table[:10].to_json(orient="records", date_format="iso")
    )
    month_start = pandas.Timestamp("2023-01-01 03:00+09:00")
    for month in ("Mar-2023", month_start, month_start.isoformat(), "2023-02-17", "", pandas.NaT):
        records.append(records[0] | {"month": month, "wait": "2 days 04:00:00", "moment": month})
    for record in records:
        assert model.predict(record) == model.predict({key: [value] for key, value in record.items()})
    with pytest.raises(InputError, match="ambiguous"):
        model.predict(records[0] | {"moment": "01/02/2023"})


@pytest.mark.parametrize("name", ASKED)
@pytest.mark.parametrize("rate", [np.float32, np.float64])
def test_a_data_frame_of_one_row_gives_that_row_of_the_table(models, loans, name, rate):
    rows = loans[3:9].astype({"rate": rate})
    one_by_one = [models[name].score(rows[row : row + 1], **ASKED[name]) for row in range(len(rows))]
    expected = models[name].score(rows, **ASKED[name])
    pandas.testing.assert_frame_equal(pandas.concat(one_by_one), expected, check_exact=True)


def test_the_planted_pair_is_a_rule(models):
    assert "rules" in set(models["rules"].bins()["kind"])


@settings(max_examples=25)
@given(records=st.lists(RECORDS, min_size=2, max_size=3))
@pytest.mark.filterwarnings("ignore")
def test_records_of_any_types_score_in_a_list_as_alone(models, records):
    alone = [models["card"].predict(record)[0] for record in records]
    assert models["card"].predict(records).tolist() == alone


@pytest.mark.filterwarnings("ignore:.*nearly decides")
def test_a_list_keeps_the_time_of_day_beside_a_date():
    start = datetime.datetime(2024, 1, 1)
    hours = np.arange(200) % 24
    table = {
        "when": [start + datetime.timedelta(hours=int(hour)) for hour in hours],
        "y": 1.0 * (hours >= 12),
    }
    model = fit(table, "y", family="gaussian", strength=0.001, threads=1)
    records = [{"when": start.date()}, {"when": start.replace(hour=18)}]
    assert model.predict(records) == pytest.approx([0, 1], abs=0.1)
    with pytest.raises(InputError, match="row 2"):
        model.predict([{"when": start}, {"when": 5}])


def test_each_record_of_a_list_may_spell_its_keys_in_its_own_way(models, loans):
    first, second = loans[:2].to_dict("records")
    shouted = {key.upper(): value for key, value in second.items()}
    assert np.array_equal(models["card"].predict([first, shouted]), models["card"].predict(loans[:2]))


def test_a_key_that_one_record_lacks_is_refused_only_if_it_is_needed(models, loans):
    model, records = models["claims"], loans.to_dict("records")
    del records[1]["grade"]
    assert np.array_equal(model.predict(records[:3]), model.predict(loans[:3]))
    del records[2]["age"]
    for call in (
        lambda: model.predict(records),
        lambda: model.predict(records, exposure=np.ones(len(records))),
        lambda: model.evaluate(records),
        lambda: fit(records, "bad", columns="age"),
    ):
        with pytest.raises(InputError, match='row 3: the record has no key "age"'):
            call()


def test_records_may_come_from_a_generator_but_none_is_no_record(models, loans):
    model, records = models["card"], loans[:3].to_dict("records")
    assert np.array_equal(model.predict(iter(records)), model.predict(loans[:3]))
    with pytest.raises(InputError, match="row 2: it is of type NoneType"):
        model.predict([records[0], None])


@pytest.mark.parametrize("name", ASKED)
def test_no_rows_give_an_empty_result_with_the_usual_columns(models, loans, name):
    model = models[name]
    expected = model.score(loans[:20], contributions=True, **ASKED[name])[:0]
    assert model.score(loans[:0], contributions=True, **ASKED[name]).dtypes.equals(expected.dtypes)
    assert list(model.score([], contributions=True, **ASKED[name])) == list(expected)
    assert model.predict([]).shape == (0,)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"age": "old"}, '"old" is not a number'),
        ({"years": -1}, "exposure of -1"),
        ({"years": None}, "missing"),
    ],
)
def test_a_bad_value_in_a_record_is_refused(models, loans, change, message):
    with pytest.raises(InputError, match=message):
        models["claims"].predict(loans.iloc[0].to_dict() | change)


def test_a_record_without_a_needed_column_is_refused(models, loans):
    with pytest.raises(InputError, match='"age"'):
        models["card"].predict(loans.iloc[0].drop("age").to_dict())


def test_an_exposure_may_stand_beside_a_record(models, loans):
    record = loans.iloc[0].drop("years").to_dict()
    assert models["claims"].predict(record, exposure=3) == models["claims"].predict(record | {"years": 3})


def test_a_model_that_has_scored_can_be_pickled_and_copied(models, loans):
    record = loans.iloc[0].to_dict()
    expected = models["rules"].score(record, points=600)
    for other in (pickle.loads(pickle.dumps(models["rules"])), copy.deepcopy(models["rules"])):
        assert other.score(record, points=600).equals(expected)
