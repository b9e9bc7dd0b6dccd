import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from binarsity_cli.model.solver.codes import OneHotCodes, PackedCodes
from binarsity_cli.model.solver.storage import InMemory, Spill


@pytest.mark.parametrize("form", ["one-hot", "packed", "spilled"])
@given(
    st.lists(st.sampled_from([2, 3, 16, 129, 256, 257, 700]), min_size=1, max_size=7),
    st.sampled_from([9, 1100, 70_000]),
)
def test_kernels_match_naive_loops(form, widths, n_rows):
    rng = np.random.default_rng(0)
    widths = np.array(widths)
    plain = np.array([rng.integers(width, size=n_rows) for width in widths], np.uint16)
    effects, values = rng.normal(size=1 + widths.sum()), rng.normal(size=n_rows)
    starts = 1 + np.cumsum(widths) - widths
    with Spill(0) as spill:
        keep = spill if form == "spilled" else InMemory
        codes = OneHotCodes(plain, widths) if form == "one-hot" else PackedCodes(plain, widths, keep)
        expected = effects[0] + sum(effects[start + own] for start, own in zip(starts, plain, strict=True))
        np.testing.assert_allclose(codes.lookup(effects), expected, atol=1e-12)
        sums = [np.bincount(own, values, width) for own, width in zip(plain, widths, strict=True)]
        np.testing.assert_allclose(
            codes.histogram(values), np.concatenate([[values.sum()], *sums]), atol=1e-9
        )
        assert np.array_equal(codes.columns(np.arange(len(widths)), slice(2, 7)), plain[:, 2:7])


def test_a_spill_keeps_arrays_in_memory_only_within_its_budget():
    arrays = [
        np.arange(100.0),
        np.arange(100.0) + 1,
        np.arange(6, dtype=np.uint16).reshape(2, 3),
        np.empty(0),
    ]
    with Spill(805) as spill:
        kept = [spill(array) for array in arrays]
        assert [isinstance(item, InMemory) for item in kept] == [True, False, False, True]
        assert all(np.array_equal(item(), array) for item, array in zip(kept, arrays, strict=True))
