"""Counterexamples to claims of the talk on column selection, all on one small matrix."""

import numpy as np
import scipy.linalg

from binarsity_cli.oracle.verdicts import Erratum, certain

_X = np.array([[2, 1, 0, 1, -1], [0, 3, 1, 0, 1], [1, 0, 2, -1, 0], [1, 1, 0, 0, 2]], dtype=float)
_K = 2


def column_errata() -> list[Erratum]:
    left, values, rows = np.linalg.svd(_X)
    right, subset, larger = rows.T, [0, 1], [0, 1, 2]
    fitted = _X[:, larger] @ np.linalg.lstsq(_X[:, larger], _X)[0]
    cosines = float(np.prod(np.cos(scipy.linalg.subspace_angles(_X[:, subset], left[:, :_K])) ** 2))
    determinant = float(np.linalg.det(right[subset, :_K]) ** 2)
    printed_kernel = right[subset] @ right[subset].T
    return [
        Erratum(
            certain(
                "(1), left side",
                "the best rank-k error <= the error of any subset",
                float(np.sum(values[_K:] ** 2)),
                float(np.sum((_X - fitted) ** 2)),
                X=_X,
                k=_K,
                S=larger,
            ),
            "It needs a subset of at most k columns, which (3) and (4) do not give.",
        ),
        Erratum(
            certain(
                "(9)",
                "V[T,:] V[T,:]' is a kernel on the columns, so d <= its size",
                _X.shape[1],
                len(printed_kernel),
                X=_X,
                T=subset,
            ),
            "That product is the k x k identity. The kernel is V[:,T] V[:,T]'.",
        ),
        Erratum(
            certain(
                "(14) in R^N",
                "with the angles between the column spaces in R^N, |prod cos^2 - det(V_k[S])^2| <= 1e-9",
                abs(cosines - determinant),
                1e-9,
                X=_X,
                k=_K,
                S=subset,
                product=cosines,
                squared_determinant=determinant,
            ),
            "The angles are those in R^d, between the axes of S and the span of V_k.",
        ),
    ]
