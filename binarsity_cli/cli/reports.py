"""The flags that `evaluate` and `drift` share."""

from typing import Annotated, Literal

from binarsity_cli.base.errors import InputError
from binarsity_cli.cli.options import OUTPUT, Panel

Format = Literal["table", "json", "html"]
COMPARING = Panel("Comparing")
FormatOption = Annotated[
    Format | None,
    OUTPUT("", "What to write.", "--format", default="by the extension of -o, else table"),
]
JsonOption = Annotated[bool, OUTPUT("", "Short for --format json.", "--json")]
ByOption = Annotated[str | None, COMPARING("COL", "Also report each value; dates by month, numbers by band.")]


def asked_format(form: Format | None, as_json: bool) -> Format | None:
    if as_json and form not in (None, "json"):
        raise InputError(f"--json does not go with --format {form}.", "Leave out one of them.")
    return "json" if as_json else form
