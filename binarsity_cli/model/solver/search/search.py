"""Best-subset selection of steps by local search.

    minimise over b    mean loss(X b) + sum_j ridge_j b_j^2 / 2 - shrinkage'b + price * (steps in use)
    subject to         at most `size` steps in use, their signs, and the limits on bins.

The shrinkage is zero but for text columns, where it takes out of the gradient what chance puts into the means
of their levels (see `levels`). The price is what a step must gain to stay: `Limits.min_deviance`, as a loss.

That is NP-hard, so the search looks for a subset that no single addition, removal or swap improves, as
L0Learn (Hazimeh and Mazumder 2020) and FastSparse (Liu, Zhong, Seltzer and Rudin 2022) do. One round

1. expands the objective to second order at the present point: all rows give the gradient, and a sample the
   Hessian (`hessian_rows`);
2. makes many moves on that quadratic, which needs no pass over the rows (`swaps`);
3. fits the resulting steps on the true loss (`refit`), and keeps them only if the objective has fallen.

With several scores, a step is in use for all of them or for none, and has a free coefficient in each.

Moves that gain less than a `least_gain` are not made: that ends the search, where the price shapes its
optimum. All these amounts are changes of the mean loss, in one of two units:

    amount                            unit                        multiple
    price of a step                   noise (dispersion / cases)  min_deviance / 2
    allowance for a rounder cut       noise                       _ROUNDING_COST
    least gain in `grow`              the loss of one case        _NEGLIGIBLE_LOSS * tolerance
      or, if that is more             the price of a step         _NEGLIGIBLE_PRICE * tolerance
    least gain of several steps       the loss of one case        final_tolerance

Validation calls `grow`, which is one round, for each size in turn. Its tolerance is 1, since it has only to
rank the sizes. The final fit calls `finish`, which repeats rounds at the `final_tolerance` of its `_Effort`.
"""

from dataclasses import dataclass, replace

import numpy as np

from binarsity_cli.base.arrays import TINY, Mask, Vector
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.model.solver.newton import Iterate, minimise
from binarsity_cli.model.solver.objective import Objective
from binarsity_cli.model.solver.problem import Fit, Point, Problem
from binarsity_cli.model.solver.search.chains import Chains, chains_of, first_order
from binarsity_cli.model.solver.search.class_levels import order_by_class_shares
from binarsity_cli.model.solver.search.hessian_rows import HessianRows
from binarsity_cli.model.solver.search.levels import order_by_effect
from binarsity_cli.model.solver.search.limits import BinConstraints, Limits, bin_sizes
from binarsity_cli.model.solver.search.refit import RefitCurvature, Ridge, always_in_model
from binarsity_cli.model.solver.search.swaps import Expansion, Subset, Swaps
from binarsity_cli.model.solver.shard import Shard

_LEAST_RIDGE = 1e-6
"""In rows. It keeps finite the effect of an unpenalised bin that has one class, or no row in a fold."""
_MOST_COEFFICIENTS = 3000
"""Steps times scores. A refit factors a matrix of that size."""
_NEWTON_TOLERANCE, _MOST_ITERATIONS = 1e-7, 100

_NEGLIGIBLE_LOSS, _NEGLIGIBLE_PRICE, _NEGLIGIBLE_PROGRESS = 0.05, 0.25, 0.002
"""A move must gain more than these shares of one case's loss, of a step's price and of its round's gain."""
_STALE_NOISE = 0.02
"""The relative change of the loss at which the dispersion is estimated afresh."""
_STALE_DRIFT = 0.25
"""The change of the rows' curvatures at which the Hessian is computed afresh."""
_FINAL_GROWTHS = 10
"""The most calls of `grow` in the final fit, which ends sooner once one changes no step."""
_ROUNDING_COST, _ROUNDING_TRIALS = 1.0, 2
"""The cost is in units of the noise: a deviance of 2, where a 95% interval for a change point allows 7."""
_RETREAT, _MOST_RETREATS = 4, 5
"""A start whose loss is wild has its coefficients divided by the first, up to so many times."""


@dataclass(frozen=True)
class _Effort:
    swaps_per_round: int
    """At a tolerance of 1."""
    final_tolerance: float
    """What the final fit passes to `grow`."""
    surpluses: tuple[int, ...]
    """The numbers of steps that the final fit adds and then drops."""


_WITH_ONE_SCORE = _Effort(swaps_per_round=8, final_tolerance=1e-3, surpluses=(1, 2, 4, 8))
_WITH_SEVERAL_SCORES = _Effort(swaps_per_round=4, final_tolerance=0.1, surpluses=(2,))
"""Less, since their moves are priced only roughly, and a refit costs the square of the scores."""


