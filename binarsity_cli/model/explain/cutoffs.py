"""A scorecard's cut-offs and swap sets, as tables, as series for charts and as a document."""

import math
from dataclasses import asdict, dataclass

from binarsity_cli.model.explain.wording import Table, decimals, shortened
from binarsity_cli.model.scoring.cutoffs import Cutoff
from binarsity_cli.model.scoring.points import Scale
from binarsity_cli.model.scoring.tallies import Tally


@dataclass(frozen=True)
class CutoffReport:
    cutoffs: list[Cutoff]
    scale: Scale
    against: str | None

    def document(self) -> dict[str, object]:
        return {"scale": asdict(self.scale), "cutoffs": list(map(self._record, self.cutoffs))}

    def _record(self, cutoff: Cutoff) -> dict[str, object]:
        record = {
            "points": cutoff.points,
            "approved": self._share(cutoff.approved),
            **_outcomes(cutoff.approved),
            "bad_declined": self._bad_declined(cutoff),
            "band": self._cases(cutoff.band),
        }
        if cutoff.swap:
            record["swap"] = {
                "in": self._cases(cutoff.swap.swapped_in),
                "out": self._cases(cutoff.swap.swapped_out),
                "incumbent_bad_rate": _bad_rate(cutoff.swap.incumbent),
            }
        return record

    def _cases(self, tally: Tally | None) -> dict[str, object]:
        return {"share": self._share(tally), **_outcomes(tally)}

    def _share(self, tally: Tally | None) -> float:
        return tally.weight / self.cutoffs[0].approved.weight if tally else 0.0

    def _bad_declined(self, cutoff: Cutoff) -> float | None:
        """The share of all bad cases."""
        everyone = self.cutoffs[0].approved.observed
        if not everyone > 0:
            return None
        return max(1 - self._share(cutoff.approved) * cutoff.approved.observed / everyone, 0.0)

    @property
    def scale_text(self) -> str:
        scale = self.scale
        return f"{scale.points:g} points at odds of {scale.odds:g} to 1; {scale.pdo:g} more double those odds"

    @property
    def band_names(self) -> list[str]:
        return [str(cutoff.points) for cutoff in self.cutoffs]

    def table(self) -> Table:
        header = ["cut-off", "approved", "bad rate", "95% interval", "predicted", "bad declined"]
        cells = [
            [
                str(cutoff.points),
                _percent(self._share(cutoff.approved)),
                self._rate(cutoff.approved.observed),
                self._interval(cutoff.approved),
                self._rate(cutoff.approved.predicted),
                _percent(self._bad_declined(cutoff)),
                f"{cutoff.band.rows:,}",
                self._rate(cutoff.band.observed),
            ]
            for cutoff in self.cutoffs
        ]
        return [*header, "rows in band", "its bad rate"], cells

    def swaps(self) -> Table:
        """Without the lowest cut-off, at which both approve everyone."""
        header = ["cut-off", "approved", "bad rate", f"with {shortened(str(self.against), 30)}", "swapped"]
        cells = [
            [
                str(cutoff.points),
                _percent(self._share(cutoff.approved)),
                self._rate(cutoff.approved.observed),
                self._rate(cutoff.swap.incumbent.observed),
                _percent(self._share(cutoff.swap.swapped_in)),
                self._rate(_bad_rate(cutoff.swap.swapped_in)),
                self._rate(_bad_rate(cutoff.swap.swapped_out)),
            ]
            for cutoff in self.cutoffs[1:]
            if cutoff.swap
        ]
        return [*header, "bad rate swapped in", "swapped out"], cells

    def tradeoff(self) -> tuple[list[float], dict[str, list[float]], list[int]]:
        """The percentage approved, the bad percentage under the model and any incumbent, and the points."""
        rates = {"model": [100 * cutoff.approved.observed for cutoff in self.cutoffs]}
        if self.against:
            rates["incumbent"] = [
                100 * cutoff.swap.incumbent.observed for cutoff in self.cutoffs if cutoff.swap
            ]
        approved = [100 * self._share(cutoff.approved) for cutoff in self.cutoffs]
        return approved, rates, [cutoff.points for cutoff in self.cutoffs]

    def swap_rates(self) -> tuple[list[str], dict[str, list[float | None]]]:
        swaps = [cutoff.swap for cutoff in self.cutoffs[1:] if cutoff.swap]
        return self.band_names[1:], {
            "swapped in": [_bad_rate(swap.swapped_in) for swap in swaps],
            "swapped out": [_bad_rate(swap.swapped_out) for swap in swaps],
        }

    def _rate(self, rate: float | None) -> str:
        """With the decimals that give the whole table's bad rate three digits."""
        overall = _bad_rate(self.cutoffs[0].approved)
        return _percent(rate, max(decimals([overall and 100 * overall], 3), 1))

    def _interval(self, tally: Tally) -> str:
        return " to ".join(map(self._rate, tally.interval or ()))


def _outcomes(tally: Tally | None) -> dict[str, object]:
    return {
        "rows": tally.rows if tally else 0,
        "bad_rate": _bad_rate(tally),
        "interval": tally.interval if tally else None,
        "predicted": tally.predicted if tally else None,
    }


def _bad_rate(tally: Tally | None) -> float | None:
    return None if tally is None or math.isnan(tally.observed) else tally.observed


def _percent(share: float | None, places: int = 1) -> str:
    return "" if share is None or math.isnan(share) else f"{share:.{places}%}"
