from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from binarsity_cli.base.notices import ignore
from binarsity_cli.subset.input.candidates import Preparation
from binarsity_cli.subset.input.gap_model import GapModel
from binarsity_cli.subset.options import Plan, SelectionOptions
from binarsity_cli.subset.panel.panel import make_panel
from binarsity_cli.subset.panel.selection import select_columns
from binarsity_cli.subset.tuning import Tuning
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.table import memory_table, open_table
from tests.subset import naive

FILLING = Preparation(center=True, impute="mean")


def blanked(data, share):
    return np.where(np.random.default_rng(1).random(data.shape) < share, np.nan, data)


def spectra(n_rows):
    """Smooth curves, whose components fall by a factor of three each."""
    generator = np.random.default_rng(0)
    shapes = np.cos(np.outer(np.arange(20), np.linspace(0, np.pi, 60))) / 3.0 ** np.arange(20)[:, None]
    return 3 + generator.standard_normal((n_rows, 20)) @ shapes + generator.normal(0, 1e-4, (n_rows, 60))


def errors_on(panel, rows):
    return np.sqrt(np.mean((panel.ridge.rebuild(rows[:, panel.ridge.chosen]) - rows) ** 2, axis=0))


def test_gaps_follow_the_normal_law_given_the_rest_of_their_row():
    directions = np.linalg.qr(np.random.default_rng(0).standard_normal((5, 2)))[0]
    model = GapModel(np.arange(5.0), np.array([1, 2, 0.5, 1, 3]), directions, np.array([50.0, 9]), 0)
    covariance = np.eye(5) + directions * (model.variances - 1) @ directions.T
    covariance *= np.outer(model.noise, model.noise)
    rows = np.tile([np.nan, np.inf, np.nan, 7, -4], (20_000, 1))
    model.fill(np.arange(20_000), rows)
    slopes = np.linalg.solve(covariance[3:, 3:], covariance[3:, :3])
    assert rows.mean(axis=0) == pytest.approx([*(model.means[:3] + [4, -8] @ slopes), 7, -4], abs=0.1)
    assert np.cov(rows[:, :3].T) == pytest.approx(covariance[:3, :3] - covariance[:3, 3:] @ slopes, 0.05, 0.1)


@pytest.mark.parametrize("share", [0.02, 0.2])
def test_spectra_with_gaps_give_the_panel_and_the_figures_of_complete_ones(share):
    train, new = np.split(spectra(2150), [150])
    options = SelectionOptions(6, search_steps=0)
    complete = select_columns(train, options, FILLING)
    found = select_columns(blanked(train, share), options, FILLING, Plan(folds=3))
    assert found.comparison.best.frobenius.ratio == pytest.approx(
        complete.comparison.best.frobenius.ratio, 0.05
    )
    assert found.comparison.best.frobenius.ratio > 1 and found.explained < found.curve[0].pca_explained
    panel = make_panel(found)
    assert errors_on(panel, new).mean() < 1.1 * errors_on(make_panel(complete), new).mean()
    assert panel.errors == pytest.approx(errors_on(panel, new), rel=0.3)


def test_gaps_do_not_make_columns_look_more_alike_than_they_are():
    data = np.random.default_rng(0).standard_normal((4000, 3)) @ [[1, 0.6, 0], [0, 0.8, 0], [0, 0, 1]]
    found = select_columns(blanked(data, 0.25), SelectionOptions(1), FILLING, Plan(include=["x0"]))
    assert make_panel(found).errors == pytest.approx([0, 0.8, 1], abs=0.03)
    assert found.explained == pytest.approx(1.36 / 3, abs=0.02)


@pytest.mark.parametrize("axis", ["columns", "rows"])
def test_every_form_and_batch_size_fills_alike_from_a_sample(tmp_path, axis):
    filling = replace(FILLING, tuning=Tuning(gap_sample_rows=200))
    data = blanked(naive.factors_and_noise(300, 7, 2, 0.5), 0.1)
    pd.DataFrame(data).add_prefix("x").to_parquet(tmp_path / "data.parquet", row_group_size=70)
    with open_table(tmp_path / "data.parquet", ReadOptions(), ignore, ignore) as in_row_groups:
        array, *others = (
            select_columns(form, SelectionOptions(2, ("greedy",)), filling, Plan(axis=axis))
            for form in (data, sparse.csr_array(data), memory_table(data), in_row_groups)
        )
    for other in others:
        assert other.indices == array.indices and other.explained == pytest.approx(array.explained)


def test_a_table_or_a_column_that_is_largely_estimates_draws_a_warning():
    warnings = []
    for share in (0.2, 0.5):
        select_columns(blanked(spectra(100), share), SelectionOptions(1), FILLING, warn=warnings.append)
    assert len(warnings) == 1 and "of the cells are estimates" in warnings[0]
    data = spectra(100)
    data[10:, 7] = np.nan
    select_columns(data, SelectionOptions(1), FILLING, warn=warnings.append)
    assert 'estimates in "x7"' in warnings[1]
