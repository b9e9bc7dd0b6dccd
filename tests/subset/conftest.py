import pytest

from binarsity_cli.subset.tuning import Tuning


@pytest.fixture
def as_if_large():
    """Sends small matrices down the paths of large ones: Lanczos iterations and products in blocks."""
    return Tuning(whole_svd_work=0, dense_eigen_work=0, group_entries=2000)
