"""`--config F.toml`: the file's keys become the defaults of the flags of the same names."""

import difflib
import tomllib
from pathlib import Path

import typer

from binarsity_cli.errors import InputError, quoted


def apply_config(context: typer.Context, path: Path | None) -> Path | None:
    """Load the file before the other flags are read, so that they override it."""
    if path is None:
        return None
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{error.strerror}.", "Check the path given to --config.", str(path)) from error
    except ValueError as error:
        raise InputError(f"not valid TOML ({error}).", "Fix the file.", str(path)) from error
    parameters = {
        option.lstrip("-").lower(): parameter
        for parameter in context.command.params
        for option in parameter.opts
        if option != "--config"
    }
    defaults: dict[str, object] = {}
    for key, value in settings.items():
        parameter = parameters.get(key.replace("_", "-"))
        if parameter is None or parameter.name is None:
            close = difflib.get_close_matches(key, parameters, n=1)
            remedy = (
                f"Did you mean {quoted(close[0])}?" if close else "Keys are the flags without their dashes."
            )
            raise InputError(f"unknown key {quoted(key)}.", remedy, str(path))
        items = [_as_typed(item) for item in (value if isinstance(value, list) else [value])]
        defaults[parameter.name] = items if parameter.multiple else ",".join(items)
    context.default_map = defaults
    return path


def _as_typed(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
