"""The oracle inequalities, with the truth (scaled into the ball) as the comparator z.

z_hat is the estimate, E its mean squared error and KL its mean Kullback-Leibler divergence from the truth.
pen is the penalty, w its weights, K the support of z, and kappa the restricted eigenvalue. rho is the largest
correlation of the noise with a step, over that step's weight. Theorems 1 and 2 are those of the talk on the
binarsity penalty. The other inequalities follow from the optimality of z_hat and a union bound on the noise.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from binarsity_cli.base.arrays import Vector
from binarsity_cli.oracle.kappa import RestrictedEigenvalue
from binarsity_cli.oracle.replicate import Replicate, error_of
from binarsity_cli.oracle.scenario import Instance
from binarsity_cli.oracle.verdicts import Check, over_draws

GAP_TOLERANCE = 1e-6
"""Relative. It is also the solver's allowance in the inequalities that hold in every draw."""


def observed_cone(rho: float) -> float:
    """The cone that the logistic fast rate needs when rho < 1."""
    return (1 + rho) / (1 - rho)


class Inequalities:
    def __init__(self, instance: Instance, draws: Sequence[Replicate], kappa: RestrictedEigenvalue) -> None:
        self._instance, self._draws, self._kappa = instance, draws, kappa
        basis, strength = instance.steps.basis, instance.strength
        self._error, self._rho, self._penalty = (self._of_draws(key) for key in ("error", "rho", "penalty"))
        self._bias = error_of(instance, instance.comparator)
        self._oracle_penalty = strength * basis.norm(instance.comparator)
        self._squared_weights = strength**2 * float(np.sum(basis.weight[instance.support] ** 2))
        self._printed_complexity = len(instance.support) * strength**2  # The level has the largest weight.
        self.zero_error = error_of(instance, np.zeros(basis.size))

    def _of_draws(self, key: str) -> Vector:
        return np.array([getattr(draw, key) for draw in self._draws])

    def checks(self) -> list[Check]:
        is_least_squares = self._instance.scenario.model.theorem == 1
        inequalities = self._least_squares() if is_least_squares else self._logistic()
        claim = "duality gap / objective <= tolerance"
        return [*inequalities, over_draws("duality gap", claim, self._of_draws("gap"), GAP_TOLERANCE)]

    def _least_squares(self) -> list[Check]:
        allowed = math.exp(-self._instance.scenario.confidence)
        bracket = self._kappa.bracket()
        zero_distance = float(np.mean(self._instance.steps.score(self._instance.comparator) ** 2))
        return [
            self._fast_rate(
                "Theorem 1 as printed",
                "E(z_hat) <= E(z) + 608 |K| max w^2 / kappa^2",
                608 * self._printed_complexity,
                (bracket.low, bracket.high),
                2 * allowed,
            ),
            self._slow_rate("E(z_hat) <= E(z) + 3 pen(z)", 3, allowed),
            self._every_draw(
                "E(z_hat) + |Z(z_hat - z)|^2 / n + 2 (1 - rho) pen(z_hat) <= E(z) + 2 (1 + rho) pen(z)",
                self._error + self._of_draws("distance"),
                2,
                self.zero_error + zero_distance,
            ),
            self._fast_rate(
                "fast rate",
                "E(z_hat) <= E(z) + 9/4 sum_K w^2 / kappa^2",
                9 / 4 * self._squared_weights,
                (bracket.low, bracket.high),
                allowed,
            ),
            over_draws("noise level", "rho <= 1/2", self._rho, 0.5, allowed=allowed),
        ]

    def _logistic(self) -> list[Check]:
        confidence, n_bins = self._instance.scenario.confidence, self._instance.steps.n_bins
        allowed = math.exp(-confidence) / 4
        threshold = math.sqrt(0.5 + math.log(8) / (2 * (confidence + math.log(n_bins))))
        rho_above_one = 2 * math.exp(-2 * confidence) / n_bins
        # A draw with rho >= 1 has no cone, and so no bound.
        brackets = [self._kappa.bracket(observed_cone(rho)) if rho < 1 else None for rho in self._rho]
        largest = self._of_draws("largest_score")
        return [
            self._printed_logistic(allowed),
            self._slow_rate("KL(z_hat) <= KL(z) + 2 pen(z)", 2, max(allowed, rho_above_one)),
            self._every_draw(
                "KL(z_hat) + (1 - rho) pen(z_hat) <= KL(z) + (1 + rho) pen(z)",
                self._error,
                1,
                self.zero_error,
            ),
            self._fast_rate(
                "fast rate",
                "KL(z_hat) <= KL(z) + (1 + rho)^2 sum_K w^2 / (2 nu kappa^2), in each draw with rho < 1",
                (1 + self._rho) ** 2 * self._squared_weights / (2 * expit(largest) * expit(-largest)),
                np.array([(each.low, each.high) if each else (0, 0) for each in brackets]).T,
                0.0,
            ),
            over_draws(
                "noise level",
                "rho <= sqrt(1/2 + log 8 / (2 (B + log d)))",
                self._rho,
                threshold,
                allowed=allowed,
            ),
        ]

    def _printed_logistic(self, allowed: float) -> Check:
        error = float(np.quantile(self._error, 1 - allowed, method="inverted_cdf"))
        kappa = self._kappa.bracket().high or math.nan
        constant = max(0.0, error - self._bias) * kappa / self._printed_complexity
        return Check(
            "Theorem 2 as printed",
            "KL(z_hat) <= (1 + gamma) (KL(z) + C |K| max w^2 / kappa^2), for a constant C that is not given",
            error,
            math.nan,
            "undecided",
            evidence={"sufficient_constant": constant},
        )

    def _slow_rate(self, claim: str, factor: float, allowed: float) -> Check:
        bound = self._bias + factor * self._oracle_penalty
        return over_draws("slow rate", claim, self._error, bound, allowed=allowed, trivial=self.zero_error)

    def _every_draw(self, claim: str, error: Vector, factor: float, trivial: float) -> Check:
        """The gap is left out on purpose: with it added, the inequality would hold for any estimate."""
        left = error + factor * (1 - self._rho) * self._penalty
        right = (self._bias + factor * (1 + self._rho) * self._oracle_penalty) * (1 + GAP_TOLERANCE)
        return over_draws("slow rate, every draw", claim, left, right, trivial=trivial)

    def _fast_rate(
        self, name: str, claim: str, complexity: ArrayLike, kappas: ArrayLike, allowed: float
    ) -> Check:
        """`kappas` holds the low and the high end of kappa squared."""
        with np.errstate(divide="ignore", over="ignore"):
            most, least = (self._bias + np.divide(complexity, kappa) for kappa in np.asarray(kappas))
        check = over_draws(
            name, claim, self._error, least, right_at_most=most, allowed=allowed, trivial=self.zero_error
        )
        return check if math.isfinite(check.right) else replace(check, claim=f"{claim}; its assumption fails")
