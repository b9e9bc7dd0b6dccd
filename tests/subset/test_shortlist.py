import numpy as np
import pytest

from binarsity_cli.subset import search
from binarsity_cli.subset.options import UNCONSTRAINED, Constraints
from binarsity_cli.subset.pivoting import derandomized
from binarsity_cli.subset.preparation import prepare
from binarsity_cli.subset.shortlist import best_of, shortlisted
from binarsity_cli.subset.span import Span
from binarsity_cli.subset.spectrum import decompose
from binarsity_cli.subset.tuning import Tuning
from tests.subset import naive


@pytest.mark.parametrize("kind", ["plain", "duplicates", "counts"])
def test_after_changes_by_blocks_a_shortlist_has_the_gains_of_recomputed_errors(kind):
    matrix = prepare(naive.awkward(kind, np.random.default_rng(0), 16, 30, 3))
    span, positions = Span(matrix, 7).extend(range(30)), np.array([0, 3, 5])
    span.remove_all(np.array([1, 2, 4, 6]))
    span.extend(range(29, 0, -1))
    data, candidates = matrix.dense(), best_of(span.addition_gains(), 5)
    errors = [
        [naive.error(data, [*np.delete(span.chosen, position), column]) for column in candidates]
        for position in positions
    ]
    expected = pytest.approx(naive.error(data, span.chosen) - np.array(errors), abs=1e-9 * span.error)
    assert span.swap_gains()[np.ix_(positions, candidates)] == expected
    assert shortlisted(span, positions, candidates).swap_gains()[:, 3:8] == expected


@pytest.mark.parametrize("kind", naive.KINDS)
@pytest.mark.parametrize("constraints", [UNCONSTRAINED, Constraints((4,), (0, 1, 2))])
def test_the_search_by_shortlists_keeps_constraints_and_beats_any_one_swap(kind, constraints):
    tuning = Tuning(shortlist_from_k=0, shortlist_from_work=0, shortlist_size=5, shortlist_steps=3)
    generator = np.random.default_rng(0)
    matrix = prepare(naive.awkward(kind, generator, 16, 30, 3), tuning=tuning)
    data, spectrum = matrix.dense(), decompose(matrix, 6)
    found = set(search.swap_search(matrix, spectrum, generator, None, constraints)[0].tolist())
    assert len(found) == 6
    assert found >= set(constraints.include)
    assert found.isdisjoint(constraints.forbid)
    if not constraints:
        start = derandomized(matrix, spectrum)
        swapped = ([*np.delete(start, place), column] for place in range(6) for column in range(30))
        least = min(naive.error(data, subset) for subset in swapped)
        assert naive.error(data, found) <= least * (1 + 1e-6) <= 7 * spectrum.best_frobenius_squared
