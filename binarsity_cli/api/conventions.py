"""What every public function has in common.

It is decorated with `@public`, names its arguments as the command names its flags, takes the options of
the reader as `**reading: Unpack[Reading]`, and speaks through `listener()`. It prints nothing.
"""

import functools
import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from binarsity_cli.api.arguments import FilePath, checks_of, settled
from binarsity_cli.api.config import config_arguments
from binarsity_cli.api.listener import CURRENT, Listener, listener, listening
from binarsity_cli.api.reading import READING_DEFAULTS, Reading
from binarsity_cli.base.errors import InputError

__all__ = ["Config", "FilePath", "Reading", "listener", "public", "speaking_python"]

Config = FilePath | list[FilePath] | None
"""The type of a function's `config` argument, which `@public` reads for it."""

P = ParamSpec("P")
T = TypeVar("T")

_WITHOUT_EFFECT = ("self", "output", "threads", "config", "scheduler")


def public(function: Callable[P, T]) -> Callable[P, T]:
    """Apply the `config` files, check switches and paths, and spell the options in messages as arguments.

    Its signature, as `help` and notebooks show it, lists the options of `**reading` one by one.
    """
    signature = _with_reading_options(inspect.signature(function))
    defaults = {
        name: parameter.default
        for name, parameter in signature.parameters.items()
        if parameter.default is not parameter.empty
    }

    checks = checks_of(signature)
    positional = [
        name for name, parameter in signature.parameters.items() if parameter.kind < parameter.KEYWORD_ONLY
    ]

    def check(given: Mapping[str, object]) -> None:
        for name in given.keys() & checks.keys():
            if given[name] is not defaults.get(name, inspect.Parameter.empty):
                checks[name](f"`{name}`", given[name])

    @functools.wraps(function)
    def called(*arguments: Any, **keywords: Any) -> T:
        given = dict(zip(positional, arguments, strict=False)) | keywords
        check(given)
        if "data" in keywords:
            keywords["data"] = settled(keywords["data"])
        elif "data" in given:
            position = list(given).index("data")
            arguments = (*arguments[:position], settled(given["data"]), *arguments[position + 1 :])
        if CURRENT.get() is not None:  # The command, or another public function, has done the rest.
            return function(*arguments, **keywords)
        for name in keywords.keys() - signature.parameters.keys():
            raise TypeError(f"{function.__qualname__}() got an unexpected keyword argument {name!r}")
        caller = Listener()
        with speaking_python(caller):
            configured = config_arguments(keywords.get("config"), signature.parameters)
            keywords.update({name: value for name, value in configured.items() if name not in given})
            check(keywords)
            caller.options = _Options(defaults | given | keywords)
            return function(*arguments, **keywords)

    called.__signature__ = signature  # type: ignore[attr-defined]
    return called


@contextmanager
def speaking_python(caller: Listener) -> Iterator[None]:
    """Within the block, notes, warnings and errors name options as this caller writes them."""
    try:
        with listening(caller):
            yield
    except InputError as error:
        error.respell(caller.spell)
        raise


def _with_reading_options(signature: inspect.Signature) -> inspect.Signature:
    parameters = dict(signature.parameters)
    if parameters.pop("reading", None):
        for name, default in READING_DEFAULTS.items():
            annotation = Reading.__annotations__[name]
            option = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            parameters.setdefault(name, option.replace(annotation=annotation))
    return signature.replace(parameters=list(parameters.values()))


class _Options(Mapping[str, object]):
    """A call's arguments by flag name, as a report records them. Data in memory is shown by its type."""

    def __init__(self, arguments: Mapping[str, object]) -> None:
        self._arguments = arguments

    def __getitem__(self, flag: str) -> object:
        return _recorded(self._arguments[flag.replace("-", "_")])

    def __iter__(self) -> Iterator[str]:
        return (name.replace("_", "-") for name in self._arguments if name not in _WITHOUT_EFFECT)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _recorded(value: Any) -> object:
    if getattr(value, "shape", None) == ():  # A numpy scalar.
        value = value.item()
    if isinstance(getattr(value, "path", None), Path):  # A model that was loaded from a file.
        value = value.path
    if isinstance(value, os.PathLike) or (
        isinstance(value, str) and os.sep in value and os.path.exists(value)
    ):
        return Path(value)
    if isinstance(value, list | tuple) and all(isinstance(item, str | os.PathLike | int) for item in value):
        return [_recorded(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    return f"<{type(value).__name__}>"
