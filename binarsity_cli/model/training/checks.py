"""Warnings about a finished fit: what makes a model look good, or an effect real, when it is not."""

import math
from collections.abc import Iterator, Mapping
from itertools import chain

import numpy as np

from binarsity_cli.base.errors import listed, quoted
from binarsity_cli.model.fitted.cases import Case
from binarsity_cli.model.fitted.levels import LevelsTerm
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.term import ColumnTerm, Term
from binarsity_cli.model.training.data import TrainingData
from binarsity_cli.model.training.leaks import leaking_columns
from binarsity_cli.tables.cells.traits import TRUTHS

_HANDFUL = 5
_SMALL_PART = 0.02
_NOTABLE_RATIO = 2.0
_NOTABLE_DEVIATIONS = 1.5
_BOUNDLESS = math.log(1e7)
"""No table supports effects this far apart, unless both sides hold events."""
_MOST_NAMED = 4


def fit_warnings(
    data: TrainingData, model: StepModel, opposed: Mapping[str, str], is_chosen: bool
) -> Iterator[str]:
    """`is_chosen` says whether the user named the positive label."""
    used = {spec.name for spec in model.features}
    target = model.target
    if (
        target.time
        and not is_chosen
        and target.spec.kind == "text"
        and str(target.positive).lower() not in TRUTHS
    ):
        yield (
            f"{quoted(str(target.positive))} is taken for the event, and {quoted(str(target.negative))} for "
            "censoring. Pass --positive to confirm that, or to reverse it."
        )
    words = [label for label in target.labels if len(label) > 1]  # Grades such as F and N are no truths.
    meanings = [TRUTHS.get(label.lower(), label.lower()) for label in words]
    if twins := [label for label, own in zip(words, meanings, strict=True) if meanings.count(own) > 1]:
        yield f"the labels {listed(twins)} count as different classes. Merge any that are spellings of one."
    if counters := [name for name in data.counters if name in used]:
        yield (
            f"{listed(counters)}: distinct whole numbers in row order, like a key. Such a column learns how "
            "the file was sorted, and fails on new rows. Unless it is a measurement, pass it to --exclude."
        )
    leaks = leaking_columns(data, used - set(counters))
    if leaks:
        yield (
            f"{listed(leaks)}{' each' * (len(leaks) > 1)} nearly decide{'s' * (len(leaks) == 1)} the target "
            "alone. If that is known only after the outcome, it is a leak: pass it to --exclude."
        )
    named = {*counters, *leaks} - set(model.fit.unpenalized) if model.validation else set()
    views = model.by_class
    if boundless := [
        term for own in views for term in own.terms if term.name not in named and _is_boundless(own, term)
    ]:
        yield _separation(model, boundless)
    if thin := list(dict.fromkeys(text for _, text in sorted(chain(*map(_thin_bins, views)), reverse=True))):
        more = f"; and {len(thin) - _MOST_NAMED:,} more" * (len(thin) > _MOST_NAMED)
        yield (
            f"large effects rest on a handful of rows or events: "
            f"{'; '.join(thin[:_MOST_NAMED])}{more}. "
            "To prevent such bins, choose them with --min-events 20 or --min-share 0.01."
        )
    for name, flag in opposed.items():
        yield (
            f"{quoted(name)} has no steps because of {flag}: the data show the opposite direction. "
            "Check the constraint, or leave it out."
        )


def _is_boundless(model: StepModel, term: Term) -> bool:
    if not (model.family.link.ratio or model.family.has_classes):
        return False
    if isinstance(term, ColumnTerm) and np.ptp(np.append(term.effects, 0.0)) <= _BOUNDLESS:
        return False
    if not (cases := [case for case in term.cases() if case.rows]):
        return False
    lowest = min(cases, key=lambda case: case.effect)
    effects = [case.effect for case in cases] + [0.0]
    is_empty = lowest.totals is not None and not lowest.totals.events
    return max(effects) - min(effects) > _BOUNDLESS and (model.family.has_labels or is_empty)


def _separation(model: StepModel, terms: list[Term]) -> str:
    largest = max(abs(case.effect) for term in terms for case in term.cases())
    cause = (
        "the classes are separated"
        if model.target.coded and not model.baseline
        else "rows without events are separated"
    )
    remedy = "Merge those bins with --min-events" + ", or use --lambda cv" * (model.validation is None)
    names = list(dict.fromkeys(term.name for term in terms))
    return (
        f"{cause} by {listed(names)}. The best effects are infinite, so the saved "
        f"ones, up to {largest:.3g}, mean nothing beyond their sign. {remedy}."
    )


def _thin_bins(model: StepModel) -> Iterator[tuple[float, str]]:
    """The size and the description of each. A rise rests on its events, and a fall on its rows."""
    has_ratio = model.family.link.ratio is not None
    notable = (
        math.log(_NOTABLE_RATIO) if has_ratio else _NOTABLE_DEVIATIONS * math.sqrt(2 * model.fit.objective)
    )
    for term in model.terms:
        if not isinstance(term, ColumnTerm) or term.evidence is None:
            continue
        # Weights below one do not make rows fewer.
        per_weight = max(1.0, model.fit.rows / term.rows.sum())
        all_rows, all_events = term.rows.sum() * per_weight, term.evidence.events.sum() * per_weight
        shown = term.groups_from(notable) if isinstance(term, LevelsTerm) else term.cases(grouped=True)
        cases = [case for case in shown if case.rows and case.totals]
        for case, contrast in zip(cases, _contrasts(cases), strict=True):
            assert case.totals is not None
            rows, events = case.rows * per_weight, case.totals.events * per_weight
            by_events = rows != events and (contrast > 0 or events > rows)
            count, whole, noun = (events, all_events, "event") if by_events else (rows, all_rows, "row")
            if abs(contrast) >= notable and count <= min(_HANDFUL, _SMALL_PART * whole):
                yield abs(contrast), f"{case.text[:120]} ({count:.3g} {noun}{'' if count == 1 else 's'})"


def _contrasts(cases: list[Case]) -> list[float]:
    """How far each bin stands out: an interval from its neighbours, any other from the column's average."""
    ordered = np.array([case.effect for case in cases if case.conditions[0].kind == "interval"])
    found = [case.effect for case in cases]
    if len(ordered) > 1:
        padded = np.pad(ordered, 1, "reflect")
        low, high = np.sort([padded[:-2], padded[2:]], axis=0)
        found[: len(ordered)] = (ordered - np.clip(ordered, low, high)).tolist()
    return found
