"""Connecting to Dask distributed."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from binarsity_cli.errors import InputError, quoted

Client = Any
"""A `distributed.Client`. The package is optional, so it is imported only by `connect`."""

_CONNECT_SECONDS = 5
_WORKER_SECONDS = 60


@contextmanager
def connect(scheduler: str | None, threads: int) -> Iterator[Client | None]:
    """A client with at least one worker, or None when no scheduler is asked for.

    `scheduler` is an address, a scheduler file, or `local` for `threads` workers on this machine's loopback.
    """
    if scheduler is None:
        yield None
        return
    try:
        import distributed
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask, which is not installed.", 'Install the extra: pip install ".[dask]".'
        ) from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        address = (
            stack.enter_context(_local_cluster(threads)) if scheduler == "local" else _address(scheduler)
        )
        try:
            client = stack.enter_context(
                distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {quoted(address)}.",
                "Check the address and that the scheduler runs, or pass --scheduler local.",
                "--scheduler",
            ) from error
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"the scheduler got no worker within {_WORKER_SECONDS} seconds.",
                "Start the workers first.",
                "--scheduler",
            ) from error
        try:
            yield client
        except distributed.KilledWorker as error:
            raise InputError(
                "the same task killed several workers in turn.",
                "Give the workers more memory.",
                "--scheduler",
            ) from error


def _address(scheduler: str) -> str:
    import json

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


@contextmanager
def _local_cluster(workers: int) -> Iterator[str]:
    import distributed

    with (
        tempfile.TemporaryDirectory(prefix="binarsity-") as folder,
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard=False,
            dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
            local_directory=folder,
        ) as cluster,
    ):
        yield cluster.scheduler_address
