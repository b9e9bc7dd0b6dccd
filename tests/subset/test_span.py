import numpy as np
import pytest
from scipy import sparse

from binarsity_cli.subset.gram_norms import initial_gram_norms
from binarsity_cli.subset.preparation import prepare
from binarsity_cli.subset.span import Span
from binarsity_cli.subset.tuning import Tuning
from tests.subset import naive


def rounding_of_error(data, subset):
    """How far rounding may move the squared residual, on any processor.

    Rounding turns the span of the columns by about epsilon times their condition number. That
    moves the residual by as much of the matrix, however small the residual is.
    """
    columns = data[:, subset] / np.linalg.norm(data[:, subset], axis=0)
    turn = data.size * np.finfo(float).eps * np.linalg.cond(columns)
    return 2 * turn * np.linalg.norm(data) * np.sqrt(naive.error(data, subset))


@pytest.mark.parametrize("kind", naive.KINDS)
@pytest.mark.parametrize(("height", "width"), [(6, 20), (14, 10)])
@pytest.mark.parametrize("unit", [1, 3, 0.7, 1.1])  # Each rounds differently, as another processor would.
def test_swap_gains_match_recomputed_errors_after_many_swaps(kind, height, width, unit):
    generator = np.random.default_rng(0)
    matrix = prepare(unit * naive.awkward(kind, generator, height, width, 3))
    data, span = matrix.dense(), Span(matrix, 3)
    for step in range(30):
        column = int(generator.choice(np.flatnonzero(~span.spanned)))
        span.add(column) if step < 3 else span.swap(step % 3, column)
    error, rounding = naive.error(data, span.chosen), rounding_of_error(data, span.chosen)
    assert rounding < 1e-2 * error
    assert span.error == pytest.approx(error, rel=0, abs=rounding)
    for (position, column), gain in np.ndenumerate(span.swap_gains()):
        swapped = [*span.chosen[:position], *span.chosen[position + 1 :], column]
        if gain == -np.inf:
            assert naive.error(data, [*span.chosen, column]) == pytest.approx(error, rel=0, abs=rounding)
        else:
            tolerance = rounding + rounding_of_error(data, swapped)
            assert gain == pytest.approx(error - naive.error(data, swapped), rel=0, abs=tolerance)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("density", [0.03, 0.9])
def test_gram_norms_are_the_squared_lengths_of_the_gram_matrixs_columns(center, density):
    matrix = prepare(
        sparse.random_array((50, 80), density=density, rng=0),
        center=center,
        tuning=Tuning(sparse_products=100),
    )
    gram = matrix.dense().T @ matrix.dense()
    assert initial_gram_norms(matrix) == pytest.approx(np.sum(gram**2, axis=0))
