"""`predict`, and the methods of `Model` that score rows."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pyarrow as pa

from binarsity_cli.api.conventions import Config, FilePath, Reading, listener, public
from binarsity_cli.api.fitted import FittedModel, Horizon, as_model
from binarsity_cli.api.frames import FrameWriter, row_frame
from binarsity_cli.api.inputs import (
    Column,
    Data,
    Names,
    columns_of,
    has_no_rows,
    opened,
    paths_among,
    texts,
    thread_count,
)
from binarsity_cli.api.reading import read_options
from binarsity_cli.api.records import sole_record, sole_row
from binarsity_cli.api.roles import with_roles
from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.model.scoring.cluster import parts_folder, score_on_cluster
from binarsity_cli.model.scoring.rates import lacks_exposure, unknown_columns
from binarsity_cli.model.scoring.scorer import Scorer
from binarsity_cli.output.writers import TableWriter, table_writer
from binarsity_cli.parallel.cluster import connect
from binarsity_cli.tables.columns import Batch, Text, Values
from binarsity_cli.tables.sources.memory import MemorySource
from binarsity_cli.tables.table import Table

if TYPE_CHECKING:
    import pandas


@public
def predict(
    model: FittedModel | FilePath,
    data: Data,
    *,
    exposure: Column = None,
    rate: bool = False,
    keep: Names = (),
    contributions: bool = False,
    points: float | None = None,
    odds: float | None = None,
    pdo: float | None = None,
    reasons: int | None = None,
    horizon: Horizon | None = None,
    interval: float | None = None,
    output: FilePath | None = None,
    scheduler: str | None = None,
    threads: int | None = None,
    config: Config = None,
    **reading: Unpack[Reading],
) -> Any:
    """Score each row of a table with a fitted model.

    Returns the array of `Model.predict`, or the data frame of `Model.score` if more than the prediction is
    asked for. With `output` it writes that table batch by batch, and returns None.

    Args:
        model: A model, or the path of its file.
        data: A table, the path of one, a record, or a list of records.
        exposure: One value, or one for each row, in place of the column that the model names.
        rate: Read no exposure, and predict for one unit of it, as for data that lacks the column.
        keep: Columns to copy to the result unchanged.
        contributions: Add the intercept and each column's effect.
        points: Add whole points: this many at `odds`, such as 600.
        odds: Odds to 1 against the positive label; 50 by default.
        pdo: Points that double those odds; 20 by default.
        reasons: Name this many columns that lose most points.
        horizon: For survival, add the chance of lasting beyond this time.
        interval: Add `lower` and `upper`, between which this share of new values falls, such as 0.9.
        output: A CSV, TSV or Parquet file to write; with `scheduler`, a folder of Parquet parts.
        scheduler: Run on Dask: a scheduler's address, a scheduler file, or "local".
        threads: The most threads to use; all by default.
        config: A TOML file of options, or a list of them. Arguments override it.
        **reading: How to read `data`, such as `date_order="dmy"`.
    """
    model, threads, keep = as_model(model), thread_count(threads), texts(keep)
    scorer = model.scorer(points, odds, pdo, reasons, horizon, interval)
    if rate and exposure is not None:
        raise InputError("--rate does not go with --exposure.", "Leave out one of them.")
    scorer = scorer.of_rate if rate else scorer
    data = with_roles(model.fitted, data, exposure=exposure)
    if output is None and scheduler is None:
        if keep or contributions or scorer.card or horizon is not None or interval is not None:
            return scored_frame(scorer, data, reading, keep, contributions, threads)
        return predictions(scorer, data, reading, or_rate=True)
    if scheduler is not None and str(output or "-") == "-":
        raise InputError("--scheduler writes a folder of Parquet parts.", "Name the folder with -o.")
    path, inputs = Path(output or "-"), paths_among(model.path, data)
    with opened(data, read_options(**reading), single_pass=True) as table:
        kept = table.resolve_all(keep, "--keep")
        scorer = _suited(scorer, _column_names(scorer, table), table.name).fresh()
        if scheduler is None:
            with table_writer(path, inputs, scorer.text_columns) as writer:
                _write_scores(scorer, table, kept, contributions, threads, writer, path)
        else:
            with parts_folder(path, inputs) as folder, connect(scheduler, threads) as client:
                score_on_cluster(scorer, table, kept, contributions, folder, client)
    _warn(scorer.warnings())
    return None


def scored_frame(
    scorer: Scorer,
    data: Data,
    reading: Reading,
    keep: tuple[str, ...] = (),
    contributions: bool = False,
    threads: int = 1,
) -> pandas.DataFrame:
    """The table that the command writes."""
    row = _scored_record(scorer, data, reading, keep, contributions)
    if row is not None:
        return row
    writer = FrameWriter()
    if has_no_rows(data):
        names = list(map(str, getattr(data, "columns", ())))
        scorer = (_suited(scorer, names, MemorySource.name) if names else scorer).fresh()
        writer.write(scorer.columns(_empty_batch(scorer, data, keep), contributions))
        return writer.frame(data)
    with opened(data, read_options(**reading), single_pass=True) as table:
        kept = table.resolve_all(keep, "--keep")
        scorer = _suited(scorer, _column_names(scorer, table), table.name).fresh()
        _write_scores(scorer, table, kept, contributions, threads, writer, Path())
    _warn(scorer.warnings())
    return writer.frame(data)


def predictions(
    scorer: Scorer, data: Data, reading: Reading, *, of_drift: bool = True, or_rate: bool = False
) -> np.ndarray:
    """Each row's mean; with many labels, its likeliest one."""
    means = scorer.mean(linear_scores(scorer, data, reading, of_drift=of_drift, or_rate=or_rate))
    target = scorer.model.target
    if not target.labels:
        return means
    labels = np.array(target.labels, float if target.spec.kind == "number" else object)
    return labels[means.argmax(axis=1)]


