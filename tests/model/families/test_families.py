import numpy as np
import pytest
from sklearn.metrics import log_loss, mean_tweedie_deviance

from binarsity_cli.model.families import family_named
from tests.problems import draw_target

CASES = [
    ("gaussian", 0),
    ("logistic", None),
    ("poisson", 1),
    ("gamma", 2),
    ("tweedie", 1.2),
    ("tweedie", 1.99),
]


@pytest.mark.parametrize(("name", "power"), CASES)
def test_loss_is_half_the_deviance_and_has_the_stated_derivatives(name, power):
    rng = np.random.default_rng(0)
    family, score = family_named(name, power), rng.normal(size=50)
    target = draw_target(rng, name, score)
    loss, slope = family.loss_and_slope(score, target)
    mean = family.mean(score)
    expected = (
        log_loss(target, mean) if power is None else mean_tweedie_deviance(target, mean, power=power) / 2
    )
    assert loss.mean() == pytest.approx(expected, rel=1e-9)
    above, below = (np.array(family.loss_and_slope(score + step, target)) for step in (1e-5, -1e-5))
    np.testing.assert_allclose((above - below) / 2e-5, [slope, family.curvature(score, target)], atol=1e-7)
