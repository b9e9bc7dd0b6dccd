"""Proximal Newton. Only the gradient must be exact, so Hessians are light, old or sampled."""

import numpy as np

from binarsity_cli.base.arrays import Indices, Matrix, Vector
from binarsity_cli.base.errors import InputError
from binarsity_cli.model.solver.active_set import QuadraticModel
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.model.solver.design import Named
from binarsity_cli.model.solver.gram import gram_costs
from binarsity_cli.model.solver.light.learner import Learner, can_be_light
from binarsity_cli.model.solver.line_search import step
from binarsity_cli.model.solver.problem import Fit, Point, Problem

MAX_ACTIVE = 6000
"""Coefficients of a model. Light steps do not count the levels of text columns."""
_CHEAP_HESSIAN = 3.0
"""In passes over the rows. Light steps take the place of a Hessian that costs more."""
_CROWDED = 0.45
"""With more cuts than this for each row, columns are too entangled for light steps."""
_MOST_ITERATIONS, _MOST_LIGHT_ITERATIONS = 300, 3000
_SAMPLE_SIZES = (12_500, 25_000, 50_000, 100_000, 200_000)
_SAMPLED_ROWS_PER_STEP = 60
_GOOD_CONTRACTION = 0.03
_ROUGH_ITERATIONS = 25
"""Some families' Hessians are rough, which crawls where an effect runs off. After so many they are exact."""
_RIDGES = (1e-10, 1e-13)
"""Before and after that. An effect that runs off has so little curvature that the first holds it back."""
_LARGEST_KEPT = 1500
"""A larger Hessian would seldom serve the next lambda, and each fold would hold one."""


