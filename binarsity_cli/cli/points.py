"""The flags that turn a logistic model into a scorecard."""

from typing import Annotated, Any

from binarsity_cli.cli.groups import Group
from binarsity_cli.cli.options import Panel

_CARD = Panel("Scorecard")


def _points_options(
    points: Annotated[float | None, _CARD("N", "Add whole points: this many at --odds, such as 600.")] = None,
    odds: Annotated[float | None, _CARD("N", "Odds to 1 against the positive label.", default="50")] = None,
    pdo: Annotated[float | None, _CARD("N", "Points that double those odds.", default="20")] = None,
    reasons: Annotated[int | None, _CARD("N", "Name the N columns that lose most points.")] = None,
) -> dict[str, Any]:
    return {"points": points, "odds": odds, "pdo": pdo, "reasons": reasons}


PointsOptions = Annotated[dict[str, Any], Group(_points_options)]
"""By the names of the functions' arguments."""