def linear_scores(
    scorer: Scorer, data: Data, reading: Reading, *, of_drift: bool = True, or_rate: bool = False
) -> np.ndarray:
    """Shape (rows,), or (rows, labels).

    `of_drift` warns of rows that differ from the training rows. With `or_rate` the exposure may be absent.
    """
    record, caller = sole_row(data), listener()
    if record is not None and not reading:
        if or_rate:
            scorer = _suited(scorer, record, MemorySource.name, is_bare=True)
        scored = scorer.records.score(record, caller.note, caller.warn)
        if scored is not None:
            _warn(scorer.record_warnings(scored, of_drift))
            return np.array([scored.score])
    if has_no_rows(data):
        return scorer.fresh().score(_empty_batch(scorer, data))
    with opened(data, read_options(**reading), single_pass=True) as table:
        if or_rate:
            scorer = _suited(scorer, _column_names(scorer, table), table.name, is_bare=True)
        scorer = scorer.fresh()
        scores = np.concatenate([scorer.score(batch) for batch in scorer.batches(table)])
    _warn(scorer.warnings(of_drift))
    return scores


def _column_names(scorer: Scorer, table: Table) -> list[str]:
    """As far as they decide about the exposure. Looking up the features first finds the header."""
    exposure = scorer.model.exposure
    if exposure is None:
        return []
    table.batches(scorer.model.features)
    return [exposure.name] if table.has(exposure.name) else table.names


def _suited(scorer: Scorer, names: Collection[str], place: str, is_bare: bool = False) -> Scorer:
    """That of the rate if the data has no exposure. A bare array has no column to say so, and may warn."""
    exposure = scorer.model.exposure
    if exposure is None or not lacks_exposure(scorer.model, names, place):
        return scorer
    message = (
        f"there is no column {quoted(exposure.name)}, so each prediction is the rate for one unit of it."
    )
    strangers = unknown_columns(scorer.model, names)
    if is_bare and strangers:
        listener().warn(
            f"{message} If it is among {listed(strangers)}, name it as --exposure; else pass `--exposure 1`."
        )
    else:
        listener().note(message)
    return scorer.of_rate


def _empty_batch(scorer: Scorer, data: Data, keep: tuple[str, ...] = ()) -> Batch:
    """The reader takes a table without rows for a mistake, but a service may well have none to score."""
    columns: dict[str, Values] = {
        spec.name: Text(np.empty(0, np.int32), []) if spec.kind == "text" else np.empty(0)
        for spec in scorer.specs
    }
    given = columns_of(data) if hasattr(data, "columns") else {}
    return Batch(0, 0, columns, {name: given.get(name, pa.nulls(0)) for name in keep})


def _scored_record(
    scorer: Scorer, data: Data, reading: Reading, keep: tuple[str, ...], contributions: bool
) -> pandas.DataFrame | None:
    """The result for a single record. None leaves the work, and any refusal, to the batches."""
    record = sole_record(data) if keep else sole_row(data)  # A kept column keeps its type.
    caller = listener()
    needs_strata = scorer.horizon is not None and scorer.model.target.strata is not None
    if record is None or reading or needs_strata or not record.keys() >= set(keep):
        return None
    scorer = _suited(scorer, record, MemorySource.name)
    scored = scorer.records.score(record, caller.note, caller.warn)
    if scored is None:
        return None
    columns = scorer.record_columns(scored, contributions)
    if not columns.keys().isdisjoint(keep):
        return None
    _warn(scorer.record_warnings(scored))
    return row_frame({name: record[name] for name in keep}, columns, data)


def _write_scores(
    scorer: Scorer,
    table: Table,
    keep: list[str],
    contributions: bool,
    threads: int,
    writer: TableWriter,
    destination: Path,
) -> None:
    with listener().progress(destination) as progress:
        for n_done, columns in scorer.scored(scorer.batches(table, keep), contributions, threads):
            writer.write(columns)
            progress(f"Scored {n_done:,} rows", n_done / table.n_rows if table.n_rows else 0.0)


def _warn(messages: Iterator[str]) -> None:
    for message in messages:
        listener().warn(message)
