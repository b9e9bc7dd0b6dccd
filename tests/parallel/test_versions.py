import subprocess
import sys
from pathlib import Path

import cloudpickle
import pytest

from binarsity_cli.base.errors import InputError
from binarsity_cli.parallel.choice import runner_for
from binarsity_cli.parallel.cluster import connect, results
from binarsity_cli.parallel.versions import checked_task

pytestmark = pytest.mark.xdist_group("cluster")


def set_version(package, version):
    """A call for a worker to run."""
    return exec, f"import {package}; {package}.__version__ = {version!r}"


@pytest.fixture
def worker_with(cluster):
    """Changes what one worker reports, and puts it back."""
    from distributed import Client

    with Client(cluster, set_as_default=False) as client:
        first, undo = min(client.nthreads()), []

        def change(package, version, worker=first):
            undo.append(set_version(package, __import__(package).__version__))
            client.run(*set_version(package, version), workers=[worker])
            return worker

        yield change
        for call in undo:
            client.run(*call)


@pytest.mark.parametrize("package", ["binarsity_cli", "dask", "distributed"])
def test_a_worker_with_another_release_is_refused_on_connecting(binarsity, cluster, worker_with, package):
    worker = worker_with(package, "0.0.1")
    arguments = "oracle-check", "columns", "-o", "out", "--scheduler", cluster.scheduler_address
    said = binarsity(*arguments, status=2).err
    assert f"the worker at {worker} has" in said and "0.0.1" in said
    assert not Path("out").exists()


def test_a_scheduler_without_the_package_is_refused(cluster, monkeypatch):
    from distributed import Client

    def run_without_the_package(_client, check, who):
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "binarsity_cli", None)
            check(who)

    monkeypatch.setattr(Client, "run_on_scheduler", run_without_the_package)
    with pytest.raises(InputError, match="the scheduler cannot import binarsity"):
        connect(cluster.scheduler_address, 1).__enter__()


def test_a_wrong_worker_that_comes_later_refuses_its_task(cluster, worker_with):
    with connect(cluster.scheduler_address, 1) as client:
        worker = worker_with("binarsity_cli", "0.0.1")
        (other,) = set(client.nthreads()) - {worker}
        assert results(client, [client.submit(checked_task(abs), -1, workers=other)]) == [1]
        with pytest.raises(InputError, match=rf"the worker at {worker} has binarsity 0\.0\.1"):
            results(client, [client.submit(checked_task(abs), -2, workers=worker)])
        worker_with("binarsity_cli", "0.0.1", other)
        with pytest.raises(InputError, match=r"has binarsity 0\.0\.1"):
            list(runner_for(1, client).map(abs, [-1]))


def test_a_task_explains_itself_where_the_package_is_missing():
    code = (
        "import pickle, sys, types; sys.modules['binarsity_cli'] = None; "
        "worker = types.SimpleNamespace(address='here'); "
        "sys.modules['distributed'] = types.SimpleNamespace(get_worker=lambda: worker); "
        "pickle.load(sys.stdin.buffer)()"
    )
    task = cloudpickle.dumps(checked_task(results))
    outcome = subprocess.run([sys.executable, "-c", code], input=task, capture_output=True)
    assert b"ImportError: the worker at here cannot import binarsity" in outcome.stderr
