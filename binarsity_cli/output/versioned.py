"""Files that later releases must open: versioned JSON laid out for reading, and checked as it is loaded."""

import dataclasses
import json
import math
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.version import __version__

S = TypeVar("S")
T = TypeVar("T")
Document = dict[str, Any]

MAX_BYTES = 1 << 30
_SWITCHES = ("float32", "thousands", "na_is_missing")
_SCALARS = frozenset([str, int, float, bool, type(None)])
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)
_REWORDED = {
    r"Expected `.*`, got `_NotFinite`": "a number must be finite",
    r"Invalid (?:enum )?value (.*)(?= - at)": r"\1 is unknown to this release",
    r"Object missing required field `(\w+)`": r"'\1' is missing",
    r" - at `\$\.(.*)`$": r", at \1",
    r"^Expected": "expected",
}


@dataclass(frozen=True)
class FileKind:
    name: str
    written_by: str
    upgrades: Sequence[Callable[[Document], Document]]
    """The first takes version 1 to version 2, and so on. For a version that only adds, it is `dict`."""
    repair: str = "Restore it, or make it again."

    def dumps(self, body: Document, version: int = 1) -> bytes:
        """`version` is the lowest that holds this body, so that older releases read all that they can."""
        head = {"format": f"binarsity-{self.name}", "format_version": version, "written_by": __version__}
        return (_laid_out(head | body, "") + "\n").encode("utf-8", "backslashreplace")

    def load(self, path: Path, shape: type[S], build: Callable[[S], T]) -> T:
        """`build` raises ValueError for the damage that `shape` cannot see."""
        remedy = f"Pass a file written by `binarsity {self.written_by}`."
        try:
            document = _read(path)
        except InputError:
            raise
        except OSError as error:
            cause = f"cannot read the {self.name} file: {error.strerror}."
            raise InputError(cause, "Check the path.", str(path)) from error
        except (ValueError, RecursionError) as error:
            cause = f"not a {self.name} file, as it is not valid JSON: {error}."
            raise InputError(cause, remedy, str(path)) from error
        version, newest = document.get("format_version", 0), len(self.upgrades) + 1
        if isinstance(version, int | float) and version > newest:
            cause = f"format version {version} is newer than this release reads ({newest})."
            raise InputError(cause, "Upgrade binarsity.", str(path))
        if document.get("format") != f"binarsity-{self.name}" or version not in range(1, newest + 1):
            raise InputError(f"not a {self.name} file.", remedy, str(path))
        try:
            for upgrade in self.upgrades[int(version) - 1 :]:
                document = upgrade(document)
            return build(checked(document, shape))
        except ValueError as error:
            cause = f"the {self.name} file is damaged: {error}."
            raise InputError(cause, self.repair, str(path)) from error


class _NotFinite:
    """Stands for NaN and infinity. No field has this type, so each is refused with its place."""


class _Head(msgspec.Struct):
    format: str


def _read(path: Path) -> Document:
    """The file's JSON, or nothing if that names no format.

    msgspec passes over the rest of a foreign file in no memory. Our own go to the standard parser, which also
    takes the byte order marks, UTF-16 and lone surrogates that an editor or a column's name may bring.
    """
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size  # Zero for a pipe.
        content = file.read(size or MAX_BYTES + 1) if size <= MAX_BYTES else b""
    if max(size, len(content)) > MAX_BYTES:
        cause = f"the file is past the limit of {MAX_BYTES >> 30} GB for saved files."
        raise InputError(cause, "Check the path.", str(path))
    try:
        msgspec.json.decode(content, type=_Head)
    except msgspec.ValidationError:
        return {}
    except msgspec.DecodeError:
        pass
    document = json.loads(content, parse_float=_number, parse_constant=_number, object_hook=_record)
    return document if isinstance(document, dict) else {}


def _number(text: str) -> float | _NotFinite:
    value = float(text)
    return value if math.isfinite(value) else _NotFinite()


def _record(items: Document) -> Document:
    """With 0 and 1 as a column's switches, and without the unknown keys on which msgspec could fail."""
    if items.keys().isdisjoint(_SWITCHES) and "".join(items).isascii():
        return items
    items |= {key: bool(items[key]) for key in _SWITCHES if items.get(key) in (0, 1)}
    return {key: value for key, value in items.items() if key.isascii()}


def checked(document: Any, shape: type[S]) -> S:
    """Unknown keys are ignored. Raises ValueError, with the place, if the rest does not have the shape."""
    try:
        return msgspec.convert(document, shape, dec_hook=_array)
    except msgspec.ValidationError as error:
        fault = str(error)
        for pattern, wording in _REWORDED.items():
            fault = re.sub(pattern, wording, fault)
        raise ValueError(fault) from error


def _array(kind: Any, item: Any) -> np.ndarray:
    """A `Vector` is a list of numbers. A bare `np.ndarray` may hold equal lists too, and null for NaN."""
    shape = list[float | list[float | None] | None] if kind is np.ndarray else list[float]
    return np.array(checked(item, shape), np.float64)


def plain(value: Any) -> Any:
    """As lists and dictionaries. A field of a struct or a dataclass is left out if it has its default.

    So is one whose metadata has `is_saved` false.
    """
    if type(value) in _SCALARS:
        return value
    if isinstance(value, list | tuple):
        return [item if type(item) in _SCALARS else plain(item) for item in value]
    if not (isinstance(value, msgspec.Struct) or is_dataclass(value)):
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    kind: type = type(value)
    tag, fields = _layout(kind)
    document = dict(tag)
    for name, key, is_required, default in fields:
        item = getattr(value, name)
        if is_required:
            document[key] = plain(item)
        elif item is not default:
            item = plain(item)
            if item != default:
                document[key] = item
    return document


@cache
def _layout(kind: type) -> tuple[Document, list[tuple[str, str, bool, Any]]]:
    """The tag, and each field's name, key, whether it is required, and its plain default."""
    shape: Any = msgspec.inspect.type_info(kind)
    declared = dataclasses.fields(kind) if is_dataclass(kind) else ()
    unsaved = {field.name for field in declared if not field.metadata.get("is_saved", True)}
    fields = [
        (field.name, field.encode_name, field.required, plain(field.default))
        for field in shape.fields
        if field.name not in unsaved
    ]
    return {shape.tag_field: shape.tag} if getattr(shape, "tag", None) else {}, fields


def _laid_out(value: Any, indent: str) -> str:
    """Indented JSON, with each list of numbers and each short record on one line."""
    if not isinstance(value, dict | list):
        return _ENCODER.encode(value)
    items = value.values() if isinstance(value, dict) else value
    if dict not in map(type, items):
        line = _ENCODER.encode(value)
        if not isinstance(value, dict) or len(line) < 100:
            return line
    inner = indent + "  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _laid_out(item, inner) for item in value) + f"\n{indent}]"
    lines = (f"{inner}{json.dumps(key)}: {_laid_out(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def require_distinct(texts: Sequence[str], what: str) -> None:
    if len(set(texts)) < len(texts):
        raise ValueError(f"{what} must not repeat")
