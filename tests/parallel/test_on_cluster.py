import asyncio
import os
import signal
import socket
import sys
import types
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

from binarsity_cli.base.errors import InputError
from binarsity_cli.model.binning import profiles
from binarsity_cli.model.solver.speed import Speed
from binarsity_cli.model.training.data import Resources
from binarsity_cli.parallel import cluster as connection
from binarsity_cli.parallel import on_cluster, sharding
from tests.policies import FEATURES, policies

pytestmark = pytest.mark.xdist_group("cluster")

FIT = (
    "fit",
    "parts",
    "--target",
    "claims",
    "--family",
    "poisson",
    "--exposure",
    "years",
    "--bins",
    8,
    "--folds",
    2,
)


@pytest.fixture
def parts(binarsity, monkeypatch):
    """Uneven Parquet parts, with a level that only the last one has; and the local model."""
    monkeypatch.setattr(sharding, "ROWS_PER_SHARD", 400)
    monkeypatch.setattr(sharding, "MOST_GROUPS", 3)
    sampling = partial(Resources, speed=Speed(hessian_samples=(900,)))
    monkeypatch.setattr(import_module("binarsity_cli.api.fit"), "Resources", sampling)
    monkeypatch.setattr(profiles, "SAMPLE_ROWS", 1000)
    frame = policies(3000)[[*FEATURES, "claims", "years"]].assign(row=range(3000))
    frame.loc[2950:, "region"] = "island"
    Path("parts").mkdir()
    for index, rows in enumerate((slice(0, 100), slice(100, 1900), slice(1900, None))):
        frame[rows].to_parquet(f"parts/part-{index}.parquet", index=False, row_group_size=700)
    binarsity(*FIT, "-o", "local.json")
    return frame


def test_the_distributed_model_is_the_local_one_even_if_a_worker_is_killed(
    binarsity, parts, cluster, monkeypatch
):
    from distributed import Client

    passes, send = [], on_cluster.ClusterHeld.map_groups
    with Client(cluster, set_as_default=False) as client:

        def send_and_kill(rows, *arguments):
            passes.append(None)
            if len(passes) == 15:
                holders = [worker for held in client.who_has(rows._futures).values() for worker in held]
                assert len(holders) == len(set(holders)) == 2
                os.kill(client.run(os.getpid)[holders.pop()], signal.SIGKILL)
            return send(rows, *arguments)

        monkeypatch.setattr(on_cluster.ClusterHeld, "map_groups", send_and_kill)
        binarsity(*FIT, "-o", "spread.json", "--scheduler", cluster.scheduler_address, "--threads", 1)
        client.wait_for_workers(2)
    assert len(passes) > 25
    assert Path("spread.json").read_text() == Path("local.json").read_text()


@pytest.mark.parametrize(
    "flags",
    [
        "--max-steps 3 --min-events 20 --monotone auto --time row",
        "--interact age:region:income,age:row --lambda 0.1",
        "--lambda 0.1 --bootstrap 10",
    ],
)
def test_a_search_or_rules_on_workers_give_the_local_model(binarsity, parts, cluster, flags):
    parts.assign(claims=parts.claims + 2 * ((parts.age > 50) ^ (parts.region == "east"))).to_parquet(
        "parts/part-3.parquet", index=False
    )
    command = *FIT[: -2 if "--lambda" in flags else None], *flags.split()
    binarsity(*command, "-o", "local.json")
    assert ('"rules"' in Path("local.json").read_text()) == ("--interact" in flags)
    binarsity(*command, "-o", "spread.json", "--scheduler", cluster.scheduler_address)
    assert Path("spread.json").read_text() == Path("local.json").read_text()


def test_workers_predict_part_by_part_in_order_and_replace_earlier_parts(binarsity, parts, cluster):
    Path("scheduler.json").write_text(f'{{"address": "{cluster.scheduler_address}"}}')
    Path("out").mkdir()
    Path("out/part-000099.parquet").write_text("from an earlier run")
    binarsity("predict", "local.json", "parts", "--keep", "row", "-o", "local.parquet")
    binarsity("predict", "local.json", "parts", "--keep", "row", "-o", "out", "--scheduler", "scheduler.json")
    assert len(os.listdir("out")) == 6
    assert pd.read_parquet("out").equals(pd.read_parquet("local.parquet"))


def test_workers_give_the_same_points_and_reasons(binarsity, parts, cluster):
    model = Path(__file__).parents[1] / "saved" / "logistic-v1.json"
    pd.read_csv(model.with_name("rows.csv")).to_parquet("rows.parquet")
    command = "predict", model, "rows.parquet", "--points", 600, "--reasons", 2
    binarsity(*command, "-o", "local.parquet")
    binarsity(*command, "-o", "out", "--scheduler", cluster.scheduler_address)
    assert list(pd.read_parquet("out")) == ["prediction", "points", "reason_1", "reason_2"]
    assert pd.read_parquet("out").equals(pd.read_parquet("local.parquet"))


