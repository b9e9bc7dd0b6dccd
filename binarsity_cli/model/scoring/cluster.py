"""Scoring a Parquet table on Dask workers, into a folder of parts."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.scoring.monitor import DriftMonitor
from binarsity_cli.model.scoring.scorer import Scorer
from binarsity_cli.output.files import Inputs, atomic_folder
from binarsity_cli.output.writers import table_writer
from binarsity_cli.parallel.cluster import Client
from binarsity_cli.tables.shards import parquet_parts
from binarsity_cli.tables.table import Part, Table


@contextmanager
def parts_folder(path: Path, inputs: Inputs) -> Iterator[Path]:
    """A staging folder for parts. On success they replace all the parts that were in `path`."""
    earlier = [file for file in path.iterdir() if file.name[0] not in "._"] if path.is_dir() else []
    with atomic_folder(path, inputs, holds="parquet") as staging:
        for file in earlier:
            if not re.fullmatch(r"part-\d{6}\.parquet", file.name):
                cause = f"the folder holds {quoted(file.name)}, which would be read as one of the parts."
                raise InputError(cause, "Name a new folder with -o.", str(path))
        yield staging
        stale = [file for file in earlier if not (staging / file.name).exists()]
        for file in staging.glob(".*"):  # What a killed worker left unfinished.
            file.unlink()
    for file in stale:
        file.unlink()


def score_on_cluster(
    scorer: Scorer, table: Table, keep: Sequence[str], contributions: bool, folder: Path, client: Client
) -> None:
    """Workers write one Parquet file for each row group, named so that they sort in the order of the rows."""
    from binarsity_cli.parallel.choice import runner_for

    parts = parquet_parts(table)
    # Tried here first, so that an empty table or an absent column is refused before any task starts.
    replace(scorer).columns(next(scorer.batches(table, keep)), contributions)
    paths = [folder.absolute() / f"part-{index:06}.parquet" for index in range(len(parts))]
    work = partial(_score_part, replace(scorer), keep, contributions)
    for monitor in runner_for(1, client).map(work, list(zip(parts, paths, strict=True)), per_task=1):
        scorer.monitor.add(monitor)


def _score_part(
    unused: Scorer, keep: Sequence[str], contributions: bool, job: tuple[Part, Path]
) -> DriftMonitor:
    scorer, (part, path) = replace(unused), job
    with table_writer(path) as writer:
        for batch in part.batches(scorer.specs, keep):
            writer.write(scorer.columns(batch, contributions))
    return scorer.monitor
