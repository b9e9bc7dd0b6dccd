"""Column selection from a table or a matrix."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.base.notices import Notify, Progress, ignore
from binarsity_cli.parallel.blas import one_blas_thread
from binarsity_cli.parallel.cluster import Client
from binarsity_cli.subset.comparison import Comparison, Draw, Subset, compare, with_spectral_errors
from binarsity_cli.subset.input.candidates import Candidates, Preparation, read_candidates
from binarsity_cli.subset.matrix import Stored
from binarsity_cli.subset.methods import check_plan, chosen_methods
from binarsity_cli.subset.options import Budget, Plan, SelectionOptions
from binarsity_cli.subset.panel.sizes import (
    Point,
    explained_share,
    fewest_columns,
    subsets_by_size,
    training_curve,
)
from binarsity_cli.subset.panel.validation import Validation, validate
from binarsity_cli.subset.residuals import column_basis
from binarsity_cli.tables.sources.matrices import NamedMatrix

if TYPE_CHECKING:
    from binarsity_cli.tables.table import Table

_CLEARLY_BETTER = 0.75
"""Of the held-out squared error."""
_OVERFITTED, _ROUNDING = 3.0, 1e-12
"""The held-out squared error is over so many times the training one, and no mere rounding."""


@dataclass(frozen=True)
class Selection:
    candidates: Candidates
    comparison: Comparison
    """Its indices count the candidates."""
    subsets: dict[int, Subset]
    """The best of each size, the last being that of `comparison`."""
    validation: Validation | None

    @property
    def explained(self) -> float:
        with one_blas_thread():
            return explained_share(self.candidates.centered, self.comparison.best.indices)

    @cached_property
    def curve(self) -> list[Point]:
        """On demand, since PCA's share takes a second decomposition unless the matrix was centred."""
        with one_blas_thread():
            return training_curve(self.candidates.centered, self.comparison, self.subsets)

    @property
    def frobenius_ratio(self) -> float | None:
        return self.comparison.best.frobenius.ratio

    @property
    def spectral_ratio(self) -> float | None:
        spectral = self.comparison.best.spectral
        return None if spectral is None else spectral.ratio

    def with_spectral_errors(self) -> Selection:
        """For every draw, as a report needs them."""
        with one_blas_thread():
            return replace(self, comparison=with_spectral_errors(self.comparison))

    def names_of(self, draw: Draw) -> list[str]:
        return [self.candidates.names[index] for index in draw.indices]

    def positions_of(self, draw: Draw) -> list[int]:
        return [self.candidates.positions[index] for index in draw.indices]

    @property
    def columns(self) -> list[str]:
        """The best subset, in the order of the input."""
        return self.names_of(self.comparison.best)

    @property
    def indices(self) -> list[int]:
        """Its zero-based positions among all the columns of the input."""
        return self.positions_of(self.comparison.best)


def select_columns(
    data: Table | NamedMatrix | Stored,
    options: SelectionOptions,
    preparation: Preparation | None = None,
    plan: Plan | None = None,
    *,
    threads: int = 1,
    client: Client | None = None,
    notify: Notify = ignore,
    warn: Notify = ignore,
    advance: Progress = ignore,
) -> Selection:
    """Select from a table, a two-dimensional array or a sparse matrix, which is left unchanged.

    The best subset gets both errors. The other draws may lack the spectral one: see `with_spectral_errors`.
    """
    plan = plan or Plan()
    check_plan(options, plan)
    methods = chosen_methods(options)
    if options.draws > 1 and not any(method.random for method in methods.values()):
        notify(f"--draws has no effect on {', '.join(methods)}: it counts the subsets of a sampling method.")
    advance("reading", 0)
    candidates = read_candidates(
        data, preparation, plan, seed=options.seed, threads=threads, client=client, notify=notify, warn=warn
    )
    options = replace(options, constraints=candidates.constraints)
    n_included, smallest = len(options.constraints.include), min((*plan.smaller, options.k))
    if n_included > smallest > 0 and plan.explained is None and plan.budget is None:
        cause = f"it names {n_included:,} {plan.axis}, which is more than k = {smallest}."
        raise InputError(cause, "They count towards k, so raise -k.", "--include")
    choose = partial(_choose, candidates, plan, notify, advance)
    with one_blas_thread():
        selection = choose(options)
        _warn_of_idle_columns(candidates, warn)
        if plan.target and plan.budget is not None:
            selection = _without_overspending(selection, choose, notify)
    comparison, validation = selection.comparison, selection.validation
    if plan.axis == "columns":
        _warn_of_scale(candidates, warn)
        _warn_of_overfitting(comparison, validation, plan.explained, warn)
    if comparison.spectrum.is_ambiguous and not plan.target:
        k = comparison.options.k
        notify(f"singular values {k} and {k + 1} tie, so the leverage scores are not unique.")
    return selection


