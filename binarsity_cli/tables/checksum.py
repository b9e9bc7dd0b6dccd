"""The fingerprint of an input file, for a report's provenance."""

import hashlib
from pathlib import Path


def file_checksum(path: Path) -> str:
    """SHA-256, in hexadecimal."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
