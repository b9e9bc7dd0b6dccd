"""Many models measured on the same rows, from one pass over the table.

The pass keeps every model's scores. They are then measured one model at a time, by the code of `evaluate`.
Each row's influence on the figure that ranks them is kept too, until the best model is known. The influence
on a difference is the difference of the influences, so its interval heeds that both models met the same rows.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from tempfile import SpooledTemporaryFile
from typing import IO, cast

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.notices import Notify, Progress
from binarsity_cli.model.families.estimate import Estimate, Measures, values_of
from binarsity_cli.model.families.measures import Scored
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.comparison import Difference
from binarsity_cli.model.scoring.groups import Groups, group_columns
from binarsity_cli.model.scoring.intervals import Interval, intervals
from binarsity_cli.model.scoring.joint import JointScorer, Readings, as_read_by
from binarsity_cli.model.scoring.labelled import count_spec, only, outcome_columns, scoring_roles
from binarsity_cli.tables.columns import Batch, ColumnSpec
from binarsity_cli.tables.table import Table

_BYTES_IN_MEMORY = 64 << 20
_LOSSES = ("log_loss", "deviance", "partial_log_loss", "rmse", "mae", "brier")
"""The measures of which less is better. The first that all models share ranks them by default."""
_OF_THE_FAMILY = ("deviance", "deviance_explained")
_SHARED: dict[str, tuple[Callable[[StepModel], object], str]] = {
    "targets": (lambda model: model.target.name, "If one column is the target of all, name it as --target."),
    "events": (lambda model: model.target.time and model.target.spec.name, "Compare models of one event."),
    "labels": (lambda model: model.target.coded, "Fit them with the same --family and --positive."),
    "strata": (lambda model: _name(model.target.strata), "Their measures count different pairs of rows."),
    "weights": (lambda model: _name(scoring_roles(model).weight), "Name the column for all as --weight."),
    "exposures": (lambda model: _name(model.exposure), "Name the column for all as --exposure."),
}
"""What models must have in common for their measures to be of the same rows, and the remedy."""


@dataclass(frozen=True)
class Standing:
    measures: Measures
    interval: Interval | None
    """Of the figure that ranks the models."""
    difference: Difference
    """That figure less the best model's. The best has no interval."""


@dataclass(frozen=True)
class Contest:
    figure: str
    best: int
    standings: list[Standing]
    n_cases: int
    grouped_by: list[str]


