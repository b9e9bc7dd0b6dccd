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

    This is dynamic programming on a tree (Johnson 2013; Kolmogorov, Pock and Rolinek 2016). Let C_k(t) be the
    least cost of the bins from k on, given t[k] = t. Its derivative D_k is piecewise linear and increasing:

        D_k(t) = t - values[k] + clip(D_(k+1)(t), -weights[k+1], weights[k+1]),

    without the last term for the last bin. Each leaf adds clip(t - its value, -its weight, its weight) to
    D_0. Going backward gives the points low_k and high_k at which D_k is -weights[k] and +weights[k]. Then

        t[k] = clip(t[k-1], low_k, high_k),    from t[-1] = 0.
    """
    # The clipped terms of D_k: they bend at the knots, and are -limit before them all and +limit after.
    knots: deque[Knot] = deque()
    limit = 0.0
    bounds = []
    for position in range(len(values) - 1, -1, -1):
        value, weight = values[position], weights[position]
        if position == 0 and leaf_values:
            for leaf, leaf_weight in zip(leaf_values, leaf_weights, strict=True):
                knots.append((leaf - leaf_weight, 1.0, leaf_weight - leaf))
                knots.append((leaf + leaf_weight, -1.0, leaf_weight + leaf))
                limit += leaf_weight
            knots = deque(sorted(knots, key=lambda knot: knot[0]))

        # Walk in from each end to the linear piece on which D_k crosses the weight. The rest is clipped.
        left_slope, left_intercept = 1.0, -value - limit
        while knots and left_slope * knots[0][0] + left_intercept < -weight:
            _, slope_change, intercept_change = knots.popleft()
            left_slope += slope_change
            left_intercept += intercept_change
        right_slope, right_intercept = 1.0, limit - value
        while knots and right_slope * knots[-1][0] + right_intercept > weight:
            _, slope_change, intercept_change = knots.pop()
            right_slope -= slope_change
            right_intercept -= intercept_change
        low, high = (-weight - left_intercept) / left_slope, (weight - right_intercept) / right_slope
        if weight > 0:
            knots.appendleft((low, left_slope, left_intercept + weight))
            knots.append((high, -right_slope, weight - right_intercept))
        else:
            knots.clear()
        bounds.append((low, high))
        limit = weight

    result, previous = [], 0.0
    for low, high in reversed(bounds):
        previous = min(max(previous, low), high)
        result.append(previous)
    for leaf, leaf_weight in zip(leaf_values, leaf_weights, strict=True):
        result.append(min(max(result[0], leaf - leaf_weight), leaf + leaf_weight))
    return result
