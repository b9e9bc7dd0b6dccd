"""The bounds of the talk on column selection, as squared ratios to the best rank-k error."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from binarsity_cli.base.arrays import EPSILON, Indices, Vector
from binarsity_cli.base.errors import InputError
from binarsity_cli.oracle import column_identities as identities
from binarsity_cli.oracle.enumeration import Enumeration, enumerate_subsets, is_enumerable
from binarsity_cli.oracle.verdicts import LEVEL, Check, certain, mean_at_most, over_draws, worst_of_each
from binarsity_cli.oracle.workers import Workers, spawned_seeds
from binarsity_cli.subset import bounds, samplers
from binarsity_cli.subset.matrix import Matrix
from binarsity_cli.subset.preparation import prepare
from binarsity_cli.subset.residuals import column_basis, frobenius_squared, spectral_squared
from binarsity_cli.subset.spectrum import Spectrum, decompose

TOY_COLUMNS = 20
_TOY_ROWS = 100
_SMALL_WORK = 1e6
_INCLUSION_WORK = 2_000_000_000
_HEAVY_ENTRIES = 500_000
_NAMES = {
    "(5) k + 1": ("(5) volume, Frobenius", "k + 1"),
    "(6) (d - k)(k + 1)": ("(6) volume, spectral", "(d - k)(k + 1)"),
    "(12) sparsity": ("(12) DPP, Frobenius", "1 + b k (p - k) / (d - k)"),
    "(13) sparsity": ("(13) DPP, spectral", "1 + k (p - k)"),
    "k + 1": ("k + 1 for the DPP", "k + 1"),
}


@dataclass(frozen=True)
class ColumnPlan:
    k: int
    draws: int
    samples: int | None = None
    """The c of (3) and (4)."""
    seed: int = 0
    uniform_impostor: bool = False
    enumerates: bool = True
    """Whether means are summed over all subsets where those are few, instead of sampled."""


@dataclass(frozen=True)
class MatrixStudy:
    spectrum: Spectrum
    enumerated: bool
    checks: list[Check]


@dataclass(frozen=True)
class ColumnStudy:
    matrices: list[MatrixStudy]

    @property
    def checks(self) -> list[Check]:
        """For each claim, the matrix on which it fares worst."""
        checks = worst_of_each(check for matrix in self.matrices for check in matrix.checks)
        return sorted(checks, key=lambda check: int("".join(filter(str.isdigit, check.name[:3])) or 99))


def toy_matrices(k: int, seed: int) -> list[Matrix]:
    """The authors' design, for p = k + 1 to 20: k singular values of 100 on p columns, the rest 0.1."""
    if k >= TOY_COLUMNS:
        raise InputError(
            f"-k is {k}, but the toy matrices have {TOY_COLUMNS} columns.", "Lower -k, or pass DATA."
        )
    generator, matrices = np.random.default_rng(seed), []
    for sparsity in range(k + 1, TOY_COLUMNS + 1):
        right = generator.normal(size=(TOY_COLUMNS, TOY_COLUMNS))
        right[sparsity:, :k] = 0
        left = np.linalg.qr(generator.normal(size=(_TOY_ROWS, TOY_COLUMNS))).Q
        matrices.append(
            prepare(left * np.where(np.arange(TOY_COLUMNS) < k, 100, 0.1) @ np.linalg.qr(right).Q.T)
        )
    return matrices


def check_columns(matrices: Sequence[Matrix], plan: ColumnPlan, workers: Workers) -> ColumnStudy:
    level = LEVEL / len(matrices)
    return ColumnStudy(
        [_Examination(m, plan, number, level, workers).run() for number, m in enumerate(matrices)]
    )


def _spectrum(matrix: Matrix, k: int) -> Spectrum:
    try:
        spectrum = decompose(matrix, k, whole=True)
    except InputError:  # Too large for the whole spectrum. If k is at fault instead, this says so again.
        spectrum = decompose(matrix, k)
    if spectrum.is_exact:
        raise InputError(
            f"the matrix has rank {k}, so the best error for `-k {k}` is zero and no ratio exists.",
            "Pass a -k below the rank.",
        )
    return spectrum


