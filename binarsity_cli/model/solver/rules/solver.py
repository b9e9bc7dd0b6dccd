"""The lasso over the steps and all rules, by column generation.

There are far too many rules to list, but at the optimum nearly all have a zero coefficient. So:

1. solve the lasso over the steps and the rules listed so far, with `lasso.ProximalNewton`;
2. scan for unlisted rules that violate their optimality condition, |gradient| <= lambda * weight;
3. list the worst of them, and repeat.

If a scan of every pair of columns finds none, the solution is that of the lasso with all rules of two
clauses. Rules of three are only proposed, by extending those in use, so an unlisted one may still violate its
condition. The features are those of RuleFit (Friedman and Popescu 2008), which takes them from trees.
"""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from binarsity_cli.base.arrays import Indices
from binarsity_cli.model.solver import speed
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.model.solver.design import SparseCoefficients
from binarsity_cli.model.solver.hessian import HessianCurvature
from binarsity_cli.model.solver.lasso import ProximalNewton
from binarsity_cli.model.solver.objective import Objective
from binarsity_cli.model.solver.problem import Fit, Point
from binarsity_cli.model.solver.rules.block import RuleBlock
from binarsity_cli.model.solver.rules.clauses import Clauses
from binarsity_cli.model.solver.rules.gram import GrowingGram, GrowingHessian
from binarsity_cli.model.solver.rules.scan import PairScan
from binarsity_cli.model.solver.rules.space import RuleSpace
from binarsity_cli.model.solver.rules.triples import TripleScan
from binarsity_cli.model.solver.rules.violators import Violators

_TRIPLE_ROUNDS, _MOST_ROUNDS = 12, 200
_FIRST_FULL_SCAN = 2
"""The round that scans every pair. By then the likely pairs have given their rules."""
_ROUGH_TOLERANCE, _FINE_TOLERANCE = 0.02, 1e-3
_FEW_NEW_RULES = 20
"""A round that finds fewer ends its stage."""
_NEW_RULES_ON_PATH = 80
"""Besides half as many as are in use."""
_LEAST_SHARE_IN_USE = 0.7
"""A list that only grows is cheaper to renew, so idle rules are dropped only below this."""


class _Stage(Enum):
    """Of `certify`, in order. It would be wasteful to solve exactly while the list of rules still changes."""

    ROUGH = auto()
    """Many rules are joining, and idle ones may be dropped from the list."""
    FINE = auto()
    """Few are joining. From here on a rule that has left stays listed, or it might come and go for ever."""
    EXACT = auto()
    """At the caller's tolerance, with every pair checked in each round. It ends when no rule joins."""


