"""The four subjects of `oracle_check`. Each lists its options, refuses bad ones, and runs its study."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from binarsity_cli.api.conventions import listener
from binarsity_cli.api.inputs import Data, Names, is_path, opened
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.lists import texts
from binarsity_cli.base.refusals import (
    refuse_given,
    require_choice,
    require_number,
    require_range,
    require_whole,
    whole_numbers,
)
from binarsity_cli.tables.options import ReadOptions

if TYPE_CHECKING:
    from binarsity_cli.kernel_quadrature.targets import WeightFunction
    from binarsity_cli.oracle.report.checks import Report
    from binarsity_cli.oracle.workers import Workers

_MOST_DRAWS = 100_000
_MOST_ROWS = 10_000_000
_MOST_FEATURES = 100_000


@dataclass(frozen=True, kw_only=True)
class Subject(ABC):
    """Each imports its study when it runs, since the four share little."""

    seed: int = 0
    impostor: str | None = None

    @abstractmethod
    def validate(self) -> None:
        """Refuse bad options, before any data is read or any worker is started."""

    @abstractmethod
    def examine(self, reading: ReadOptions, workers: Workers) -> Report: ...


@dataclass(frozen=True, kw_only=True)
class _Regression(Subject):
    data: Data = None
    rows: int | None = None
    features: int | None = None
    bins: int = 10
    jumps: int = 3
    jump_size: float = 2.0
    level: float | None = None
    confidence: float = 3.0
    replicates: int = 100
    sizes: object = None
    widths: object = None
    exclude: Names | None = None

    def validate(self) -> None:
        if self.data is None:
            refuse_given({"--exclude": texts(self.exclude)}, "needs DATA")
        else:
            reason = "does not go with DATA, whose columns are the features"
            refuse_given({"--features": self.features, "--widths": self.widths}, reason)
        require_whole("--rows", self.rows, 2, _MOST_ROWS)
        require_whole("--features", self.features, 1, _MOST_FEATURES)
        require_whole("--bins", self.bins, 2, 1000)
        require_whole("--jumps", self.jumps, 0, 1000)
        require_range("--confidence", self.confidence, 0.001, 100)
        require_whole("--replicates", self.replicates, 1, _MOST_DRAWS)
        require_choice("--impostor", self.impostor, ("zero", "algorithm-2"))
        if self.level == 0 and self.jumps == 0:
            raise InputError("`--level 0` and `--jumps 0` leave nothing to estimate.", "Raise one of them.")
        self._size_list()
        self._width_list()

    @abstractmethod
    def _model(self) -> dict[str, Any]:
        """The fields of `Scenario` that belong to the family."""

    def _size_list(self) -> list[int] | None:
        return None if self.sizes is None else _sizes_within("--sizes", self.sizes, 2, _MOST_ROWS)

    def _width_list(self) -> list[int]:
        return [] if self.widths is None else _sizes_within("--widths", self.widths, 1, _MOST_FEATURES)

    def examine(self, reading: ReadOptions, workers: Workers) -> Report:
        from binarsity_cli.oracle.estimators import ESTIMATORS
        from binarsity_cli.oracle.regression import check_regression
        from binarsity_cli.oracle.report.regression import regression_report
        from binarsity_cli.oracle.scenario import Scenario

        shared = ("rows", "features", "bins", "jumps", "jump_size", "level", "confidence", "seed")
        given = {name: getattr(self, name) for name in shared if getattr(self, name) is not None}
        scenario, checksum = Scenario(**given, **self._model()), None
        if self.data is not None:
            from binarsity_cli.oracle.design_table import on_table

            with opened(self.data, reading) as table:
                scenario = on_table(scenario, table, texts(self.exclude), self.rows, listener().note)
                checksum = table.checksum() if is_path(self.data) else None
        estimator = ESTIMATORS[self.impostor]
        study = check_regression(
            scenario, self.replicates, self._size_list(), workers, estimator, self._width_list()
        )
        return replace(regression_report(study), input_sha256=checksum)


@dataclass(frozen=True, kw_only=True)
class LeastSquares(_Regression):
    noise: float = 1.0

    def validate(self) -> None:
        super().validate()
        require_range("--noise", self.noise, 1e-12, 1e12)
        require_number("--jump-size", self.jump_size)
        require_range("the ratio of --jump-size to --noise", self.jump_size / self.noise, 0.0001, 10_000)
        if self.level is not None:
            require_number("--level", self.level)
            require_range("the ratio of --level to --noise", self.level / self.noise, -10_000, 10_000)

    def _model(self) -> dict[str, Any]:
        return {"family": "gaussian", "noise": self.noise}


@dataclass(frozen=True, kw_only=True)
class Logistic(_Regression):
    radius: float | None = None

    def validate(self) -> None:
        super().validate()
        require_range("--radius", self.radius, 0.001, 1_000_000)
        require_range("--jump-size", self.jump_size, 0.001, 20)
        require_range("--level", self.level, -20, 20)

    def _model(self) -> dict[str, Any]:
        return {"family": "logistic", "radius": self.radius}


@dataclass(frozen=True, kw_only=True)
class Columns(Subject):
    data: Data = None
    k: int | None = None
    draws: int = 100
    samples: int | None = None
    center: bool = False
    standardize: bool = False
    exclude: Names | None = None
    impute: Any = None
    variable: str | None = None

    def validate(self) -> None:
        require_whole("-k", self.k, 1, 500)
        require_whole("--draws", self.draws, 2, _MOST_DRAWS)
        require_whole("--samples", self.samples, 1, 10**15)
        require_choice("--impostor", self.impostor, ("uniform",))
        if self.data is None:
            preparing = {
                "--center": self.center,
                "--standardize": self.standardize,
                "--exclude": texts(self.exclude),
                "--impute": self.impute,
                "--variable": self.variable,
            }
            refuse_given(preparing, "needs DATA")

    def examine(self, reading: ReadOptions, workers: Workers) -> Report:
        from binarsity_cli.api.matrices import opened_matrix
        from binarsity_cli.oracle.columns import ColumnPlan, check_columns, default_k, toy_matrices
        from binarsity_cli.oracle.report.columns import columns_report
        from binarsity_cli.subset.input.candidates import Preparation, read_candidates

        if self.data is None:
            matrices, checksum = toy_matrices(self.k or 3, self.seed), None
        else:
            caller = listener()
            preparation = Preparation(texts(self.exclude), self.center, self.standardize, self.impute)
            with opened_matrix(self.data, reading, self.variable) as source:
                candidates = read_candidates(source, preparation, notify=caller.note, warn=caller.warn)
                matrices = [candidates.matrix]
                checksum = source.checksum() if is_path(self.data) else None
        k = self.k or default_k(matrices[0])
        plan = ColumnPlan(k, self.draws, self.samples, self.seed, self.impostor is not None)
        report = columns_report(check_columns(matrices, plan, workers), self.data is None)
        return replace(report, input_sha256=checksum)


@dataclass(frozen=True, kw_only=True)
class Quadrature(Subject):
    k: object = "5,10,20"
    draws: int = 120
    space: str | None = None
    order: int | None = None
    dim: int | None = None
    lengthscale: float | None = None
    measure_std: float | None = None
    eigenfunction: int | None = None

    def validate(self) -> None:
        require_whole("--draws", self.draws, 2, _MOST_DRAWS)
        require_choice("--impostor", self.impostor, ("equal-weights",))
        self._size_list()
        self._weight_functions()

    def _size_list(self) -> list[int]:
        from binarsity_cli.kernel_quadrature.catalog import MAX_NODES

        return _sizes_within("-k", self.k, 1, MAX_NODES)

    def _weight_functions(self) -> list[WeightFunction]:
        from binarsity_cli.kernel_quadrature.options import SpaceOptions
        from binarsity_cli.oracle.quadrature import default_settings

        options = SpaceOptions(
            self.order, self.dim, self.lengthscale, self.measure_std, self.eigenfunction, self.space
        )
        if self.space is not None:
            return [options.weight_function()]
        refuse_given(options.by_flag(), "needs --space")
        return default_settings()

    def examine(self, reading: ReadOptions, workers: Workers) -> Report:
        from binarsity_cli.oracle.quadrature import check_space
        from binarsity_cli.oracle.report.quadrature import quadrature_report

        sizes, equal_weights = self._size_list(), self.impostor is not None
        studies = [
            check_space(g, sizes, self.draws, self.seed, workers, equal_weights)
            for g in self._weight_functions()
        ]
        return quadrature_report(studies)


SUBJECTS: dict[str, type[Subject]] = {
    "least-squares": LeastSquares,
    "logistic": Logistic,
    "columns": Columns,
    "quadrature": Quadrature,
}


def _sizes_within(flag: str, given: object, low: int, high: int) -> list[int]:
    sizes = whole_numbers(flag, ",".join(texts(given)))
    for size in sizes:
        require_range(flag, size, low, high)
    return sizes
