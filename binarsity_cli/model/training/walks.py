"""Validating one method of search: the folds go through the sizes together, until the loss has turned."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter, methodcaller

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.notices import Progress
from binarsity_cli.model.solver.path import Curve, margin, pooled_loss
from binarsity_cli.model.solver.problem import Point, Problem
from binarsity_cli.model.solver.search.limits import Limits
from binarsity_cli.model.solver.search.search import Search
from binarsity_cli.model.training.guide import GUIDE_SURPLUS, guide_among, pool_of
from binarsity_cli.parallel.runner import Map

RIDGES = (4.0, 16.0, 64.0, 256.0)
NEGLIGIBLE_ERRORS, _NEGLIGIBLE_GAIN = 0.1, 0.005
"""Next to nothing is below so many standard errors, and below this share of all that was gained."""
_PATIENCE, _FEWEST_SIZES = 2, 8
"""A walk ends once so many sizes in a row gain nothing, but not among the first few, which may be noise."""
_SHORT_WALK, _STEEP = 10, 1.5
"""A walk of up to so many sizes tries them all. A steep one gains so many standard errors with each."""
_NEVER_SKIPPED = 4
"""The first sizes, whose gains a reader most wants to see."""
STEP_DEVIANCE, _WEAK_DEVIANCE = 4.0, 1.0
"""A searched step earns its place by standing two standard errors from zero, or if it is weak, one."""


@dataclass(frozen=True)
class Method:
    name: str
    """lasso, search, guided or unpenalized."""
    ridge: float = 0.0
    """What a jump weighs, in rows."""
    takes_weak_steps: bool = False

    def adjusted(self, limits: Limits) -> Limits:
        return replace(limits, min_deviance=_WEAK_DEVIANCE) if self.takes_weak_steps else limits


@dataclass(frozen=True)
class Trial:
    """One method at one size, and how it did on the folds."""

    method: Method
    size: int
    """The budget, of which the folds may not have used all."""
    steps: float = 0.0
    """Like the held-out loss, a mean over the folds."""
    loss: float = 0.0
    error: float = 0.0
    strength: float = 0.0
    watched_scores: Sequence[Vector] = field(default=(), compare=False)
    """By fold: see `Problem.watched`."""


@dataclass
class Walk:
    """The trials of one method, from small to large."""

    trials: list[Trial] = field(default_factory=list)
    best_points: Sequence[Point] = ()
    """By fold."""

    @property
    def best(self) -> Trial:
        return min(self.trials, key=attrgetter("loss"))


def sizes(least: int, most: int) -> Iterator[int]:
    """Every size at first, then ever fewer, as one more step matters less."""
    size = least
    while size + (size - least) // 8 < most:
        yield size
        size += max(1, (size - least) // 3)
    yield most


class Walks:
    """Each fold has one `Search`, which is restarted for each method."""

    def __init__(
        self,
        folds: Sequence[Problem],
        limits: Limits,
        lasso_curve: Callable[[float], Curve],
        grid: Sequence[int],
        smallest_will_do: bool,
        each: Map,
        progress: Progress,
    ) -> None:
        """`lasso_curve` validates the lasso until it has turned, or has more than a number of steps."""
        self._folds, self._limits, self._lasso_curve, self._grid = folds, limits, lasso_curve, grid
        self._smallest_will_do, self._each, self._progress = smallest_will_do, each, progress
        self._may_skip_sizes = len(grid) > _SHORT_WALK and folds[0].is_long
        self._searches = [Search(fold, limits, RIDGES[0]) for fold in folds]
        self._null_points = [search.point for search in self._searches]
        self._null_loss, _ = pooled_loss([point.held_out for point in self._null_points])

    def free(self) -> Walk:
        return self._walk(Method("search", RIDGES[0]), self._grid[0], _PATIENCE)

    def guided(self, smallest: int) -> Walk:
        method = Method("guided", RIDGES[0])
        self._restart(self._null_points, method)
        # Under the null model, the curvatures, the noise and the order of levels are all far off.
        self._grow(method, (self._grid[0] + smallest) // 2)
        return self._walk(method, smallest, _PATIENCE)

    def go_on(self, earlier: Walk, method: Method) -> Walk:
        """From the best size of an earlier walk, with a method that favours larger models."""
        self._restart(earlier.best_points, method)
        return self._walk(method, earlier.best.size, patience=1)

    def _restart(self, points: Sequence[Point], method: Method) -> None:
        for search, point in zip(self._searches, points, strict=True):
            search.restart(point, method.ridge, method.adjusted(self._limits).min_deviance)

    def _walk(self, method: Method, smallest: int, patience: int) -> Walk:
        walk = Walk()
        for position, size in enumerate(self._grid):
            if size < smallest or self._skips(walk, position):
                continue
            self._progress("Searching", position / len(self._grid))
            points = self._grow(method, size)
            loss, error = pooled_loss([point.held_out for point in points])
            steps = [search.size for search in self._searches]
            watched = [point.watched_scores() for point in points]
            walk.trials.append(Trial(method, size, sum(steps) / len(steps), loss, error, 0.0, watched))
            if walk.best is walk.trials[-1]:
                walk.best_points = points
            if max(steps) < size and not self._has_larger_pool(method, size):
                break  # No other step is worth its price, whatever the budget.
            # Once the first walks have drawn a smooth curve, a later one need not wait out a clear rise.
            may_hurry = patience < _PATIENCE and self._folds[0].is_long
            if may_hurry and loss > walk.best.loss + margin(error) / 2:
                break
            if position >= _FEWEST_SIZES and self._has_stalled(walk, patience):
                break
        return walk

    def _grow(self, method: Method, size: int) -> list[Point]:
        for search in self._searches:
            search.pool = None
        if method.name == "guided":
            lasso = self._lasso_curve(GUIDE_SURPLUS * size)
            guides = lasso.coefficients[guide_among(lasso.binarsities, size)]
            for search, fold, guide in zip(self._searches, self._folds, guides, strict=True):
                search.pool = pool_of(fold, guide)
        return list(self._each(methodcaller("grow", size), self._searches))

    def _skips(self, walk: Walk, position: int) -> bool:
        """While the loss falls steeply, every other size is left out, but not the first few or the last."""
        is_inner = _NEVER_SKIPPED <= position < len(self._grid) - 1
        if not (self._may_skip_sizes and is_inner) or len(walk.trials) < 2:
            return False
        before, last = walk.trials[-2:]
        n_sizes = position - 1 - self._grid.index(before.size)
        is_steep = before.loss - last.loss > _STEEP * n_sizes * last.error
        return last.size == self._grid[position - 1] and is_steep

    def _has_larger_pool(self, method: Method, size: int) -> bool:
        if method.name != "guided":
            return False
        steps = self._lasso_curve(GUIDE_SURPLUS * size).binarsities
        path_goes_on = steps[-1] > GUIDE_SURPLUS * size
        return bool(path_goes_on or steps[guide_among(steps, size)] < steps.max())

    def _has_stalled(self, walk: Walk, patience: int) -> bool:
        """Whether the last sizes gained next to nothing, or little beside an error that will be forgiven."""
        losses = [trial.loss for trial in walk.trials]
        error = margin(walk.trials[-1].error)
        negligible = min(_NEGLIGIBLE_GAIN * (self._null_loss - min(losses)), NEGLIGIBLE_ERRORS * error)
        enough = error / 2 if self._smallest_will_do else negligible
        return len(losses) > patience and min(losses[-patience:]) >= min(losses[:-patience]) - enough
