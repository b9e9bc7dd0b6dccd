"""Scoring rows with a fitted model."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from binarsity_cli.base import arrow
from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.fitted.baseline import check_horizon
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.rules import RulesTerm
from binarsity_cli.model.scoring.points import Scorecard
from binarsity_cli.model.scoring.shared import SharedBins
from binarsity_cli.model.scoring.watch import Watch
from binarsity_cli.output.files import Inputs, atomic_folder
from binarsity_cli.output.writers import Columns, table_writer
from binarsity_cli.parallel.cluster import Client
from binarsity_cli.parallel.threads import ordered_map
from binarsity_cli.tables.columns import Batch, ColumnSpec
from binarsity_cli.tables.shards import parquet_parts
from binarsity_cli.tables.table import Part, Table

_MOST_THREADS = 3
"""Each holds a batch, and more would outrun the reader."""


@dataclass(frozen=True)
class Scorer:
    """Scores batches of rows, and watches how they fall into the bins."""

    model: StepModel
    card: Scorecard | None = None
    horizon: float | None = None

    def __post_init__(self) -> None:
        check_horizon(self.model.baseline, self.horizon)

    @property
    def specs(self) -> list[ColumnSpec]:
        strata = self.model.target.strata
        return self.model.specs + ([strata] if strata and self.horizon is not None else [])

    @property
    def text_columns(self) -> list[str]:
        """The columns of the output that hold the model's labels or the names of its terms."""
        return ["prediction"] * bool(self.model.target.labels) + list(
            self.card.reason_names if self.card else ()
        )

    def warnings(self, of_drift: bool = True) -> Iterator[str]:
        yield from filter(None, [self.watch.without_bin(), of_drift and self.watch.drift()])
        if self.model.baseline and self.horizon is not None:
            yield from filter(None, [self.model.baseline.doubt_about(self.horizon, self.model.target.time)])

    @cached_property
    def watch(self) -> Watch:
        return Watch(self.model)

    @cached_property
    def _shared(self) -> SharedBins:
        return SharedBins(self.model.terms)

    def batches(self, table: Table, keep: Sequence[str] = ()) -> Iterator[Batch]:
        return table.batches(self.specs, keep, [item.column for item in self.model.dropped])

    def effects(self, batch: Batch) -> Iterator[tuple[str, Vector]]:
        """What each term and the offset add to each row's score. The exposure adds its logarithm."""
        shared = self._shared.encode(batch)
        for term in self.model.terms:
            if isinstance(term, RulesTerm):
                yield term.name, self._shared.effect(term, shared)
                continue
            codes = [column.encode(batch.columns[column.name]) for column in term.columns]
            if len(term.columns) == 1:
                self.watch.count(term.columns[0], batch.columns[term.name], codes[0])
            yield term.name, term.effect(codes)
        if (spec := self.model.exposure) is not None:
            exposure = np.asarray(batch.columns[spec.name], np.float64)
            if (wrong := np.flatnonzero(~((exposure >= 0) & (exposure < np.inf)))).size:
                value = exposure[wrong[0]]
                cause = (
                    "the exposure is missing."
                    if np.isnan(value)
                    else f"an exposure of {value:g} is impossible."
                )
                remedy = "Give each row an exposure of zero or more."
                raise InputError(cause, remedy, batch.place(wrong[0], spec.name))
            yield spec.name, np.log(exposure, out=np.full(len(exposure), -np.inf), where=exposure > 0)
        if (spec := self.model.offset) is not None:
            offset = np.asarray(batch.columns[spec.name], np.float64)
            if (wrong := np.flatnonzero(~np.isfinite(offset))).size:
                cause = "the offset is missing or infinite."
                raise InputError(cause, "Give each row its score.", batch.place(wrong[0], spec.name))
            yield spec.name, offset

    def score(self, batch: Batch, effects: dict[str, Vector] | None = None) -> Vector:
        """The linear score. Each term's effect is also put into `effects`, if that is given."""
        score = np.full((batch.n_rows, *np.shape(self.model.intercept)), self.model.intercept)
        for name, effect in self.effects(batch):
            score += effect
            if effects is not None:
                effects[name] = (
                    effects[name] + effect if name in effects else effect
                )  # A column may be called a:b.
        return score

    def mean(self, score: Vector) -> Vector:
        """The prediction on the response scale; exactly zero without exposure."""
        return np.where(score == -np.inf, 0.0, self.model.family.mean(score))

    def columns(self, batch: Batch, contributions: bool = False) -> Columns:
        """The output table: kept columns, the prediction, and if asked points and contributions."""
        effects: dict[str, Vector] = {}
        prediction, labels = (
            self.mean(self.score(batch, effects if contributions else None)),
            self.model.target.labels,
        )
        columns: dict[str, Any] = {"prediction": prediction}
        if labels:
            columns["prediction"] = arrow.take(arrow.from_strings(list(labels)), prediction.argmax(axis=1))
            columns |= {
                f"probability_{label}": own for label, own in zip(labels, prediction.T.copy(), strict=True)
            }
        if (baseline := self.model.baseline) and self.horizon is not None:
            hazard = baseline.hazard(self.horizon, baseline.numbers(batch, self.model.target.strata))
            columns["survival"] = np.exp(-hazard * prediction)
        columns |= self.card.columns(batch) if self.card else {}
        if contributions:
            named = {"intercept": np.full(prediction.shape, self.model.intercept)}
            named |= {f"effect_{name}": effect for name, effect in effects.items()}
            columns |= {
                f"{name}[{label}]": own[:, at].copy()
                for name, own in named.items()
                for at, label in enumerate(labels)
            } or named
        for name in batch.kept.keys() & columns.keys():
            raise InputError(
                f"the output has a column {quoted(name)} of its own.", "Rename the input's.", "--keep"
            )
        return batch.kept | columns

    def scored(
        self, batches: Iterator[Batch], contributions: bool, threads: int
    ) -> Iterator[tuple[int, Columns]]:
        """Each batch's output, after the number of rows done. Warnings do not depend on the threads."""
        watch, shared = self.watch, self._shared

        def work(batch: Batch) -> tuple[int, Columns, Watch]:
            own = replace(self)
            vars(own).update(watch=watch.blank(), _shared=shared)
            return batch.first_row + batch.n_rows, own.columns(batch, contributions), own.watch

        for done, columns, seen in ordered_map(work, batches, min(threads, _MOST_THREADS)):
            watch.add(seen)
            yield done, columns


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
    from binarsity_cli.parallel.runner import runner_for

    parts = parquet_parts(table)
    # Tried here first, so that an empty table or an absent column is refused before any task starts.
    replace(scorer).columns(next(scorer.batches(table, keep)), contributions)
    paths = [folder.absolute() / f"part-{index:06}.parquet" for index in range(len(parts))]
    work = partial(_score_part, replace(scorer), keep, contributions)
    for watch in runner_for(1, client).map(work, list(zip(parts, paths, strict=True)), per_task=1):
        scorer.watch.add(watch)


def _score_part(unused: Scorer, keep: Sequence[str], contributions: bool, job: tuple[Part, Path]) -> Watch:
    scorer, (part, path) = replace(unused), job
    with table_writer(path) as writer:
        for batch in part.batches(scorer.specs, keep):
            writer.write(scorer.columns(batch, contributions))
    return scorer.watch
