import numpy as np
import pytest
from scipy.stats import kstest

from binarsity_cli.kernel_quadrature.box.inputs import parse_box
from binarsity_cli.kernel_quadrature.box.placement import dpp_nodes, further_nodes, sobol_nodes

BOX = parse_box(["a=2:5", "b=log:1:1000", "c=normal:10:2"])


def test_sobol_nodes_follow_each_law():
    a, b, c = sobol_nodes(BOX, 128, np.random.default_rng(0)).T
    for sample, law in ((a - 2) / 3, "uniform"), (np.log10(b) / 3, "uniform"), ((c - 10) / 2, "norm"):
        assert kstest(sample, law).statistic <= 1 / 128


def test_further_nodes_continue_the_sequence_after_sorting_and_rounding():
    whole = sobol_nodes(BOX, 50, np.random.default_rng([3, 0]))
    saved = whole[np.argsort(whole[:20, 0])].round(2)
    assert further_nodes(BOX, saved, 30, 3).tolist() == whole[20:].tolist()


@pytest.mark.parametrize(("law", "due"), [("-1:1", 1 / 3 + 3 / 5 + 11 / 21), ("normal:0:1", 1 + 3 + 5)])
def test_the_dpp_has_the_second_moments_of_its_polynomials(law, due):
    box, rng = parse_box([f"x={law}"]), np.random.default_rng(0)
    draws = np.array([dpp_nodes(box, 3, rng)[:, 0] for _ in range(150)])
    squares = (draws**2).sum(axis=1)
    assert abs(squares.mean() - due) < 3 * squares.std() / np.sqrt(150)
    # Independent nodes would give their sum the variance `due`; repulsion leaves the last recurrence term.
    assert draws.sum(axis=1).var() == pytest.approx(9 / 35 if law == "-1:1" else 3, rel=0.3)
