"""HTML pages, without scripts and without anything to fetch."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from binarsity_cli.base.errors import printable
from binarsity_cli.base.version import __version__
from binarsity_cli.model.explain import charts, report_charts, stability, wording
from binarsity_cli.model.explain.view import View
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.points import Scorecard


def _spelt_out(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    finalize=_spelt_out,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.globals.update(
    version=__version__, wording=wording, charts=charts, plots=report_charts, stability=stability
)


def report_page(report: Any, origin: Mapping[str, object], warnings: Sequence[str]) -> str:
    """Of `evaluate` or `drift`. The template may use the functions that stand beside the report's class."""
    context = {
        "report": report,
        "model": report.model,
        "view": View(report.model),
        "words": inspect.getmodule(report),
    }
    return TEMPLATES.get_template(report.template).render(context, origin=origin, warnings=warnings)


def page(model: StepModel, points: Scorecard | None = None, base: str | None = None) -> str:
    return TEMPLATES.get_template("model.html").render(model=model, view=View(model, points, base))
