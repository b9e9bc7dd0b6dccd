"""A model as people see it: each bin with its evidence, its effect and its points, for every format."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from binarsity_cli.base.arrays import Matrix
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.binning.bins import Intervals
from binarsity_cli.model.combining.evidence import counting_part
from binarsity_cli.model.explain import parts, stability, wording
from binarsity_cli.model.explain.wording import Z95
from binarsity_cli.model.fitted.cases import Case
from binarsity_cli.model.fitted.evidence import Totals
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.ramps import RampsTerm
from binarsity_cli.model.fitted.stability import Band
from binarsity_cli.model.fitted.steps import StepsTerm
from binarsity_cli.model.fitted.term import ColumnTerm, Term
from binarsity_cli.model.fitted.weight_of_evidence import Classes, information_value, runs_against_evidence
from binarsity_cli.model.scoring.points import Scorecard

AT_END = "_at_end"
"""Ends the key of a figure at the end of a ramp."""
_OF_ONE_VALUE = ("standard_error", "lower_95", "upper_95")
"""A table for people leaves these blank for a ramp, and gives the error of its slope."""
_LONGEST_GROUP = 80
"""With a longer group than this, a lasso's levels get a line each."""


class Figure(NamedTuple):
    """One column of a table of bins."""

    key: str
    """Its name for programs."""
    header: str
    style: str
    """How to round it: see `wording.column_text`."""
    values: Sequence[float | None]


