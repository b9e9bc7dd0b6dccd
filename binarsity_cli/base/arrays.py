"""Names for the array types."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
"""Of any shape."""
Vector = NDArray[np.float64]
Matrix = NDArray[np.float64]
Indices = NDArray[np.integer]
Mask = NDArray[np.bool_]
BinCodes = NDArray[np.integer]
Keys = NDArray[np.uint64]
"""Hashes, which are equal where what they stand for is."""

EPSILON = float(np.finfo(np.float64).eps)
TINY = float(np.finfo(np.float64).tiny)
