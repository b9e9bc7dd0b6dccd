"""The few SVG elements that the page's charts are made of. `macros.html` writes them out."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

WIDTH, LEFT, RIGHT, TOP = 560, 62, 548, 12
CHARACTER = 7.0
"""The width of a character in a label, roughly."""
_LEAST_EFFECT, _LARGEST_EFFECT = 1e-4, 30
"""Beyond these, a multiplier is too long for a label."""


@dataclass(frozen=True)
class Element:
    tag: str
    attributes: dict[str, str]
    content: Sequence["Element | str"] = ()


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


def chart(height: float, description: str, elements: Sequence[Element]) -> Element:
    attributes = {"viewBox": f"0 0 {WIDTH} {height:.0f}", "role": "img", "aria-label": description}
    return Element("svg", attributes, elements)


def line(style: str, xs: Iterable[float], ys: Iterable[float]) -> Element:
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
    return Element("polyline", {"class": style, "points": points})


def area(style: str, xs: Iterable[float], ys: Iterable[float], tip: str = "") -> Element:
    return Element("polygon", line(style, xs, ys).attributes, [Element("title", {}, [tip])] if tip else [])


def box(style: str, xs: Sequence[float], ys: Sequence[float], tip: str = "") -> Element:
    sizes = {"x": min(xs), "y": min(ys), "width": np.ptp(xs), "height": np.ptp(ys)}
    attributes = {"class": style} | {name: f"{size:.1f}" for name, size in sizes.items()}
    return Element("rect", attributes, [Element("title", {}, [tip])] if tip else [])


def label(text: str, x: float, y: float, anchor: str = "middle", turn: int = 0) -> Element:
    place = f"translate({x:.1f} {y:.1f}) rotate({turn})"
    return Element("text", {"transform": place, "text-anchor": anchor}, [text])


def dot(style: str, x: float, y: float, radius: float, tip: str = "") -> Element:
    attributes = {"class": style, "cx": f"{x:.1f}", "cy": f"{y:.1f}", "r": f"{radius:.1f}"}
    return Element("circle", attributes, [Element("title", {}, [tip])] if tip else [])


def slot_labels(
    names: list[str], middles: list[float], width: float, y: float
) -> tuple[list[Element], float]:
    """Upright if they fit, else slanted; and the height that they take."""
    longest = CHARACTER * max(map(len, names), default=0)
    if longest <= width - CHARACTER or len(names) == 1:
        return [label(name, x, y + 16) for name, x in zip(names, middles, strict=True)], 24
    slanted = [label(name, x + 4, y + 10, "end", -50) for name, x in zip(names, middles, strict=True)]
    return slanted, 18 + 0.8 * longest


def vertical_axis(scale: Scale, title: str) -> list[Element]:
    elements = [label(title, 11, (scale.start + scale.end) / 2, turn=-90)]
    for tick in scale.ticks():
        elements.append(line("grid" if tick else "zero", (LEFT, RIGHT), [scale(tick)] * 2))
        elements.append(label(_short(tick), LEFT - 6, scale(tick) + 4, "end"))
    return elements


def multiplier_axis(scale: Scale) -> list[Element]:
    """For a scale of effects. It is logarithmic, so that halving and doubling look equally large."""
    if not _LEAST_EFFECT < max(-scale.low, scale.high) < _LARGEST_EFFECT:
        return vertical_axis(scale, "effect")
    elements = [label("multiplier", 11, (scale.start + scale.end) / 2, turn=-90)]
    linear = Scale(math.exp(scale.low), math.exp(scale.high), scale.start, scale.end).ticks()
    decades = range(math.floor(scale.low / math.log(10)), math.ceil(scale.high / math.log(10)) + 1)
    rounds = [digit * 10.0**decade for digit in (1, 2, 5) for decade in decades]
    taken: list[float] = []
    for tick in [1.0, *(rounds if scale.high - scale.low > 2 else []), *linear]:
        if tick <= 0 or not scale.low <= math.log(tick) <= scale.high:
            continue
        y = scale(math.log(tick))
        if all(abs(y - other) > 2.5 * CHARACTER for other in taken):
            taken.append(y)
            elements.append(line("zero" if tick == 1 else "grid", (LEFT, RIGHT), (y, y)))
            elements.append(label(_short(tick), LEFT - 6, y + 4, "end"))
    return elements


def horizontal_labels(ticks: Iterable[tuple[str, float]], y: float, right: float = WIDTH) -> list[Element]:
    """Ticks at `y` with these labels. One that would touch an earlier one is left out."""
    elements: list[Element] = []
    taken: list[tuple[float, float]] = []
    for text, x in ticks:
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
