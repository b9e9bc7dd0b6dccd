"""Targets and budgets, against enumeration."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from binarsity_cli import reconstruct, select_columns
from binarsity_cli.subset.options import Constraints
from binarsity_cli.subset.preparation import prepare
from binarsity_cli.subset.span import Span
from tests.subset import naive

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
WIDTH = 8


def error(data, subset, counted):
    return np.sum(naive.residual(data - data.mean(axis=0), subset)[:, counted] ** 2)


def named(indices):
    return [f"x{index}" for index in indices]


@given(st.integers(0, 1000), st.sampled_from(naive.KINDS), st.booleans())
def test_the_gains_for_targets_are_the_changes_of_their_error(seed, kind, is_sparse):
    data = naive.awkward(kind, np.random.default_rng(seed), 12, WIDTH, 4)
    matrix = prepare(sparse.csc_array(data) if is_sparse else data, center=True).with_targets([0, 7])
    span = Span(matrix, 2, Constraints(forbid=(0, 7))).extend([3, 5, 6])
    span.swap(0, int(span.addition_gains().argmax()))
    before, gains = error(data, span.chosen, [0, 7]), matrix.unit**2 * span.swap_gains()
    close = {"abs": 1e-7 * np.sum(data[:, [0, 7]] ** 2)}
    assert matrix.unit**2 * span.error == pytest.approx(before, **close)
    for position, column in np.argwhere(np.isfinite(gains)):
        after = error(data, [span.chosen[1 - position], column], [0, 7])
        assert gains[position, column] == pytest.approx(before - after, **close)


@pytest.mark.parametrize("seed", range(4))
def test_the_columns_for_targets_are_the_best_of_all_subsets(seed):
    data, targets = 5 + naive.factors_and_noise(30, WIDTH, 4, 0.3, seed), list(range(1 + seed % 2))
    chosen = select_columns(data, 3, target=named(targets), folds=2)
    best = min(combinations(range(len(targets), WIDTH), 3), key=lambda subset: error(data, subset, targets))
    assert chosen.indices == list(best)
    total = np.sum(data[:, targets].var(axis=0)) * len(data)
    assert chosen.explained == pytest.approx(1 - error(data, best, targets) / total)
    for member in chosen.to_dict()["contributions"]:
        rest = set(best) - {member["index"]}
        lost = error(data, rest, targets) - error(data, best, targets)
        assert member["adds"] == pytest.approx(lost / total)
        assert all(other["index"] not in targets for other in member["substitutes"])


@pytest.mark.parametrize(("targets", "include"), [([], []), ([], [4]), ([0], [])])
@pytest.mark.parametrize("seed", range(4))
def test_a_budget_buys_the_best_of_all_affordable_subsets(seed, targets, include):
    data, generator = naive.factors_and_noise(30, WIDTH, 4, 0.3, seed), np.random.default_rng(seed)
    costs = generator.integers(0, 10, WIDTH)
    budget, counted = 9 + generator.integers(8), targets or slice(None)
    subsets = [
        subset
        for size in range(1, WIDTH)
        for subset in combinations(range(len(targets), WIDTH), size)
        if costs[list(subset)].sum() <= budget and set(include) <= set(subset)
    ]
    chosen = select_columns(
        data,
        costs=dict(zip(named(range(WIDTH)), costs, strict=True)),
        budget=budget,
        target=named(targets),
        include=named(include),
        center=True,
    )
    assert chosen.indices == list(min(subsets, key=lambda subset: error(data, subset, counted)))
    report = chosen.to_dict()
    assert (report["k"], report["cost"]) == (len(chosen.indices), costs[chosen.indices].sum())
    for member in report["contributions"]:
        for other in member["substitutes"]:
            assert report["cost"] - member["cost"] + costs[other["index"]] <= budget


def test_a_budget_buys_nothing_that_does_not_help():
    data = naive.factors_and_noise(30, 5, 5, 0)
    data[:, 0] = data[:, 1] - data[:, 3]
    chosen = select_columns(data, costs=dict.fromkeys(named(range(5)), 0.1), budget=1, target="x0", folds=2)
    assert chosen.indices == [1, 3]


def test_among_many_columns_of_noise_the_stated_error_of_a_target_is_that_of_fresh_rows():
    generator, ratios = np.random.default_rng(0), []
    for _ in range(4):
        data = generator.standard_normal((2060, 80))
        data[:, 0] += data[:, 1]
        chosen = select_columns(data[:60], 5, target="x0", search_steps=0)
        misses = reconstruct(chosen, data[60:])["x0"] - data[60:, 0]
        (target,) = chosen.to_dict()["targets"]
        assert target["error"] < 0.8 * misses.std()
        ratios.append(target["expected_error"] / np.sqrt(np.mean(misses**2)))
    assert np.mean(ratios) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("impute", [None, "mean"])
@pytest.mark.parametrize(
    "form", [np.asarray, sparse.csr_array, lambda rows: dict(zip(named(range(5)), rows.T, strict=True))]
)
def test_rows_that_lack_the_target_are_left_out_and_never_estimated(form, impute):
    data = naive.factors_and_noise(40, 5, 3, 0.3)
    data[::2, 0] = data[0, 3] = np.nan
    report = select_columns(form(data), 2, target="x0", impute=impute, folds=2).to_dict()
    least = min(error(data[1::2], subset, [0]) for subset in combinations(range(1, 5), 2))
    assert report["rows"] == 20 and report["targets"][0]["error"] == pytest.approx(np.sqrt(least / 20))


def test_a_generous_budget_is_not_spent_on_columns_that_only_fit_the_noise_of_a_target():
    data = np.random.default_rng(0).standard_normal((2040, 60))
    data[:, 0] += 2 * data[:, 1]
    costs = dict.fromkeys(named(range(60)), 1)
    chosen = select_columns(data[:40], target="x0", costs=costs, budget=16, method="greedy")
    all_spent = select_columns(data[:40], 16, target="x0", method="greedy")
    errors = [
        np.mean((reconstruct(each, data[40:])["x0"] - data[40:, 0]) ** 2) for each in (chosen, all_spent)
    ]
    assert len(chosen.columns) <= 4 and errors[0] < 0.75 * errors[1]
