"""Groups of flags that several commands share, declared once as a function's parameters."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Group:
    """Marks a parameter `Annotated[T, Group(build)]`: the flags are those of `build`, which makes the T."""

    build: Callable[..., Any]


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer should see it, with each group replaced by its flags."""
    plain: list[inspect.Parameter] = []
    groups: dict[str, tuple[Group, list[inspect.Parameter]]] = {}
    for parameter in inspect.signature(command).parameters.values():
        marks = [
            mark for mark in getattr(parameter.annotation, "__metadata__", ()) if isinstance(mark, Group)
        ]
        if marks:
            groups[parameter.name] = (marks[0], list(inspect.signature(marks[0].build).parameters.values()))
        else:
            plain.append(parameter)

    @functools.wraps(command)
    def expanded(**values: Any) -> None:
        built = {
            name: group.build(**{flag.name: values.pop(flag.name) for flag in flags})
            for name, (group, flags) in groups.items()
        }
        command(**values, **built)

    everything = plain + [flag for _, flags in groups.values() for flag in flags]
    keywords = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in everything]
    expanded.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in keywords}
    return expanded
