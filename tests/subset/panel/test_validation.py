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
from binarsity_cli.subset.selection import select_columns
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
        totals[folds == fold] = test - train.mean(axis=0) * found.candidates.centered
        for place, k in enumerate((1, 3)):
            ridge = make_panel(select_columns(train, SelectionOptions(k, ("greedy",)), preparation)).ridge
            errors[place, folds == fold] = test - ridge.rebuild(test[:, ridge.chosen])
        assert found.validation.subsets[fold] == tuple(ridge.chosen)
    shares = 1 - np.sum((errors / units) ** 2, axis=(1, 2)) / np.sum((totals / units) ** 2)
    assert [point.explained for point in found.validation.points] == pytest.approx(shares)
    expected = np.sqrt(np.mean(errors[1] ** 2, axis=0))
    expected[found.indices] = 0
    assert make_panel(found).errors == pytest.approx(expected, abs=1e-9)


def test_the_curve_has_the_shares_of_single_runs_and_of_pca(as_if_large):
    data = naive.factors_and_noise(40, 50, 3, 1)
    found = select_columns(data, OPTIONS, plan=Plan(smaller=(1, 2), folds=2))
    squares, folds = np.linalg.svd(data, compute_uv=False) ** 2, Folds(2, 0).of(0, 40)
    for point, held_out in zip(found.curve, found.validation.points, strict=True):
        subset = select_columns(data, SelectionOptions(point.k, ("greedy",))).indices
        assert point.explained == pytest.approx(1 - naive.error(data, subset) / squares.sum())
        assert point.pca_explained == pytest.approx(squares[: point.k].sum() / squares.sum())
        scores = [data[folds == f] @ np.linalg.svd(data[folds != f])[2][: point.k].T for f in range(2)]
        assert held_out.pca_explained == pytest.approx(np.sum(np.square(scores)) / squares.sum())


def test_noise_is_explained_on_the_training_rows_alone():
    data, notes, warnings = np.random.default_rng(0).standard_normal((20, 300)), [], []
    options, plan = SelectionOptions(18, ("greedy",)), Plan(folds=4)
    found = select_columns(data, options, plan=plan, notify=notes.append, warn=warnings.append)
    assert found.comparison.explained > 0.9 and found.validation.points[0].explained < 0.1
    assert "rank 15" in notes[0] and "near the number of rows" in warnings[0]


def test_held_out_gaps_are_neither_read_nor_scored():
    data = naive.factors_and_noise(60, 6, 2, 0.5)
    data[np.random.default_rng(1).random(data.shape) < 0.1] = np.nan
    plan, preparation = Plan(folds=2, include=["x0,x1,x2"]), Preparation(center=True, impute="mean")
    folds, filled = Folds(2, 0).of(0, 60), np.where(np.isnan(data), np.nanmean(data, axis=0), data)
    data[:, 3:] = filled[:, 3:]  # So that the folds' ridges are those of the filled rows.
    lost = total = 0
    for fold in range(2):
        train, test = filled[folds != fold], data[folds == fold]
        ridge = make_panel(select_columns(train, OPTIONS, preparation, Plan(include=plan.include))).ridge
        lost += np.nansum((test - ridge.rebuild(test[:, :3])) ** 2)
        total += np.nansum((test - train.mean(axis=0)) ** 2)
    for form in (np.array, sparse.csr_array, memory_table):
        (point,) = select_columns(form(data), OPTIONS, preparation, plan).validation.points
        assert point.explained == pytest.approx(1 - lost / total)


@pytest.mark.xdist_group("cluster")
def test_workers_and_threads_validate_as_one_pass_does(tmp_path, cluster):
    data = naive.factors_and_noise(70, 5, 2, 1)
    data[[3, 50], [0, 4]] = np.nan
    path, asked = tmp_path / "a.parquet", (OPTIONS, Preparation(center=True, impute="mean"), Plan(folds=3))
    parquet.write_table(pa.table({f"x{j}": data[:, j] for j in range(5)}), path, row_group_size=34)
    with open_table(path, ReadOptions(), ignore, ignore) as table, cluster.get_client() as client:
        remote, local = (select_columns(table, *asked, **how) for how in ({"client": client}, {"threads": 2}))
    assert remote.validation.points == local.validation.points
    expected = select_columns(data, *asked).validation.points[0].explained
    assert local.validation.points[0].explained == pytest.approx(expected)


@pytest.mark.parametrize("method", ["dpp-swap", "top-leverage", "uniform"])
@pytest.mark.parametrize("share", [0.01, 0.8, 0.999, 1])
def test_the_size_found_reaches_the_share_and_one_fewer_does_not(method, share):
    data = naive.factors_and_noise(40, 20, 3, 0.7)
    options = SelectionOptions(1, (method,), search_steps=0 if method == "dpp-swap" else None)

    def explained(k):
        subset = select_columns(data, SelectionOptions(**vars(options) | {"k": k})).indices
        return 1 - naive.error(data, subset) / np.sum(data**2)

    if method == "uniform" and share > 0.9:  # It repeats columns, so it never takes all.
        with pytest.raises(InputError, match="out of reach"):
            select_columns(data, options, plan=Plan(explained=share))
    else:
        k = select_columns(data, options, plan=Plan(explained=share)).comparison.options.k
        assert explained(k) >= share - 1e-12 and (k == 1 or explained(k - 1) < share)
