"""Files read whole through the one reader."""

import math
from dataclasses import dataclass, field

import pyarrow as pa
import pytest
from pyarrow import parquet

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.spelling import as_flags
from binarsity_cli.tables.columns import Text
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.table import open_table


@dataclass
class Reading:
    """A whole table as plain lists, with None for missing."""

    specs: list
    columns: dict = field(default_factory=dict)
    kept: dict = field(default_factory=dict)
    places: list = field(default_factory=list)
    notes: str = ""
    warnings: str = ""

    @property
    def kinds(self):
        return {spec.name: spec.kind for spec in self.specs}

    @property
    def lines(self):
        return [int(place.split()[-1]) for place in self.places]


class Reader:
    def __init__(self, folder):
        self.folder = folder

    def save(self, content):
        """Text, bytes or an Arrow table as a file. A path is left as it is."""
        path = self.folder / "data"
        if isinstance(content, pa.Table):
            parquet.write_table(content, path)
        elif isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            return content
        return path

    def __call__(self, content, saved=None, target=None, keep=(), **options):
        notes, warnings = [], []
        with open_table(self.save(content), ReadOptions(**options), notes.append, warnings.append) as table:
            specs = table.specs(table.names, target) if saved is None else saved
            reading = self.gather(table.batches(specs, keep), specs)
        reading.notes, reading.warnings = as_flags("\n".join(notes)), as_flags("\n".join(warnings))
        return reading

    def refusal(self, content, **options):
        with pytest.raises(InputError) as caught:
            self(content, **options)
        return str(caught.value).replace(str(self.folder), "")

    @staticmethod
    def gather(batches, specs):
        reading = Reading(specs)
        for batch in batches:
            reading.places += map(batch.locate, range(batch.n_rows))
            for name, cells in batch.kept.items():
                reading.kept.setdefault(name, []).extend(cells.to_pylist())
            for name, values in batch.columns.items():
                if isinstance(values, Text):
                    cells = [None if code < 0 else values.levels[code] for code in values.codes]
                    assert sorted(values.levels) == sorted(set(cells) - {None})
                else:
                    cells = [None if math.isnan(value) else value for value in values.tolist()]
                reading.columns.setdefault(name, []).extend(cells)
        return reading
