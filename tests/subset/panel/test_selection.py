import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import ignore
from binarsity_cli.subset.factor import batch_height
from binarsity_cli.subset.input.candidates import Preparation
from binarsity_cli.subset.options import Plan, SelectionOptions
from binarsity_cli.subset.panel.selection import select_columns
from binarsity_cli.tables.limits import batch_rows
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.table import memory_table, open_table
from tests.subset import naive

OPTIONS = SelectionOptions(3, ("dpp-swap", "dpp", "greedy"), draws=3)
FORMS = [np.array, sparse.csr_matrix, memory_table]


@pytest.fixture
def data():
    return naive.awkward("duplicates", np.random.default_rng(0), 600, 9, 3) + 2


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("standardize", [False, True])
def test_every_form_of_the_data_gives_the_same_draws(data, form, standardize):
    data[:, 2] = np.arange(600) % 3
    prepared = (data - data.mean(axis=0)) / data.std(axis=0) if standardize else data
    expected = select_columns(prepared, OPTIONS).comparison
    found = select_columns(form(data), OPTIONS, Preparation(standardize=standardize)).comparison
    assert [draw.indices for draw in found.draws] == [draw.indices for draw in expected.draws]
    ratios = naive.ratios(prepared, found.best.indices, 3)
    assert (found.best.frobenius.ratio, found.best.spectral.ratio) == pytest.approx(ratios)


@pytest.mark.parametrize("form", FORMS)
def test_indices_count_the_excluded_columns_too(data, form):
    selection = select_columns(form(data), OPTIONS, Preparation(exclude=["x0,x1"]))
    assert selection.indices == [index + 2 for index in select_columns(data[:, 2:], OPTIONS).indices]
    assert selection.columns == [f"x{index}" for index in selection.indices]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("value", "word"), [(np.nan, "missing"), (-np.inf, "infinite")])
def test_a_bad_cell_is_refused_by_place_or_estimated(data, form, value, word):
    complete = data.copy()
    data[[41, 500], 4] = value
    with pytest.raises(InputError, match=rf'(?s)row 42, column "x4".*{word}.*--impute mean'):
        select_columns(form(data), OPTIONS)
    assert select_columns(form(data), OPTIONS, Preparation(exclude=["x4"])).candidates.imputed_cells == 0
    selection = select_columns(form(data), OPTIONS, Preparation(impute="mean"))
    assert selection.candidates.imputed_cells == 2
    assert selection.comparison.best.frobenius.ratio == pytest.approx(
        naive.ratios(complete, selection.indices, 3)[0]
    )
    assert not np.isfinite(data[41, 4])


@pytest.mark.parametrize("form", FORMS)
def test_rows_have_ratios_as_given_and_shares_about_the_columns_means(form):
    data = naive.factors_and_noise(20, 7, 2, 0.5) + 100
    found = select_columns(form(data), OPTIONS, plan=Plan(axis="rows"))
    centered = (data - data.mean(axis=0)).T
    assert found.comparison.best.frobenius.ratio == pytest.approx(naive.ratios(data.T, found.indices, 3)[0])
    assert found.explained == pytest.approx(1 - naive.error(centered, found.indices) / np.sum(centered**2))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("height", [12, 600])
@pytest.mark.parametrize(
    "values",
    [
        np.array([0.3, 0.1 + 0.2]),
        np.array([-1e30, -1e30 * (1 + 2e-15)]),
        np.array([1, 0.999999999999999]),
        np.array([0.3, 0.3 + 3e-8], np.float32),
    ],
)
def test_a_column_that_varies_by_rounding_alone_is_constant(form, height, values):
    data = naive.factors_and_noise(height, 8, 3, 0.01).astype(values.dtype)
    data[:, 0] = np.resize(values, height)
    found = select_columns(form(data), SelectionOptions(4), Preparation(standardize=True))
    assert np.ptp(data[:, 0]) > 0 and found.candidates.matrix.squared_norms[0] == 0 and 0 not in found.indices


