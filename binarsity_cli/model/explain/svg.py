"""The few SVG elements that the page's charts are made of. The style sheet gives them their looks."""

import html
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.errors import printable

WIDTH, LEFT, RIGHT, TOP = 560, 62, 548, 12
CHARACTER = 7.0
"""The width of a character in a label, roughly."""


def escaped(text: str) -> str:
    return html.escape(printable(text))


@dataclass(frozen=True)
class Scale:
    """Maps low..high to the pixels start..end."""

    low: float
    high: float
    start: float
    end: float

    @classmethod
    def around(cls, values: Sequence[float], start: float, end: float) -> "Scale":
        low, high = min(values), max(values)
        margin = 0.08 * (max(high - low, 1e-6 * abs(high)) or 1)
        return cls(low - margin, high + margin, start, end)

    def __call__(self, value: float) -> float:
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)

    def ticks(self) -> list[float]:
        """At most six round values."""
        least = (self.high - self.low) / 6
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor > least)
        return [step * count for count in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


def chart(height: float, description: str, elements: Iterable[str]) -> str:
    opening = f'<svg viewBox="0 0 {WIDTH} {height:.0f}" role="img" aria-label="{escaped(description)}">'
    return f"{opening}{''.join(elements)}</svg>"


def line(style: str, xs: Iterable[float], ys: Iterable[float]) -> str:
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
    return f'<polyline class="{style}" points="{points}"/>'


def box(style: str, xs: Sequence[float], ys: Sequence[float], tip: str = "") -> str:
    corner = f'x="{min(xs):.1f}" y="{min(ys):.1f}" width="{np.ptp(xs):.1f}" height="{np.ptp(ys):.1f}"'
    return f'<rect class="{style}" {corner}' + (f"><title>{escaped(tip)}</title></rect>" if tip else "/>")


def label(text: str, x: float, y: float, anchor: str = "middle", turn: int = 0) -> str:
    place = f'transform="translate({x:.1f} {y:.1f}) rotate({turn})"'
    return f'<text {place} text-anchor="{anchor}">{escaped(text)}</text>'


def vertical_axis(scale: Scale, title: str) -> list[str]:
    elements = [label(title, 11, (scale.start + scale.end) / 2, turn=-90)]
    for tick in scale.ticks():
        elements.append(line("grid" if tick else "zero", (LEFT, RIGHT), [scale(tick)] * 2))
        elements.append(label(_short(tick), LEFT - 6, scale(tick) + 4, "end"))
    return elements


def horizontal_labels(candidates: Iterable[tuple[str, float]], y: float, right: float = WIDTH) -> list[str]:
    """Ticks at `y` with these labels. One that would touch an earlier one is left out."""
    elements: list[str] = []
    taken: list[tuple[float, float]] = []
    for text, x in candidates:
        half = CHARACTER * len(text) / 2 + 6
        if half < x < right - half + 8 and all(abs(x - other) > half + reach for other, reach in taken):
            taken.append((x, half))
            elements += [line("zero", (x, x), (y, y + 4)), label(text, x, y + 16)]
    return elements


def _short(tick: float) -> str:
    size, suffix = next(
        (unit for unit in ((1e6, "M"), (1e3, "k")) if 10 <= abs(tick) / unit[0] < 1e4), (1, "")
    )
    return f"{tick / size:.6g}{suffix}"