class Newton:
    def __init__(
        self,
        problem: Problem,
        start: Vector | Point | None = None,
        max_iterations: int | None = None,
        prefers_full: bool = False,
    ) -> None:
        """Full steps are fewer, and leave a cleaner choice of steps at a rough tolerance than light ones."""
        self._problem = problem
        self._max_iterations = max_iterations
        self._quadratic_loss = problem.family.quadratic
        self._point = problem.evaluate(start) if isinstance(start, np.ndarray) else start or problem.null
        self._resting: Named | None = None
        self._violation: Vector = np.empty(0)
        self._model: QuadraticModel | None = None
        self._learner: Learner | None = None
        self._light_from = (
            (_LARGEST_KEPT if prefers_full or max_iterations else 0)
            if can_be_light(problem.design)
            else np.inf
        )
        """The number of coefficients in use from which light steps are tried."""
        self._effort = 0
        """The light steps of the last solve."""
        self._sample_size: int | None = None
        self._least_sample = 0
        self._model_cost = 0.0
        """Of building the current model, in passes over the rows."""
        self._wasted = 0.0
        """Passes that a new model would have saved since then."""
        self._fresh_contraction = _GOOD_CONTRACTION
        """What a step leaves of the violation when the model is new, which sampling noise limits."""

    def solve(self, strength: float, tolerance: float) -> Fit:
        problem = self._problem
        if self._resting is not None:
            self._point, self._resting = problem.evaluate(problem.design.placed(self._resting)), None
        self._violation = problem.violation(self._point, strength, tolerance)
        if self._learner and self._effort > self._worth(np.log(0.2 / min(tolerance, 0.2))):
            self._gives_up_light()
        light = full = 0
        while True:
            if self._is_light():
                most = self._max_iterations - full if self._max_iterations else _MOST_LIGHT_ITERATIONS
                light += self._light_steps(strength, tolerance, most - light)
                if self._learner is not None:
                    break
            most = self._max_iterations - light if self._max_iterations else _MOST_ITERATIONS
            full += self._full_steps(strength, tolerance, most - full)
            if self._learner is None:
                break
        certificate = Certificate("kkt", float(self._violation.max()), tolerance)
        binarsity = problem.design.binarsity(self._point.coefficients)
        return Fit(
            strength,
            self._point,
            problem.objective(self._point, strength),
            binarsity,
            certificate,
            light + full,
        )

    def rest(self) -> None:
        self._resting = self._problem.design.named(self._point.coefficients)
        self._point, self._violation = self._problem.null, np.empty(0)
        self._model = self._learner = None

    @property
    def _n_active(self) -> int:
        return int(np.count_nonzero(self._point.coefficients != 0))

    def _is_light(self) -> bool:
        if self._learner is None and (n_active := self._n_active) >= self._light_from:
            is_costly = self._new_hessian_cost(n_active) > _CHEAP_HESSIAN * self._pass_cost
            if is_costly or n_active > MAX_ACTIVE:
                self._learner, self._model = Learner(self._problem, self._point), None
        return self._learner is not None

    def _light_steps(self, strength: float, tolerance: float, most: int) -> int:
        problem, learner, done = self._problem, self._learner, 0
        assert learner is not None
        crowd = min(_CROWDED * problem.rows.n_rows * problem.design.n_scores, MAX_ACTIVE)
        first = least = worst = float(self._violation.max())
        while worst > tolerance and done < most:
            start, done = self._point, done + 1
            slack = problem.unit(strength, tolerance) * max(tolerance / 2, min(worst, 0.2) / 10)
            end, length = step(problem, start, learner.model(start, strength), strength, slack)
            # A light step may overshoot the solution's size by far, so full ones go on from before it.
            if (cuts := problem.design.cuts(end.coefficients)) > crowd and self._gives_up_light():
                return done
            _refuse_past_limit(cuts)
            self._point, self._violation = end, problem.violation(end, strength, tolerance)
            learner.learn(start, end, max(done, self._effort), length < 1)
            least = min(least, worst := float(self._violation.max()))
            is_poor = length == 0 or self._is_slow(done, first, least, tolerance)
            if worst > tolerance and is_poor and self._gives_up_light():
                return done
            if length == 0 and not learner.forgets():
                break
        self._effort = done
        return done

    def _gives_up_light(self) -> bool:
        """Until the model is much larger; and only if a full Hessian has room for it."""
        if (n_active := self._n_active) <= MAX_ACTIVE:
            self._learner, self._light_from = None, min(1000 + 2 * n_active, MAX_ACTIVE + 1)
            self._effort = 0
        return self._learner is None

    def _is_slow(self, done: int, first: float, least: float, tolerance: float) -> bool:
        """Whether, at their pace so far, light steps would take longer than full ones."""
        if done < 8 or done % 4:
            return False
        gained, wanted = np.log(first / least), np.log(max(least / tolerance, 1))
        worth = self._worth(wanted)
        return bool(done > 4 * worth or (done > worth / 2 and done * wanted > 2 * worth * gained))

    def _worth(self, wanted: float) -> float:
        """How many light steps take as long as full ones need to cut the violation by exp(wanted)."""
        n_active = self._n_active
        lasts = self._quadratic_loss and self._working_size(n_active) >= self._problem.design.size
        cost = (2 + wanted / 2) * self._step_cost(n_active) + self._new_hessian_cost(n_active) / (
            10 if lasts else 1
        )
        # The last term is what a light step was measured to cost more with several scores.
        return cost / (self._pass_cost + 3000 * n_active + 2_000_000 * self._problem.family.has_classes)

    def _full_steps(self, strength: float, tolerance: float, most: int) -> int:
        problem, done = self._problem, 0
        while (worst := float(self._violation.max())) > tolerance and done < most:
            fresh = self._model is None or self._misses(self._model, self._violation)
            if fresh and self._is_light():
                break
            done += 1
            if fresh or self._model is None:
                self._model = self._new_model(self._violation, done > _ROUGH_ITERATIONS)
            model = self._model
            slack = problem.unit(strength, tolerance) * max(tolerance / 4, min(worst, 0.1) / 100)
            self._point, length = step(problem, self._point, model, strength, slack)
            self._violation = problem.violation(self._point, strength, tolerance)
            if length == 0 and fresh and self._sample_size is None:
                break
            left = float(self._violation[model.indices].max())
            if left > tolerance:
                self._review(left / worst, length, fresh)
        if self._model and len(self._model.indices) > _LARGEST_KEPT:
            self._model = None
        return done

    @staticmethod
    def _misses(model: QuadraticModel, violation: Vector) -> bool:
        """Whether the worst violation lies outside the working set."""
        return bool(violation[model.indices].max() < violation.max())

    def _review(self, contraction: float, length: float, fresh: bool) -> None:
        """Drop the model once its slowness has cost clearly more than a new one would."""
        if self._quadratic_loss and self._sample_size is None and length > 0:
            return
        poor = contraction > 0.6 or length < 1
        if self._sample_size is not None and poor and (fresh or self._quadratic_loss):
            self._least_sample = 3 * self._sample_size
        if fresh and not poor:
            self._fresh_contraction = max(contraction, _GOOD_CONTRACTION)
        self._wasted += max(0.0, 1 - np.log(min(contraction, 1)) / np.log(self._fresh_contraction))
        if poor or self._wasted > 1 + 2 * self._model_cost:
            self._model = None

    def _new_model(self, violation: Vector, is_slow: bool) -> QuadraticModel:
        problem, n_active = self._problem, self._n_active
        self._model, self._wasted = None, 0.0
        _refuse_past_limit(n_active)
        indices = self._working_set(violation, n_active)
        if is_slow and self._sample_size is None and (problem.family.has_classes or problem.family.has_time):
            hessian = problem.information(self._point.coefficients, indices)
            np.fill_diagonal(hessian, np.abs(hessian.diagonal()))  # Rounding may leave a zero negative.
        else:
            hessian = self._hessian(indices, n_active)
        return QuadraticModel(
            problem.design, indices, hessian, _RIDGES[is_slow], 1e-15 * problem.null_curvature
        )

    def _hessian(self, indices: Indices, n_active: int) -> Matrix:
        basis = self._problem.basis
        n_columns = len(np.unique(basis.column[indices[indices < basis.size]]))
        self._sample_size, cost = self._plan(len(indices), n_active, n_columns)
        self._model_cost = cost / self._step_cost(n_active)
        return self._problem.hessian(self._point.coefficients, indices, self._sample_size)

    def _plan(self, size: int, n_active: int, n_columns: int) -> tuple[int | None, float]:
        """The sample for a Hessian, if any, and its cost. Costs are in rough nanoseconds."""
        rows = self._problem.rows
        cheap = min(rows.n_rows // 25, _SAMPLE_SIZES[-1])  # Such a sample's Hessian costs about one pass.
        wanted = max(self._least_sample, _SAMPLED_ROWS_PER_STEP * n_active, cheap)
        sample = next((size for size in _SAMPLE_SIZES if wanted <= size <= rows.n_rows / 2), None)
        explicit, by_histograms = gram_costs(sample or rows.n_rows, size, n_columns)
        # Between classes, a Hessian is always a product of explicit columns.
        cost = explicit if self._problem.family.has_classes else min(explicit, by_histograms)
        return sample, cost + n_active**3 / 60

    def _new_hessian_cost(self, n_active: int) -> float:
        """Before its working set is known."""
        design = self._problem.design
        size = min(self._working_size(n_active), design.size)
        return self._plan(size, n_active, min(len(design.steps.columns), size) + 1)[1]

    @property
    def _pass_cost(self) -> float:
        rows = self._problem.rows
        return self._problem.design.n_scores * (300_000 + rows.n_rows * (15 + 2 * len(rows.widths)))

    def _step_cost(self, n_active: int) -> float:
        return self._pass_cost + 8 * n_active**2

    def _working_size(self, n_active: int) -> int:
        rows = self._problem.rows
        if self._problem.family.has_classes:  # Its Hessian is costly, and seldom outlasts a lambda.
            return 80 + int(1.3 * n_active)
        # On a long table the size of the Hessian hardly adds to its cost, and a large one lasts longer.
        is_cheap = len(rows.widths) < 100 and not self._problem.family.has_costly_hessian
        room = min(1200, rows.n_rows // (4 if self._quadratic_loss else 16)) if is_cheap else 0
        return max(room, min(100 + int(2.5 * n_active), 600 + int(1.3 * n_active)))

    def _working_set(self, violation: Vector, n_active: int) -> Indices:
        """The intercept, the non-zero coefficients, and those nearest to joining them."""
        design = self._problem.design
        usable, size = design.may_rise | design.may_fall, self._working_size(n_active)
        if np.count_nonzero(usable) <= size:
            return np.flatnonzero(usable)
        priority = np.where(
            usable, design.pull(self._point.gradient) / np.maximum(design.scale, design.weight), -1.0
        )
        priority[self._point.coefficients != 0] = priority[0] = priority[violation.argmax()] = np.inf
        return np.sort(np.argpartition(priority, -size)[-size:])


def _refuse_past_limit(count: int) -> None:
    if count > MAX_ACTIVE:
        raise InputError(
            f"the model would have more than {MAX_ACTIVE:,} steps.",
            "Use a larger lambda or fewer bins, or leave out columns with very many levels.",
        )
