"""JSON reports."""

import json
import math
import os
from collections.abc import Mapping
from enum import Enum
from pathlib import Path, PurePath

import numpy as np

from binarsity_cli.base.version import __version__
from binarsity_cli.output.manifest import REPORT


def provenance(options: Mapping[str, object], input_sha256: str | None = None) -> dict[str, object]:
    """What a report needs to be made again. Reports are passed on, so they name no folder."""
    return {
        "version": __version__,
        "options": {name: _without_folders(value) for name, value in options.items()},
        "seed": options.get("seed"),
        "input_sha256": input_sha256,
    }


def file_name(path: str | PurePath) -> str:
    """The last part of a path, even of one that ends in dots."""
    return os.path.basename(os.path.abspath(path))


def _without_folders(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_without_folders(item) for item in value]
    return file_name(value) if isinstance(value, PurePath) else value


def write_report_json(folder: Path, document: Mapping[str, object], origin: Mapping[str, object]) -> None:
    (folder / REPORT).write_bytes(json_text({**document, "provenance": origin}).encode())


def json_text(document: object) -> str:
    """Strict JSON: arrays become lists, and a number that is not finite becomes null."""
    return json.dumps(_plain(document), indent=2, allow_nan=False) + "\n"


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, Enum):
        return value.value
    return str(value) if isinstance(value, PurePath) else value