@dataclass(frozen=True, eq=False)
class View:
    model: StepModel
    card: Scorecard | None = None
    base: str | None = None
    """With "largest", effects are set against each column's largest bin instead of its average."""

    def __post_init__(self) -> None:
        if self.base not in (None, "average", "largest"):
            raise InputError(f"{quoted(str(self.base))} is unknown.", "Pass average or largest.", "--base")

    @property
    def is_rebased(self) -> bool:
        return self.base == "largest"

    @cached_property
    def _shifts(self) -> dict[int, Any]:
        terms = self.model.terms if self.is_rebased else ()
        return {
            id(term): term.effects[term.largest_case().conditions[0].codes[0]]
            for term in terms
            if isinstance(term, ColumnTerm)
        }

    @property
    def intercept(self) -> Any:
        return self.model.intercept + sum(self._shifts.values())

    def drawn(self, term: Term) -> Term:
        """With its effects and errors as they are shown."""
        if id(term) not in self._shifts or not isinstance(term, ColumnTerm):
            return term
        shifted = term.shifted(-self._shifts[id(term)])
        if isinstance(shifted, RampsTerm) and shifted.end_errors is not None:
            shifted = replace(shifted, end_errors=shifted.end_errors[[1, 0, 2]])
        return replace(shifted, errors=None if term.errors is None else term.errors[::-1])

    def band(self, term: Term) -> Band | None:
        """After a bootstrap, shifted as the effects are. None once a user has changed the bins."""
        found = self.model.stability_of(term)
        if found is None or found.band is None or not isinstance(term, ColumnTerm):
            return None
        n_bins = len(term.rows)
        if isinstance(term, StepsTerm):
            n_bins += len(term.histogram.rows) - cast(Intervals, term.column.bins).n_ordered
        if not found.band.low.shape == found.band.high.shape == (n_bins, *term.score_shape):
            return None
        shift = self._shifts.get(id(term), 0.0)
        return Band(found.band.low - shift, found.band.high - shift)

    def cases(self, term: Term) -> list[Case]:
        """Levels are grouped, unless a lasso has left very many of them alike."""
        shown = term.cases(grouped=True)
        if self.model.fit.method not in ("lasso", "combined") or not long_groups(shown):
            return shown
        if term.columns[0].spec.ordinal:
            return term.cases()
        return sorted(term.cases(), key=lambda case: (not case.conditions[0].levels, -case.effect))

    def facts(self) -> dict[str, str]:
        model, link = self.model, self.model.family.link
        rules = " + the effects of the rules that hold" * any(len(term.columns) > 1 for term in model.terms)
        sum_of = f"{'offset + ' * bool(model.offset)}intercept + one effect from each column{rules}"
        facts = {
            "model": wording.model_title(model),
            **wording.part_facts(model),
            "formula": f"{wording.formula(model)}; score = {sum_of}",
            "intercept": wording.intercepts(model, self.intercept, 6),
            "steps": wording.step_count(model),
        }
        if model.target.labels:
            facts["effects"] = "each label has its own score, and its own column of effects below"
        if model.baseline:
            facts["baseline"] = (
                "a hazard ratio of 1 belongs to a score of 0, whose hazard the model file holds"
            )
        if self.is_rebased:
            mean = wording.intercepts(model, link.mean(self.intercept), 5)
            facts["base"] = f"{wording.base_bins(model)}; a row there gets {mean}"
            facts["base"] += " for each unit of exposure" * bool(model.exposure)
            facts["base"] += ", at an offset of 0" * bool(model.offset)
        facts |= wording.balance(model) | wording.dispersion(model) | wording.points_facts(self.card)
        facts |= stability.facts(model)
        facts |= {"errors": wording.errors(model.fit)} if model.fit.method == "unpenalized" else {}
        facts |= {"method": wording.SEARCHED} if model.fit.optimum == "local" else {}
        return facts | ({} if model.fit.converged else {"warning": wording.NOT_CONVERGED})

    @property
    def no_bin(self) -> str:
        return wording.NO_BIN_REBASED if self.is_rebased else wording.NO_BIN

    def counted(self, term: Term) -> str:
        """What the bars under the term's chart measure."""
        part = counting_part(self.model, term.name)
        return wording.share_name(part.model if part else self.model)

    def bars_note(self, term: Term) -> str:
        part = counting_part(self.model, term.name)
        return f"The grey bars are from the training of {part.name}." if part else ""

    def remarks(self, term: Term, digits: int = 4) -> str:
        value = self.information_value(term)
        remarks = wording.remarks(term, digits, self.card)
        remarks += "" if value is None else f"; IV {value:.{digits}g}"
        per_unit = wording.ratio_of_line(self.model, term)
        remarks += f"; {per_unit}" * bool(per_unit)
        kept = stability.share_kept(self.model, term)
        remarks += f"; in {kept} of the resamples" * bool(kept)
        return remarks + f"; {wording.AGAINST_EVIDENCE}" * runs_against_evidence(self.model, term)

    def figures(self, term: Term, cases: Sequence[Case]) -> list[Figure]:
        """Those of a ramp are at its start. If there is one, further figures describe its end."""
        figures = self._of_parts(term, cases) if self.model.parts else self._sizes(cases)
        if not self.model.target.labels and any(case.totals for case in cases):
            figures += self._evidence(term, cases)
        figures += self._effect_figures(term, cases)
        if any(case.ramp for case in cases):
            figures += self._ramp_figures(term, cases)
        return figures

    def _of_parts(self, term: Term, cases: Sequence[Case]) -> list[Figure]:
        figures = []
        for key, values in parts.sizes(self.model, term, cases).items():
            header = wording.share_name(self.model) if key == "rows" else key
            figures.append(Figure(key, header, "share" if key == "share" else "count", values))
        for name, multipliers in parts.multipliers(self.model, term, cases, self.is_rebased).items():
            figures.append(Figure(_part_key(name), name, "ratio", multipliers.start))
            if any(multipliers.end):
                figures.append(
                    Figure(_part_key(name) + AT_END, f"{name} at the end", "ratio", multipliers.end)
                )
        return figures

    @property
    def base_rates_of_parts(self) -> dict[str, float]:
        return parts.base_rates(self.model, self.is_rebased)

    def _ramp_figures(self, term: Term, cases: Sequence[Case]) -> list[Figure]:
        def of_ramps(values: Iterable[float | None]) -> list[float | None]:
            return [value if case.ramp else None for case, value in zip(cases, values, strict=True)]

        figures = [
            Figure(figure.key + AT_END, f"{figure.header} at the end", figure.style, of_ramps(figure.values))
            for figure in self._effect_figures(term, [case.at_end for case in cases])
        ]
        if not self.model.target.labels:
            figures.append(Figure("slope", "slope", "effect", of_ramps(case.slope for case in cases)))
            errors = [
                case.ramp.rise_error / (case.ramp.end - case.ramp.start) if case.ramp else math.nan
                for case in cases
            ]
            if not all(map(math.isnan, errors)):
                figures.append(Figure("slope_standard_error", "s.e. of the slope", "error", _known(errors)))
        return figures

    def _effect_figures(self, term: Term, cases: Sequence[Case]) -> list[Figure]:
        model, shift = self.model, self._shifts.get(id(term), 0.0)
        if labels := model.target.labels:
            table = np.array([case.by_class or [0.0] * len(labels) for case in cases]) - shift
            return self._by_label(table)
        effects, ratio = [float(case.effect - shift) for case in cases], model.family.link.ratio
        figures = [Figure("effect", "effect", "effect", effects)]
        errors = [case.errors[self.is_rebased] if case.errors else math.nan for case in cases]
        if has_errors := not all(map(math.isnan, errors)):
            figures.append(Figure("standard_error", "s.e.", "error", _known(errors)))
        if ratio:
            figures.append(Figure(ratio.replace(" ", "_"), ratio, "ratio", list(map(wording.ratio, effects))))
        for key, header, side in (("lower_95", "95% from", -1), ("upper_95", "to", 1)) if has_errors else ():
            ends = [effect + side * Z95 * error for effect, error in zip(effects, errors, strict=True)]
            figures.append(
                Figure(
                    key,
                    header,
                    "ratio" if ratio else "effect",
                    _known(ends, wording.ratio if ratio else float),
                )
            )
        points = self.card.figures(term, cases) if self.card else {}
        return figures + [
            Figure(name.replace(" ", "_"), name, "whole", values) for name, values in points.items()
        ]

    def _sizes(self, cases: Sequence[Case]) -> list[Figure]:
        return [
            Figure("share", "share", "share", [case.share for case in cases]),
            Figure("rows", wording.share_name(self.model), "count", [case.rows for case in cases]),
        ]

    def _by_label(self, effects: Matrix) -> list[Figure]:
        labelled = zip(self.model.target.labels, effects.T.tolist(), strict=True)
        return [Figure(f"effect_{label}", label, "by label", values) for label, values in labelled]

    def intercept_figures(self) -> list[Figure]:
        if self.model.target.labels:
            return self._by_label(self.intercept[None])
        ratio = self.model.family.link.ratio
        figures = [Figure("effect", "effect", "effect", [float(self.intercept)])]
        figures += (
            [Figure(ratio.replace(" ", "_"), ratio, "rate", [wording.ratio(self.intercept)])] if ratio else []
        )
        figures += [
            Figure(_part_key(name), name, "rate", [rate]) for name, rate in self.base_rates_of_parts.items()
        ]
        return figures + ([Figure("points", "points", "whole", [self.card.base])] if self.card else [])

    def _evidence(self, term: Term, cases: Sequence[Case]) -> list[Figure]:
        def each(value: Callable[[Totals, float], float | None]) -> list[float | None]:
            return [value(case.totals, case.rows) if case.totals and case.rows else None for case in cases]

        model, figures = self.model, []
        if model.exposure:
            figures.append(Figure("exposure", "exposure", "count", each(lambda sums, _: sums.exposure)))
        if name := model.family.event_name:
            figures.append(Figure("events", name, "count", each(lambda sums, _: sums.events)))
        figures += [
            Figure(
                "observed_rate",
                "observed",
                "rate",
                each(lambda sums, rows: sums.observed / (sums.exposure or rows)),
            ),
            Figure(
                "fitted_rate",
                "fitted",
                "rate",
                each(lambda sums, rows: sums.fitted / (sums.exposure or rows)),
            ),
        ]
        if classes := Classes.of(model, term):
            figures.append(
                Figure("woe", "WoE", "woe", each(lambda sums, rows: classes.woe(sums.events, rows)))
            )
        return figures

    def information_value(self, term: Term) -> float | None:
        return information_value(self.model, term)

    def table(self, term: Term, cases: Sequence[Case]) -> wording.Table:
        """Rounded for reading. A ramp's two ends share a cell."""
        by_key = {figure.key: figure for figure in self.figures(term, cases)}
        shown = [figure for key, figure in by_key.items() if not _is_of_ramps(key, by_key)]
        columns = [[case.text for case in cases]]
        columns += [_cells(figure, by_key.get(figure.key + AT_END), cases) for figure in shown]
        header = ["rule" if len(term.columns) > 1 else "bin", *(figure.header for figure in shown)]
        return header, list(map(list, zip(*columns, strict=True)))


