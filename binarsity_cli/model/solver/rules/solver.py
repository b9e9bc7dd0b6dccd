"""The lasso over steps and all rules: solve over the rules found so far, look for more, and repeat."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.model.solver.design import Named
from binarsity_cli.model.solver.newton import Newton
from binarsity_cli.model.solver.problem import Fit, Point, Problem
from binarsity_cli.model.solver.rules.clauses import Clauses
from binarsity_cli.model.solver.rules.gram import GrowingGram
from binarsity_cli.model.solver.rules.scan import Found, PairScan
from binarsity_cli.model.solver.rules.space import RuleSpace
from binarsity_cli.model.solver.rules.triples import TripleScan

_SAMPLE_ROWS = 50_000
_SCANNED_CELLS, _FEWEST_PAIRS, _MOST_PAIRS = 40_000_000, 20, 200
_ADMITTED = 200
_PATH_ROUNDS, _TRIPLE_ROUNDS, _MOST_ROUNDS = 2, 12, 200
_ROUGH, _FINE = 0.02, 1e-3
_PATIENCE = 8
"""Slow iterations that are borne before a larger sample, or all rows, give the Hessian."""
_DAMPING = 1e-5
"""Many rules are sums of others, and a singular Hessian would be factored afresh at every change."""


class RuleSolver:
    def __init__(self, space: RuleSpace, start: Named, max_iterations: int | None = None) -> None:
        self._space, self._max_iterations = space, max_iterations
        problem = self._problem = space.problem
        sample = self._sample = problem.rows.sample(min(_SAMPLE_ROWS, problem.rows.n_rows))
        self._gram, self.pairs = GrowingGram(problem, sample), PairScan(space)
        self._triples = TripleScan(space, sample) if space.depth > 2 else None
        self._room = int(np.clip(_SCANNED_CELLS // problem.rows.n_rows, _FEWEST_PAIRS, _MOST_PAIRS))
        self.restart(start)

    def restart(self, start: Named) -> None:
        """From these coefficients, less any rules that this space lacks."""
        has_classes = self._problem.family.has_classes  # Then a key is a rule and a class.
        named = dict.fromkeys(key[0] if has_classes else key for block, key in start if block)
        rules = [rule for rule in named if all(clause in self._space.signs for clause in rule)]
        self._admit(rules, start)

    def first_strength(self) -> float:
        """Rank the pairs, and give the lambda below which a rule would join the present coefficients."""
        scanned: Indices = np.arange(len(self._space.pairs))
        if len(scanned) > 3 * self._room:
            self.pairs.guess(self._point, self._sample)
            scanned = self._likely()
        self.pairs.scan(self._point, np.inf, scanned)
        return float(self.pairs.scores[scanned].max(initial=0.0))

    def solve(self, strength: float, tolerance: float) -> Fit:
        """Roughly: a few rounds, over the pairs that looked best when they were last scanned."""
        for _ in range(_PATH_ROUNDS if self._problem.rows.n_rows <= _SAMPLE_ROWS else 1):
            found = self.pairs.scan(self._point, least := strength * (1 + tolerance), self._likely())
            self._extend(self._newcomers(found, least, self._triples)[: 40 + len(self._active()) // 2], True)
            fit = self._minimise(strength, tolerance)
        return fit

    def rest(self) -> None:
        self._gram = GrowingGram(self._problem, self._sample)

    def certify(self, strength: float, tolerance: float) -> Fit:
        """Until no step, no rule of two clauses and no listed rule breaks its optimality condition."""
        problem, iterations, precision = self._problem, 0, _ROUGH
        unit, rounding = problem.unit(strength, tolerance), problem.rounding * problem.rows.n_rows**0.5
        for turn in range(_MOST_ROUNDS):
            fit = self._minimise(
                strength, precision, self._max_iterations and self._max_iterations - iterations
            )
            iterations += fit.iterations
            least, triples = (
                strength + precision * unit + rounding,
                self._triples if turn < _TRIPLE_ROUNDS else None,
            )
            is_last = precision == tolerance
            found = (
                self.pairs.scan_all(self._point, least)
                if is_last or turn == 2
                else self.pairs.scan(self._point, least, self._likely())
            )
            new = self._newcomers(found, least, triples)
            if not fit.certificate.holds or (is_last and not new) or iterations == self._max_iterations:
                break
            if len(new) < _ADMITTED / 10 and turn >= 2:
                if precision == _FINE and problem.rows.n_rows > _SAMPLE_ROWS:
                    self._gram = GrowingGram(
                        problem, problem.rows.sample(min(4 * _SAMPLE_ROWS, problem.rows.n_rows))
                    )
                precision = _FINE if precision == _ROUGH else tolerance
            # Near the end a rule that has left stays in the list, or it might come and go for ever.
            self._extend(new, precision == _ROUGH)
        breach = (self.pairs.scores.max(initial=0.0) - strength - rounding) / unit
        certificate = Certificate("kkt", max(fit.certificate.value, float(breach)), tolerance)
        return replace(fit, certificate=certificate, iterations=iterations)

    def _likely(self) -> Indices:
        return np.argsort(-self.pairs.scores, kind="stable")[: self._room]

    def _active(self) -> list[Clauses]:
        design = self._problem.design
        sizes = design.by_step(np.abs(self._point.coefficients) * design.scale).reshape(
            design.single.size, -1
        )
        sizes = sizes[design.single.steps.size :].max(axis=1)
        return [
            self.listed[at] for at in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
        ]

    def _newcomers(self, found: Found, least: float, triples: TripleScan | None) -> list[Clauses]:
        if triples is not None:
            found |= triples.scan(self._point, least, self._active())
        listed = set(self.listed)
        best = sorted((rule for rule in found if rule not in listed), key=found.__getitem__, reverse=True)
        return best[:_ADMITTED]

    def _extend(self, new: Sequence[Clauses], may_drop: bool) -> None:
        """A list that only grows is cheaper to renew, so idle rules are dropped only once they are many."""
        active = self._active()
        if new:
            self._admit(
                [*(active if may_drop and len(active) < 0.7 * len(self.listed) else self.listed), *new]
            )

    def _admit(self, rules: Sequence[Clauses], start: Named | None = None) -> None:
        start = self._point.design.named(self._point.coefficients) if start is None else start
        design = self._problem.design.with_rules(*([self._space.block(rules)] if rules else []))
        self.listed: Sequence[Clauses] = rules
        self._problem = self._problem.on(design)
        self._point: Point = self._problem.evaluate(design.placed(start))

    def _minimise(self, strength: float, tolerance: float, most: int | None = None) -> Fit:
        fit = _GrowingNewton(self._problem, self._point, self._gram, most).solve(strength, tolerance)
        self._point = fit.point
        return fit


class _GrowingNewton(Newton):
    """Takes its Hessian from the growing one for as long as that serves."""

    def __init__(self, problem: Problem, start: Point, gram: GrowingGram, max_iterations: int | None) -> None:
        super().__init__(problem, start, max_iterations)
        self._gram, self._is_first, self._failures = gram, True, 0
        self._light_from = np.inf

    def _hessian(self, indices: Indices, n_active: int) -> Matrix:
        hessian = self._undamped(indices, n_active)
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + _DAMPING))
        return hessian

    def _undamped(self, indices: Indices, n_active: int) -> Matrix:
        if self._problem.family.has_classes:
            return super()._hessian(indices, n_active)
        is_renewed = self._gram.follow(self._point, 0.25 if self._is_first else 0.03)
        self._failures += bool(self._least_sample and not is_renewed)
        if self._failures > _PATIENCE:
            return super()._hessian(indices, n_active)
        self._is_first, self._least_sample = False, 0
        self._sample_size, self._model_cost = min(_SAMPLE_ROWS, self._problem.rows.n_rows), 2.0
        return self._gram.hessian(self._point, indices)

    def _working_size(self, n_active: int) -> int:
        design = self._problem.design
        waiting = (
            design.size - design.steps.size - np.count_nonzero(self._point.coefficients[design.steps.size :])
        )
        return n_active + min(int(waiting), _ADMITTED) + 60
