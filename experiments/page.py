r"""Rendering the templates. TeX between \( and \), or \[ and \], becomes MathML."""

import html
import math
import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

_FORMULA = re.compile(r"\\\((?P<inline>.+?)\\\)|\\\[(?P<block>.+?)\\\]", re.DOTALL)
_MINUS = "\N{MINUS SIGN}"


def number(value: float | None, digits: int = 3) -> str:
    """To these significant digits, but a whole part is never cut. A tiny number is a formula."""
    if value is None or not math.isfinite(value):
        return "unknown"
    if abs(value) >= 10 ** (digits - 1) or value == int(value):
        return fixed(value, 0)
    mantissa, _, exponent = f"{value:#.{digits}g}".partition("e")
    mantissa = mantissa.removesuffix(".").replace("-", _MINUS)
    return rf"\({mantissa} \times 10^{{{int(exponent)}}}\)" if exponent else mantissa


def fixed(value: float, decimals: int = 2) -> str:
    return f"{value:,.{decimals}f}".replace("-", _MINUS)


def typeset(page: str) -> str:
    """Browsers draw MathML themselves, so the page fetches nothing."""
    from latex2mathml.converter import convert

    def formula(match: re.Match[str]) -> str:
        display = "inline" if match["inline"] else "block"
        return convert(html.unescape(match[display]), display=display)

    return _FORMULA.sub(formula, page)


def render(template: str, **values: object) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(number=number, fixed=fixed)
    return typeset(environment.get_template(template).render(values))


def from_markdown(text: str) -> str:
    """A page of the manual as a page here. Links to its other pages become plain text."""
    heading, _, body = re.sub(r"\[([^]]*)\]\([\w-]+\.md[^)]*\)", r"\1", text).partition("\n")
    content = Markup(MarkdownIt("js-default").render(body))
    return render("frame.html", title=heading.removeprefix("# "), content=content)
