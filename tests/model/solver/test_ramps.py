"""Ramps as sums of steps, against their explicit values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from binarsity_cli.model.binning.axis import Axis
from binarsity_cli.model.solver.basis import Basis, ColumnLayout
from binarsity_cli.model.solver.codes import OneHotCodes
from binarsity_cli.model.solver.design import Design
from binarsity_cli.model.solver.gram import grouped_sums
from binarsity_cli.model.solver.quasi_newton.ramp_blocks import Places, RampBlocks
from binarsity_cli.model.solver.ramps import Ramps
from tests.convex import ramp_spans


@given(st.integers(0, 10**6), st.integers(3, 40), st.sampled_from([0.1, 2.0, 6.0]))
def test_products_and_weights_equal_those_of_the_explicit_ramps(seed, n_bins, skew):
    rng = np.random.default_rng(seed)
    edges = np.cumsum(rng.lognormal(0, skew, n_bins + 1) + 1e-3)
    means = edges[:-1] + rng.random(n_bins) * np.diff(edges)
    counts = rng.integers(1, 30, n_bins + 1).astype(float)  # The last bin holds the missing values.
    layout = ColumnLayout(counts, n_bins, axis=Axis(edges, means))
    steps = Basis([layout, layout], "centered")
    ramps, share = Ramps(steps), counts / counts.sum()

    spans = ramp_spans(n_bins)
    values = np.array([np.clip((means - edges[a]) / (edges[b] - edges[a]), 0, 1) for a, b in spans])
    centred = values - np.average(values, axis=1, weights=counts[:-1])[:, None]
    weights = np.sqrt(centred**2 @ share[:-1]) * (1 + 0.25 * np.log2(list(spans.values())))
    assert ramps.weight == pytest.approx(np.tile(weights, 2), rel=1e-8)

    slopes, coefficients = rng.normal(size=n_bins + 1), rng.normal(size=len(spans))
    gradient = ramps.of_steps(steps.gradient(np.concatenate([[slopes.sum()], slopes, slopes])))
    assert gradient == pytest.approx(np.tile(centred @ slopes[:-1], 2), abs=1e-9)
    effects = steps.effects(ramps.as_steps(np.append(0 * coefficients, coefficients)))
    assert effects[-n_bins - 1 :] == pytest.approx(np.append(coefficients @ centred, 0), abs=1e-9)


def with_ramps(rng):
    """Two columns with ramps and one of levels: their design, their codes, and the matrix X."""
    codes = np.array([rng.permutation(300) % width for width in (9, 20, 4)], np.uint8)
    layouts = [
        ColumnLayout(
            np.bincount(column) * 1.0, width, axis=Axis(np.arange(width + 1.0), np.arange(width) + 0.3)
        )
        for column, width in zip(codes[:2], (9, 20), strict=True)
    ]
    steps = Basis([*layouts, ColumnLayout(np.bincount(codes[2]) * 1.0, 0, n_levels=4)], "centered")
    design, stored = Design(steps, Ramps(steps)), OneHotCodes(codes, steps.widths[1:])
    matrix = np.column_stack([stored.lookup(design.bin_effects(unit)) for unit in np.eye(design.size)])
    return design, stored, matrix


def test_sums_by_group_equal_those_of_the_explicit_features():
    rng = np.random.default_rng(0)
    design, codes, matrix = with_ramps(rng)
    chosen = np.union1d(0, rng.choice(np.flatnonzero(design.may_move), 30))
    group, weights = rng.integers(6, size=300), rng.random((2, 300))
    expected = [
        [of_rows[group == k] @ matrix[group == k][:, chosen] for k in range(6)] for of_rows in weights
    ]
    np.testing.assert_allclose(
        grouped_sums(codes, group, 6, weights, design.select(chosen)), expected, atol=1e-10
    )


@pytest.mark.parametrize("n_levels", [0, 2])
def test_solves_within_columns_equal_those_with_the_explicit_covariance(n_levels):
    rng = np.random.default_rng(0)
    design, codes, matrix = with_ramps(rng)
    places, curvatures = Places.of(design), rng.random(300)
    levels = design.steps.starts[3] + np.arange(n_levels)
    chosen = np.union1d([3, 6, 15, 22, design.steps.size + 1, design.size - 5], levels).astype(int)
    covariance = np.cov(matrix[:, chosen].T, aweights=curvatures, bias=True) * curvatures.sum()
    group = places.group[chosen]
    within = np.where(group > 0, covariance * (group[:, None] == group), 7 * np.eye(len(chosen)))
    blocks = RampBlocks(design, places, chosen, codes.histogram(curvatures)[None], np.full(len(chosen), 7.0))
    active = np.arange(1, len(chosen))
    rows, weights = rng.normal(size=(3, len(active))), rng.normal(size=3)
    solved = np.linalg.solve(within[1:, 1:], rows.T)
    products, solution = blocks.solve(active, rows)
    np.testing.assert_allclose(products, rows @ solved, rtol=1e-3)
    np.testing.assert_allclose(solution(weights), solved @ weights, rtol=1e-3)
