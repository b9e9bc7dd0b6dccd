import os
import subprocess
import sys
from pathlib import Path

import cloudpickle
import pytest

from binarsity_cli.base.errors import InputError
from binarsity_cli.parallel import on_cluster
from binarsity_cli.parallel.cluster import connect, results

pytestmark = pytest.mark.xdist_group("cluster")


def set_version(package, version):
    """A call for a worker to run."""
    return exec, f"import {package}; {package}.__version__ = {version!r}"


@pytest.fixture
def worker_with(cluster):
    """Changes what one worker reports, and puts it back."""
    from distributed import Client

    with Client(cluster, set_as_default=False) as client:
        worker, undo = min(client.nthreads()), []

        def change(package, version):
            undo.append(set_version(package, __import__(package).__version__))
            client.run(*set_version(package, version), workers=[worker])
            return worker

        yield change
        for call in undo:
            client.run(*call, workers=[worker])


@pytest.mark.parametrize("package", ["binarsity_cli", "dask", "distributed"])
def test_a_worker_with_another_release_is_refused_on_connecting(binarsity, cluster, worker_with, package):
    worker = worker_with(package, "0.0.1")
    arguments = "oracle-check", "columns", "-o", "out", "--scheduler", cluster.scheduler_address
    said = binarsity(*arguments, status=2).err
    assert f"the worker at {worker} has" in said and "0.0.1" in said
    assert not Path("out").exists()


def test_a_scheduler_without_the_package_is_refused(cluster, monkeypatch):
    from distributed import Client

    monkeypatch.setattr(Client, "run_on_scheduler", lambda *_: __import__("absent_package"))
    with pytest.raises(InputError, match="the scheduler cannot import binarsity"):
        connect(cluster.scheduler_address, 1).__enter__()


@pytest.mark.parametrize("waits", [True, False])
def test_a_wrong_worker_that_joins_later_stops_the_work(cluster, worker_with, monkeypatch, waits):
    from distributed import Client

    present, hidden = Client.nthreads, {worker_with("binarsity_cli", "0.0.1")}
    monkeypatch.setattr(Client, "nthreads", lambda client: dict.fromkeys(set(present(client)) - hidden, 1))
    with (
        pytest.raises(InputError, match=r"has binarsity 0\.0\.1"),
        connect(cluster.scheduler_address, 1) as client,
    ):
        assert results(client, [client.submit(os.getpid)]) != [os.getpid()]
        hidden.clear()
        if waits:
            results(client, [client.submit(abs, -1, workers="absent")])


def test_a_task_unpickles_without_the_package():
    task = cloudpickle.dumps(on_cluster._by_name(on_cluster._apply))
    code = "import pickle, sys; sys.modules['binarsity_cli'] = None; print(pickle.load(sys.stdin.buffer))"
    assert b"<function" in subprocess.check_output([sys.executable, "-c", code], input=task)
