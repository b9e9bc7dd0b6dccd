"""To whom a public function speaks while it works: a Python caller, or the command's terminal."""

import logging
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from binarsity_cli.base.confidential import Confidential
from binarsity_cli.base.notices import Progress, ignore
from binarsity_cli.base.spelling import ARGUMENTS, as_arguments

_INNER_MODULES = ("binarsity_cli.", "contextlib")
"""A warning passes through these on its way to the caller, as when a table is opened."""
_LOGGER = logging.getLogger("binarsity_cli")


@dataclass(kw_only=True)
class Listener:
    """A Python caller, who gets notes in the log and warnings as `UserWarning`. The command subclasses it."""

    options: Mapping[str, object] = field(default_factory=dict)
    """The options that decide the result, by flag name, for a report's provenance. Files are `Path`s."""
    warnings: list[str] = field(default_factory=list)
    """Those given so far, which a page repeats."""
    arguments: Mapping[str, str] = field(default_factory=ARGUMENTS.copy)
    """By flag: the caller's name for each option that it does not call as the flag does."""
    keeps_result: bool = True
    """Whether the caller may later ask a result for more than `output` needed."""

    def spell(self, message: str) -> str:
        """The message with its options as this caller writes them."""
        return as_arguments(message, self.arguments)

    def note(self, message: str) -> None:
        """Tell of something that was detected or decided."""
        self.show_note(self.spell(message))

    def warn(self, message: str) -> None:
        """Tell of something that may make the result wrong."""
        self.warnings.append(self.spell(message.public if isinstance(message, Confidential) else message))
        self.show_warning(self.spell(message))

    def show_note(self, message: str) -> None:
        _LOGGER.info(message)

    def show_warning(self, message: str) -> None:
        """Points at the first frame outside this package."""
        level, frame = 1, sys._getframe()
        while frame.f_back and frame.f_globals.get("__name__", "").startswith(_INNER_MODULES):
            level, frame = level + 1, frame.f_back
        warnings.warn(message, stacklevel=level)

    def show_summary(self, text: str) -> None:
        """What the command prints about its result. A Python caller has the result itself."""

    @contextmanager
    def progress(self, output: Path | None = Path()) -> Iterator[Progress]:
        """Yield `advance(stage, fraction done)`. `output` is where rows are written meanwhile."""
        yield ignore


CURRENT: ContextVar[Listener | None] = ContextVar("listener", default=None)


def listener() -> Listener:
    """That of the public function which is running. Hand its methods down: other threads do not see it."""
    return CURRENT.get() or Listener()


@contextmanager
def listening(caller: Listener) -> Iterator[None]:
    token = CURRENT.set(caller)
    try:
        yield
    finally:
        CURRENT.reset(token)
