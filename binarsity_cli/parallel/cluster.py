"""Connecting to Dask distributed."""

import json
import logging
import signal
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.writes import writing_temporary
from binarsity_cli.parallel.versions import check_scheduler, check_workers, mismatches_explained

T = TypeVar("T")
Client = Any
"""A `distributed.Client`. The package is optional, so it is imported only by `connect`."""
Security = Any
"""A `distributed.Security`."""

_CONNECT_SECONDS = 5
_WORKER_SECONDS = 60


@contextmanager
def connect(
    scheduler: str | None, threads: int, timeout: float = _CONNECT_SECONDS
) -> Iterator[Client | None]:
    """A client with at least one worker, or None when no scheduler is asked for.

    `scheduler` is an address, a scheduler file, or `local` for `threads` workers on this machine's loopback.
    It has `timeout` seconds to answer.
    """
    if scheduler is None:
        yield None
        return
    import asyncio

    try:
        import distributed
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask, which is not installed.", 'Install the extra: pip install ".[dask]".'
        ) from error
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        if scheduler == "local":
            security = _temporary_credentials()
            address = stack.enter_context(_local_cluster(threads, security))
        else:
            security, address = distributed.Security(), _address(scheduler)
        try:
            with ThreadPoolExecutor(1) as pool:  # This thread may have a running loop, as a notebook's has.
                pool.submit(asyncio.run, asyncio.wait_for(_greet(address, security), timeout)).result()
            with warnings.catch_warnings(record=True) as remarks:
                client = stack.enter_context(
                    distributed.Client(address, timeout=timeout, security=security, set_as_default=False)
                )
        except Exception as error:  # Whatever else listens there can make Dask fail in any way.
            raise InputError(
                f"no Dask scheduler answers at {quoted(address)}.",
                "Check the address and that the scheduler runs, or pass `--scheduler local`.",
                "--scheduler",
            ) from error
        try:
            watched(client, partial(check_scheduler, client))
            _wait_for_a_worker(client)
            watched(client, partial(check_workers, client))
            for remark in remarks:  # Dask's own, on the versions of other packages.
                warnings.warn(remark.message, stacklevel=1)
            yield client
        except distributed.KilledWorker as error:
            raise InputError(
                "the same task killed several workers in turn.",
                "Give the workers more memory.",
                "--scheduler",
            ) from error
        except (
            distributed.client.FutureCancelledError,
            distributed.client.ClosedClientError,
            distributed.comm.CommClosedError,
        ) as error:
            raise _scheduler_lost() from error


def _wait_for_a_worker(client: Client) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError as error:
        cause = f"the scheduler got no worker within {_WORKER_SECONDS} seconds."
        raise InputError(cause, "Start the workers first.", "--scheduler") from error


def results(client: Client, futures: list[Any]) -> list[Any]:
    return watched(client, lambda: client.gather(futures))


def watched(client: Client, request: Callable[[], T]) -> T:
    """Make a request of the client, which alone can wait for ever once the connection is lost or closed."""
    outcome: Future[T] = Future()

    def fetch() -> None:
        try:
            outcome.set_result(request())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=fetch, daemon=True).start()
    while not wait([outcome], timeout=0.2).done:
        if client.status != "running":
            raise _scheduler_lost()
    with mismatches_explained():
        return outcome.result()


def _scheduler_lost() -> InputError:
    return InputError("the scheduler went away.", "Restart it and run again.", "--scheduler")


async def _greet(address: str, security: Security) -> None:
    """A client waits for ever on a port that accepts and then says nothing, so the address is tried first."""
    import distributed

    channel = await distributed.comm.connect(address, **security.get_connection_args("client"))
    await channel.close()


def _address(scheduler: str) -> str:
    path = Path(scheduler)
    if "://" in scheduler or not (path.is_file() or path.suffix == ".json"):
        return scheduler
    try:
        return str(json.loads(path.read_text(encoding="utf-8"))["address"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            "not a readable scheduler file.",
            "Pass the file that `dask scheduler --scheduler-file` wrote.",
            scheduler,
        ) from error


def _temporary_credentials() -> Security:
    """Every user of a machine can reach its loopback, and a worker runs whatever it is sent."""
    import distributed

    try:
        return distributed.Security.temporary()
    except ImportError as error:
        raise InputError(
            "`--scheduler local` needs the package cryptography, which is not installed.",
            'Install the extra: pip install ".[dask]".',
        ) from error


@contextmanager
def _local_cluster(workers: int, security: Security) -> Iterator[str]:
    import dask
    import distributed
    import loky  # noqa: F401  It registers its way of starting processes.

    with ExitStack() as stack:
        with writing_temporary():
            folder = stack.enter_context(
                tempfile.TemporaryDirectory(prefix="binarsity-", ignore_cleanup_errors=True)
            )
        # Dask's web pages ask for no credentials.
        no_pages = {f"distributed.{role}.http.routes": () for role in ("scheduler", "worker")}
        # Unlike those of "spawn", loky's processes do not run the caller's script again.
        settings = {"temporary-directory": folder, "distributed.worker.multiprocessing-method": "loky"}
        stack.enter_context(dask.config.set(settings | no_pages))
        with _interrupts_held():
            cluster = distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                security=security,
                dashboard_address=None,
                # Without a dashboard Dask still opens a web port, and would do so on every interface.
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
        yield cluster.scheduler_address


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Processes started meanwhile never see Ctrl-C, on which each would print a traceback."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    from loky.backend import resource_tracker as loky_tracker

    for tracker in (resource_tracker, loky_tracker):
        tracker.ensure_running()  # Its first start would lift the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
