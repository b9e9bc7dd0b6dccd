"""Pieces of the index page. Every text is escaped here."""

import re
from collections.abc import Iterable, Sequence
from html import escape

from markdown_it import MarkdownIt

from experiments.records import Document

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 66rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 3rem; border-bottom: 1px solid #ccc }
img { display: block; max-width: 100%; margin: 1.5rem 0 }
.table { overflow-x: auto }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .8rem; text-align: left; vertical-align: top; border-bottom: 1px solid #ddd }
.table td:nth-child(n + 3) { white-space: nowrap }
.missing { background: #fff3cd; padding: .6rem 1rem }
details { color: #555; font-size: .85rem; overflow-wrap: anywhere }
"""


def page(title: str, pieces: Iterable[str]) -> str:
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    start = f'<!doctype html>\n<html lang="en">{head}<title>{escape(title)}</title><style>{_STYLE}</style>'
    return "\n".join([start, tag("h1", title), *pieces, "</html>\n"])


def tag(name: str, text: object) -> str:
    return f"<{name}>{escape(str(text))}</{name}>"


def notice(text: str) -> str:
    return f'<p class="missing">{escape(text)}</p>'


def link(path: str, text: str) -> str:
    return f'<a href="{escape(path)}">{escape(text)}</a>'


def from_markdown(text: str) -> str:
    """A page of the manual as a page here. Links to its other pages become plain text."""
    heading, _, body = re.sub(r"\[([^]]*)\]\([\w-]+\.md[^)]*\)", r"\1", text).partition("\n")
    return page(heading.removeprefix("# "), [MarkdownIt("js-default").render(body)])


def image(path: str, description: str) -> str:
    return f'<img src="{escape(path)}" alt="{escape(description)}">'


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [
        "".join(tag("th", cell) for cell in header),
        *("".join(tag("td", c) for c in row) for row in rows),
    ]
    return '<div class="table"><table>' + "".join(f"<tr>{line}</tr>" for line in lines) + "</table></div>"


def origin(path: str, provenance: Document) -> str:
    options = provenance["options"].items()
    given = ", ".join(
        f"{name} = {value}" for name, value in options if value is not False and value not in (None, [])
    )
    summary = escape(f": version {provenance['version']}, seed {provenance['seed']}")
    checksum = f"Input SHA-256: {provenance['input_sha256'] or 'none, since no file is read'}"
    body = tag("p", given) + tag("p", checksum)
    return f"<details><summary>{link(path, path)}{summary}</summary>{body}</details>"
