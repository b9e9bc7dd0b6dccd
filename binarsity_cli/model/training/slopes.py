"""What the ramps of a fit do within each bin, which the bins' mean effects do not show."""

from dataclasses import dataclass, fields

import numpy as np

from binarsity_cli.base.arrays import Mask, Vector
from binarsity_cli.model.solver.basis import ColumnLayout
from binarsity_cli.model.solver.problem import Point
from binarsity_cli.model.training.evidence import as_in_terms


@dataclass(frozen=True)
class Slopes:
    """Each array has an entry for every bin; with many classes the first two have a row."""

    to_mean: Vector
    """How far the effect rises from the bin's lower edge to its mean."""
    from_mean: Vector
    """And from there to its upper edge."""
    is_sloped: Mask
    has_jump: Mask
    """Whether a step starts at the bin's lower edge."""
    has_knot: Mask
    """Whether a ramp starts or ends there."""

    @classmethod
    def of(cls, point: Point) -> "Slopes | None":
        design, ramps = point.design, point.design.ramps
        if ramps is None:
            return None
        span, is_used = design.single.spans[ramps.kind], design.is_used(point.coefficients)
        rises = np.array([ramps.rises(of_score[span]) for of_score in design.by_score(point.coefficients)])
        has_knot = np.zeros(design.steps.size + 1, bool)
        has_knot[ramps.first_bin[is_used[span]]] = has_knot[ramps.stop_bin[is_used[span]]] = True
        is_sloped = np.abs(rises).max(axis=(0, 1)) > 0
        to_mean, from_mean = as_in_terms(rises[:, 0]), as_in_terms(rises[:, 1])
        return cls(to_mean, from_mean, is_sloped, is_used[: design.steps.size], has_knot[:-1])

    def of_chain(self, first_bin: int, layout: ColumnLayout) -> "Slopes | None":
        """For the ordered bins of one column. None if it has no ramp."""
        chain = slice(first_bin, first_bin + layout.n_chain)
        if not self.is_sloped[chain].any():
            return None
        return Slopes(*(getattr(self, field.name)[chain] for field in fields(self)))
