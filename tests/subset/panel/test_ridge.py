from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from binarsity_cli.subset.factor import factor_batch
from binarsity_cli.subset.input.candidates import Preparation
from binarsity_cli.subset.options import SelectionOptions
from binarsity_cli.subset.panel.panel import make_panel
from binarsity_cli.subset.panel.selection import select_columns
from binarsity_cli.subset.preparation import prepare
from binarsity_cli.tables.table import memory_table
from tests.subset import naive

FORMS = [np.array, sparse.csr_array, memory_table]


def panel_of(data, k, **preparation):
    return make_panel(select_columns(data, SelectionOptions(k, search_steps=0), Preparation(**preparation)))


def penalty_of(ridge):
    return ridge.penalty * ridge.scaling.scales[0] ** 2


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(9, 20), (60, 8)])
@pytest.mark.parametrize("preparation", [{}, {"center": True}, {"standardize": True}])
def test_new_rows_are_recovered_exactly_when_the_rank_is_k(form, shape, preparation):
    data = naive.factors_and_noise(shape[0] + 5, shape[1], 3, 0) + 7 * bool(preparation)
    data[:, 1] = 0.1 * bool(preparation)
    panel = panel_of(form(data[5:]), 3, **preparation)
    assert panel.ridge.rebuild(data[:5, panel.ridge.chosen]) == pytest.approx(data[:5], abs=1e-11)
    assert panel.errors.max() < 1e-11


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(12, 20), (30, 9)])
@pytest.mark.parametrize("center", [False, True])
def test_the_ridge_and_its_error_are_those_of_leaving_each_row_out(form, shape, center):
    data = np.maximum(naive.factors_and_noise(*shape, 2, 1), 0)
    panel = panel_of(form(data), 5, center=center)
    subset, penalty = panel.ridge.chosen, penalty_of(panel.ridge)

    def left_out(penalty):
        rebuilt = [
            naive.ridge_estimates(np.delete(data, row, 0), subset, penalty, data[[row]])[0]
            for row in range(len(data))
        ]
        return np.sum((data - rebuilt) ** 2)

    assert panel.ridge.rebuild(data[:, subset]) == pytest.approx(
        naive.ridge_estimates(data, subset, penalty, data)
    )
    assert len(data) * np.sum(panel.errors**2) == pytest.approx(left_out(penalty))
    assert left_out(penalty) < min(left_out(penalty / 3), left_out(penalty * 3))


def test_a_factor_without_its_rows_is_validated_at_the_mean_leverage():
    data = naive.factors_and_noise(40, 6, 2, 1)
    selection = select_columns(data, SelectionOptions(3), Preparation(center=True))
    factored = prepare(replace(factor_batch(data), batches=()), center=True)
    panel = make_panel(
        replace(selection, candidates=replace(selection.candidates, matrix=factored, center=None))
    )
    subset, penalty = panel.ridge.chosen, penalty_of(panel.ridge)
    squares = np.linalg.svd((data - data.mean(axis=0))[:, subset], compute_uv=False) ** 2
    leverage = (1 + np.sum(squares / (squares + penalty))) / 40
    errors = data - naive.ridge_estimates(data, subset, penalty, data)
    assert penalty > 0 and panel.errors == pytest.approx(errors.std(axis=0) / (1 - leverage))


@pytest.mark.parametrize("center", [False, True])
def test_a_row_with_gaps_gets_the_ridge_of_the_columns_that_it_has(center):
    data = naive.factors_and_noise(40, 9, 2, 1) + 1
    ridge = panel_of(data[16:], 4, center=center).ridge
    gaps = np.arange(16)[:, None] >> np.arange(4) & 1 == 1
    rebuilt = ridge.rebuild(np.where(gaps, [np.nan, np.inf, np.nan, np.nan], data[:16, ridge.chosen]))
    for row in range(15):
        known = ridge.chosen[~gaps[row]]
        expected = naive.ridge_estimates(data[16:], known, penalty_of(ridge), data[[row]])
        assert rebuilt[[row]] == pytest.approx(expected)
    assert rebuilt[15] == pytest.approx(data[16:].mean(axis=0))


@pytest.mark.parametrize("center", [False, True])
def test_imputed_cells_do_not_flatten_the_slopes_of_their_column(center):
    truth = np.outer(3 + np.random.default_rng(0).standard_normal(2000), [5, 1, 1])
    data = truth.copy()
    data[::2, 2] = np.nan
    ridge = panel_of(data, 1, center=center, impute="mean").ridge
    assert ridge.rebuild(truth[:, ridge.chosen])[:, 2] == pytest.approx(truth[:, 2], abs=1e-4)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("preparation", [{}, {"center": True}, {"standardize": True}])
@pytest.mark.parametrize("shape", [(400, 5), (100, 60)])
def test_independent_columns_with_large_means_are_rebuilt_as_well_as_by_their_means(form, preparation, shape):
    train, new = 100 + np.random.default_rng(0).standard_normal((2, *shape))
    selection = select_columns(form(train), SelectionOptions(1), Preparation(**preparation))
    panel = make_panel(selection)
    assert selection.explained == pytest.approx(1 / shape[1], abs=0.03)
    errors = panel.ridge.rebuild(new[:, panel.ridge.chosen]) - new
    assert np.sum(errors**2) < np.sum((new - train.mean(axis=0)) ** 2)
    assert np.delete(panel.errors, panel.ridge.chosen).mean() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("form", FORMS)
def test_constant_columns_have_no_share_and_are_rebuilt_by_their_means(form):
    selection = select_columns(form(np.tile([1.0, 2, 3], (9, 1))), SelectionOptions(1))
    assert np.isnan(selection.explained)
    assert make_panel(selection).ridge.rebuild(np.array([[np.nan]]))[0].tolist() == [1, 2, 3]
