"""Figures that the two talks and their authors published.

The column selection medians are of the result files in CSSPy (Belhadji, Bardenet and Chainais; MIT licence).
"""

BINARIZED = [[1, 0, 0], [0, 0, 1], [0, 1, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
EXAMPLE = [0.5, 9, 3, -2, 4, 11]
BLOCK_SIZES = [8, 6, 5, 8]
BINARSITY = 7

DRAWS, BOOSTED_ENTRIES = 50, 20
"""A plain median is of 50 draws; a boosted one is of 20 entries, each the best of 50 draws."""

MEDIANS = {
    "basehock": {
        "volume": (1.150644, 1.093253),
        "dpp": (1.077379, 1.041807),
        "top-leverage": (1.061238, 1.061238),
        "pivoted-qr": (1.053360, 1.053360),
        "double-phase": (1.059292, 1.031967),
    },
    "colon": {
        "volume": (1.276366, 1.221925),
        "dpp": (1.254052, 1.207877),
        "top-leverage": (1.343066, 1.343066),
        "pivoted-qr": (1.276793, 1.276793),
        "double-phase": (1.209726, 1.179625),
    },
}
"""Plain and boosted, of the unsquared Frobenius ratio at k = 10."""

TOY = {4: (4.00, 1.18, 1.18), 10: (4.00, 2.21, 2.24), 20: (4.00, 3.98, 4.00)}
"""By p, for k = 3: volume sampling, the projection DPP and bound (12), to two decimals."""
