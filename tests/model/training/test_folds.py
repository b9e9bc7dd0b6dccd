from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from binarsity_cli.base.group_folds import GroupFolds
from binarsity_cli.model.training import folds
from binarsity_cli.model.training.data import Resources
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.train import train
from binarsity_cli.parallel import sharding
from binarsity_cli.tables.table import memory_table


@pytest.fixture
def folds_of(monkeypatch):
    """The fold that a fit gives each row."""
    assigned = []

    def recorded(assign):
        return lambda *arguments: assigned.append(assign(*arguments)) or assigned[-1]

    for owner, name in ((folds.Folds, "of_rows"), (GroupFolds, "of")):
        monkeypatch.setattr(owner, name, recorded(getattr(owner, name)))

    def run(frame, rows_per_shard=10**6, **settings):
        assigned.clear()
        monkeypatch.setattr(sharding, "ROWS_PER_SHARD", rows_per_shard)
        train(memory_table(frame), FitSettings("y", bins=2, **settings), Resources())
        return np.concatenate(assigned)

    return run


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"x": rng.normal(size=403), "y": rng.random(403) < 0.06, "g": rng.integers(40, size=403)}
    )


def test_folds_are_stratified_seeded_and_the_same_however_rows_are_sharded(folds_of, frame):
    fold = folds_of(frame)
    assert np.ptp(pd.crosstab(fold, frame.y).to_numpy(), axis=0).max() <= 1
    assert np.array_equal(folds_of(frame, rows_per_shard=37), fold)
    assert np.mean(folds_of(frame, seed=1) == fold) < 0.3


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("n_groups", [40, 51_000])
def test_a_group_stays_in_one_fold(folds_of, as_text, n_groups):
    """Past 50,000, groups are no longer listed and balanced, but dealt by their hash."""
    rng = np.random.default_rng(0)
    group = np.arange(n_groups + 400) % n_groups
    frame = pd.DataFrame({"x": rng.normal(size=len(group)), "y": rng.random(len(group)) < 0.2, "g": group})
    frame = frame.assign(g="c" + frame.g.astype(str)) if as_text else frame
    fold = folds_of(frame, rows_per_shard=len(group) // 4, group="g")
    assert (pd.Series(fold).groupby(frame.g).nunique() == 1).all()
    assert set(fold) == set(range(5))
    assert np.array_equal(folds_of(frame, group="g"), fold)


def test_few_groups_lower_the_fold_count(folds_of, frame):
    assert len(set(folds_of(frame.assign(g=frame.g % 3), group="g"))) == 3


@pytest.mark.parametrize(
    ("settings", "n_rows", "n_events", "expected"),
    [
        ({}, 200_000, 50_000, 5),
        ({}, 200_001, 5000, 1),
        ({}, 10**6, 4999, 5),
        ({"folds": 5, "max_steps": 10}, 10**6, 10**5, 5),
        ({"max_steps": 10}, 12_000, 6000, 5),
        ({"max_steps": 10}, 25_000, 6000, 2),
        ({"min_share": 0.05}, 50_000, 6000, 1),
        ({"min_share": 0.05}, 50_000, 1300, 4),
        ({"max_steps": "cv"}, 24_000, 12_000, 5),
        ({"max_steps": "cv"}, 30_000, 15_000, 4),
        ({"max_steps": "cv"}, 150_000, 15_000, 3),
    ],
)
def test_a_search_holds_out_folds_until_they_have_enough_rows_and_events(
    settings, n_rows, n_events, expected
):
    tally = SimpleNamespace(usable_by_shard=[n_rows], counted_by_shard=[n_rows])
    assert folds.folds_to_hold_out(FitSettings("y", **settings), 5, tally, n_events) == expected


def test_a_search_holds_out_as_many_folds_of_a_frequency_table_as_of_its_cases():
    counted = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [9000, 4000, 4000, 9000]})
    expanded = counted.loc[counted.index.repeat(counted.n), ["x", "y"]].reset_index(drop=True)
    for frame, count in ((counted, "n"), (expanded, None)):
        model = train(memory_table(frame), FitSettings("y", count=count, max_steps=1), Resources())
        assert model.validation.folds_held_out == 2


@pytest.mark.parametrize(("rate", "held_out"), [(2.0, 2), (0.01, None)])
def test_rare_claims_keep_every_fold_of_a_long_table(rate, held_out):
    rng = np.random.default_rng(0)
    x = rng.integers(4, size=26_000)
    frame = pd.DataFrame({"x": x, "y": rng.poisson(rate * (1 + (x > 1)))})
    model = train(memory_table(frame), FitSettings("y", family="poisson", max_steps=1), Resources())
    assert (model.validation.folds, model.validation.folds_held_out) == (5, held_out)
