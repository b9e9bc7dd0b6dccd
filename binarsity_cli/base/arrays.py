"""Names for the array types of the step models."""

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Matrix = NDArray[np.float64]
Indices = NDArray[np.integer]
Mask = NDArray[np.bool_]
BinCodes = NDArray[np.integer]
