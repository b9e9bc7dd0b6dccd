import numpy as np
import pytest

from binarsity_cli.model.solver.codes import OneHotCodes
from binarsity_cli.model.solver.gram import explicit_gram, histogram_gram
from tests.convex import design
from tests.problems import build, dense_ranks, draw_columns


@pytest.mark.parametrize("method", [explicit_gram, histogram_gram])
@pytest.mark.parametrize("penalty", ["centered", "btv"])
@pytest.mark.parametrize("share", [1.0, 0.7, 0.0])
def test_gram_matrix_matches_explicit_columns(method, penalty, share):
    rng = np.random.default_rng(0)
    columns = [(np.tile(codes, 10), *rest) for codes, *rest in draw_columns(rng, "mixed", penalty)[0]]
    columns.append((dense_ranks(rng.integers(400, size=1200)), 0, 0))
    basis = build(columns, np.zeros(1200), "gaussian", penalty).basis
    matrix = np.column_stack([np.ones(1200), design(columns, penalty, np.ones(1200))[0]])
    chosen = rng.random(matrix.shape[1]) < share
    chosen[0] = True
    weights = rng.random(1200)
    codes = OneHotCodes(np.array([column[0] for column in columns]), basis.widths[1:])
    gram = method(codes, weights, basis.select(np.flatnonzero(basis.may_rise)[chosen]))
    np.testing.assert_allclose(gram, matrix[:, chosen].T * weights @ matrix[:, chosen], atol=1e-9)
