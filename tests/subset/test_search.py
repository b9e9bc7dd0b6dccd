from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from binarsity_cli.subset.options import Constraints
from binarsity_cli.subset.preparation import prepare
from binarsity_cli.subset.search import greedy, swap_search
from binarsity_cli.subset.spectral_search import lower_spectral_error
from binarsity_cli.subset.spectrum import decompose
from tests.subset import naive


def search(data, k, steps=None):
    matrix = prepare(data)
    return swap_search(matrix, decompose(matrix, k), np.random.default_rng(0), steps)


def swaps(subset, width):
    return ([*kept, column] for kept in combinations(subset, len(subset) - 1) for column in range(width))


@pytest.mark.parametrize("kind", ["plain", "nearly low rank", "duplicates", "counts"])
def test_greedy_takes_the_column_that_a_naive_loop_finds_best(kind):
    data = naive.awkward(kind, np.random.default_rng(0), 15, 20, 3)
    chosen = greedy(prepare(data), 6).tolist()
    for size in range(1, 7):
        best = min(naive.error(data, [*chosen[: size - 1], column]) for column in range(20))
        assert naive.error(data, chosen[:size]) == pytest.approx(best, rel=1e-6, abs=0)


@settings(max_examples=20)
@given(st.sampled_from(naive.KINDS), st.integers(0, 10**6), st.integers(1, 3))
def test_the_search_finds_the_enumerated_optimum_of_a_small_matrix(kind, seed, k):
    data = naive.awkward(kind, np.random.default_rng(seed), 8, 9, k)
    best = min(naive.error(data, subset) for subset in combinations(range(9), k))
    assert naive.error(data, search(data, k)[0]) == pytest.approx(best, rel=1e-5, abs=0)


@settings(max_examples=20)
@given(st.sampled_from(naive.KINDS), st.integers(0, 10**6), st.integers(0, 3), st.integers(0, 3))
def test_under_constraints_the_search_finds_the_enumerated_optimum(kind, seed, n_included, n_forbidden):
    generator = np.random.default_rng(seed)
    data, order = naive.awkward(kind, generator, 8, 10, 3), generator.permutation(10).tolist()
    include, free, forbid = (
        order[:n_included],
        order[n_included : 10 - n_forbidden],
        order[10 - n_forbidden :],
    )
    matrix, constraints = prepare(data), Constraints(tuple(include), tuple(forbid))
    spectrum = decompose(matrix, 3)
    found = swap_search(matrix, spectrum, generator, None, constraints)
    best = min(naive.error(data, [*include, *others]) for others in combinations(free, 3 - n_included))
    assert naive.error(data, found[0]) == pytest.approx(best, rel=1e-5, abs=0)
    spectral = lower_spectral_error(matrix, spectrum, found, constraints)
    for subset in (found[0], spectral, greedy(matrix, 3, constraints)):
        assert len(set(subset)) == 3 and set(include) <= set(subset) <= {*include, *free}


def test_descent_ends_at_a_local_optimum_which_the_tabu_search_then_beats():
    data = np.random.default_rng(0).standard_normal((20, 60))
    local = search(data, 8, steps=0)[0]
    error = naive.error(data, local)
    assert min(naive.error(data, subset) for subset in swaps(local, 60)) >= error * (1 - 1e-7)
    assert naive.error(data, search(data, 8)[0]) < error * (1 - 1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_spectral_swaps_lower_that_norm_to_a_local_optimum_within_the_guarantee(seed):
    data = np.random.default_rng(seed).standard_normal((15, 30))
    matrix, starts = prepare(data), search(data, 4, steps=0)
    subset = lower_spectral_error(matrix, decompose(matrix, 4), starts)
    frobenius, spectral = naive.ratios(data, subset, 4)
    assert frobenius**2 <= 5
    assert spectral < naive.ratios(data, starts[0], 4)[1]
    assert min(naive.ratios(data, other, 4)[1] for other in swaps(subset, 30)) > spectral * (1 - 1e-3)
