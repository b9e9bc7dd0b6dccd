"""The model as one HTML page, without scripts and without anything to fetch."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files

from binarsity_cli.base.version import __version__
from binarsity_cli.model.explain import wording
from binarsity_cli.model.explain.charts import column_chart, validation_chart
from binarsity_cli.model.explain.rules import by_importance, rules
from binarsity_cli.model.explain.svg import escaped
from binarsity_cli.model.fitted.model import StepModel, Term


def page(model: StepModel) -> str:
    terms, name = by_importance(model), escaped(model.target.spec.name)
    warning = "" if model.fit.converged else f'<p class="warning">{wording.NOT_CONVERGED}</p>'
    columns = "\n".join(_column(model, term, rank) for rank, term in enumerate(terms, 1))
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Step model of {name}</title>
<style>
{files(__package__).joinpath("page.css").read_text("utf-8")}</style>
</head>
<body>
<header><h1>Step model of <bdi>{name}</bdi></h1><p>{escaped(wording.model_title(model))}</p></header>
<main>
{warning}{_tiles(model)}
<div class="pair">{_reading(model)}{_importance(terms)}</div>
{columns}
<div class="pair">{_validation(model)}{_dropped(model)}</div>
</main>
<footer>Written by binarsity {__version__} from the model file alone.</footer>
</body>
</html>
"""


def _tiles(model: StepModel) -> str:
    tiles = {
        "training rows": f"{model.fit.rows:,}",
        "columns kept": f"{len(model.terms):,} of {len(model.terms) + len(model.dropped):,}",
        "steps": f"{sum(term.n_steps for term in model.terms):,}",
        "intercept": wording.rounded(model.intercept, 5),
    }
    if (validation := model.validation) is not None:
        name, value = model.family.named_loss(validation.losses[validation.chosen])
        tiles[f"validation {name}"] = wording.rounded(value)
    return _facts("tiles", tiles)


def _reading(model: StepModel) -> str:
    fit, ratio = model.fit, model.family.link.ratio
    raised = (
        "the prediction" if model.target.positive is None else f'the probability of "{model.target.positive}"'
    )
    sentences = [
        "A row meets one rule in each column. Its score is the intercept plus the effects of those rules:",
        f"A positive effect raises {raised}. Each column's effects average zero over the training rows"
        + (f", and the {ratio}, exp(effect), compares a rule with that average. " if ratio else ". ")
        + wording.NO_BIN,
    ]
    settings = {
        "rows": wording.row_count(fit.rows, fit.rows_without_target, fit.rows_with_zero_weight),
        "lambda": wording.chosen_lambda(fit),
        "fit": f"{fit.penalty} penalty, up to {fit.bins:,} bins, {fit.solver} solver, seed {fit.seed}",
    }
    first, second = (f"<p>{escaped(sentence)}</p>" for sentence in sentences)
    formula = f'<p class="formula">{wording.formula(model)}</p>'
    return _section("How to read it", first + formula + second + _facts("settings", settings))


def _importance(terms: Sequence[Term]) -> str:
    if not terms:
        return _section("Importance", "<p>No column has an effect: the score is the intercept.</p>")
    items = "".join(
        f'<li><a href="#column-{rank}"><bdi>{escaped(term.column.name)}</bdi></a>'
        f'<span><i style="width:{term.importance / (terms[0].importance or 1):.1%}"></i></span>'
        f"<b>{wording.rounded(term.importance, 3)}</b></li>"
        for rank, term in enumerate(terms, 1)
    )
    note = '<p class="note">The mean size of a column\'s effect over the training rows.</p>'
    return _section("Importance", f'{note}<div class="scroll"><ol class="bars">{items}</ol></div>')


def _column(model: StepModel, term: Term, rank: int) -> str:
    shown, counted = rules(term, grouped=True), wording.share_name(model)
    styles = ["" if rule.has_bin else "unseen" for rule in shown]
    cells = [[rule.text, *own] for rule, own in zip(shown, wording.figures(model, term, shown), strict=True)]
    table = _table(["rule", counted, "effect", *filter(None, [model.family.link.ratio])], cells, styles)
    chart, caption = column_chart(term, counted)
    figure = f"<figure>{chart}{caption and f'<figcaption>{caption}</figcaption>'}</figure>"
    facts = "; ".join([f"importance {wording.rounded(term.importance, 3)}", *wording.remarks(term)])
    heading = f"<h2><span>{rank}</span><bdi>{escaped(term.column.name)}</bdi> <small>{facts}</small></h2>"
    body = f'<div class="pair">{figure}{table}</div>'
    return f'<section class="column" id="column-{rank}">{heading}{body}</section>'


def _validation(model: StepModel) -> str:
    if (validation := model.validation) is None:
        return _section("Validation", "<p>Lambda was not chosen by validation, so there is no curve.</p>")
    scheme = f"{validation.folds} split{'s' * (validation.folds > 1)}"
    scheme = f"One row in {validation.folds} held out" if validation.one_split else scheme
    scheme += "" if validation.group is None else f', by "{validation.group}"'
    note = f"{scheme}; the band is one standard error. Lambda was chosen on this curve."
    chart = validation_chart(model.family, validation)
    return _section("Validation", f"<figure>{chart}<figcaption>{escaped(note)}</figcaption></figure>")


def _dropped(model: StepModel) -> str:
    cells = [[item.column, item.reason] for item in model.dropped]
    body = _table(["column", "reason"], cells, ["words"] * len(cells)) if cells else "<p>None.</p>"
    return _section("Columns dropped", body)


def _section(title: str, body: str) -> str:
    return f"<section><h2>{title}</h2>{body}</section>"


def _facts(style: str, facts: Mapping[str, str]) -> str:
    items = (f"<div><dt>{name}</dt><dd>{escaped(fact)}</dd></div>" for name, fact in facts.items())
    return f'<dl class="{style}">{"".join(items)}</dl>'


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], styles: Sequence[str]) -> str:
    def row(tag: str, cells: Sequence[str], style: str) -> str:
        opening = f'<tr class="{style}">' if style else "<tr>"
        return opening + "".join(f"<{tag}>{escaped(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "\n".join(row("td", cells, style) for cells, style in zip(rows, styles, strict=True))
    head = row("th", header, styles[0])
    return f'<div class="scroll"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'