def test_a_workers_refusal_reaches_the_user_with_its_place(binarsity, parts, cluster):
    parts[-5:].assign(years=[1, 1, -1, 1, 1.0]).to_parquet("parts/part-3.parquet", index=False)
    for arguments in ((*FIT, "-o", "out"), ("predict", "local.json", "parts", "-o", "out")):
        error = binarsity(*arguments, "--scheduler", cluster.scheduler_address, status=2).err
        assert 'part-3.parquet, row 3, column "years"' in error
        assert not Path("out").exists()


def test_a_scheduler_that_does_not_answer_or_a_missing_extra_ends_with_a_message(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            connection.connect(address, 1, timeout=0.2).__enter__()
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(InputError, match=r"\[dask\]"):
            connection.connect(address, 1).__enter__()


def test_a_local_cluster_starts_inside_a_running_loop_and_does_not_run_the_script_again(
    tmp_path, monkeypatch
):
    script = types.ModuleType("__main__")
    script.__file__ = str(tmp_path / "unguarded.py")
    Path(script.__file__).write_text("raise SystemExit(1)")
    monkeypatch.setitem(sys.modules, "__main__", script)

    async def notebook_cell():
        with connection.connect("local", 1) as client:
            return client.submit(abs, -3).result()

    assert asyncio.run(notebook_cell()) == 3


def test_a_local_cluster_listens_on_loopback_only():
    import psutil

    with connection.connect("local", 1) as client:
        assert client.submit(os.getpid).result() != os.getpid()
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        hosts = {
            item.laddr.ip for own in processes for item in own.net_connections() if item.status == "LISTEN"
        }
    assert hosts == {"127.0.0.1"}


def test_a_local_cluster_admits_only_the_credentials_of_its_own_run():
    from distributed import Security

    def greet(address, security):
        asyncio.run(asyncio.wait_for(connection._greet(address, security), 1))

    with connection.connect("local", 1) as client:
        for address in (client.scheduler.address, *client.nthreads()):
            assert address.startswith("tls://127.0.0.1:")
            greet(address, client.security)
            # This one trusts the cluster, so it is the cluster that refuses.
            stranger = Security.temporary()
            stranger.tls_ca_file = client.security.tls_ca_file
            with pytest.raises((OSError, TimeoutError)):
                greet(address, stranger)


def test_a_local_cluster_never_starts_without_credentials(binarsity, parts, monkeypatch):
    monkeypatch.setitem(sys.modules, "cryptography", None)
    assert "[dask]" in binarsity(*FIT, "-o", "m.json", "--scheduler", "local", status=2).err


def test_a_thread_that_waits_for_workers_ends_when_the_connection_closes(cluster):
    with ThreadPoolExecutor(1) as pool:
        with connection.connect(cluster.scheduler_address, 1) as client:
            never = client.submit(abs, -1, workers="absent")
            waiting = pool.submit(connection.results, client, [never])
        assert isinstance(waiting.exception(timeout=10), InputError | CancelledError | RuntimeError)


def test_a_fit_resumes_when_its_only_worker_dies_and_another_joins(binarsity, parts, monkeypatch, tmp_path):
    from distributed import LocalCluster

    passes, send = [], on_cluster.ClusterHeld.map_groups
    places = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(
        n_workers=1, processes=False, host="127.0.0.1", protocol="tcp", local_directory=tmp_path, **places
    ) as lone:

        def replace_and_send(rows, *arguments):
            passes.append(None)
            if len(passes) == 5:
                (address,) = lone.scheduler.workers
                lone.sync(lone.scheduler.remove_worker, address, stimulus_id="lost")
                lone.scale(2)
            return send(rows, *arguments)

        monkeypatch.setattr(on_cluster.ClusterHeld, "map_groups", replace_and_send)
        binarsity(*FIT, "-o", "spread.json", "--scheduler", lone.scheduler_address, "--threads", 1)
    assert len(passes) > 5
    assert Path("spread.json").read_text() == Path("local.json").read_text()


@pytest.mark.parametrize("flags", ["years --event ended --strata region", "region --max-steps 2"])
def test_survival_and_classes_on_workers_or_on_disk_give_the_local_model(binarsity, parts, cluster, flags):
    parts.assign(ended=parts.claims > 0).drop(columns=["claims", "row"]).to_parquet(
        "t.parquet", row_group_size=700
    )
    command = (
        "fit",
        "t.parquet",
        "--bins",
        4,
        "--lambda",
        0 if "steps" in flags else 0.03,
        "--target",
        *flags.split(),
    )
    for at, more in enumerate(([], ["--memory", 0], ["--scheduler", cluster.scheduler_address])):
        binarsity(*command, *more, "-o", f"{at}.json")
    assert Path("0.json").read_text() == Path("1.json").read_text() == Path("2.json").read_text()
