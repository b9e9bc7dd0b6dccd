"""What a product of models predicts, and for each unit of what.

Units cancel: (claims for each year) * (cost for each claim) = cost for each year. So a model whose exposure
is the target of another takes that one's prediction in its place, and at most one exposure may be left.
"""

from collections.abc import Sequence
from typing import NamedTuple

from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.fitted.model import Part, StepModel
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.names import folded


class Units(NamedTuple):
    target: ColumnSpec
    """If no column holds the product, its name is a formula, such as `claims * mean_cost`."""
    exposure: ColumnSpec | None


def fitted_parts(parts: Sequence[Part]) -> list[Part]:
    """With each combined part replaced by the fitted models that it was made of."""
    return [fitted for part in parts for fitted in fitted_parts(part.model.parts) or [part]]


def product_units(parts: Sequence[Part]) -> Units:
    fitted = fitted_parts(parts)
    uncancelled, exposed = list(fitted), []
    for part in fitted:
        if part.model.exposure is None:
            continue
        counting = [other for other in uncancelled if _predicts(other, part.model.exposure)]
        if counting:
            uncancelled.remove(counting[0])
        else:
            exposed.append(part)
    is_counted_twice = any(_predicts(other, part.model.exposure) for part in exposed for other in fitted)
    if len(exposed) > 1 or is_counted_twice or not uncancelled:
        exposures = " and ".join(
            f"{part.name} for each unit of {quoted(part.model.exposure.name)}"
            for part in fitted
            if part.model.exposure
        )
        raise InputError(
            f"the product can have only one exposure, but there are predictions by {exposures}.",
            "Give a severity model the frequency model's target as its --exposure, under the same name.",
        )
    targets = [part.model.target.spec for part in uncancelled]
    formula = ColumnSpec(" * ".join(spec.name for spec in targets), "number")
    return Units(targets[0] if len(targets) == 1 else formula, exposed[0].model.exposure if exposed else None)


def has_target_column(model: StepModel) -> bool:
    """Whether training had a column of what the model predicts. A product may have only a formula."""
    return not model.parts or any(
        part.model.target.spec == model.target.spec for part in fitted_parts(model.parts)
    )


def portfolio_first(parts: Sequence[Part]) -> list[Part]:
    """The first is the one whose training rows are most like the rows to be priced.

    That is no model for each claim, which saw only the rows with claims. Of the rest it is one with an
    exposure, and then one of counts.
    """
    fitted = fitted_parts(parts)

    def rank(part: Part) -> tuple[bool, bool, float]:
        model = part.model
        is_per_claim = any(
            _predicts(other, spec) for other in fitted for spec in (model.exposure, model.weight, model.count)
        )
        return is_per_claim, model.exposure is None, model.family.power or 0

    return sorted(parts, key=rank)


def _predicts(part: Part, spec: ColumnSpec | None) -> bool:
    return spec is not None and folded(part.model.target.name) == folded(spec.name)
