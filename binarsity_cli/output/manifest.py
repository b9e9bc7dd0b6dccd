"""A report lists the checksums of its folder's files, so that the next run knows which are ours."""

import hashlib
import json
from pathlib import Path

REPORT = "report.json"
_KEY = "output_sha256"


def record_files(folder: Path) -> None:
    report = folder / REPORT
    if report.is_file():
        document = json.loads(report.read_bytes())
        files = [file for file in sorted(folder.iterdir()) if file.is_file() and file != report]
        document["provenance"][_KEY] = {file.name: _checksum(file) for file in files}
        report.write_bytes(json.dumps(document, indent=2).encode() + b"\n")


def unchanged_files(folder: Path) -> list[Path]:
    """Those that are still as the folder's report left them."""
    try:
        checksums = json.loads((folder / REPORT).read_bytes())["provenance"][_KEY]
        listed = [file for file in folder.iterdir() if file.name in checksums and file.is_file()]
        return [file for file in listed if _checksum(file) == checksums[file.name]]
    except (OSError, ValueError, KeyError, TypeError):
        return []


def _checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
