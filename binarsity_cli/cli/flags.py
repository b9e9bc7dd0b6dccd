"""Rules that hold for the flags of every command."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from binarsity_cli.base.errors import InputError


class Command(TyperCommand):
    """Each switch gets a --no- form, to undo a config file. A flag of one value may be given only once."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        for parameter in self.params:
            if getattr(parameter, "is_flag", False) and not (parameter.secondary_opts or parameter.is_eager):
                parameter.secondary_opts = ["--no-" + max(parameter.opts, key=len).removeprefix("--")]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        _refuse_repeats(given, args)
        return super().parse_args(ctx, args)


def _refuse_repeats(given: list[Any], arguments: list[str]) -> None:
    """`given` has a parameter for each time that `arguments` name it."""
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
