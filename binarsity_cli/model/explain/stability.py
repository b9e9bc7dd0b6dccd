"""What a bootstrap found, in words and small tables."""

import numpy as np

from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.ramps import RampsTerm
from binarsity_cli.model.fitted.stability import STABLE, CutStability
from binarsity_cli.model.fitted.term import Term

BANDS = (
    "The grey bands hold the effects of 95% of the resamples. They show the spread of the fit, and are no "
    "confidence intervals: a fit that chooses and shrinks its effects is biased."
)
BANDS_ALONG_RAMPS = (
    "Each flat piece of a band is for the mean effect of the rows there, so a ramp may leave it at its ends."
)
CUT_HEADER = "cut", "the effect", "found in", "may lie from", "to"


def facts(model: StepModel) -> dict[str, str]:
    if model.bootstrap is None:
        return {}
    fewest, most = model.bootstrap.steps
    fact = f"{model.bootstrap.resamples:,} resamples, 95% of them with {fewest:,.0f} to {most:,.0f} steps"
    by_term = ((term, model.stability_of(term)) for term in model.terms)
    cuts = [cut for term, found in by_term if found for cut in found.cuts if _change_at(term, cut) == "jumps"]
    if cuts:
        n_stable = sum(cut.found >= STABLE for cut in cuts)
        fact += f"; {n_stable:,} of {len(cuts):,} jumps stable (found in at least {STABLE:.0%})"
    return {"bootstrap": fact}


def share_kept(model: StepModel, term: Term) -> str:
    stability = model.stability_of(term)
    return "" if stability is None else f"{stability.kept:.0%}"


def cut_lines(model: StepModel, term: Term) -> list[list[str]]:
    """Under `CUT_HEADER`."""
    stability = model.stability_of(term)
    if stability is None:
        return []
    lines = []
    for cut in stability.cuts:
        bounds = [shown(term, bound) for bound in cut.interval] if cut.interval else ["", ""]
        lines.append([shown(term, cut.cut), _change_at(term, cut), f"{cut.found:.0%}", *bounds])
    return lines


def shown(term: Term, place: float | str) -> str:
    return place if isinstance(place, str) else term.columns[0].spec.show(place)


def _change_at(term: Term, cut: CutStability) -> str:
    if not isinstance(term, RampsTerm):
        return "jumps"
    before = int(np.searchsorted(term.knots[1:-1], cut.cut))
    is_unbroken = np.array_equal(term.end_effects[before : before + 1], term.effects[before + 1 : before + 2])
    return "bends" if is_unbroken else "jumps"
