"""Results whose saved form is a folder: report.json, with tables and plots beside it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from binarsity_cli.api.conventions import FilePath, public
from binarsity_cli.output.documents import json_text, write_report_json
from binarsity_cli.output.files import optional_folder


class FolderReport(ABC):
    """Printing one gives the command's text."""

    def __init__(self, provenance: Mapping[str, object], inputs: Sequence[Path]) -> None:
        """`inputs` are the files that saving must not overwrite."""
        self._provenance = provenance
        self._inputs = [path.absolute() for path in inputs if str(path) != "-"]

    @abstractmethod
    def _document(self) -> Mapping[str, object]:
        """The content of report.json, without the provenance."""

    @abstractmethod
    def _write_files(self, folder: Path) -> None:
        """All but report.json."""

    def to_dict(self) -> dict[str, Any]:
        """The content of report.json."""
        return json.loads(json_text({**self._document(), "provenance": self._provenance}))

    @public
    def save(self, path: FilePath) -> None:
        """Write the folder that the command writes. It takes the place of an earlier report there."""
        with optional_folder(Path(path), self._inputs) as staging:
            write_folder(self, staging)


def write_folder(report: FolderReport, staging: Path | None) -> None:
    """Fill the staging folder of `optional_folder`, if there is one."""
    if staging is not None:
        report._write_files(staging)
        write_report_json(staging, report._document(), report._provenance)


def optional_path(path: FilePath | None) -> Path | None:
    return None if path is None else Path(path)
