import numpy as np
import pytest

from binarsity_cli.model.solver.fista.theta import project_on_ball
from binarsity_cli.oracle.estimators import algorithm_two
from binarsity_cli.oracle.penalty_identities import (
    BLOCK_SIZES,
    blocks,
    lemma,
    proposition_two,
    prox_then_ball,
    step_atoms,
)


def test_the_lemma_holds_for_single_steps_and_not_for_the_printed_atoms_or_the_lasso():
    printed = np.vstack([np.tril(np.ones((size, max(BLOCK_SIZES)))) for size in BLOCK_SIZES])
    verdicts = [lemma(atoms).verdict for atoms in (step_atoms(), printed, np.eye(sum(BLOCK_SIZES)))]
    assert verdicts == ["holds", "violated", "violated"]


def ball_then_prox(values, weights, radius):
    return prox_then_ball(project_on_ball(values, radius), weights, np.inf)


def without_the_ball(values, weights, radius):
    return prox_then_ball(values, weights, np.inf)


def algorithm_two_then_ball(values, weights, radius):
    return project_on_ball(np.concatenate(list(map(algorithm_two, blocks(values), blocks(weights)))), radius)


@pytest.mark.parametrize("wrong", [ball_then_prox, without_the_ball, algorithm_two_then_ball])
def test_proposition_two_tells_the_prox_from_others(wrong):
    assert (proposition_two(prox_then_ball).verdict, proposition_two(wrong).verdict) == ("holds", "violated")
