"""Warnings about a finished fit: what makes a model look good, or an effect real, when it is not."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from binarsity_cli.base.errors import listed, quoted
from binarsity_cli.model.fitted.cases import Case
from binarsity_cli.model.fitted.evidence import HANDFUL
from binarsity_cli.model.fitted.levels import LevelsTerm
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.ramps import RampsTerm
from binarsity_cli.model.fitted.term import ColumnTerm, Term
from binarsity_cli.model.fitted.weight_of_evidence import runs_against_evidence
from binarsity_cli.model.scoring.shared import recoding
from binarsity_cli.model.training.data import TrainingData
from binarsity_cli.model.training.leaks import leaking_columns
from binarsity_cli.model.training.spikes import notable_effect
from binarsity_cli.model.training.support import is_pooled, support_sums
from binarsity_cli.tables.cells.traits import TRUTHS

_FAR = 10
_SMALL_PART = 0.02
_BOUNDLESS = math.log(1e7)
"""No table supports effects this far apart, unless both sides hold events."""
_MOST_NAMED = 4


def _against_thin_bins(data: TrainingData, model: StepModel) -> str:
    if data.groups:
        return "Merge them with a neighbour."
    if model.fit.rule in ("cv", "cv-1se"):
        return "To prevent such bins, choose them with `--min-events 20`."
    return "To prevent such bins, raise --lambda, or choose them with `--lambda cv` and `--min-events 20`."


def fit_warnings(data: TrainingData, model: StepModel, opposed: Mapping[str, str]) -> Iterator[str]:
    used = {spec.name for spec in model.features}
    target = model.target
    words = [label for label in target.labels if len(label) > 1]  # Grades such as F and N are no truths.
    meanings = [TRUTHS.get(label.lower(), label.lower()) for label in words]
    alike = [word for word, meaning in zip(words, meanings, strict=True) if meanings.count(meaning) > 1]
    if alike:
        yield f"the labels {listed(alike)} count as different classes. Merge any that are spellings of one."
    counters = [name for name in data.counters if name in used]
    if counters:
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
    for term in (term for term in model.terms if term.name in model.fit.linear and _has_far_end(term)):
        yield (
            f"{quoted(term.name)} has values far from the rest, which decide its line. If they are codes, "
            "pass them to --special or --missing."
        )
    named = {*counters, *leaks} - set(model.fit.unpenalized) if model.validation else set()
    boundless = [
        term
        for of_class in model.by_class
        for term in of_class.terms
        if term.name not in named and _is_boundless(of_class, term)
    ]
    if boundless:
        yield _separation(model, boundless)
    thin = list(dict.fromkeys(text for _, text in sorted(_thin_bins(data, model), reverse=True)))
    if thin:
        more = f"; and {len(thin) - _MOST_NAMED:,} more" * (len(thin) > _MOST_NAMED)
        yield (
            f"large effects rest on a handful of rows or events: "
            f"{'; '.join(thin[:_MOST_NAMED])}{more}. " + _against_thin_bins(data, model)
        )
    # A large model has small effects that correct one another. A small one must be defended bin by bin.
    is_small = model.fit.method != "lasso" or model.fit.max_steps is not None
    against = [term.name for term in model.terms if is_small and runs_against_evidence(model, term)]
    if against:
        yield (
            f"{listed(against)}: the effect runs against the column's own weight of evidence, as it corrects "
            "other columns. If you cannot explain that, leave the column out or fix its direction."
        )
    for name, flag in opposed.items():
        yield (
            f"{quoted(name)} has no steps because of {flag}: the data show the opposite direction. "
            "Check the constraint, or leave it out."
        )


def _has_far_end(term: Term) -> bool:
    """Whether a line runs many times further than from the 2nd percentile of its rows to the 98th."""
    if not isinstance(term, RampsTerm):
        return False
    rows, cuts = term.histogram.rows, term.histogram.cuts
    share_below = np.cumsum(rows)[:-1] / rows.sum()
    inner = cuts[(share_below >= 0.02) & (share_below <= 0.98)]
    return len(inner) > 1 and bool(np.ptp(term.outer_knots) > _FAR * np.ptp(inner))


def _is_boundless(model: StepModel, term: Term) -> bool:
    if not model.family.has_log_effects:
        return False
    if isinstance(term, ColumnTerm) and np.ptp(np.append(term.all_effects, 0.0)) <= _BOUNDLESS:
        return False
    cases = [case for case in term.cases() if case.rows]
    if not cases:
        return False
    effects = [end.effect for case in cases for end in (case, case.at_end)] + [0.0]
    if max(effects) - min(effects) <= _BOUNDLESS:
        return False
    lowest, highest = (pick(cases, key=lambda case: case.middle_effect) for pick in (min, max))
    if lowest.totals is None or not lowest.totals.events:
        return True
    if not model.family.has_labels:
        return False
    # Two columns that nearly repeat each other may have huge, opposed effects that validation supports.
    has_only_events = highest.totals is None or math.isclose(highest.totals.observed, highest.rows)
    return has_only_events or model.validation is None


def _separation(model: StepModel, terms: list[Term]) -> str:
    largest = max(abs(end.effect) for term in terms for case in term.cases() for end in (case, case.at_end))
    cause = (
        "the classes are separated"
        if model.target.coded and not model.baseline
        else "rows without events are separated"
    )
    remedy = "Merge those bins with --min-events" + ", or use `--lambda cv`" * (model.validation is None)
    names = list(dict.fromkeys(term.name for term in terms))
    return (
        f"{cause} by {listed(names)}. The best effects are infinite, so the saved "
        f"ones, up to {largest:.3g}, mean nothing beyond their sign. {remedy}."
    )


def _thin_bins(data: TrainingData, model: StepModel) -> Iterator[tuple[float, str]]:
    """The size and the description of each. A rise rests on its events, and a fall on its cases."""
    notable = notable_effect(model.family, model.fit.objective)
    counts = data.rows.total(support_sums, data.family, None) * data.row_worth
    handfuls = np.minimum(HANDFUL, _SMALL_PART * counts[..., :1]) + 1e-9
    unit = "row" if model.fit.cases is None else "case"
    starts = np.cumsum([1, *(len(layout.counts) for layout in data.layouts)]).tolist()
    number_of = {column.name: number for number, column in enumerate(data.encoding.columns)}
    for view, by_bin, least in zip(model.by_class, counts, handfuls, strict=True):
        for term in (term for term in view.terms if isinstance(term, ColumnTerm)):
            number = number_of[term.name]
            layout, fine = data.layouts[number], by_bin[:, starts[number] : starts[number + 1]].copy()
            if layout.n_levels and model.validation and model.fit.method == "lasso":
                levels = fine[:, : layout.n_levels]
                levels[is_pooled(levels, levels / (HANDFUL + 1e-6), layout, 1.0)] = np.inf
            if layout.axis and model.validation:  # Along a ramp, a thin bin rests on its neighbours.
                fine[:, : layout.n_chain] = np.inf
            codes = recoding(data.encoding.columns[number].bins, term.column.bins)[: fine.shape[1]]
            fused = np.array([np.bincount(codes, side, len(term.rows)) for side in fine])
            if (fused > least).all():
                continue
            shown = term.groups_from(notable) if isinstance(term, LevelsTerm) else term.cases(grouped=True)
            bins = [case for case in shown if case.rows and case.has_bin]
            for case, contrast in zip(bins, _contrasts(bins), strict=True):
                side = int(contrast < 0)
                count = fused[side, list(case.conditions[0].codes)].sum()
                if abs(contrast) >= notable and count <= least[side, 0]:
                    noun = "event" if side == 0 and by_bin[0, 0] < data.census.cases[0] - 0.5 else unit
                    yield abs(contrast), f"{case.text[:120]} ({count:.3g} {noun}{'' if count == 1 else 's'})"


def _contrasts(cases: list[Case]) -> list[float]:
    """How far each bin stands out: an interval from its neighbours, any other from the column's average."""
    intervals = [case for case in cases if case.conditions[0].kind == "interval"]
    contrasts = [case.effect for case in cases]
    if len(intervals) > 1:
        starts, ends = np.array([(case.effect, case.at_end.effect) for case in intervals]).T
        below, above = np.append(starts[1], ends[:-1]), np.append(starts[1:], ends[-2])
        low, high = np.sort([below, above], axis=0)
        middles = np.array([case.middle_effect for case in intervals])
        contrasts[: len(intervals)] = (middles - np.clip(middles, low, high)).tolist()
    return contrasts
