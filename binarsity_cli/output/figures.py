"""The one way to draw: no display, no user style, and users' text never read as mathematics."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from binarsity_cli.base.errors import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@contextmanager
def figure(path: Path, width: float, height: float) -> Iterator["Figure"]:
    """Yield a figure of that size in inches, and save it to `path`. Pass users' text through `literal`."""
    # With a read-only home matplotlib falls back on a temporary cache, and would say so at length.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    import matplotlib.style
    from matplotlib.figure import Figure

    style = {
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.spines.right": False,
        "axes.spines.top": False,
        "grid.alpha": 0.25,
    }
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing from")
        drawing = Figure(figsize=(width, height), dpi=120, layout="constrained")
        yield drawing
        drawing.savefig(path)


def literal(text: str) -> str:
    """A user's text as a plot label."""
    return printable(text).replace("$", r"\$")
