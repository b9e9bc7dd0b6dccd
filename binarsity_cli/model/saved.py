"""What model files and bins files share: versioned JSON laid out for reading, and checked as it is loaded."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.version import __version__

T = TypeVar("T")
Document = dict[str, Any]

FORMAT_VERSION = 1


def dumps(kind: str, body: Document) -> bytes:
    head = {"format": f"binarsity-{kind}", "format_version": FORMAT_VERSION, "written_by": __version__}
    return (_laid_out(head | body, "") + "\n").encode("utf-8", "backslashreplace")


def _laid_out(value: Any, indent: str) -> str:
    """Indented JSON, with each list of numbers and each short record on one line."""
    items = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    nested = any(isinstance(item, dict) for item in items)
    if not nested:
        line = json.dumps(value, ensure_ascii=False, allow_nan=False)
        if not isinstance(value, dict) or len(line) < 100:
            return line
    inner = indent + "  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _laid_out(item, inner) for item in value) + f"\n{indent}]"
    lines = (f"{inner}{json.dumps(key)}: {_laid_out(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def load(path: Path, kind: str, parse: Callable[[Document], T]) -> T:
    remedy = f"Pass a file written by binarsity {'fit' if kind == 'model' else 'binarize --save-bins'}."
    try:
        with path.open("rb") as file:
            # A large table given in its place is refused without being read.
            head = file.read(4096)
            if not head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(b"{"):
                raise InputError(f"not a {kind} file.", remedy, str(path))
            document = json.loads(head + file.read())
    except OSError as error:
        raise InputError(
            f"cannot read the {kind} file: {error.strerror}.", "Check the path.", str(path)
        ) from error
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"the {kind} file is not valid JSON: {error}.", remedy, str(path)) from error
    version = document.get("format_version")
    if isinstance(version, int | float) and version > FORMAT_VERSION:
        cause = f"format version {version} is newer than this release reads ({FORMAT_VERSION})."
        raise InputError(cause, "Upgrade binarsity.", str(path))
    if document.get("format") != f"binarsity-{kind}" or version != FORMAT_VERSION:
        raise InputError(f"not a {kind} file.", remedy, str(path))
    try:
        return parse(document)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"the {kind} file is damaged: {fault}.", "Restore it, or make it again.", str(path)
        ) from error


def numbers(values: Any, what: str, length: int | None = None) -> Vector:
    if not isinstance(values, list) or not all(type(value) in (int, float) for value in values):
        raise TypeError(f"{what} must be numbers")
    array = np.array(values, np.float64)
    if not np.isfinite(array).all():
        raise ValueError(f"{what} must be finite")
    if length is not None and len(array) != length:
        raise ValueError(f"{what} must number {length}, not {len(array)}")
    return array


def number(value: Any, what: str) -> float:
    return float(numbers([value], what)[0])


def increasing(values: Any, what: str) -> Vector:
    array = numbers(values, what)
    if (array[1:] <= array[:-1]).any():
        raise ValueError(f"{what} must increase")
    return array


def distinct_texts(values: Any, what: str) -> tuple[str, ...]:
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise TypeError(f"{what} must be text")
    if len(set(values)) < len(values):
        raise ValueError(f"{what} must not repeat")
    return tuple(values)


def typed(value: Any, kind: type[T], what: str) -> T:
    if type(value) is not kind:
        raise TypeError(f"{what} must be of type {kind.__name__}")
    return value


def plain_numbers(values: Vector) -> list[float | int]:
    """Whole numbers without a decimal point; both forms read back exactly."""
    return [int(value) if value.is_integer() and abs(value) < 1e15 else value for value in values.tolist()]
