"""The model as plain text."""

import textwrap

from binarsity_cli.base.errors import printable
from binarsity_cli.model.explain import stability, wording
from binarsity_cli.model.explain.view import View, long_groups, worth_a_line
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.term import Term
from binarsity_cli.model.scoring.points import Scorecard
from binarsity_cli.output.terminal import text_table


def text(model: StepModel, points: Scorecard | None = None, base: str | None = None) -> str:
    view = View(model, points, base)
    head = "\n".join(f"{name:<11}{fact}" for name, fact in view.facts().items())
    paragraphs = [head, *(_column(view, term) for term in model.by_importance)]
    paragraphs.append(view.no_bin if model.terms else "No column has an effect.")
    paragraphs += [wording.COMBINED] * bool(model.parts)
    paragraphs += [wording.RAMPS] * wording.has_ramps(model)
    paragraphs += [wording.RULES] * any(len(term.columns) > 1 for term in model.terms)
    if model.dropped:
        paragraphs.append(text_table(("dropped column", "reason"), wording.dropped(model), "<<"))
    return "\n\n".join(paragraphs) + "\n"


def _wrapped(words: str) -> list[str]:
    return textwrap.wrap(
        printable(words), 100, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False
    )


def _column(view: View, term: Term) -> str:
    shown, heading = worth_a_line(term, view.cases(term)), f"{printable(term.name)} ({view.remarks(term)})"
    header, cells = view.table(term, shown)
    if len(term.columns) > 1:  # The words go last, since a rule may be of any length.
        turned = [[*line[1:], line[0]] for line in (header, *cells)]
        return f"{heading}\n{text_table(turned[0], turned[1:], '<'.rjust(len(header), '>'))}"
    members, line_of = [], dict(zip(map(id, shown), cells, strict=True))
    for number, case in enumerate(long_groups(shown), 1):
        count = len(case.conditions[0].levels)
        line_of[id(case)][0] = f"{term.name} in group {number} ({count:,} levels)"
        members += _wrapped(f"group {number}: {case.text}")
    members += _wrapped(wording.level_order(term))
    cuts = stability.cut_lines(view.model, term)
    members += ["", text_table(stability.CUT_HEADER, cuts, "><>>>")] if cuts else []
    return "\n".join([heading, text_table(header, cells, "<".ljust(len(header), ">")), *members])
