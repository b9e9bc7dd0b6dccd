from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from binarsity_cli.subset.comparison import compare
from binarsity_cli.subset.methods import METHODS
from binarsity_cli.subset.options import SelectionOptions
from binarsity_cli.subset.preparation import prepare
from tests.subset import naive

EVERY = SelectionOptions(3, tuple(METHODS), draws=2, search_steps=10)
TRUNCATED = replace(EVERY, methods=tuple(name for name in METHODS if name != "volume"), draws=1)
DATA = np.random.default_rng(0).standard_normal((15, 30))


def assert_ratios_are_right(comparison, data):
    for draw in comparison.draws:
        expected = naive.ratios(data, draw.indices, 3)
        assert (draw.frobenius.ratio, draw.spectral.ratio) == pytest.approx(expected, rel=1e-6), draw.method


@pytest.mark.parametrize("kind", naive.KINDS)
@pytest.mark.parametrize(("shape", "scale"), [((10, 16), 1e150), ((60, 10), 1e-150), ((60, 10), 1e150)])
def test_ratios_match_a_dense_recomputation(kind, shape, scale):
    data = naive.awkward(kind, np.random.default_rng(0), *shape, 3)
    comparison = compare(prepare(data * scale), EVERY)
    assert_ratios_are_right(comparison, data)
    best = comparison.best
    assert best.method == "dpp-swap"
    assert best.frobenius.residual / scale == pytest.approx(naive.error(data, best.indices) ** 0.5, 1e-6, 0)


@pytest.mark.parametrize("kind", naive.KINDS)
@pytest.mark.parametrize("center", [False, True])
def test_ratios_of_a_large_sparse_matrix_match_a_dense_recomputation(as_if_large, kind, center):
    data = naive.awkward(kind, np.random.default_rng(0), 45, 60, 3)
    comparison = compare(prepare(sparse.csr_array(data), center=center, tuning=as_if_large), TRUNCATED)
    assert_ratios_are_right(comparison, data - center * data.mean(axis=0))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_uint8_squares_do_not_wrap(form):
    data = naive.awkward("counts", np.random.default_rng(0), 12, 20, 3)
    assert_ratios_are_right(compare(prepare(form(data.astype(np.uint8))), EVERY), data)


def test_threads_change_nothing(as_if_large):
    data = naive.awkward("duplicates", np.random.default_rng(0), 60, 90, 3)
    threaded, alone = (prepare(data, threads=threads, tuning=as_if_large) for threads in (3, 1))
    assert compare(threaded, TRUNCATED).draws == compare(alone, TRUNCATED).draws


def test_rounding_does_not_decide_between_duplicate_columns():
    generator = np.random.default_rng(0)
    data = np.tile(generator.standard_normal((20, 12)), 3)
    subsets = [
        [
            draw.indices
            for draw in compare(prepare(data * (1 + noise * generator.random(data.shape))), EVERY).draws
        ]
        for noise in (0, 1e-15, 1e-15)
    ]
    assert subsets[0] == subsets[1] == subsets[2]


def test_a_methods_draws_depend_on_the_seed_and_not_on_its_company():
    alone = SelectionOptions(3, ("dpp",), draws=5)
    draws = compare(prepare(DATA), alone).draws
    assert compare(prepare(DATA), replace(alone, methods=("uniform", "dpp"))).by_method["dpp"] == draws
    assert compare(prepare(DATA), replace(alone, seed=1)).draws != draws


@pytest.mark.parametrize("norm", ["frobenius", "spectral"])
def test_the_best_draw_in_the_chosen_norm_wins(norm):
    comparison = compare(
        prepare(DATA), SelectionOptions(3, ("uniform", "dpp"), 20, norm), every_spectral=False
    )
    ratios = [naive.ratios(DATA, draw.indices, 3)[norm == "spectral"] for draw in comparison.draws]
    assert comparison.best.indices == comparison.draws[np.argmin(ratios)].indices
    assert comparison.best.spectral.ratio == pytest.approx(naive.ratios(DATA, comparison.best.indices, 3)[1])


def test_larger_subsets_compete_only_with_each_other():
    options = SelectionOptions(3, ("uniform", "dpp"), draws=4, samples=12)
    mixed = compare(prepare(DATA), options)
    assert (mixed.best.method, mixed.best_larger.method) == ("dpp", "uniform")
    assert mixed.best_larger.frobenius.ratio < mixed.best.frobenius.ratio
    alone = compare(prepare(DATA), replace(options, methods=("uniform",)))
    assert (alone.best, alone.best_larger) == (mixed.best_larger, None)


@pytest.mark.parametrize("norm", ["frobenius", "spectral"])
def test_at_rank_k_there_are_residuals_and_no_ratios(norm):
    comparison = compare(prepare(DATA[:, :3] @ DATA[:3]), replace(EVERY, norm=norm))
    assert all(draw.frobenius.ratio is draw.spectral.ratio is None for draw in comparison.draws)
    assert comparison.best.frobenius.residual < 1e-12