class RuleSolver:
    def __init__(
        self,
        space: RuleSpace,
        start: SparseCoefficients,
        max_iterations: int | None = None,
        hessian_rows: int | None = None,
    ) -> None:
        self._space, self._max_iterations = space, max_iterations
        problem, n_rows = space.problem, space.problem.rows.n_rows
        self._sample = problem.rows.sample(min(problem.speed.rule_sample, n_rows))
        self._hessian_sample = problem.rows.sample(min(hessian_rows or problem.speed.rule_sample, n_rows))
        affordable = max(speed.SCANNED_CELLS // n_rows, speed.FEWEST_SCANNED_PAIRS)
        self._pairs_per_round = min(affordable, problem.speed.scanned_pairs)

        self.pairs = PairScan(space)
        self._triples = TripleScan(space, self._sample) if space.depth > 2 else None
        self._gram = GrowingGram(problem, self._hessian_sample)
        self._problem = problem
        """With the listed rules in its design."""
        self.restart(start)

    def restart(self, start: SparseCoefficients) -> None:
        """From these coefficients, less any rules that this space lacks."""
        self._list_rules([rule for rule in start.used_keys(RuleBlock.kind) if rule in self._space], start)

    def first_strength(self) -> float:
        """Rank the pairs, and give the lambda below which a rule would join the present coefficients."""
        scanned: Indices = np.arange(len(self._space.pairs))
        if len(scanned) > speed.ROUNDS_WORTH_A_GUESS * self._pairs_per_round:
            self.pairs.guess(self._point, self._sample)
            scanned = self._likely_pairs()
        self.pairs.scan(self._point, scanned, Violators(np.inf, 1))
        return float(self.pairs.entry_lambdas[scanned].max(initial=0.0))

    def solve(self, strength: float, tolerance: float) -> Fit:
        """Roughly, for a path: one round, over the pairs that looked best at their last scan."""
        most = min(_NEW_RULES_ON_PATH + len(self._rules_in_use()) // 2, speed.NEW_RULES_PER_ROUND)
        self._add_rules(self._best_unlisted(strength * (1 + tolerance), most), may_drop=True)
        fit = self._minimise(strength, tolerance, is_rough=True)
        if fit.iterations >= speed.SLOW_RULE_ROUND:
            self._enlarge_sample()
        return fit

    def release(self) -> None:
        self._gram = GrowingGram(self._problem, self._hessian_sample)

    def certify(self, strength: float, tolerance: float) -> Fit:
        """Until no step, no rule of two clauses and no listed rule violates its optimality condition.

        Each round solves over the listed rules, scans for others, and lists them. The first rounds scan the
        likely pairs, and one scan of all pairs then renews their ranking. After that, each round that finds
        few rules moves on to the next `_Stage`. Triples are proposed in the first `_TRIPLE_ROUNDS` only.
        """
        unit = Objective.lasso(self._problem, strength, tolerance).unit
        # A rule's weight may be as small as one over the root of the number of rows.
        rounding = self._problem.rounding * self._problem.rows.n_rows**0.5
        tolerances = {_Stage.ROUGH: _ROUGH_TOLERANCE, _Stage.FINE: _FINE_TOLERANCE, _Stage.EXACT: tolerance}
        stage, n_iterations = _Stage.ROUGH, 0
        for round_number in range(_MOST_ROUNDS):
            iterations_left = self._max_iterations - n_iterations if self._max_iterations else None
            fit = self._minimise(strength, tolerances[stage], iterations_left)
            n_iterations += fit.iterations
            if stage is not _Stage.EXACT and fit.iterations >= speed.SLOW_RULE_ROUND:
                self._enlarge_sample()

            threshold = strength + tolerances[stage] * unit + rounding
            new = self._best_unlisted(
                threshold,
                speed.new_rules_per_round(len(self._rules_in_use())),
                in_all_pairs=stage is _Stage.EXACT or round_number == _FIRST_FULL_SCAN,
                with_triples=round_number < _TRIPLE_ROUNDS,
            )
            is_solved = stage is _Stage.EXACT and not new
            if is_solved or not fit.certificate.holds or n_iterations == self._max_iterations:
                break

            if len(new) < _FEW_NEW_RULES and round_number >= _FIRST_FULL_SCAN:
                if stage is _Stage.FINE:
                    self._enlarge_sample()
                stage = _Stage.FINE if stage is _Stage.ROUGH else _Stage.EXACT
            self._add_rules(new, may_drop=stage is _Stage.ROUGH)

        rule_violation = float(self.pairs.entry_lambdas.max(initial=0.0) - strength - rounding) / unit
        certificate = Certificate("kkt", max(fit.certificate.value, rule_violation), tolerance)
        return replace(fit, certificate=certificate, iterations=n_iterations)

    def _minimise(
        self, strength: float, tolerance: float, max_iterations: int | None = None, is_rough: bool = False
    ) -> Fit:
        curvature = HessianCurvature(GrowingHessian(self._problem, self._gram), max_iterations)
        solver = ProximalNewton(self._problem, self._point, max_iterations, curvature, is_rough)
        fit = solver.solve(strength, tolerance)
        self._point: Point = fit.point
        return fit

    def _enlarge_sample(self) -> None:
        problem = self._problem
        size = min(speed.RULE_SAMPLE_GROWTH * problem.speed.rule_sample, problem.rows.n_rows)
        sample = problem.rows.sample(size)
        if sample is not self._hessian_sample:
            self._hessian_sample, self._gram = sample, GrowingGram(problem, sample)

    def _likely_pairs(self) -> Indices:
        return np.argsort(-self.pairs.entry_lambdas, kind="stable")[: self._pairs_per_round]

    def _rules_in_use(self) -> list[Clauses]:
        """The largest effect first."""
        if not self.listed:
            return []
        design = self._problem.design
        sizes = design.by_score(np.abs(self._point.coefficients) * design.scale).max(axis=0)
        sizes = sizes[design.single.spans[RuleBlock.kind]]
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        return [self.listed[index] for index in order.tolist()]

    def _best_unlisted(
        self, threshold: float, most: int, in_all_pairs: bool = False, with_triples: bool = True
    ) -> list[Clauses]:
        violators = Violators(threshold, most, self.listed)
        if in_all_pairs:
            self.pairs.scan_all(self._point, violators)
        else:
            self.pairs.scan(self._point, self._likely_pairs(), violators)
        if self._triples is not None and with_triples:
            self._triples.scan(self._point, self._rules_in_use(), violators)
        return violators.best()

    def _add_rules(self, new: Sequence[Clauses], may_drop: bool) -> None:
        if not new:
            return
        in_use = self._rules_in_use()
        drops_idle = may_drop and len(in_use) < _LEAST_SHARE_IN_USE * len(self.listed)
        kept = in_use if drops_idle else self.listed
        self._list_rules([*kept, *new], self._point.design.sparse(self._point.coefficients))

    def _list_rules(self, rules: Sequence[Clauses], start: SparseCoefficients) -> None:
        design = self._problem.design
        design = design.with_block(self._space.block(rules)) if rules else design.without(RuleBlock.kind)
        self.listed: Sequence[Clauses] = rules
        self._problem = self._problem.with_design(design)
        self._point = self._problem.evaluate(design.dense(start))
