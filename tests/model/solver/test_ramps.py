"""Ramps as sums of steps, against their explicit values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from binarsity_cli.model.binning.axis import Axis
from binarsity_cli.model.solver.basis import Basis, ColumnLayout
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