class _Store:
    """Long vectors that grow piece by piece. Those of many models would outgrow the memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._size = file, 0
        self._pieces: dict[object, list[tuple[int, int]]] = defaultdict(list)

    def append(self, key: object, values: np.ndarray) -> None:
        try:
            self._file.seek(self._size)
            self._file.write(np.ascontiguousarray(values, np.float64).data)
            self._file.flush()
        except OSError as error:
            cause = f"cannot keep the models' scores in a temporary file ({error.strerror})."
            raise InputError(cause, "Set TMPDIR to a folder with 16 bytes for each row and model.") from error
        self._pieces[key].append((self._size, values.size))
        self._size += 8 * values.size

    def piece(self, key: object, number: int) -> Vector:
        start, length = self._pieces[key][number]
        self._file.seek(start)
        return np.frombuffer(self._file.read(8 * length))

    def whole(self, key: object) -> Vector:
        return np.concatenate([self.piece(key, number) for number in range(len(self._pieces[key]))])


class _Outcomes:
    """The targets, weights and so on, once for all the models that read them alike."""

    def __init__(
        self, model: StepModel, count: ColumnSpec | None, groups: Groups | None, readings: Readings
    ) -> None:
        self._model, self._groups = model, groups
        self._roles = replace(scoring_roles(model), count=count)
        self._names = readings.add([*self._roles.specs, *(groups.specs if groups else ())])
        self._kept: dict[str, list[np.ndarray]] = defaultdict(list)
        self._new_strata: dict[str | None, int] = {}

    @staticmethod
    def key(model: StepModel) -> object:
        strata = model.baseline and tuple((each.level, each.pooled) for each in model.baseline.strata)
        return scoring_roles(model), model.family.name, model.family.power, model.target.also_negative, strata

    def add(self, whole: Batch) -> np.ndarray:
        """Keeps the usable rows, and tells which they are."""
        read = as_read_by(whole, self._names)
        outcomes, _, target, others = outcome_columns(
            self._model, self._roles, self._groups, read, self._new_strata
        )
        for name, values in {"target": target, **others}.items():
            self._kept[name].append(values)
        return outcomes.usable

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        return {name: np.concatenate(self._kept.pop(name)) for name in list(self._kept)}

    @cached_property
    def constant(self) -> Scored:
        return self.scored(
            np.zeros(self._columns["target"].size * np.size(self._model.intercept))
        ).best_constant()

    def scored(self, scores: Vector) -> Scored:
        """From scores without the offset, in the order of the rows."""
        others = dict(self._columns)
        target, scores = others.pop("target"), scores.reshape(-1, *np.shape(self._model.intercept))
        return Scored(
            self._model.family, target, scores + others["offset"] if "offset" in others else scores, others
        )


def hold_contest(
    models: Sequence[StepModel],
    names: Sequence[str],
    table: Table,
    *,
    figure: str | None,
    count: str | None,
    group: str | None,
    note: Notify,
    warn: Notify,
    progress: Progress,
) -> Contest:
    """`count` and `group` stand in for the columns of the first model that has them."""
    _refuse_other_rows(models, names)
    readings = Readings()
    scorer = JointScorer(models, readings)
    counted = count_spec(next((model for model in models if model.count), models[0]), table, count, note)
    grouped = next(filter(group_columns, models), models[0])
    needed = [*scoring_roles(grouped).specs, *grouped.specs, *filter(None, [counted])]
    groups = Groups.find(grouped, table, group, list(dict.fromkeys(needed)), note)
    distinct: dict[object, _Outcomes] = {}
    for model in models:
        if _Outcomes.key(model) not in distinct:
            distinct[_Outcomes.key(model)] = _Outcomes(model, counted, groups, readings)
    outcomes = [distinct[_Outcomes.key(model)] for model in models]
    with SpooledTemporaryFile(_BYTES_IN_MEMORY) as file:
        store = _Store(file)
        _score(table, readings, scorer, list(distinct.values()), store, progress)
        for message in dict.fromkeys(scorer.warnings()):
            warn(message)
        figure = _ranking_figure(figure, models, list(distinct.values()))
        measured = []
        for number, read in enumerate(outcomes):
            progress("Measuring", number / len(models))
            measured.append(_measured(read, store, number, figure))
        rows = outcomes[0].constant
        if len(models) > 1 and any(_has_totals_of(model, rows) for model in models):
            warn(
                f"{table.name} has as many rows as the training table, and the same total of the target. On "
                "training rows the largest model looks best, so pass other rows to --on, or leave it out."
            )
        values = [cast(float, measures[figure]) for measures, _ in measured]
        best = values.index(min(values) if figure in _LOSSES else max(values))
        of_best = Estimate(values[best], partial(store.piece, ("influence", best)))
        standings = []
        for number, (measures, interval) in enumerate(measured):
            gap = Estimate(values[number], partial(store.piece, ("influence", number))).minus(of_best)
            limits = None if number == best else intervals(rows, [gap])[0]
            standings.append(Standing(measures, interval, Difference(gap.value, limits)))
    return Contest(
        figure, best, standings, rows.n_cases, [spec.name for spec in groups.specs] if groups else []
    )


def _has_totals_of(model: StepModel, rows: Scored) -> bool:
    if len(rows) != model.fit.rows or model.fit.observed is None:
        return False
    total = np.sum(model.family.observed(rows.target) * rows.others.get("weight", 1.0))
    return bool(np.isclose(total, model.fit.observed, rtol=1e-9))


def _score(
    table: Table,
    readings: Readings,
    scorer: JointScorer,
    outcomes: Sequence[_Outcomes],
    store: _Store,
    progress: Progress,
) -> None:
    n_rows = n_usable = 0
    for whole in table.cases(readings.specs):
        usable, *others = (read.add(whole) for read in outcomes)
        for row in (row for other in others for row in np.flatnonzero(usable != other)):
            cause = "some of the models read the target of this row as missing, and others do not."
            raise InputError(cause, "Pass the --missing of their fits.", whole.locate(int(row)))
        for scores in scorer.scores(only(whole, usable)):
            for number, place in enumerate(scorer.places):
                store.append(("score", number), scores[place].T)
        n_rows, n_usable = n_rows + whole.n_rows, n_usable + int(np.count_nonzero(usable))
        progress(f"Scored {n_rows:,} rows", n_rows / (table.n_rows or 2**62))
    if not n_usable:
        cause = "no row has a target, and a weight and an exposure above zero."
        raise InputError(cause, "To score rows without a target, use predict.", table.name)


def _measured(
    outcomes: _Outcomes, store: _Store, number: int, figure: str
) -> tuple[Measures, Interval | None]:
    """One model's measures, and the interval of the figure. Its influence goes into the store."""
    rows = outcomes.scored(store.whole(("score", number)))
    estimates = rows.family.estimates(rows, outcomes.constant)
    estimate = estimates[figure]
    if estimate is None:
        raise InputError(
            f"the target leaves {quoted(figure)} undefined.", "Pass rows on which it varies.", "--on"
        )
    for part, _ in enumerate(rows.parts()):
        store.append(("influence", number), estimate.influence(part))
    stored = replace(estimate, influence=partial(store.piece, ("influence", number)))
    return values_of(estimates), intervals(outcomes.constant, [stored])[0]


def _ranking_figure(asked: str | None, models: Sequence[StepModel], outcomes: Sequence[_Outcomes]) -> str:
    """Deviances of different families, or of different powers, are on different scales."""
    samples = [read.constant.take(slice(0, 1000)) for read in outcomes]
    with np.errstate(all="ignore"):  # Only the names matter.
        by_family = [list(rows.family.estimates(rows, rows)) for rows in samples]
    shared = [name for name in by_family[0] if all(name in names for names in by_family)]
    if len({(model.family.name, model.family.power) for model in models}) > 1:
        shared = [name for name in shared if name not in _OF_THE_FAMILY]
    if asked is not None and asked not in shared:
        cause = f"{quoted(asked)} is not a measure by which these models compare."
        raise InputError(cause, f"Pass one of {', '.join(shared)}.", "--figure")
    return asked or next(name for name in _LOSSES if name in shared)


def _refuse_other_rows(models: Sequence[StepModel], names: Sequence[str]) -> None:
    for what, (value_of, remedy) in _SHARED.items():
        first = value_of(models[0])
        for model, name in zip(models, names, strict=True):
            if value_of(model) != first:
                sides = f"{names[0]} has {_shown(first)}, and {name} has {_shown(value_of(model))}"
                raise InputError(f"the models have different {what}: {sides}.", remedy, "--on")


def _name(spec: ColumnSpec | None) -> str | None:
    return spec.name if spec else None


def _shown(value: object) -> str:
    if not value:
        return "none"
    return listed(list(value)) if isinstance(value, tuple) else quoted(str(value))
