"""Put the four public files in a folder, by download or from a mirror, and verify their checksums."""

import argparse
import hashlib
import http.client
import os
import shutil
import sys
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from binarsity_cli.base.errors import InputError
from binarsity_cli.output.files import atomic_file
from binarsity_cli.tables.checksum import file_checksum

_BASE_URL = "https://raw.githubusercontent.com/"
_SCIKIT_FEATURE = "jundongl/scikit-feature/48cffad4e88ff4b9d2f1c7baffb314d1b3303792/skfeature/data"
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Source:
    name: str
    folder: str
    sha256: str


SOURCES = (
    Source(
        "BASEHOCK.mat", _SCIKIT_FEATURE, "e0452e0f3c0fefdc5cb6352165e4ba4a25c3a2a7b5a5b4d44e103742d6317aa0"
    ),
    Source("colon.mat", _SCIKIT_FEATURE, "ffcdeba03eb67cec403fa1dc9f827c22a6e2c57786bf3e01dfe1b4b3e25e0a2f"),
    Source(
        "hmeq.csv",
        "sassoftware/python-sasctl/5e00f430ae34d8d07ddc22fe751d42cef7607335/examples/data",
        "887ec7a0a4462fd6b40362099bb7a5cdf86da4c9b008083e820ac0d098c9fade",
    ),
    Source(
        "housing.csv",
        "ageron/data/2ea73147454d2ff8c8a933913be4606f05b352ca/housing",
        "2364609dc48bec7df3ba9dbb7041478e704ecddcee70ef1827ec3fc49d22c0cc",
    ),
)


def fetch(source: Source, folder: Path, mirror: Path | None, base_url: str) -> str:
    """Say what was done. A file appears under its name only once its checksum is right."""
    target = folder / source.name
    if target.exists():
        if file_checksum(target) != source.sha256:
            raise InputError("its checksum is not the published one.", "Move it away and retry.", str(target))
        return "already here"
    if mirror is None:
        _download(source, f"{base_url.rstrip('/')}/{source.folder}/{source.name}", target)
        return "downloaded"
    with _find(source, mirror).open("rb") as original, atomic_file(target) as copy:
        shutil.copyfileobj(original, copy)
    return "copied"


def _download(source: Source, url: str, target: Path) -> None:
    remedy = "Retry, or pass DATA_MIRROR=FOLDER if you have a copy."
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            content = response.read()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(f"the download failed ({error}).", remedy, url) from error
    if hashlib.sha256(content).hexdigest() != source.sha256:
        raise InputError("the checksum of the download is not the published one.", remedy, url)
    with atomic_file(target) as file:
        file.write(content)


def _find(source: Source, mirror: Path) -> Path:
    walk = os.walk(mirror, followlinks=True)
    copies = (Path(parent, source.name) for parent, _, names in walk if source.name in names)
    if found := next(
        (path for path in copies if path.is_file() and file_checksum(path) == source.sha256), None
    ):
        return found
    raise InputError(
        f"holds no {source.name} with the published checksum.", "Check DATA_MIRROR.", str(mirror)
    )


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mirror", type=Path, help="a folder to search instead of downloading")
    parser.add_argument("--base-url", default=_BASE_URL)
    options = parser.parse_args(arguments)
    options.folder.mkdir(parents=True, exist_ok=True)
    mirror, status = options.mirror and options.mirror.expanduser(), 0
    for source in SOURCES:
        try:
            print(
                f"{source.name}: {fetch(source, options.folder, mirror, options.base_url)}, checksum verified"
            )
        except InputError as error:
            print(f"error: {error}".replace("\n", "\n       "), file=sys.stderr)
            status = 2
    return status


if __name__ == "__main__":
    sys.exit(main())
