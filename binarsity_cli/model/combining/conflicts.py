"""The models that cannot be multiplied, and the products that may not be what was meant."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import combinations, permutations

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.model.binning.bins import Levels
from binarsity_cli.model.combining.columns import all_levels
from binarsity_cli.model.combining.units import fitted_parts
from binarsity_cli.model.fitted.model import Part, StepModel
from binarsity_cli.tables.columns import ColumnSpec
from binarsity_cli.tables.names import folded

_FIT_ALIKE = "Fit both on tables that write it alike, with the same reading flags."


def refuse_other_links(parts: Sequence[Part]) -> None:
    for part in parts:
        family = part.model.family
        if family.has_time:
            cause = "a cox model gives hazard ratios over a baseline of its own, which cannot be multiplied."
        elif not family.is_multiplicative:
            cause = f"the effects of a {family.name} model are no multipliers of its prediction."
        else:
            continue
        raise InputError(cause, "Combine poisson, gamma or tweedie models: see --family.", part.name)


def refuse_conflicts(parts: Sequence[Part], exposure: ColumnSpec | None) -> None:
    offsets = [f"{quoted(part.model.offset.name)} in {part.name}" for part in parts if part.model.offset]
    if len(offsets) > 1:
        cause = f"the product can have only one offset, but there are {' and '.join(offsets)}."
        raise InputError(cause, "Fit all but one of the models without --offset.")
    for first, second in combinations(parts, 2):
        others = _read_columns(second.model, exposure)
        for name, spec in _read_columns(first.model, exposure).items():
            if name in others:
                _refuse_other_reading(first, spec, second, others[name])
        _refuse_other_names(first, second)
    for first, second in permutations(parts, 2):
        _refuse_other_spellings(first, second)


def doubts(parts: Sequence[Part], exposure: ColumnSpec | None) -> Iterator[str]:
    """A default fit takes every column, also those that a new risk does not have yet."""
    unknown = {folded(part.model.target.name) for part in fitted_parts(parts)}
    unknown |= {folded(exposure.name)} if exposure else set()
    for part in parts:
        names = [spec.name for spec in part.model.features if folded(spec.name) in unknown]
        if names:
            yield (
                f"{part.name} rates on {listed(names)}, which another of the models has as its target or "
                "exposure. To price new risks without it, fit that model again with --exclude."
            )


def _read_columns(model: StepModel, exposure: ColumnSpec | None) -> dict[str, ColumnSpec]:
    """Those that the product will read for this model."""
    kept_exposure = model.exposure if model.exposure == exposure else None
    return {spec.name: spec for spec in (kept_exposure, model.offset, *model.features) if spec}


def _refuse_other_reading(first: Part, spec: ColumnSpec, second: Part, other: ColumnSpec) -> None:
    place = f"column {quoted(spec.name)}"
    if spec.kind != other.kind:
        cause = f"it is read as {spec.kind} in {first.name}, and as {other.kind} in {second.name}."
        raise InputError(cause, "Fit both with the same --categorical or --numeric.", place)
    keys = [
        field.name
        for field in fields(spec)
        if field.compare and getattr(spec, field.name) != getattr(other, field.name)
    ]
    if spec.kind == "text" and "ordinal" in keys:  # It only orders the lines of a table.
        keys.remove("ordinal")
    if keys:
        cause = f"{first.name} and {second.name} read it in different ways: they differ in {listed(keys)}."
        raise InputError(cause, _FIT_ALIKE, place)


def _refuse_other_names(first: Part, second: Part) -> None:
    """A table would have one column for both, and the product would ask for two."""
    names, others = ({spec.name for spec in part.model.features} for part in (first, second))
    by_folded = {folded(name): name for name in others - names}
    for name in sorted(names - others):
        if folded(name) in by_folded:
            cause = f"{first.name} calls it so, and {second.name} calls it {quoted(by_folded[folded(name)])}."
            raise InputError(cause, _FIT_ALIKE, f"column {quoted(name)}")


def _refuse_other_spellings(first: Part, second: Part) -> None:
    """Each model would take the other's spelling for its own level, and the product would have two."""
    others = second.model.column_terms
    for name, term in first.model.column_terms.items():
        bins = term.column.bins
        if name not in others or not isinstance(bins, Levels):
            continue
        both, labels = all_levels([term, others[name]]), term.column.labels()
        for level in both.levels:
            code = bins.code_of_label(level)
            if level not in bins.code_of and code != bins.unseen_code:
                cause = f"what is {quoted(labels[code])} in {first.name} is {quoted(level)} in {second.name}."
                raise InputError(cause, _FIT_ALIKE, f"column {quoted(name)}")
        if bins.null_code != bins.missing_code and both.null_code == both.missing_code:
            absent = quoted(labels[bins.null_code])
            cause = f"no value is written as {absent} in {first.name}, and in another way in {second.name}."
            raise InputError(cause, _FIT_ALIKE, f"column {quoted(name)}")
