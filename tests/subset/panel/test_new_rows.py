"""The errors that a panel states, against those of fresh simulated rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from binarsity_cli import Panel, reconstruct, select_columns
from tests.subset import naive

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def frame(data):
    return pd.DataFrame(data).add_prefix("x")


def stated_and_real(chosen, rows, given=None):
    rebuilt = reconstruct(chosen, rows if given is None else given, errors=True)
    others = [name.removeprefix("error_") for name in rebuilt if name.startswith("error_")]
    assert set(others) == set(rebuilt.filter(regex="^x")) - set(chosen.columns)
    return rebuilt[[f"error_{name}" for name in others]].to_numpy(), (
        rebuilt[others] - rows[others]
    ).to_numpy()


def ratio(stated, misses):
    return np.sqrt(np.mean(stated**2) / np.mean(misses**2))


@pytest.mark.parametrize("scaling", ["center", "standardize"])
def test_the_error_of_a_cell_grows_with_the_gaps_of_its_row_as_the_real_one_does(scaling):
    rows = frame(naive.factors_and_noise(4300, 12, 4, 0.3) * np.arange(1, 13))
    chosen, fresh = select_columns(rows[:300], 4, **{scaling: True}), rows[300:]
    given = fresh.copy()
    for n_gaps in range(1, 5):
        given.loc[fresh.index % 5 >= n_gaps, chosen.columns[n_gaps - 1]] = np.nan
    stated, misses = stated_and_real(chosen, fresh, given)
    assert (np.diff(stated[:5], axis=0) > 0).all()
    for n_gaps in range(5):
        real = np.sqrt(np.mean(misses[n_gaps::5] ** 2, axis=0))
        assert stated[n_gaps] == pytest.approx(real, rel=0.16)


def test_a_panel_of_the_first_release_gives_errors_for_rows_with_gaps():
    panel = Panel.load(Path(__file__).parents[2] / "saved" / "panel-v1.json")
    rows = pd.DataFrame(np.array([[1.0] * 3, [np.nan] * 3]), columns=panel.columns)
    complete, empty = reconstruct(panel, rows, errors=True)["error_inlet"]
    assert complete == panel.expected_errors["inlet"]
    assert empty == pytest.approx(1.7302, rel=0.05)  # The column's standard deviation, in the file.


def test_replicates_flatter_random_folds_and_not_those_of_whole_groups():
    generator = np.random.default_rng(0)
    samples = naive.factors_and_noise(1030, 40, 3, 1.0)
    rows = frame(samples[:30].repeat(6, axis=0) + 0.05 * generator.standard_normal((180, 40)))
    rows["sample"] = [f"s{number // 6}" for number in range(180)]
    rows = rows.sample(frac=1, random_state=0)
    ratios = [
        ratio(
            *stated_and_real(
                select_columns(rows, 10, center=True, search_steps=0, **folds), frame(samples[30:])
            )
        )
        for folds in ({"folds": 5}, {"group": "sample"})
    ]
    assert ratios[0] < 0.7 and ratios[1] == pytest.approx(1, abs=0.12)


def test_under_drift_the_errors_by_time_cover_later_rows_and_without_it_they_are_little_larger():
    covered = {"folds": [], "time": []}
    for seed in range(4):
        steady = naive.factors_and_noise(1300, 12, 3, 0.3, seed)
        walks = 0.04 * np.random.default_rng(seed).standard_normal(steady.shape).cumsum(axis=0)
        rows = frame(steady + walks).assign(day=pd.date_range("2020", periods=1300))
        for name, value in (("folds", 5), ("time", "day")):
            chosen = select_columns(rows[:1000][::-1], 3, center=True, search_steps=0, **{name: value})
            stated, misses = stated_and_real(chosen, rows[1000:])
            covered[name].append(np.mean(np.abs(misses) <= 1.96 * stated))
    assert np.mean(covered["folds"]) < 0.85 and 0.9 <= np.mean(covered["time"]) <= 0.99
    rows = frame(steady).assign(day=np.arange(1300))
    assert 1 <= ratio(*stated_and_real(select_columns(rows[:1000], 3, time="day"), rows[1000:])) <= 1.15


@pytest.mark.parametrize("group", [None, "unit"])
def test_a_fold_of_time_trains_on_all_earlier_rows_and_tests_the_new_groups_of_the_next_period(group):
    data = naive.factors_and_noise(40, 3, 2, 0.3)
    unit = np.where(np.arange(40) % 2, np.arange(40), 0)
    rows = frame(data).assign(unit=unit, day=np.arange(40)).sample(frac=1, random_state=0)
    chosen = select_columns(
        rows, 1, include="x0", exclude="unit", center=True, time="day", group=group, folds=2
    )
    errors = totals = 0
    for start in (20, 30):
        tested = data[start : start + 10][slice(1, None, 2) if group else slice(None)]
        ridge = select_columns(data[:start], 1, include="x0", center=True)
        errors += np.sum((reconstruct(ridge, tested).to_numpy() - tested) ** 2)
        totals += np.sum((tested - data[:start].mean(axis=0)) ** 2)
    assert chosen.curve["held_out_explained"][0] == pytest.approx(1 - errors / totals)
