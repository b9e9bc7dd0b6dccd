import os

# Test processes run side by side, so each keeps to one thread unless a test asks for more.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import functools
import gc
import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from binarsity_cli.cli import main
from tests.reader import Reader

# A process builds its command once. Here thousands of runs share a process.
main.root_command = functools.cache(main.root_command)

settings.register_profile(
    "quick",
    max_examples=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_collection_finish():
    """The tests import many large libraries, whose objects the collector would scan again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def binarsity(capfd, tmp_path, monkeypatch):
    """Run the command in this process, inside an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)
    environment = dict(os.environ)

    def call(*arguments, status=0):
        capfd.readouterr()
        actual = main.run([str(argument) for argument in arguments])
        os.environ.clear()
        os.environ.update(environment)
        outcome = Outcome(actual, *capfd.readouterr())
        assert actual == status, outcome.err
        return outcome

    return call


@pytest.fixture
def fresh_commands(monkeypatch):
    """For a test that replaces a command."""
    monkeypatch.setattr(main, "root_command", main.root_command.__wrapped__)


@pytest.fixture
def read(tmp_path):
    return Reader(tmp_path)


@pytest.fixture(scope="session")
def reference():
    """Small cases whose answers were computed independently of this package."""
    return json.loads((Path(__file__).parent / "reference-values.json").read_text())


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A real scheduler and two worker processes on loopback.

    Tests that use it carry `@pytest.mark.xdist_group("cluster")`, so that it starts once.
    """
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
    ) as running:
        yield running
