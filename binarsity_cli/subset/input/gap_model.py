"""Gaps filled from the rest of their row, by a factor model that is fitted with the gaps in place.

A row is  means + noise * (t @ loadings' + e),  with t and e standard normal. Fitting alternates a low-rank
fit with filling (stochastic EM). A gap gets its mean given the row's other cells, plus an error of the size
that this mean leaves open. Bare means would lie on the model, and flatter every share and expected error.
With that error the filled rows vary as complete ones do, so nothing downstream needs to know of the gaps.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from binarsity_cli.base.arrays import Array, Indices, Mask
from binarsity_cli.base.hashing import keyed_uniform
from binarsity_cli.subset.matrix import column_squares
from binarsity_cli.subset.spectrum import thin_svd

_CELLS_AT_ONCE = 1 << 20
_FEWEST_ROWS = 200
"""Of the sample that the model is fitted to."""
_ROUNDS = 40
_MOST_FACTORS = 64
_LEAST_NOISE = 1e-7
"""Of a column's standard deviation. Less would make the equations of the gaps singular."""
_TOLERANCE = 1e-6
_SAMPLE_STREAM, _ERROR_STREAM = 1, 2


@dataclass(frozen=True)
class GapModel:
    means: Array
    noise: Array
    """The standard deviation that the factors leave in each column; zero in a constant one."""
    directions: Array
    """Orthonormal, shape (width, factors), for rows in units of the noise."""
    variances: Array
    """Along each direction: above 1, which is the noise's."""
    seed: int

    def fill(self, row_numbers: Indices, rows: Array) -> None:
        """Replace the cells that are not finite. A row's result depends on that row and its number alone."""
        width, incomplete = len(self.means), np.flatnonzero(~np.isfinite(rows).all(axis=1))
        step = _CELLS_AT_ONCE // width + 1
        for start in range(0, len(incomplete), step):
            places = incomplete[start : start + step]
            keys = row_numbers[places, None].astype(np.int64) * width + np.arange(width)
            shares = keyed_uniform(keys.ravel(), self.seed, _ERROR_STREAM).reshape(keys.shape)
            normals = ndtri(shares.clip(1e-12, 1 - 1e-12))
            rows[places] = self.completed(rows[places], ~np.isfinite(rows[places]), normals)

    def completed(self, rows: Array, gaps: Mask, normals: Array) -> Array:
        """Simulate each row from the model, then move it by what its misses at the known cells predict."""
        simulated = normals + normals @ self.directions * (np.sqrt(self.variances) - 1) @ self.directions.T
        misses = (rows - self.means) / np.where(self.noise > 0, self.noise, np.inf) - simulated
        misses[gaps] = 0
        simulated[gaps] += self._conditional_means(misses, gaps)
        return np.where(gaps, self.means + self.noise * simulated, rows)

    def _conditional_means(self, known: Array, gaps: Mask) -> Array:
        """For each gap. With P = I - AA' the precision, a row's gaps M solve P_MM x = -P_MO z_O.

        Conjugate gradients solve all rows together, in about as many steps as a row has gaps or factors.
        """
        reach = self.directions * np.sqrt(1 - 1 / self.variances)
        row_of, column_of = np.nonzero(gaps)
        row_starts = np.r_[0, np.cumsum(gaps.sum(axis=1))]
        diagonal = 1 - column_squares(reach.T)[column_of]

        def times_precision(cells: Array) -> Array:
            scores = sparse.csr_array((cells, column_of, row_starts), gaps.shape) @ reach
            return cells - (scores @ reach.T)[row_of, column_of]

        def by_row(products: Array) -> np.ndarray:
            return np.bincount(row_of, products, len(gaps))[row_of]

        solution, residual = np.zeros(len(row_of)), (known @ reach @ reach.T)[row_of, column_of]
        direction = residual / diagonal
        size = by_row(residual * direction)
        for _ in range(3 * len(self.variances) + 3):
            is_open = size > _TOLERANCE**2
            if not is_open.any():
                break
            image = times_precision(direction)
            curvature = by_row(direction * image)
            step = np.divide(size, curvature, out=np.zeros_like(size), where=is_open & (curvature > 0))
            solution += step * direction
            residual -= step * image
            size, previous = by_row(residual**2 / diagonal), size
            direction = residual / diagonal + size / np.where(is_open, previous, np.inf) * direction
        return solution