class Search:
    """Each call goes on from the steps that the last one found."""

    def __init__(self, problem: Problem, limits: Limits, ridge: float) -> None:
        """`ridge` is what the penalty on a jump weighs, in rows. Zero also turns off all other shrinkage."""
        self._original = problem
        self._limits, self._bin_sizes = limits.for_training_rows(problem), bin_sizes(problem)
        self._effort = _WITH_ONE_SCORE if problem.design.n_scores == 1 else _WITH_SEVERAL_SCORES
        self._shrinks = ridge > 0
        self._row_curvature = problem.null_curvature / (problem.design.n_scores * problem.n_cases)
        """Of an average row under the null model, in the mean loss."""
        self._ridge = self._ridge_of(ridge)

        # Levels with one score are sorted by their effect before each round. With several, they stay put.
        self._reliability: Vector | None = None
        if problem.design.n_scores == 1:
            self._arrange_levels(Chains(problem.basis, first_order(problem.basis.columns)))
        else:
            order, reliability = order_by_class_shares(problem)
            self._arrange_levels(Chains(problem.basis, order))
            self._reliability = reliability if self._shrinks else None

        self.point = self._problem.evaluate(problem.null.coefficients)
        self._hessian = HessianRows(self._problem, self.point)
        self._noise, self._loss_at_noise = 0.0, np.inf
        """The dispersion over the number of cases. A useless step lowers the mean loss by half of it."""
        self._price = 0.0
        """What a step must gain, in mean loss."""
        self.pool: Mask | None = None
        """If set, new steps come from these features alone."""

    @property
    def size(self) -> int:
        return self._problem.design.binarsity(self.point.coefficients)

    def restart(self, point: Point, ridge: float, min_deviance: float) -> None:
        """Go on from a point that this search has reached before, with another price or ridge above zero."""
        self._limits = replace(self._limits, min_deviance=min_deviance)
        if point is not self.point:
            self._hessian.forget_levels(self._chains, kept=np.zeros(point.design.size, bool))
        self._ridge = self._ridge_of(ridge)
        self._arrange_levels(chains_of(point.design))
        self.point = point

    def grow(self, size: int, tolerance: float = 1.0) -> Point:
        """One round of moves toward a local optimum with at most this many steps.

        The `tolerance` multiplies the least gain of a move, and divides the number of swaps. So a smaller one
        gets closer, and takes longer.
        """
        size = min(size, _MOST_COEFFICIENTS // self._problem.design.n_scores)
        self._hessian.follow(self.point, _STALE_DRIFT)
        self._follow_noise(tolerance * _STALE_NOISE)
        self._price = self._limits.min_deviance / 2 * self._noise
        self._sort_levels()

        negligible = max(_NEGLIGIBLE_LOSS * self._loss_of_one_case(), _NEGLIGIBLE_PRICE * self._price)
        least_gain = tolerance * negligible
        swaps, most_swaps = self._swaps(), int(self._effort.swaps_per_round / tolerance)
        best = swaps.improve(swaps.start, size, least_gain, self._price, most_swaps)
        progress = swaps.start.objective - best.objective
        least_gain = max(least_gain, tolerance * _NEGLIGIBLE_PROGRESS * progress)
        # With no move to make, the steps in use may still gain from a refit.
        if best is swaps.start and swaps.decrease_to_start < least_gain:
            return self.point
        if not self._accept_if_better(swaps, best, least_gain):
            # The quadratic misled the swaps. Additions alone cannot raise the loss.
            larger = swaps.fill(swaps.start, size, max(least_gain, self._price))
            self._accept_if_better(swaps, larger, least_gain)
        return self.point

    def finish(self, size: int, digits: Vector, max_iterations: int | None = None) -> Fit:
        """Search harder, prefer round cuts where the loss allows, and fit the steps exactly.

        `digits` has, for each feature, the significant digits of its cut; zero if it has none.
        """
        size = min(size, _MOST_COEFFICIENTS // self._problem.design.n_scores)
        for _ in range(_FINAL_GROWTHS):
            before = self.point.coefficients != 0
            if np.array_equal(self.grow(size, self._effort.final_tolerance).coefficients != 0, before):
                break
        self._add_and_drop_several(size)
        self._round_cuts(digits)

        if self._problem.family.timeline is not None:
            self._hessian = HessianRows(self._problem, self.point, heeds_risk_sets=True)
        last = self._refit(self.point.coefficients, 0.0, max_iterations or _MOST_ITERATIONS)
        self.point = last.point
        # The reported objective leaves out the shrinkage and the price, though the certificate has the first.
        objective = self.point.loss + self._ridge @ self.point.coefficients**2 / 2
        certificate = Certificate("local", last.worst_violation, _NEWTON_TOLERANCE)
        return Fit(0.0, self.point, float(objective), self.size, certificate, last.n_iterations)

    def _add_and_drop_several(self, size: int) -> None:
        """Steps that pay only together, such as the two ends of a bump, are beyond single swaps."""
        least_gain = self._effort.final_tolerance * self._loss_of_one_case()
        for surplus in self._effort.surpluses:
            swaps = self._swaps()
            larger = swaps.improve(swaps.start, min(size, self.size) + surplus, least_gain, price=0.0)
            best = swaps.improve(larger, size, least_gain, self._price)
            if best.objective < swaps.start.objective - least_gain:
                self._accept_if_better(swaps, best, least_gain)

    def _round_cuts(self, digits: Vector) -> None:
        """Move each cut to the candidate with the fewest digits that fits about as well."""
        allowance = _ROUNDING_COST * self._noise if self._shrinks else 0.0
        least_gain = allowance / 100 or self._effort.final_tolerance * self._loss_of_one_case()
        design = self._problem.design
        may_round = design.is_used(self.point.coefficients) & (digits > 1) & ~always_in_model(design)
        for feature in np.flatnonzero(may_round).tolist():
            self.pool = (design.single.chain == design.single.chain[feature]) & (digits < digits[feature])
            swaps = self._swaps()
            for subset in swaps.rounder_cuts(feature, digits, allowance, _ROUNDING_TRIALS):
                if self._accept_if_better(swaps, subset, least_gain, allowance):
                    break

    def _swaps(self) -> Swaps:
        design = self._problem.design
        expansion = Expansion(
            design,
            coefficients=design.by_score(self.point.coefficients),
            gradient=design.by_score(self._objective.gradient(self.point)),
            hessian=self._hessian,
            ridge=design.by_score(self._ridge)[0],
        )
        return Swaps(expansion, self._constraints, self.pool, self._reliability)

    def _accept_if_better(
        self, swaps: Swaps, subset: Subset, least_gain: float, allowance: float = 0.0
    ) -> bool:
        """Refit these steps, and take them if the true objective rises by less than the allowance."""
        trial = self._refit(swaps.coefficients(subset), least_gain).point
        added_steps = trial.design.binarsity(trial.coefficients) - self.size
        bound = self._objective.smooth_value(self.point) + (allowance - self._price * added_steps)
        is_better = self._objective.smooth_value(trial) < bound
        if is_better:
            self.point = trial
        return is_better

    def _refit(
        self, coefficients: Vector, least_gain: float, max_iterations: int = _MOST_ITERATIONS
    ) -> Iterate:
        """Newton's method on the steps in use, until it converges or expects less than `least_gain`."""
        design, start = self._problem.design, self._problem.evaluate(coefficients)
        for _ in range(_MOST_RETREATS):  # The quadratic may have asked for far too much.
            if start.loss <= self.point.loss + self._original.null.loss:
                break
            by_score = design.by_score(start.coefficients) / _RETREAT
            by_score[:, 0] = design.by_score(self.point.coefficients)[:, 0]
            start = self._problem.evaluate(design.flatten(by_score))
        curvature = RefitCurvature(self._hessian, self._ridge, least_gain)
        return minimise(self._objective, curvature, start, max_iterations)

    def _ridge_of(self, rows: float) -> Vector:
        design = self._original.design
        ridge = self._row_curvature * np.maximum(rows * (design.weight > 0), _LEAST_RIDGE)
        ridge[design.by_score(np.arange(design.size))[:, 0]] = 0  # The intercepts.
        return ridge

    def _arrange_levels(self, chains: Chains) -> None:
        """Set all that depends on the order of the levels."""
        self._chains = chains
        self._constraints = BinConstraints(self._chains, self._limits, self._bin_sizes)
        self._problem = self._original.with_design(self._original.design.with_block(self._chains))
        self._set_objective(np.zeros(self._problem.design.size))

    def _set_objective(self, shrinkage: Vector) -> None:
        design = self._problem.design
        may_enter = design.flatten(np.tile(design.forced, (design.n_scores, 1)))
        penalty = Ridge(self._ridge, shrinkage)
        self._objective = Objective.smooth(self._problem, penalty, may_enter, _NEWTON_TOLERANCE)

    def _sort_levels(self) -> None:
        """Sort the levels within each group. The groups stay, so the coefficients and scores do too."""
        point = self.point
        if point.design.n_scores > 1 or not self._chains.sortable_levels:
            return
        order, shrinkage_by_bin = order_by_effect(
            self._chains,
            point,
            self._hessian.curvatures_by_bin[0],
            self._noise * self._shrinks,
            self._row_curvature,
        )
        if not np.array_equal(order, self._chains.order):
            self._hessian.forget_levels(self._chains, kept=point.coefficients != 0)
            self._arrange_levels(Chains(self._original.basis, order))
        design = self._problem.design
        self._set_objective(design.extend(self._chains.gradient(shrinkage_by_bin)))
        gradient = point.gradient.copy()
        gradient[: self._chains.size] = self._chains.gradient(point.bin_gradient)
        self.point = replace(point, design=design, gradient=gradient)

    def _loss_of_one_case(self) -> float:
        return self.point.loss / self._problem.n_cases

    def _follow_noise(self, drift: float) -> None:
        """Estimate it afresh, at the cost of a pass, if the loss has changed by more than this share."""
        if abs(self.point.loss - self._loss_at_noise) <= drift * abs(self.point.loss):
            return
        variance, curvature = self._problem.total_at(Shard.noise_sums, self.point.coefficients)
        self._noise = float(variance / max(curvature, TINY) / self._problem.total_weight)
        self._loss_at_noise = self.point.loss
