"""Random numbers that depend on a seed and a key alone, so that any process can draw any row's."""

from collections.abc import Iterable

import numpy as np

from binarsity_cli.base.arrays import Indices, Keys, Vector

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def keyed_uniform(keys: Indices, seed: int, stream: int) -> Vector:
    """One number in [0, 1) for each key; the streams of a seed are independent."""
    salt = np.random.SeedSequence([seed, stream]).generate_state(1, np.uint64)
    return (_mix(keys.astype(np.uint64) * _GOLDEN + salt) >> np.uint64(11)) * 2.0**-53


def combined_keys(columns: Iterable[Keys], start: Keys | None = None) -> Keys:
    """One key for each row, from its keys in these columns. `start` is that of earlier columns."""
    keys = np.zeros(1, np.uint64) if start is None else start
    for column in columns:
        keys = _mix(keys * _GOLDEN + column + _GOLDEN)
    return keys


def _mix(state: Keys) -> Keys:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))
