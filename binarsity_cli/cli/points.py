"""The flags that turn a logistic model into a scorecard."""

from typing import Annotated, Any

from binarsity_cli.cli.groups import Group
from binarsity_cli.cli.options import Panel

SCORECARD = Panel("Scorecard")
OddsOption = Annotated[float | None, SCORECARD("N", "Odds to 1 against the positive label.", default="50")]
PdoOption = Annotated[float | None, SCORECARD("N", "Points that double those odds.", default="20")]


def _points_options(
    points: Annotated[
        float | None, SCORECARD("N", "Add whole points: this many at --odds, such as 600.")
    ] = None,
    odds: OddsOption = None,
    pdo: PdoOption = None,
    reasons: Annotated[int | None, SCORECARD("N", "Name the N columns that lose most points.")] = None,
) -> dict[str, Any]:
    return {"points": points, "odds": odds, "pdo": pdo, "reasons": reasons}


PointsOptions = Annotated[dict[str, Any], Group(_points_options)]
"""By the names of the functions' arguments."""
