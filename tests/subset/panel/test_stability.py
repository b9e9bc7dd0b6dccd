import numpy as np
import pytest

from binarsity_cli.subset.options import Plan, SelectionOptions
from binarsity_cli.subset.panel.selection import select_columns
from binarsity_cli.subset.panel.stability import members
from tests.subset import naive


@pytest.mark.parametrize("kind", ["plain", "duplicates", "counts"])
def test_what_a_column_adds_and_what_a_swap_costs_match_a_naive_loop(kind):
    data = naive.awkward(kind, np.random.default_rng(0), 12, 10, 3)
    selection = select_columns(data, SelectionOptions(3), plan=Plan(forbid=["x9"]))
    subset, found = selection.indices, members(selection)

    def loss(other):
        return naive.share(data, subset) - naive.share(data, other)

    assert [member.adds for member in found] == sorted((member.adds for member in found), reverse=True)
    for member in found:
        rest = [index for index in subset if index != member.index]
        costs = {index: loss([*rest, index]) for index in range(9) if index not in subset}
        assert member.adds == pytest.approx(loss(rest))
        assert [other.cost for other in member.substitutes] == pytest.approx(sorted(costs.values())[:3])
        for other in member.substitutes:
            assert other.cost == pytest.approx(costs[other.index])
            assert other.correlation == pytest.approx(
                np.corrcoef(data[:, [member.index, other.index]].T)[0, 1]
            )


def test_near_copies_come_back_as_a_group_and_noise_does_not():
    generator = np.random.default_rng(0)
    copies = 5 * generator.standard_normal((40, 1)) + 0.5 * generator.standard_normal((40, 30))
    data = np.hstack([copies, generator.standard_normal((40, 200))])
    signal, *noise = members(select_columns(data, SelectionOptions(4, ("greedy",)), plan=Plan(folds=2)))
    assert signal.index < 30 and signal.folds_chosen < signal.folds_close == 2
    assert min(member.folds_close for member in noise) == 0


def test_included_copies_add_nothing_to_each_other():
    data, warnings = naive.awkward("duplicates", np.random.default_rng(0), 12, 10, 3), []
    selection = select_columns(
        data, SelectionOptions(4), plan=Plan(include=["x0,x1,x2"]), warn=warnings.append
    )
    assert [(member.index, member.adds) for member in members(selection)[1:]] == [(0, 0), (1, 0), (2, 0)]
    assert "2 can be computed from the others" in warnings[0]
