"""The errors of each method's draws, and the bounds that theory puts on them, as records of the report."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from binarsity_cli.subset.bounds import method_bounds
from binarsity_cli.subset.comparison import Comparison, Draw

EXACT = "The rank is exactly k, so the best error is zero and the ratios are undefined; see the residuals."


def measures(draw: Draw) -> dict[str, float | None]:
    errors = {"frobenius": draw.frobenius, "spectral": draw.spectral}
    return {
        "distinct_columns": len(draw.indices),
        **{f"{norm}_ratio": error.ratio if error else None for norm, error in errors.items()},
        **{f"{norm}_residual": error.residual if error else None for norm, error in errors.items()},
    }


def distributions(draws: Sequence[Draw]) -> dict[str, Any]:
    rows = [measures(draw) for draw in draws]
    return {"draws": len(draws)} | {key: _spread([row[key] for row in rows]) for key in rows[0]}


def _spread(values: list[Any]) -> dict[str, float] | None:
    if None in values:
        return None
    quantiles = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
    return dict(zip(("min", "q1", "median", "q3", "max"), quantiles, strict=True)) | {"mean": np.mean(values)}


def bound_records(comparison: Comparison) -> list[dict[str, Any]]:
    options = comparison.options
    if options.constraints:
        return []

    return [
        {
            "method": name,
            **asdict(bound),
            "observed": bound.observed([getattr(draw, bound.norm).ratio ** 2 for draw in draws]),
        }
        for name, draws in comparison.by_method.items()
        for bound in method_bounds(
            name, comparison.spectrum, options.samples or options.k, options.effective_sparsity
        )
    ]
