import pytest

from binarsity_cli.tables import limits


@pytest.fixture
def small_batches(monkeypatch):
    """Makes a few hundred rows behave as millions do: many blocks, on several threads."""
    monkeypatch.setattr(limits, "BATCH_BYTES", 256)
    monkeypatch.setattr(limits, "FEWEST_BATCH_ROWS", 1)
    monkeypatch.setattr(limits, "BATCH_ROWS", 16)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
