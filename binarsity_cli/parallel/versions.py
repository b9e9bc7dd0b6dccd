"""That the scheduler and every worker run the same releases as this process.

Those that are there are asked on connecting, and each task checks the worker that it reaches. Both use only
the standard library, so a process that lacks this package can answer too.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any, TypeVar

from binarsity_cli.base.errors import InputError

T = TypeVar("T")

_PACKAGES = {"binarsity_cli": "binarsity", "dask": "Dask", "distributed": "Dask distributed"}
_MISMATCH = "a release that differs"
"""The `name` of the ImportError by which a process refuses work."""


def _release_check() -> Callable[[str], None]:
    """A function that raises ImportError in a process with other releases. It is pickled by value."""
    expected = {package: resolve_name(f"{package}:__version__") for package in _PACKAGES}

    def check(who: str) -> None:
        for package, version in expected.items():
            title = _PACKAGES[package]
            try:
                installed = resolve_name(f"{package}:__version__")
            except (ImportError, AttributeError):
                installed = None
            if installed != version:
                finding = f"cannot import {title}" if installed is None else f"has {title} {installed}"
                raise ImportError(
                    f"{who} {finding}, and this command runs {title} {version}.", name=_MISMATCH
                )

    return check


def check_scheduler(client: Any) -> None:
    client.run_on_scheduler(_release_check(), "the scheduler")


def check_workers(client: Any) -> None:
    """Of those that are there now. One that dies meanwhile is passed over."""
    check = _release_check()

    def check_worker(dask_worker: Any) -> None:
        check(f"the worker at {dask_worker.address}")

    for reply in client.run(check_worker, on_error="return").values():
        if isinstance(reply, ImportError):
            raise reply


def checked_task(function: Callable[..., T]) -> Callable[..., T]:
    """The function as a task that first checks its worker.

    It is sent by name, since a worker without this package dies of a task that it cannot unpickle.
    """
    name = f"{function.__module__}:{function.__name__}"
    check = _release_check()

    def task(*arguments: Any, **options: Any) -> Any:
        from distributed import get_worker

        check(f"the worker at {get_worker().address}")
        return resolve_name(name)(*arguments, **options)

    task.__name__ = function.__name__
    return task


@contextmanager
def mismatches_explained() -> Iterator[None]:
    """Turns a refusal by one of these checks into a message for the user."""
    try:
        yield
    except ImportError as error:
        if error.name != _MISMATCH:
            raise
        remedy = "Install the same release for the scheduler and every worker, and restart them."
        raise InputError(str(error), remedy, "--scheduler") from error
