import numpy as np
import pytest
from scipy import sparse

from binarsity_cli.subset import pull
from binarsity_cli.subset.preparation import prepare
from binarsity_cli.subset.span import Span
from tests.subset import naive


@pytest.mark.parametrize("kind", naive.KINDS)
@pytest.mark.parametrize(("height", "width"), [(6, 20), (14, 10)])
def test_swap_gains_match_recomputed_errors_after_many_swaps(kind, height, width):
    generator = np.random.default_rng(0)
    matrix = prepare(naive.awkward(kind, generator, height, width, 3))
    data, span = matrix.dense(), Span(matrix, 3)
    for step in range(30):
        column = int(generator.choice(np.flatnonzero(~span.spanned)))
        span.add(column) if step < 3 else span.swap(step % 3, column)
    error = naive.error(data, span.chosen)
    assert span.error == pytest.approx(error, rel=1e-6, abs=0)
    for (position, column), gain in np.ndenumerate(span.swap_gains()):
        swapped = [*span.chosen[:position], *span.chosen[position + 1 :], column]
        if gain == -np.inf:
            assert naive.error(data, [*span.chosen, column]) == pytest.approx(error, rel=1e-6, abs=0)
        else:
            assert gain == pytest.approx(error - naive.error(data, swapped), rel=1e-6, abs=1e-6 * error)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("density", [0.03, 0.9])
def test_initial_pull_is_the_squared_length_of_each_gram_column(monkeypatch, center, density):
    monkeypatch.setattr(pull, "_SPARSE_PRODUCTS", 100)
    matrix = prepare(sparse.random_array((50, 80), density=density, rng=0), center=center)
    gram = matrix.dense().T @ matrix.dense()
    assert pull.initial_pull(matrix) == pytest.approx(np.sum(gram**2, axis=0))
