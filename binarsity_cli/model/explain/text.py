"""The rules as plain text."""

from binarsity_cli.base.errors import printable
from binarsity_cli.model.explain import wording
from binarsity_cli.model.explain.rules import by_importance, rules
from binarsity_cli.model.fitted.model import StepModel, Term
from binarsity_cli.output.terminal import text_table

_LONGEST_GROUP = 80
"""With a longer rule than this, each level gets a line of its own."""


def text(model: StepModel) -> str:
    head = [
        f"model      {wording.model_title(model)}",
        f"formula    {wording.formula(model)}; score = intercept + one effect from each column",
        f"intercept  {wording.rounded(model.intercept, 6)}",
        *([] if model.fit.converged else [f"warning    {wording.NOT_CONVERGED}"]),
    ]
    blocks = ["\n".join(head), *(_column(model, term) for term in by_importance(model))]
    blocks.append(wording.NO_BIN if model.terms else "No column has an effect.")
    if model.dropped:
        cells = [(item.column, item.reason) for item in model.dropped]
        blocks.append(text_table(("dropped column", "reason"), cells, "<<"))
    return "\n\n".join(blocks) + "\n"


def _column(model: StepModel, term: Term) -> str:
    shown = rules(term, grouped=True)
    if any(len(rule.levels) > 1 and len(rule.text) > _LONGEST_GROUP for rule in shown):
        shown = sorted(rules(term, grouped=False), key=lambda rule: (not rule.levels, -rule.effect))
    shown = [rule for rule in shown if rule.has_bin or (rule.kind == "missing" and term.column.spec.missing)]
    header = ["rule", wording.share_name(model), "effect", *filter(None, [model.family.link.ratio])]
    cells = [[rule.text, *own] for rule, own in zip(shown, wording.figures(model, term, shown), strict=True)]
    facts = "; ".join([f"importance {wording.rounded(term.importance)}", *wording.remarks(term)])
    return f"{printable(term.column.name)} ({facts})\n{text_table(header, cells, '<>>>')}"