@pytest.mark.parametrize("values", [[1e15, 1e15 + 1], [1e9, 1e9 + 1e-3], [0, 1e-200], [1e6, 1e6 + 0.125]])
def test_a_small_but_real_variation_is_kept(data, values):
    data[:, 0] = np.resize(values, 600)
    matrix = select_columns(data, OPTIONS, Preparation(standardize=True)).candidates.matrix
    assert matrix.squared_norms[0] == pytest.approx(600)


def test_a_column_without_values_cannot_be_imputed(data):
    data[:, 3] = np.nan
    with pytest.raises(InputError, match=r'"x3".*no mean'):
        select_columns(data, OPTIONS, Preparation(impute="mean"))


def test_a_column_that_swamps_the_rest_draws_a_warning_until_standardised(data):
    warnings = []
    select_columns(data, OPTIONS, warn=warnings.append)
    data[:, 5] *= 1000
    select_columns(data, OPTIONS, Preparation(standardize=True), warn=warnings.append)
    assert not warnings
    select_columns(data, OPTIONS, warn=warnings.append)
    assert '"x5"' in warnings[0] and "--standardize" in warnings[0]


def select_from_parquet(path, data, preparation, **how):
    parquet.write_table(pa.table({f"x{j}": data[:, j] for j in range(9)}), path, row_group_size=35)
    with open_table(path, ReadOptions(), ignore, ignore) as table:
        return select_columns(table, OPTIONS, preparation, **how).comparison


def test_row_groups_give_one_answer_on_any_number_of_threads(tmp_path, data):
    one, three = (select_from_parquet(tmp_path / "a.parquet", data, None, threads=n) for n in (1, 3))
    assert one.draws == three.draws
    assert one.matrix.n_rows == 600 and one.matrix.height < 20
    assert one.best.frobenius.ratio == pytest.approx(naive.ratios(data, one.best.indices, 3)[0])


@pytest.mark.xdist_group("cluster")
def test_workers_give_the_local_answer_and_the_local_errors(tmp_path, data, cluster):
    from distributed import get_task_stream

    data[[100, 400], [3, 1]] = np.nan
    path, preparation = tmp_path / "a.parquet", Preparation(center=True, impute="mean")
    with cluster.get_client() as client:
        with get_task_stream(client) as stream:
            remote = select_from_parquet(path, data, preparation, client=client)
        with pytest.raises(InputError, match='row 101, column "x3"'):
            select_from_parquet(path, data, None, client=client)
    assert len(stream.data) >= 18
    assert remote.draws == select_from_parquet(path, data, preparation).draws


def test_a_bad_cell_in_a_later_block_of_a_batch_is_placed_rightly():
    data = np.ones((batch_height(60) + 10, 60))
    assert len(data) <= batch_rows(60)
    data[-1, 8] = np.nan
    with pytest.raises(InputError, match=f'row {len(data)}, column "x8"'):
        select_columns(memory_table(data), OPTIONS, threads=2)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("constant", [0.1, -0.7, 1e6 / 3])
def test_a_constant_column_with_gaps_stays_constant_when_imputed(data, form, constant):
    data[:, 0] = constant
    data[::3, 0] = np.nan
    selection = select_columns(form(data), OPTIONS, Preparation(standardize=True, impute="mean"))
    assert selection.candidates.matrix.squared_norms[0] == 0


@pytest.mark.parametrize("form", FORMS)
def test_data_whose_residuals_or_means_would_overflow_are_refused(form):
    huge = np.random.default_rng(0).uniform(0.5, 1, (8, 40)) * 1e308
    with pytest.raises(InputError, match="overflows"):
        select_columns(form(huge), OPTIONS)
    huge[0, 0] = np.nan
    with pytest.raises(InputError, match="overflows"):
        select_columns(form(huge), OPTIONS, Preparation(standardize=True, impute="mean"))
