"""How long work speaks to whoever started it. The command line prints on standard error; the API logs."""

from collections.abc import Callable

Notify = Callable[[str], None]
"""Receives one sentence for the user."""
Progress = Callable[[str, float], None]
"""Receives the name of a stage and the share of it that is done."""


def ignore(*_: object) -> None:
    """A `Notify` or a `Progress` that tells no one."""
