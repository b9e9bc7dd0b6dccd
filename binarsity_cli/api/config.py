"""Config files: TOML whose keys are a command's flags. The command and the functions read them alike."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.spelling import argument_name

_OF_THE_COMMAND = ("quiet", "json")


def config_arguments(paths: Any, known: Collection[str]) -> dict[str, object]:
    """The arguments that one file or a list of them sets. Each file overrides those before it."""
    arguments: dict[str, object] = {}
    if paths is None:
        return arguments
    for path in paths if isinstance(paths, list | tuple) else [paths]:
        if not isinstance(path, str | os.PathLike):
            cause = f"a value of type {type(path).__name__} is not a path."
            raise InputError(cause, "Name a TOML file, or pass a dict of arguments as **options.", "--config")
        for key, value in read_config(Path(path)).items():
            name = argument_name("--" + config_key(key))
            if name.startswith("no_") and isinstance(value, bool):
                name, value = name.removeprefix("no_"), not value
            if name in known and name != "config":
                arguments[name] = value
            elif name not in _OF_THE_COMMAND:
                raise unknown_key(key, [config_key(name) for name in known], Path(path))
    return arguments


def config_key(flag: str) -> str:
    return flag.lstrip("-").lower().replace("_", "-")


def read_config(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{error.strerror}.", "Check the path given to --config.", str(path)) from error
    except (ValueError, RecursionError) as error:
        remedy = 'Write one `key = value` a line, in UTF-8, with text in quotes: target = "price".'
        raise InputError(f"not valid TOML ({error}).", remedy, str(path)) from error


def unknown_key(key: str, known: list[str], path: Path) -> InputError:
    import difflib

    close = difflib.get_close_matches(config_key(key), known, n=1, cutoff=0.7)
    remedy = "Keys are this command's flags without their dashes, outside any [table]."
    if close:
        remedy = f"Did you mean {quoted(close[0])}?"
    return InputError(f"unknown key {quoted(key)}.", remedy, str(path))
