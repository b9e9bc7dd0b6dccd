"""A known piecewise-constant truth on a simulated design, or on the bins of a user's table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import BinCodes, Indices, Vector
from binarsity_cli.base.errors import InputError
from binarsity_cli.model.solver.fista.theta import ThetaSpace, project_on_ball
from binarsity_cli.model.solver.path import theory_strength
from binarsity_cli.oracle.models import MODELS, TheoremModel
from binarsity_cli.oracle.steps import Steps, slides_coordinates

MAX_CELLS = 50_000_000
MAX_BINS = 1_000_000
_DESIGN, _TRUTH = 0, 1
NOISE_STREAM = 2


@dataclass(frozen=True)
class Scenario:
    family: str
    """A key of `MODELS`."""
    rows: int = 2000
    features: int = 10
    bins: int = 10
    jumps: int = 3
    jump_size: float = 2.0
    level: float | None = None
    """The true score before any jump; by default the model's multiple of `jump_size`."""
    noise: float = 1.0
    confidence: float = 3.0
    radius: float | None = None
    """Of the logistic ball; by default twice the norm of the truth."""
    seed: int = 0
    table: BinCodes | None = None
    """The user's codes, shape (columns, rows). They replace `features` and `bins`."""
    names: Sequence[str] | None = None
    """Of the table's columns."""

    @property
    def model(self) -> TheoremModel:
        return MODELS[self.family]

    def generator(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=stream))

    @property
    def most_rows(self) -> int:
        if self.table is None:
            return MAX_CELLS // self.features
        return min(self.table.shape[1], MAX_CELLS // len(self.table))

    def codes(self, rows: int) -> BinCodes:
        """Independent features in equal quantile bins, or the table's rows in a random order.

        A design with more features starts with the columns of one with fewer.
        """
        if rows > self.most_rows:
            raise InputError(
                f"{rows:,} rows were asked for, but this design allows {self.most_rows:,}.",
                f"Lower --rows, --sizes or --widths. The limits are DATA's rows and {MAX_CELLS:,} cells.",
            )
        if self.table is not None:
            return self.table[:, self.generator(_DESIGN).permutation(self.table.shape[1])[:rows]]
        if self.features * self.bins > MAX_BINS:
            raise InputError(f"the design would have over {MAX_BINS:,} bins.", "Lower --features or --bins.")
        quantiles = (np.arange(rows) * self.bins // rows).astype(np.uint16)
        return self.generator(_DESIGN, rows).permuted(np.tile(quantiles, (self.features, 1)), axis=1)

    def cuts(self) -> list[tuple[int, int]]:
        """The column and bin of each true jump. Columns take turns, and central cuts go first."""
        # Simulated columns are alike, so the first ones serve, and adding others leaves the truth as it is.
        counts: Sequence[np.ndarray] = [np.ones(self.bins)] * min(self.features, self.jumps)
        if self.table is not None:
            counts = [np.bincount(column) for column in self.table]
        generator, ranked = self.generator(_TRUTH), []
        for column, in_bins in enumerate(counts):
            below = np.cumsum(in_bins)[:-1] / in_bins.sum()
            remoteness = np.maximum(np.abs(below - 0.5), 0.25)
            order = np.lexsort((generator.random(len(below)), remoteness))[: self.jumps]
            tie_breaker = generator.random()
            ranked += [
                (turn, remoteness[cut], tie_breaker, column, int(cut) + 1) for turn, cut in enumerate(order)
            ]
        if len(ranked) < self.jumps:
            raise InputError(
                f"--jumps is {self.jumps}, but the design has only {len(ranked)} cuts.",
                "Lower --jumps, or raise --bins.",
            )
        return [(column, cut) for *_, column, cut in sorted(ranked)[: self.jumps]]


@dataclass(frozen=True)
class Instance:
    """One design, which stays fixed while the noise is drawn again, as in the theorems."""

    scenario: Scenario
    steps: Steps
    truth: Vector
    comparator: Vector
    """The truth, scaled into the ball if it lies outside."""
    strength: float
    radius: float | None

    @property
    def support(self) -> Indices:
        return np.flatnonzero(self.truth)

    @property
    def active_columns(self) -> Indices:
        """Those with a true jump, numbered from 1 as in the basis."""
        return np.unique(self.steps.basis.column[self.support[self.support > 0]])


def make_instance(scenario: Scenario, rows: int) -> Instance:
    codes = scenario.codes(rows)
    present = [np.flatnonzero(np.bincount(column)) for column in codes]
    dense = [np.searchsorted(bins, column) for bins, column in zip(present, codes, strict=True)]
    steps = Steps(np.array(dense, dtype=np.uint16))
    truth = np.zeros(steps.basis.size)
    truth[0] = scenario.model.level * scenario.jump_size if scenario.level is None else scenario.level
    for turn, (column, cut) in enumerate(scenario.cuts()):
        # Few rows may leave bins empty: the jump moves to the next bin that has rows, or into the level.
        position = np.searchsorted(present[column], cut)
        if position < len(present[column]):
            coefficient = steps.basis.starts[column + 1] + position if position else 0
            truth[coefficient] += scenario.jump_size * (-1) ** turn
    if not truth.any():
        raise InputError(f"with {rows} rows the true jumps cancel out.", "Raise --rows or --sizes.")
    radius, comparator = None, truth
    if scenario.model.has_ball:
        theta = slides_coordinates(steps.basis, truth)
        radius = scenario.radius or 2 * float(np.linalg.norm(theta))
        comparator = ThetaSpace(steps.basis).coefficients(project_on_ball(theta, radius))
    noise = scenario.noise if scenario.model.has_noise_scale else None
    strength = theory_strength(rows, steps.n_bins, scenario.confidence, noise)
    return Instance(scenario, steps, truth, comparator, strength, radius)
