"""The table of selection methods."""

import difflib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.random import Generator

from binarsity_cli.base.arrays import Array, Indices
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.base.refusals import refuse_given
from binarsity_cli.subset import pivoting, samplers, search
from binarsity_cli.subset.budget_search import budget_search, buy_greedily
from binarsity_cli.subset.matrix import Matrix
from binarsity_cli.subset.options import Plan, SelectionOptions
from binarsity_cli.subset.spectral_search import lower_spectral_error
from binarsity_cli.subset.spectrum import Spectrum


@dataclass(frozen=True)
class Task:
    matrix: Matrix
    spectrum: Spectrum
    options: SelectionOptions
    generator: Generator


@dataclass(frozen=True)
class SelectionMethod:
    subsets: Callable[[Task], Iterable[Indices]]
    """Endless for a random method; otherwise the one subset."""
    random: bool = False
    flag: str | None = None
    """The flag that tunes it."""
    whole_spectrum: bool = False
    takes_constraints: bool = False


def _dpp_swap(task: Task) -> list[Indices]:
    steps, constraints = task.options.search_steps, task.options.constraints
    if constraints.budget:
        return [budget_search(task.matrix, constraints, task.generator, steps)]
    subsets = search.swap_search(task.matrix, task.spectrum, task.generator, steps, constraints)
    if task.options.norm == "spectral":
        return [lower_spectral_error(task.matrix, task.spectrum, subsets, constraints)]
    return subsets[:1]


def _greedy(task: Task) -> list[Indices]:
    constraints = task.options.constraints
    if constraints.budget:
        return [buy_greedily(task.matrix, constraints).subset]
    return [search.greedy(task.matrix, task.options.k, constraints)]


def _independent(weights: Callable[[Task], Array]) -> SelectionMethod:
    def subsets(task: Task) -> Iterable[Indices]:
        return samplers.independent_draws(
            weights(task), task.options.samples or task.options.k, task.generator
        )

    return SelectionMethod(subsets, random=True, flag="--samples")


METHODS: dict[str, SelectionMethod] = {
    "dpp-swap": SelectionMethod(_dpp_swap, flag="--search-steps", takes_constraints=True),
    "dpp": SelectionMethod(
        lambda task: samplers.dpp_draws(task.spectrum, task.generator, task.options.effective_sparsity),
        random=True,
        flag="--effective-sparsity",
    ),
    "volume": SelectionMethod(
        lambda task: samplers.volume_draws(task.spectrum, task.generator), random=True, whole_spectrum=True
    ),
    "leverage": _independent(lambda task: task.spectrum.leverage),
    "length-squared": _independent(lambda task: task.matrix.squared_norms),
    "uniform": _independent(lambda task: np.ones(task.matrix.width)),
    "top-leverage": SelectionMethod(lambda task: [pivoting.top_leverage(task.spectrum)]),
    "pivoted-qr": SelectionMethod(lambda task: [pivoting.pivoted_qr(task.matrix, task.options.k)]),
    "double-phase": SelectionMethod(
        lambda task: (pivoting.double_phase(task.spectrum, task.generator) for _ in count()), random=True
    ),
    "derandomized": SelectionMethod(lambda task: [pivoting.derandomized(task.matrix, task.spectrum)]),
    "greedy": SelectionMethod(_greedy, takes_constraints=True),
}


def chosen_methods(options: SelectionOptions) -> dict[str, SelectionMethod]:
    """The methods asked for. Refuses an unknown one, and a flag that none of them uses."""
    for name in options.methods or ("",):
        if name not in METHODS:
            close = difflib.get_close_matches(name, METHODS, n=1)
            guess = f"Did you mean {close[0]}? " if close else ""
            raise InputError(
                f"unknown method {quoted(name)}.", f"{guess}Methods: {', '.join(METHODS)}.", "--method"
            )
    chosen = {name: METHODS[name] for name in options.methods}
    tuning = {
        "--samples": options.samples,
        "--effective-sparsity": options.effective_sparsity,
        "--search-steps": options.search_steps,
    }
    for flag, value in tuning.items():
        users = [name for name, method in METHODS.items() if method.flag == flag]
        if value is not None and not chosen.keys() & users:
            raise InputError(
                f"{flag} does not go with `--method {','.join(chosen)}`.",
                f"It applies to {', '.join(users)}.",
            )
    return chosen


def check_plan(options: SelectionOptions, plan: Plan) -> None:
    """Refuses what the methods cannot do, before any data is read."""
    unable = [name for name, method in chosen_methods(options).items() if not method.takes_constraints]
    aims = [flag for flag, given in (("--target", plan.target), ("--budget", plan.costs)) if given]
    limits = [flag for flag, given in (("--include", plan.include), ("--forbid", plan.forbid)) if given]
    if unable and aims + limits:
        able = " or ".join(name for name, method in METHODS.items() if method.takes_constraints)
        cause = f"{(aims + limits)[0]} does not go with `--method {','.join(unable)}`."
        raise InputError(cause, f"Use `--method {able}`.")
    if aims and options.norm == "spectral":
        raise InputError(f"{aims[0]} does not go with `--norm spectral`.", "Leave out --norm.")
    if plan.smaller or plan.explained:
        refuse_given({"--samples": options.samples}, "fixes the size of a subset, so it needs a single -k")
