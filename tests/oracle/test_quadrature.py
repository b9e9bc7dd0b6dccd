import pytest

from binarsity_cli.kernel_quadrature.catalog import make_space
from binarsity_cli.kernel_quadrature.periodic import PeriodicSpace
from binarsity_cli.kernel_quadrature.targets import weight_function
from binarsity_cli.oracle.quadrature import check_space, default_settings
from binarsity_cli.oracle.workers import Workers


def verdicts(space, k, draws, **options):
    return {
        c.name: c.verdict
        for c in check_space(weight_function(space), [k], draws, 0, Workers(), **options).checks
    }


def test_the_fixed_g_bound_at_order_three_catches_equal_weights():
    space = make_space("sobolev", order=3)
    assert set(verdicts(space, 15, 20).values()) == {"holds"}
    caught = verdicts(space, 15, 20, equal_weights=True)
    assert caught["fixed g"] == caught["(18) projection"] == "violated"


@pytest.mark.parametrize("space", [g.space for g in default_settings()], ids=lambda space: space.title)
def test_every_default_space_obeys_its_eigenvalue_rate(space):
    found = verdicts(space, 4, 2)
    assert found["eigenvalue rate"] == found["eigenpairs"] == found["(20) lower bound"] == "holds"


def test_eigenvalues_that_fall_too_slowly_are_caught():
    class Slow(PeriodicSpace):
        def factor_levels(self, size):
            return super().factor_levels(size) ** 0.9

        def factor_eigenvalues(self, index):
            return super().factor_eigenvalues(index) ** 0.9

    found = verdicts(Slow(1, 2), 4, 2)
    assert found["eigenvalue rate"] == found["eigenpairs"] == "violated"


def test_errors_below_floating_point_leave_the_bounds_undecided():
    found = verdicts(make_space("gaussian"), 90, 10)
    assert found["fixed g"] == found["(20) corrected"] == found["(20) lower bound"] == "undecided"
