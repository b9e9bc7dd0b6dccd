"""HTML pages, without scripts and without anything to fetch."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from binarsity_cli.base.errors import printable
from binarsity_cli.base.version import __version__
from binarsity_cli.model.explain import charts, wording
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
TEMPLATES.globals.update(version=__version__, wording=wording, charts=charts)


def page(model: StepModel, points: Scorecard | None = None) -> str:
    return TEMPLATES.get_template("model.html").render(model=model, card=points)
