"""The model as plain text."""

import textwrap

from binarsity_cli.base.errors import printable
from binarsity_cli.model.explain import wording
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.term import Term
from binarsity_cli.model.scoring.points import Scorecard
from binarsity_cli.output.terminal import text_table

_LONGEST_GROUP = 80
"""With a longer group than this, a lasso's levels get a line each, and a search's are listed below."""


def text(model: StepModel, points: Scorecard | None = None) -> str:
    head = [
        f"model      {wording.model_title(model)}",
        f"formula    {wording.formula(model)}; score = intercept + one effect from each column"
        + " + the effects of the rules that hold" * any(len(term.columns) > 1 for term in model.terms),
        f"intercept  {wording.rounded(model.intercept, 6)}",
        f"steps      {model.fit.binarsity:,}",
        *(f"{name:<11}{fact}" for name, fact in wording.points_facts(points).items()),
        *([f"optimum    {wording.LOCAL}"] if model.fit.optimum == "local" else []),
        *([] if model.fit.converged else [f"warning    {wording.NOT_CONVERGED}"]),
    ]
    paragraphs = ["\n".join(head), *(_column(model, term, points) for term in model.by_importance)]
    paragraphs.append(wording.NO_BIN if model.terms else "No column has an effect.")
    paragraphs += [wording.RULES] * any(len(term.columns) > 1 for term in model.terms)
    if model.dropped:
        paragraphs.append(text_table(("dropped column", "reason"), wording.dropped(model), "<<"))
    return "\n\n".join(paragraphs) + "\n"


def _column(model: StepModel, term: Term, card: Scorecard | None) -> str:
    shown = term.cases(grouped=True)
    if len(term.columns) > 1:
        header, cells = wording.with_points(wording.case_table(model, shown), card, term, shown)
        # The words go last, since a rule may be of any length.
        lines = text_table(
            [*header[1:], header[0]], [[*own[1:], own[0]] for own in cells], ">" * (len(header) - 1) + "<"
        )
        return f"{printable(term.name)} ({wording.remarks(term, card=card)})\n{lines}"
    long = [case for case in shown if len(case.conditions[0].levels) > 1 and len(case.text) > _LONGEST_GROUP]
    if long and model.fit.method == "lasso":
        long = []
        shown = sorted(term.cases(), key=lambda case: (not case.conditions[0].levels, -case.effect))
    has_tokens = any(column.spec.missing for column in term.columns)
    shown = [case for case in shown if case.has_bin or (has_tokens and case.conditions[0].kind == "missing")]
    header, cells = wording.with_points(wording.case_table(model, shown), card, term, shown)
    members = []
    for number, case in enumerate(long, 1):
        cells[shown.index(case)][0] = (
            f"{term.name} in group {number} ({len(case.conditions[0].levels):,} levels)"
        )
        members += textwrap.wrap(
            printable(f"group {number}: {case.text}"),
            100,
            subsequent_indent="  ",
            break_on_hyphens=False,
            break_long_words=False,
        )
    heading = f"{printable(term.name)} ({wording.remarks(term, card=card)})"
    return "\n".join([heading, text_table(header, cells, "<".ljust(len(header), ">")), *members])