def _residuals(matrix: Matrix, with_spectral: bool, subset: tuple[int, ...]) -> tuple[float, float]:
    basis = column_basis(matrix, list(subset))
    return frobenius_squared(matrix, basis), spectral_squared(matrix, basis) if with_spectral else np.nan


class _Examination:
    """Every check on one matrix."""

    def __init__(self, matrix: Matrix, plan: ColumnPlan, number: int, level: float, workers: Workers) -> None:
        self._matrix, self._plan, self._level, self._workers = matrix, plan, level, workers
        self._spectrum = spectrum = _spectrum(matrix, plan.k)
        streams = ("dpp", "volume", "length", "leverage")
        seeds = spawned_seeds(plan.seed, [number], len(streams))
        self._generators = dict(zip(streams, map(np.random.default_rng, seeds), strict=True))
        self._best = {
            "frobenius": spectrum.best_frobenius_squared,
            "spectral": spectrum.best_spectral_squared,
        }
        self._without_columns = {
            "frobenius": float(matrix.squared_norms.sum()) / self._best["frobenius"],
            "spectral": float(spectrum.values[0]) ** 2 / self._best["spectral"],
        }
        self._tolerance = 1e-9 + 100 * plan.k * EPSILON * float(spectrum.values[0] / spectrum.values[plan.k])
        self._enumeration: Enumeration | None = None
        if plan.enumerates and is_enumerable(matrix.height, matrix.width, plan.k):
            self._enumeration = enumerate_subsets(matrix.dense(), spectrum.leading, workers)

    def run(self) -> MatrixStudy:
        checks = [*self._independent_checks(), *self._dpp_checks()]
        if self._spectrum.whole:
            checks += self._volume_checks()
        labelled = [
            replace(check, evidence={**check.evidence, "p": self._spectrum.sparsity}) for check in checks
        ]
        return MatrixStudy(self._spectrum, self._enumeration is not None, labelled)

    def _take(self, draws: Iterator[Indices]) -> list[Indices]:
        return list(itertools.islice(draws, self._plan.draws))

    def _ratios(self, stage: str, subsets: Sequence[Indices], with_spectral: bool) -> dict[str, Vector]:
        keys = [tuple(subset.tolist()) for subset in subsets]
        distinct = list(dict.fromkeys(keys))
        work = partial(_residuals, self._matrix, with_spectral)
        residuals = self._workers.map(stage, work, distinct, heavy=self._matrix.entries >= _HEAVY_ENTRIES)
        by_key = dict(zip(distinct, residuals, strict=True))
        errors = np.array([by_key[key] for key in keys]).T
        return {norm: values / best for (norm, best), values in zip(self._best.items(), errors, strict=True)}

    def _dpp_checks(self) -> Iterator[Check]:
        spectrum, generator = self._spectrum, self._generators["dpp"]
        width, k = self._matrix.width, spectrum.k
        # Counting needs no residuals, so it can afford the many draws that small leverages call for.
        count = max(self._plan.draws, min(3 * width, _INCLUSION_WORK // (k * (width * k + 30_000))))
        subsets = sampled = list(itertools.islice(samplers.dpp_draws(spectrum, generator), count))
        if self._plan.uniform_impostor:
            sampled = [np.sort(generator.choice(width, k, replace=False)) for _ in subsets]
        yield from self._mean_checks("dpp", bounds.dpp_bounds(spectrum), sampled[: self._plan.draws])
        if self._enumeration:
            ratios = np.array([self._enumeration.errors[norm] / best for norm, best in self._best.items()])
            yield identities.lower_bound(ratios, self._tolerance)
            yield identities.total_probability(self._enumeration, self._tolerance)
            yield identities.exact_inclusion(spectrum, self._enumeration, self._tolerance)
        yield identities.sampled_inclusion("(11) inclusion, sampled", sampled, spectrum.leverage, self._level)
        yield identities.angle_identity(spectrum, subsets)

    def _volume_checks(self) -> Iterator[Check]:
        spectrum, enumeration = self._spectrum, self._enumeration
        subsets = self._take(samplers.volume_draws(spectrum, self._generators["volume"]))
        yield from self._mean_checks("volume", bounds.volume_bounds(spectrum), subsets)
        yield identities.mixture_identity(self._matrix, spectrum.k, subsets, self._tolerance)
        if enumeration:
            inclusion = enumeration.inclusion("volume")
            yield identities.sampled_inclusion("(8) mixture, sampled", subsets, inclusion, self._level)
            mean = enumeration.laws["volume"] @ enumeration.errors["frobenius"] / self._best["frobenius"]
            claim = "mean residual = (k + 1) e_(k+1) / e_k: relative difference <= tolerance"
            difference = abs(mean / bounds.volume_expectation(spectrum) - 1)
            yield certain("(5) volume, exact mean", claim, float(difference), self._tolerance)

    def _mean_checks(
        self, method: str, promised: list[bounds.Bound], subsets: Sequence[Indices]
    ) -> Iterator[Check]:
        enumeration = self._enumeration
        ratios = {} if enumeration else self._ratios(method, subsets, with_spectral=True)
        for bound in promised:
            if bound.claim != "mean":
                continue
            name, formula = _NAMES[bound.name]
            claim, right = (
                f"mean squared {bound.norm} ratio <= {formula}",
                bound.value * (1 + self._tolerance),
            )
            if enumeration:
                mean = enumeration.laws[method] @ enumeration.errors[bound.norm] / self._best[bound.norm]
                check = certain(name, claim, float(mean), right, subsets=len(enumeration.subsets))
            else:
                check = mean_at_most(name, claim, ratios[bound.norm], right, level=self._level)
            yield replace(check, vacuous=bound.value >= self._without_columns[bound.norm])

    def _independent_checks(self) -> Iterator[Check]:
        """On a small matrix each theorem gets enough samples for a slack of about one half."""
        matrix, spectrum, k = self._matrix, self._spectrum, self._plan.k
        is_small = matrix.height * matrix.width * min(matrix.height, matrix.width) <= _SMALL_WORK
        samples = self._plan.samples or (560 * k if is_small else 10 * k)
        bound = bounds.length_squared_bound(spectrum, samples)
        yield self._quantile_check(bound, "1 + M |X|^2 / best", "length", matrix.squared_norms, samples)
        samples = self._plan.samples or (12_800 * k**2 if is_small else 10 * k)
        bound = bounds.leverage_bound(k, samples)
        check = self._quantile_check(bound, "1 + k sqrt(3200 / c)", "leverage", spectrum.leverage, samples)
        # The theorem is stated for a slack of at most 1, so with fewer samples nothing can contradict it.
        yield replace(check, verdict="undecided") if bound.vacuous and check.verdict == "violated" else check

    def _quantile_check(
        self, bound: bounds.Bound, formula: str, stream: str, weights: Vector, samples: int
    ) -> Check:
        assert bound.probability is not None
        subsets = self._take(samplers.independent_draws(weights, samples, self._generators[stream]))
        check = over_draws(
            bound.name,
            f"squared Frobenius ratio of c independent draws <= {formula}",
            self._ratios(stream, subsets, with_spectral=False)["frobenius"],
            bound.value,
            allowed=round(1 - bound.probability, 12),
            trivial=self._without_columns["frobenius"],
            level=self._level,
        )
        sizes = {"samples": samples, "mean_distinct_columns": float(np.mean([len(each) for each in subsets]))}
        return replace(check, vacuous=check.vacuous or bound.vacuous, evidence={**check.evidence, **sizes})


def default_k(matrix: Matrix) -> int:
    """Three, or fewer where that would leave no error to bound."""
    return max(1, min(3, matrix.n_rows - 1, matrix.width - 1))
