import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import ignore
from binarsity_cli.subset.input.candidates import Preparation
from binarsity_cli.subset.input.folds import Folds
from binarsity_cli.subset.options import Plan, SelectionOptions
from binarsity_cli.subset.panel.panel import make_panel
from binarsity_cli.subset.panel.selection import select_columns
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.table import memory_table, open_table
from tests.subset import naive

OPTIONS = SelectionOptions(3, ("greedy",))


def test_folds_are_even_and_do_not_depend_on_the_batches():
    whole = Folds(4, 0).of(0, 42)
    assert sorted(np.bincount(whole)) == [10, 10, 11, 11]
    assert np.r_[Folds(4, 0).of(0, 7), Folds(4, 0).of(7, 35)].tolist() == whole.tolist()
    assert Folds(4, 1).of(0, 42).tolist() != whole.tolist()


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, memory_table])
@pytest.mark.parametrize("shape", [(15, 20), (60, 6)])
@pytest.mark.parametrize("preparation", [{}, {"center": True}, {"standardize": True}])
def test_the_held_out_share_is_that_of_a_panel_made_without_the_fold(form, shape, preparation):
    data = np.maximum(naive.factors_and_noise(*shape, 2, 1), 0) * np.arange(1, shape[1] + 1)
    data[1:, 0], data[0, 0] = 0, 1  # Constant in one fold's training rows.
    preparation = Preparation(**preparation)
    found = select_columns(form(data), OPTIONS, preparation, Plan(smaller=(1,), folds=3))
    folds, units = Folds(3, 0).of(0, len(data)), data.std(axis=0) if preparation.standardize else 1
    errors, totals = np.zeros((2, *shape)), np.zeros(shape)
    for fold in range(3):
        train, test = data[folds != fold], data[folds == fold]
        totals[folds == fold] = test - train.mean(axis=0)
        for place, k in enumerate((1, 3)):
            ridge = make_panel(select_columns(train, SelectionOptions(k, ("greedy",)), preparation)).ridge
            errors[place, folds == fold] = test - ridge.rebuild(test[:, ridge.chosen])
        assert found.validation.subsets[fold] == tuple(ridge.chosen)
    shares = 1 - np.sum((errors / units) ** 2, axis=(1, 2)) / np.sum((totals / units) ** 2)
    assert [point.explained for point in found.validation.points] == pytest.approx(shares)


@pytest.mark.parametrize("form", [np.array, memory_table])
def test_expected_errors_are_those_of_new_rows_whichever_twin_a_fold_chooses(form):
    generator = np.random.default_rng(0)
    rows = np.repeat(generator.standard_normal((22_000, 3)), 2, axis=1) + generator.normal(
        0, 0.1, (22_000, 6)
    )
    found = select_columns(form(rows[:2000]), OPTIONS, Preparation(standardize=True), Plan(folds=5))
    assert set().union(*found.validation.subsets) > set(found.indices)
    panel, new = make_panel(found), rows[2000:]
    errors = np.sqrt(np.mean((panel.ridge.rebuild(new[:, found.indices]) - new) ** 2, axis=0))
    assert panel.errors == pytest.approx(errors, rel=0.1)


def test_expected_errors_allow_for_a_choice_that_fits_the_rows_by_chance():
    rows = naive.factors_and_noise(3030, 200, 40, 1)
    found = select_columns(rows[:30], SelectionOptions(8, ("greedy",)), plan=Plan(folds=10))
    panel, new = make_panel(found), rows[30:]
    errors = panel.ridge.rebuild(new[:, found.indices]) - new
    assert np.mean(panel.errors**2) == pytest.approx(np.mean(errors**2), rel=0.1)


def test_the_curve_has_the_shares_of_single_runs_and_of_pca(as_if_large):
    data = naive.factors_and_noise(40, 50, 3, 1)
    found = select_columns(data, OPTIONS, Preparation(tuning=as_if_large), Plan(smaller=(1, 2), folds=2))
    squares, folds = np.linalg.svd(data - data.mean(axis=0), compute_uv=False) ** 2, Folds(2, 0).of(0, 40)
    about_training_means = [data - data[folds != fold].mean(axis=0) for fold in range(2)]
    for point, held_out in zip(found.curve, found.validation.points, strict=True):
        subset = select_columns(data, SelectionOptions(point.k, ("greedy",))).indices
        assert point.explained == pytest.approx(naive.share(data, subset))
        assert point.pca_explained == pytest.approx(squares[: point.k].sum() / squares.sum())
        kept = total = 0
        for fold, rows in enumerate(about_training_means):
            directions = np.linalg.svd(rows[folds != fold])[2][: point.k]
            kept += np.sum((rows[folds == fold] @ directions.T) ** 2)
            total += np.sum(rows[folds == fold] ** 2)
        assert held_out.pca_explained == pytest.approx(kept / total)


def test_noise_is_explained_on_the_training_rows_alone():
    data, notes, warnings = np.random.default_rng(0).standard_normal((20, 300)), [], []
    options, plan = SelectionOptions(18, ("greedy",)), Plan(folds=4)
    found = select_columns(data, options, plan=plan, notify=notes.append, warn=warnings.append)
    assert found.explained > 0.9 and found.validation.points[0].explained < 0.1
    assert "rank 15" in notes[0] and "near the number of rows" in warnings[0]


@pytest.mark.xdist_group("cluster")
@pytest.mark.parametrize("center", [False, True])
def test_workers_and_threads_validate_as_one_pass_does(tmp_path, cluster, center):
    data = naive.factors_and_noise(70, 5, 2, 1)
    data[[3, 50], [0, 4]] = np.nan
    path, asked = tmp_path / "a.parquet", (OPTIONS, Preparation(center=center, impute="mean"), Plan(folds=3))
    parquet.write_table(pa.table({f"x{j}": data[:, j] for j in range(5)}), path, row_group_size=34)
    with open_table(path, ReadOptions(), ignore, ignore) as table, cluster.get_client() as client:
        remote, local = (select_columns(table, *asked, **how) for how in ({"client": client}, {"threads": 2}))
    assert remote.validation.points == local.validation.points
    expected = select_columns(data, *asked).validation.points[0].explained
    assert local.validation.points[0].explained == pytest.approx(expected)


@pytest.mark.parametrize("method", ["dpp-swap", "top-leverage", "uniform"])
@pytest.mark.parametrize("share", [0.01, 0.8, 0.999, 1])
def test_the_size_found_reaches_the_share_and_one_fewer_does_not(method, share):
    data = naive.factors_and_noise(40, 20, 3, 0.7) + 5
    options = SelectionOptions(1, (method,), search_steps=0 if method == "dpp-swap" else None)

    def explained(k):
        subset = select_columns(data, SelectionOptions(**vars(options) | {"k": k})).indices
        return naive.share(data, subset)

    if method == "uniform" and share > 0.9:  # It repeats columns, so it never takes all.
        with pytest.raises(InputError, match="out of reach"):
            select_columns(data, options, plan=Plan(explained=share))
    else:
        k = select_columns(data, options, plan=Plan(explained=share)).comparison.options.k
        assert explained(k) >= share - 1e-12 and (k == 1 or explained(k - 1) < share)
