"""The largest squared error of a set of nodes over all g of unit norm, each with its optimal weights.

That error is a quadratic form in g's coefficients on the eigenfunctions, so its supremum is the form's top
eigenvalue, which Lanczos iteration finds. For k nodes it is at least sigma_(k+1).
"""

import numpy as np
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from binarsity_cli.kernel_quadrature.design import ACCURATE, NodeDesign
from binarsity_cli.kernel_quadrature.estimate import SquaredError
from binarsity_cli.kernel_quadrature.systems import MAX_ENTRIES, FeatureSystem, GramSystem
from binarsity_cli.kernel_quadrature.targets import SeriesWeight


def supremum_error(design: NodeDesign) -> SquaredError:
    k = len(design.gram.nodes)
    eigenvalues = design.space.eigenvalues(min(16 * k + 1024, MAX_ENTRIES // k))
    count = max(k + 8, int(np.count_nonzero(eigenvalues > 1e-10 * eigenvalues[k])))
    error = _top_error(design.gram, count, eigenvalues[k])
    truncation = eigenvalues[min(count, len(eigenvalues) - 1)]
    if error.upper - truncation > (1 + ACCURATE) * error.computed and design.features:
        finer = _top_error(design.features, min(count, design.features.count), eigenvalues[k])
        return min(error, finer, key=lambda candidate: candidate.upper)
    return error


def _top_error(system: GramSystem | FeatureSystem, count: int, lower_bound: float) -> SquaredError:
    """The top eigenvalue over `count` eigenfunctions; the others add at most the next eigenvalue."""
    eigenvalues = system.space.eigenvalues(count + 1)
    largest = float(eigenvalues[0])  # the error of zero weights
    apply = system.error_operator(count)
    # ARPACK's stopping rule turns absolute for tiny eigenvalues.
    scale = max(lower_bound, 1e-32 * largest)
    operator = LinearOperator((count, count), matvec=lambda g: apply(g) / scale, dtype=np.float64)
    start = np.random.default_rng(0).normal(size=count)
    try:
        top, worst = eigsh(operator, k=1, which="LA", v0=start, tol=1e-9, maxiter=100)
    except ArpackError:
        return SquaredError(float(lower_bound), largest)
    _, error, upper = system.fit(SeriesWeight(system.space, worst[:, 0]))
    bound = min(max(upper[0], top[0] * scale) + eigenvalues[-1], largest)
    return SquaredError(float(min(error[0], bound)), float(bound))
