"""The cut between two adjacent values: a short decimal, so that people can read the rule that is applied."""

import itertools

import numpy as np

from binarsity_cli.base.arrays import Mask, Vector

_EXACT_POWERS = np.array([float(10**exponent) for exponent in range(23)])
_CLOCK_STEPS = (1, 5, 15, 30, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 24 * 3600)


def shortest_decimals(below: np.ndarray, above: np.ndarray) -> Vector:
    """For finite values, the shortest decimal in (below, above], nearest the middle if several tie.

    With float32 input it is the cut rounded to float32 that lies in the interval.
    """
    low, high = below.astype(np.float64), above.astype(np.float64)
    middle = low / 2 + high / 2

    def inside(cuts: Vector) -> Mask:
        rounded = cuts.astype(below.dtype)
        return (below < rounded) & (rounded <= above)

    with np.errstate(all="ignore"):
        cuts = np.where((low < 0) & (high >= 0), 0.0, np.nan)
        # The interval holds at most one multiple of the power of ten just above its width.
        exponent = np.floor(np.log10(high - low)) + 1
        for finer, nudge in itertools.product(range(3), (0, 1)):
            pending = np.isnan(cuts)
            if not pending.any():
                break
            candidates = _multiple(middle, exponent - finer, nudge)
            cuts = np.where(pending & inside(candidates), candidates, cuts)
        # 500 is as short as 1000, and nearer the middle of (0, 1000].
        one_digit = _multiple(middle, np.floor(np.log10(np.abs(middle))), 0)
        cuts = np.where(inside(one_digit) & (np.abs(one_digit) >= 1) & (cuts != 0), one_digit, cuts)
        for index in np.flatnonzero(np.isnan(cuts)):
            cuts[index] = _by_digits(below[index], above[index], middle[index])
    return cuts + 0.0


def roundest_moments(below: np.ndarray, above: np.ndarray) -> Vector:
    """For seconds, the cut in (below, above] that is roundest on the clock, and nearest the middle."""
    cuts = shortest_decimals(below, above)
    for step in _CLOCK_STEPS:
        candidates = np.round((below / 2 + above / 2) / step) * step
        candidates = np.where(candidates <= below, candidates + step, candidates)
        cuts = np.where((below < candidates) & (candidates <= above), candidates + 0.0, cuts)
    return cuts


def digits(cut: float) -> float:
    """How much a reader has to take in: the significant digits, of which a last 5 counts half."""
    written = f"{abs(cut):.14e}".partition("e")[0].replace(".", "").rstrip("0")
    return max(1.0, len(written) - 0.5 * written.endswith("5"))


def _multiple(near: Vector, exponent: Vector, nudge: int) -> Vector:
    """The nearest multiple of 10**exponent, or the next; NaN where floats cannot make it exactly."""
    exact = np.abs(exponent) < len(_EXACT_POWERS)
    power = _EXACT_POWERS[np.where(exact, np.abs(exponent), 0).astype(np.intp)]
    count = np.floor(np.where(exponent < 0, near * power, near / power) + 0.5) + nudge
    multiple = np.where(exponent < 0, count / power, count * power)
    return np.where(exact & (np.abs(count) < 1e15), multiple, np.nan)


def _by_digits(below: np.floating, above: np.floating, middle: float) -> float:
    candidates = (float(f"{near:.{places}e}") for places in range(17) for near in (middle, float(above)))
    return next(cut for cut in candidates if below < type(below)(cut) <= above)
