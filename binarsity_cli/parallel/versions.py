"""That the scheduler and every worker run the same releases as this process."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pkgutil import resolve_name
from typing import Any

from binarsity_cli.base.errors import InputError

_PACKAGES = {"binarsity_cli": "binarsity", "dask": "Dask", "distributed": "Dask distributed"}
_POLL_SECONDS = 0.25


class Versions:
    """Asks through a function of the standard library, which a process without our package can run too."""

    def __init__(self, client: Any, ask: Callable[[Callable[[], Any]], Any]) -> None:
        """`ask` makes a request of the client, and fails if the connection does."""
        self._client, self._ask = client, ask
        self._passed: set[str] = set()
        self._refusal: InputError | None = None

    def check_scheduler(self) -> None:
        def version(package: str) -> object:
            try:
                return self._client.run_on_scheduler(resolve_name, f"{package}:__version__")
            except (ImportError, AttributeError) as error:
                return error

        for package, found in self._ask(lambda: {name: version(name) for name in _PACKAGES}).items():
            _require_same("the scheduler", package, found)

    def check_workers(self) -> None:
        """Those that have joined since the last check."""
        if not (new := set(self._ask(self._client.nthreads)) - self._passed):
            return
        for package in _PACKAGES:
            for worker, found in self._of_workers(package, list(new)).items():
                if isinstance(found, OSError):  # It has died meanwhile.
                    new.discard(worker)
                else:
                    _require_same(f"the worker at {worker}", package, found)
        self._passed |= new

    def _of_workers(self, package: str, workers: list[str]) -> dict[str, object]:
        name = f"{package}:__version__"
        return self._ask(lambda: self._client.run(resolve_name, name, workers=workers, on_error="return"))

    @contextmanager
    def watch(self) -> Iterator[None]:
        """A wrong worker that joins during the block stops the work, and explains whatever else fails."""
        done = threading.Event()
        threading.Thread(target=self._poll, args=(done,), daemon=True).start()
        try:
            yield
        except Exception:
            self._last_check()
            raise
        else:
            self._last_check()
        finally:
            done.set()

    def _poll(self, done: threading.Event) -> None:
        while not done.wait(_POLL_SECONDS):
            if self._refuses():
                self._client.close()
                return

    def _last_check(self) -> None:
        if refusal := self._refuses():
            raise refusal

    def _refuses(self) -> InputError | None:
        with suppress(Exception):  # A lost connection is reported by the work that needs it.
            try:
                self.check_workers()
            except _Mismatch as refusal:
                self._refusal = refusal
        return self._refusal


class _Mismatch(InputError):
    pass


def _require_same(who: str, package: str, found: object) -> None:
    name, own = _PACKAGES[package], resolve_name(f"{package}:__version__")
    if found != own:
        has = f"cannot import {name}" if isinstance(found, BaseException) else f"has {name} {found}"
        raise _Mismatch(
            f"{who} {has}, and this command runs {name} {own}.",
            "Install the same release for the scheduler and every worker, and restart them.",
            "--scheduler",
        )
