from dataclasses import replace

import numpy as np
import pytest

from binarsity_cli.model.fitted.evidence import Evidence, Totals


@pytest.fixture(params=[(), (3,)], ids=["one score", "classes"])
def term(build, request):
    """Groups of 1 to some 150 levels, with weights whose sum depends on its order."""
    random, plain = build.random, build.levels("x", [f"level {n}" for n in range(400)])
    effects = random.integers(-3, 4, (40, *request.param)) + random.random((40, *request.param)).round(1)
    effects = effects[np.minimum(random.geometric(0.3, 401), 39)]
    evidence = Evidence(*random.random((3, *effects.shape)))
    return replace(plain, effects=effects, rows=random.random(401), evidence=evidence)


def test_groups_are_those_of_a_naive_loop_to_the_last_bit(term):
    groups = {}
    for code, effect in enumerate(term.effects[:-1].reshape(400, -1).tolist()):
        groups.setdefault(tuple(effect), []).append(code)
    *cases, missing, unseen = term.cases(grouped=True)
    assert [missing, unseen] == term.cases()[-2:]
    assert term.n_shown == len(groups) + 1
    for case, (effect, codes) in zip(cases, sorted(groups.items(), reverse=True), strict=True):
        assert (case.by_class or (case.effect,)) == effect
        assert case.conditions[0].codes == tuple(codes)
        assert case.conditions[0].levels == tuple(term.column.bins.levels[code] for code in codes)
        assert case.rows == sum(term.rows[codes].tolist())
        sums = (
            values[codes].sum()
            for values in (term.evidence.events, term.evidence.observed, term.evidence.fitted)
        )
        assert case.totals == (None if case.by_class else Totals(*sums))


@pytest.mark.parametrize("least", [2.0, 99.0])
def test_small_effects_can_be_left_out(term, least):
    *cases, missing, unseen = term.cases(grouped=True)
    assert term.groups_from(least) == [*(own for own in cases if abs(own.effect) >= least), missing, unseen]


def test_saving_keeps_each_level_with_its_figures(term):
    again = term.saved().term()
    assert again.column.bins.levels == term.column.bins.levels
    np.testing.assert_array_equal(again.effects, term.effects)
    np.testing.assert_array_equal(again.rows, term.rows)
    np.testing.assert_array_equal(again.evidence.fitted, term.evidence.fitted)
