import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse

from binarsity_cli.base.notices import ignore
from binarsity_cli.subset.input.candidates import Preparation, read_candidates
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.table import memory_table, open_table

FORMS = [np.array, sparse.csr_array, memory_table]


def warnings_of(data, **how):
    warnings = []
    read_candidates(data, Preparation(impute="mean"), warn=warnings.append, **how)
    return " ".join(warnings)


@pytest.fixture
def sensors():
    return np.random.default_rng(0).normal(20, 1, (500, 4))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("code", ["-200", "9999", "-999.25", "999.9", "-1", "99", "65535", "8888", "1e+20"])
def test_a_code_is_named_with_its_columns_even_beside_gaps(form, sensors, code):
    sensors[::25, 1] = sensors[3::50, 3] = float(code)
    sensors[4::9, 1] = np.nan
    assert f'{code} in "x1", "x3".' in warnings_of(form(sensors))


def test_codes_at_both_ends_in_a_family_and_in_one_cell_are_all_found(sensors):
    sensors[:9, 0], sensors[9:20, 0] = -999, 999
    sensors[:9, 1], sensors[9:20, 1] = 9999, 9998
    sensors[7, 2] = -9999
    assert "`--missing=-9999,-999,999,9999`" in warnings_of(sensors)


@pytest.mark.parametrize("form", FORMS)
def test_zeros_counts_caps_flags_and_outliers_are_no_codes(form):
    generator = np.random.default_rng(0)
    is_set = generator.random(500) < 0.2
    columns = [
        is_set * generator.normal(1000, 5, 500),
        ~is_set * generator.normal(-1000, 5, 500),
        np.minimum(is_set * generator.lognormal(8, 1, 500), 10_000),
        is_set * 500,
        generator.choice([-1, 1], 500),
        generator.choice([-2, 0, 2], 500),
        np.r_[generator.poisson(0.1, 496), [30] * 4],
        np.r_[generator.normal(20, 1, 499), 500],
    ]
    assert not warnings_of(form(np.column_stack(columns).astype(float)))


@pytest.mark.xdist_group("cluster")
def test_later_row_groups_can_hold_a_code_or_clear_a_suspect(tmp_path, sensors, cluster):
    sensors[-20:, 0] = -200
    sensors[-100:, 1] = np.minimum(np.linspace(20, 1100, 100), 1000)
    parquet.write_table(pa.table(list(sensors.T), list("abcd")), tmp_path / "a.parquet", row_group_size=200)
    with (
        open_table(tmp_path / "a.parquet", ReadOptions(), ignore, ignore) as table,
        cluster.get_client() as client,
    ):
        assert ': -200 in "a".' in warnings_of(table) == warnings_of(table, client=client)
