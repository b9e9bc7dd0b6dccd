"""`--config F.toml`: the file's keys become the defaults of the flags of the same names."""

from pathlib import Path
from typing import Any

import typer

from binarsity_cli.api.config import config_key, read_config, unknown_key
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
        config_key(flag): (parameter, flag in parameter.secondary_opts)
        for parameter in context.command.params
        for flag in (*parameter.opts, *parameter.secondary_opts)
        if not parameter.is_eager
    }
    defaults: dict[str, object] = {}
    for key, value in read_config(path).items():
        if config_key(key) not in flags:
            raise unknown_key(key, list(flags), path)
        parameter, is_negation = flags[config_key(key)]
        if parameter.name in defaults:
            raise InputError(f"{quoted(key)} sets an option for the second time.", "Remove one.", str(path))
        defaults[str(parameter.name)] = _as_typed(key, value, parameter, is_negation, path)
    return defaults


def origin(context: Any, parameter: Any) -> str:
    """The config file if the parameter's value came from it, else the empty string."""
    source = context and parameter and context.get_parameter_source(parameter.name)
    return context.meta[_ORIGINS][parameter.name] if source and source.name == "DEFAULT_MAP" else ""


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
