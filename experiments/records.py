"""Reading reports, and writing those of the experiments that need more than one command."""

import json
import tomllib
from pathlib import Path
from typing import Any

from binarsity_cli.output.documents import json_text, provenance
from binarsity_cli.tables.checksum import file_checksum

Document = dict[str, Any]


def read_json(path: Path) -> Document:
    return json.loads(path.read_text(encoding="utf-8"))


def read_config(path: Path) -> Document:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def write_report(folder: Path, document: Document, config: Path, data: Path) -> None:
    origin = provenance({"data": data, **read_config(config)}, file_checksum(data))
    (folder / "report.json").write_text(json_text(document | {"provenance": origin}), encoding="utf-8")