def _choose(
    candidates: Candidates, plan: Plan, notify: Notify, advance: Progress, options: SelectionOptions
) -> Selection:
    run = partial(compare, candidates.matrix)
    run_fully = partial(run, every_spectral=False, advance=advance)
    if plan.explained is None:
        comparison = run_fully(options)
    else:
        comparison = fewest_columns(
            candidates.matrix, candidates.centered, options, plan.explained, run_fully
        )
    _refuse_too_few(candidates, comparison)
    subsets, validation = subsets_by_size(comparison, plan.smaller, run, advance), None
    if candidates.splits:
        validation = validate(candidates, options, list(subsets), comparison.best.indices, notify, advance)
    return Selection(candidates, comparison, subsets, validation)


def _without_overspending(
    selection: Selection, choose: Callable[[SelectionOptions], Selection], notify: Notify
) -> Selection:
    """If the columns plainly fit the targets' noise, halve the money. A clearly better panel wins."""

    def lost(tried: Selection) -> float:
        assert tried.validation is not None
        return 1 - tried.validation.points[-1].explained

    def is_overfitted(tried: Selection) -> bool:
        return lost(tried) > _OVERFITTED * (1 - tried.explained) + _ROUNDING

    best = latest = selection
    halving_helped = False
    while is_overfitted(latest) or halving_helped:
        options = latest.comparison.options
        budget = options.constraints.budget
        assert budget is not None
        spent = budget.spent(latest.comparison.best.indices)
        constraints = options.constraints.within(Budget(budget.costs, spent / 2))
        if constraints is None or not spent:
            break
        latest = choose(replace(options, constraints=constraints))
        best = min(best, latest, key=lost)
        halving_helped = best is latest
    if lost(best) > _CLEARLY_BETTER * lost(selection) or best is selection:
        return selection
    notify(f"the whole budget would fit noise, and explain only {1 - lost(selection):.0%} on held-out rows.")
    return best


def _refuse_too_few(candidates: Candidates, comparison: Comparison) -> None:
    constraints, n_chosen = candidates.constraints, len(comparison.best.indices)
    if constraints and n_chosen < comparison.options.k:
        k = comparison.options.k
        raise InputError(
            f"k = {k} is out of range: the allowed {candidates.axis} have rank {n_chosen}.",
            f"Pass `-k {n_chosen}` or less, or allow more." if n_chosen else "Allow more.",
        )


def _warn_of_idle_columns(candidates: Candidates, warn: Notify) -> None:
    included = list(candidates.constraints.include)
    rank = column_basis(candidates.matrix, included).shape[1] if included else 0
    if rank < len(included):
        names = listed([candidates.names[index] for index in included])
        warn(f"of the included {names}, {len(included) - rank} can be computed from the others, or are void.")


def _warn_of_overfitting(
    comparison: Comparison, validation: Validation | None, wanted: float | None, warn: Notify
) -> None:
    k, n_rows = len(comparison.best.indices), comparison.matrix.n_rows
    held_out = validation.points[-1].explained if validation else None
    if 2 * k > n_rows:
        remedy = (
            "Pass `--folds 5` to test them on new rows." if held_out is None else "Trust the held-out share."
        )
        warn(
            f"k = {k} is near the number of rows, {n_rows}, so almost any columns would explain much of them "
            f"and the ratio says little. {remedy}"
        )
    if wanted and held_out is not None and held_out < wanted - 0.01:
        warn(f"`--explained {wanted:g}` is met on the training rows, but held-out rows get {held_out:.3f}.")


def _warn_of_scale(candidates: Candidates, warn: Notify) -> None:
    squares = candidates.matrix.responses.squared_norms
    names = np.array(candidates.names, object)[candidates.matrix.counted]
    share = squares.max() / squares.sum()
    others = np.sort(squares[squares > 0])[:-1]
    if len(others) and (share > 0.95 or (share > 0.4 and squares.max() > 1e4 * np.median(others))):
        warn(
            f"column {quoted(names[squares.argmax()])} holds {share:.1%} of the sum of squares, "
            "so its scale swamps the rest. Pass --standardize to weigh the columns alike."
        )
