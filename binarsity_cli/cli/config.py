"""`--config F.toml`: the file's keys become the defaults of the flags of the same names."""

from pathlib import Path
from typing import Any

import typer

from binarsity_cli.base.errors import InputError, quoted

_ORIGINS = "binarsity.config"


def apply_configs(context: typer.Context, paths: list[Path] | None) -> list[Path] | None:
    """Load the files before the other flags are read. Each overrides those before it, and a flag them all."""
    defaults: dict[str, object] = {}
    origins: dict[str, str] = {}
    for path in paths or ():
        layer = _defaults(context, path)
        defaults |= layer
        origins |= dict.fromkeys(layer, str(path))
    context.default_map, context.meta[_ORIGINS] = defaults, origins
    return paths


def _defaults(context: typer.Context, path: Path) -> dict[str, object]:
    flags = {
        _key(flag): (parameter, flag in parameter.secondary_opts)
        for parameter in context.command.params
        for flag in (*parameter.opts, *parameter.secondary_opts)
        if flag != "--config"
    }
    defaults: dict[str, object] = {}
    for key, value in _load(path).items():
        if _key(key) not in flags:
            raise InputError(f"unknown key {quoted(key)}.", _suggest(_key(key), list(flags)), str(path))
        parameter, is_negation = flags[_key(key)]
        if parameter.name in defaults:
            raise InputError(f"{quoted(key)} sets an option for the second time.", "Remove one.", str(path))
        defaults[str(parameter.name)] = _as_typed(key, value, parameter, is_negation, path)
    return defaults


def origin(context: Any, parameter: Any) -> str:
    """The config file if the parameter's value came from it, else the empty string."""
    source = context and parameter and context.get_parameter_source(parameter.name)
    return context.meta[_ORIGINS][parameter.name] if source and source.name == "DEFAULT_MAP" else ""


def _key(flag: str) -> str:
    return flag.lstrip("-").lower().replace("_", "-")


def _load(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{error.strerror}.", "Check the path given to --config.", str(path)) from error
    except (ValueError, RecursionError) as error:
        remedy = 'Write one `key = value` a line, in UTF-8, with text in quotes: target = "price".'
        raise InputError(f"not valid TOML ({error}).", remedy, str(path)) from error


def _suggest(key: str, known: list[str]) -> str:
    import difflib

    if close := difflib.get_close_matches(key, known, n=1, cutoff=0.7):
        return f"Did you mean {quoted(close[0])}?"
    return "Keys are this command's flags without their dashes, outside any [table]."


def _as_typed(key: str, value: Any, parameter: Any, is_negation: bool, path: Path) -> object:
    """The value as it would be typed on the command line, where its range is checked."""
    if getattr(parameter, "is_flag", False):
        if not isinstance(value, bool):
            raise InputError(f"{quoted(key)} must be true or false.", "Write it without quotes.", str(path))
        return value != is_negation
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in items):
        remedy = "Give it text, a number, or a list of them."
        raise InputError(f"{quoted(key)} cannot hold a table or nested lists.", remedy, str(path))
    typed = [str(item).lower() if isinstance(item, bool) else str(item) for item in items]
    return typed if parameter.multiple else ",".join(typed)
