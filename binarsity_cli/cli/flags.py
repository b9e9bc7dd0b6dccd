"""Rules that hold for the flags of every command."""

from collections import Counter
from functools import partial
from typing import Any

from binarsity_cli.base.errors import InputError


def apply_flag_rules(command: Any) -> None:
    """Each switch gets a --no- form, to undo a config file. A flag of one value may be given only once."""
    if hasattr(command, "commands"):
        for inner in command.commands.values():
            apply_flag_rules(inner)
        return
    for parameter in command.params:
        if getattr(parameter, "is_flag", False) and not (parameter.secondary_opts or parameter.is_eager):
            parameter.secondary_opts = ["--no-" + max(parameter.opts, key=len).removeprefix("--")]
    command.parse_args = partial(_parse_without_repeats, command)


def _parse_without_repeats(command: Any, context: Any, arguments: list[str]) -> list[str]:
    _, _, given = command.make_parser(context).parse_args(list(arguments))
    for parameter, count in Counter(given).items():
        if count == 1 or parameter.multiple:
            continue
        flag = max(parameter.opts, key=len)
        if not parameter.is_flag:
            remedy = "Write its list with commas." if "," in (parameter.metavar or "") else "Give it once."
            raise InputError(f"{flag} is given {count} times, but takes one value.", remedy)
        n_negations = sum(argument in parameter.secondary_opts for argument in arguments)
        if 0 < n_negations < count:
            raise InputError(
                f"{flag} and {parameter.secondary_opts[0]} do not go together.", "Give one of them."
            )
    return type(command).parse_args(command, context, arguments)
