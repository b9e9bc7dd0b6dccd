"""The exact proximal operator of one column's penalty."""

from collections import deque
from collections.abc import Sequence

Knot = tuple[float, float, float]
"""Where a piecewise linear function bends, and the changes there of its slope and its intercept."""


def chain_prox(
    values: Sequence[float],
    weights: Sequence[float],
    leaf_values: Sequence[float] = (),
    leaf_weights: Sequence[float] = (),
) -> list[float]:
    """Minimise |t - values|^2 / 2 + weights[0] |t[0]| + sum of weights[k] |t[k] - t[k-1]|.

    Each leaf is one more coordinate, after the chain in the result, that pays weight * |leaf - t[0]|.

    This is dynamic programming on a tree (Johnson 2013; Kolmogorov, Pock and Rolinek 2016). Going from the
    last bin to the first, the derivative of the best cost of the bins seen so far is piecewise linear in the
    current bin's value. Where it equals minus and plus the bin's weight are the bounds to which the bin clips
    the value of the one before it.
    """
    knots: deque[Knot] = deque()
    bounds = []
    tail = 0.0
    for position in range(len(values) - 1, -1, -1):
        value, weight = values[position], weights[position]
        if position == 0 and leaf_values:
            for leaf, reach in zip(leaf_values, leaf_weights, strict=True):
                knots += [(leaf - reach, 1.0, reach - leaf), (leaf + reach, -1.0, reach + leaf)]
                tail += reach
            knots = deque(sorted(knots, key=lambda knot: knot[0]))
        left_slope, left = 1.0, -value - tail
        while knots and left_slope * knots[0][0] + left < -weight:
            _, slope_change, change = knots.popleft()
            left_slope += slope_change
            left += change
        right_slope, right = 1.0, tail - value
        while knots and right_slope * knots[-1][0] + right > weight:
            _, slope_change, change = knots.pop()
            right_slope -= slope_change
            right -= change
        low, high = (-weight - left) / left_slope, (weight - right) / right_slope
        if weight > 0:
            knots.appendleft((low, left_slope, left + weight))
            knots.append((high, -right_slope, weight - right))
        else:
            knots.clear()
        bounds.append((low, high))
        tail = weight
    result, level = [], 0.0
    for low, high in reversed(bounds):
        level = min(max(level, low), high)
        result.append(level)
    for leaf, reach in zip(leaf_values, leaf_weights, strict=True):
        result.append(min(max(result[0], leaf - reach), leaf + reach))
    return result