def sampled_rows(n_rows: int, width: int, seed: int, most_rows: int) -> Indices:
    """Increasing numbers of the rows to fit on: one from each of equal stretches, or all."""
    count = min(n_rows, int(np.clip(_CELLS_AT_ONCE // width, _FEWEST_ROWS, most_rows)))
    edges = np.arange(count + 1) * n_rows // count
    offsets = keyed_uniform(np.arange(count), seed, _SAMPLE_STREAM) * np.diff(edges)
    return edges[:-1] + offsets.astype(int)


def fit_gap_model(sample: Array, means: Array, varies: Mask, seed: int) -> GapModel:
    """`means` are those of whole columns. One that does not vary, there or in the sample, keeps its mean."""
    gaps = ~np.isfinite(sample)
    lowest = sample.min(axis=0, where=~gaps, initial=np.inf)
    varies = varies & (lowest < sample.max(axis=0, where=~gaps, initial=-np.inf))
    if not varies.any():
        return GapModel(means, np.zeros(len(means)), np.zeros((len(means), 0)), np.zeros(0), seed)
    gaps = gaps[:, varies]
    deviations = np.where(gaps, 0, sample[:, varies] - means[varies])
    largest = np.abs(deviations).max(axis=0)
    units = largest * np.sqrt(column_squares(deviations / largest) / (~gaps).sum(axis=0))
    fitted = _alternate(deviations / units, gaps, seed)
    means, noise, directions = (
        means.copy(),
        np.zeros(len(means)),
        np.zeros((len(means), len(fitted.variances))),
    )
    means[varies] += units * fitted.means
    noise[varies], directions[varies] = units * fitted.noise, fitted.directions
    return GapModel(means, noise, directions, fitted.variances, seed)


def _alternate(rows: Array, gaps: Mask, seed: int) -> GapModel:
    """For standardised rows. Factors come in gradually, or they would fit the errors of the first fills."""
    generator = np.random.default_rng(seed)
    (height, width), n_known = rows.shape, (~gaps).sum(axis=0)
    most_factors = min(_MOST_FACTORS, width - 1, (height - 1) // 2)
    tracked = generator.standard_normal((width, min(most_factors + 4, width, height)))
    # Marchenko and Pastur's edge: the largest variance that noise alone gives a direction.
    edge = (1 + np.sqrt(width / height)) ** 2
    incomplete, noise = gaps.any(axis=1), np.ones(width)
    for done in range(_ROUNDS):
        means = rows.mean(axis=0)
        scaled = (rows - means) / noise
        basis = np.linalg.qr(scaled @ tracked)[0]  # One step of subspace iteration from the last round's.
        _, values, tracked = thin_svd(basis.T @ scaled)
        variances = values**2 / (height - 1)
        rank = min(int(np.count_nonzero(variances > edge)), most_factors, 2 * done + 1)
        directions = tracked[:, :rank]
        model = GapModel(means, noise, directions, variances[:rank], seed)
        normals = generator.standard_normal((int(incomplete.sum()), width))
        rows[incomplete] = model.completed(rows[incomplete], gaps[incomplete], normals)
        residuals = np.where(gaps, 0, scaled - scaled @ directions @ directions.T)
        unexplained = column_squares(residuals) / np.maximum(n_known - rank - 1, 1)
        # The factors take in this share of a column's own noise, which its residuals therefore lack.
        leverage = column_squares(directions.T)
        change = np.sqrt((unexplained + 0.05) / (1 - leverage + 0.05))
        noise = np.clip(noise * change, _LEAST_NOISE, 1)
    return model