def _part_key(name: str) -> str:
    return f"multiplier[{name}]"


def _is_of_ramps(key: str, keys: Collection[str]) -> bool:
    return key.startswith("slope") or (key.endswith(AT_END) and key.removesuffix(AT_END) in keys)


def _cells(figure: Figure, at_end: Figure | None, cases: Sequence[Case]) -> list[str]:
    if at_end is None:
        return wording.column_text(figure.style, figure.values)
    texts = wording.column_text(figure.style, [*figure.values, *at_end.values])
    cells = texts[: len(cases)]
    for position, (case, start, end) in enumerate(zip(cases, texts, texts[len(cases) :], strict=False)):
        if case.ramp and figure.key == "effect":
            cells[position] = wording.ramp_text(case, start, end)
        elif case.ramp and figure.key in _OF_ONE_VALUE:
            cells[position] = ""
        elif case.ramp and start != end:
            cells[position] = f"{start} to {end}"
    return cells


def long_groups(cases: Sequence[Case]) -> list[Case]:
    single = (case for case in cases if len(case.conditions) == 1)
    return [case for case in single if len(case.conditions[0].levels) > 1 and len(case.text) > _LONGEST_GROUP]


def worth_a_line(term: Term, cases: Sequence[Case]) -> list[Case]:
    """Without the values that training never saw, unless the user named tokens for them."""
    has_tokens = any(column.spec.missing for column in term.columns)
    return [
        case
        for case in cases
        if case.has_bin or case.rows or (has_tokens and case.conditions[0].kind == "missing")
    ]


def _known(values: Sequence[float], change: Callable[[float], float] = float) -> list[float | None]:
    return [None if math.isnan(value) else change(value) for value in values]
