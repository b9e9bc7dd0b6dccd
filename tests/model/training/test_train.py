"""The paths that large tables take, with their thresholds lowered."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from binarsity_cli.model.binning import profiles
from binarsity_cli.model.fitted.model_file import model_bytes
from binarsity_cli.model.solver.speed import Speed
from binarsity_cli.model.training import folds
from binarsity_cli.model.training.data import Resources
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.train import train
from binarsity_cli.parallel import sharding
from binarsity_cli.tables import limits
from binarsity_cli.tables.table import memory_table
from tests.policies import FEATURES, policies

DATA = policies(6000)[[*FEATURES, "lapsed", "weight"]]
AS_IF_LONG = Speed(hessian_samples=(1500,), packed_rows=0, packed_cells=0)


@pytest.fixture(autouse=True)
def large(monkeypatch):
    monkeypatch.setattr(sharding, "ROWS_PER_SHARD", 1000)
    monkeypatch.setattr(profiles, "SAMPLE_ROWS", 1000)
    monkeypatch.setattr(folds, "ONE_SPLIT_ROWS", 1000)
    monkeypatch.setattr(folds, "_HELD_OUT_EVENTS", 10)


def fitted(frame=DATA, resources=None, **settings):
    return train(
        memory_table(frame),
        FitSettings("lapsed", bins=16, **settings),
        replace(resources or Resources(), speed=AS_IF_LONG),
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"family": "poisson"},
        {"folds": 3, "weight": "weight"},
        {"folds": 2, "max_steps": 5, "monotone": "auto"},
    ],
)
def test_threads_memory_and_batch_size_do_not_change_the_model_but_the_seed_does(monkeypatch, settings):
    frame = DATA.assign(lapsed=1 * (DATA.lapsed == "yes"))
    plain = fitted(frame, **settings)
    assert plain.fit.converged
    assert plain.validation.one_split == ("folds" not in settings)
    monkeypatch.setattr(limits, "BATCH_ROWS", 777)
    assert model_bytes(fitted(frame, Resources(threads=3, memory=20_000), **settings)) == model_bytes(plain)
    assert fitted(frame, seed=1, **settings).fit.objective != plain.fit.objective


def test_levels_flags_and_missing_values_too_rare_for_the_sample_get_their_bins():
    rows = np.arange(len(DATA))
    unsampled = rows[profiles.keyed_uniform(rows, 0, profiles._SAMPLE_STREAM) > 0.5]
    level, flag, gap = (np.isin(rows, unsampled[start::200]) for start in range(3))
    frame = pd.DataFrame(
        {"a": np.where(level, "rare", "usual"), "b": 1.0 * flag, "c": np.where(gap, np.nan, 1)}
    )
    model = fitted(frame.assign(lapsed=level | flag | gap), strength=1e-4)
    assert [sorted(term.rows) for term in model.terms] == [
        [own.sum(), (~own).sum()] for own in (level, flag, gap)
    ]


def test_a_shard_may_have_no_usable_row():
    frame = DATA.assign(lapsed=DATA.lapsed.where(DATA.index >= 2000))
    model = fitted(frame)
    assert (model.fit.rows, model.fit.rows_without_target, model.fit.converged) == (4000, 2000, True)
