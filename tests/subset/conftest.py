import pytest

from binarsity_cli.subset import matrix, residuals, spectrum


@pytest.fixture
def as_if_large(monkeypatch):
    """Send small matrices down the paths of large ones: Lanczos iterations and products in blocks."""
    monkeypatch.setattr(spectrum, "_CHEAP_WORK", 0)
    monkeypatch.setattr(residuals, "_DENSE_WORK", 0)
    monkeypatch.setattr(matrix, "_GROUP_ENTRIES", 2000)
