"""The result of `drift`, as tables and as a document."""

from dataclasses import dataclass

from binarsity_cli.model.explain.report_charts import bin_names
from binarsity_cli.model.explain.wording import Table, model_title, percent, shortened
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.drift import Drift, Shift, Stability
from binarsity_cli.output.terminal import text_table

MODERATE, LARGE = 0.1, 0.25
"""The customary thresholds."""


@dataclass(frozen=True)
class Report:
    template = "drift.html"
    model: StepModel
    found: Drift

    def document(self) -> dict[str, object]:
        found = self.found
        groups = [{"value": label} | _stability(own, False) for label, own in found.segments.items()]
        return _stability(found.overall, True) | ({"by": found.by, "groups": groups} if found.by else {})

    def facts(self) -> dict[str, str]:
        rows = f"{self.found.overall.rows:,}, against {self.model.fit.rows:,} in training"
        return {"model": model_title(self.model), "rows": rows}

    @property
    def shifts(self) -> list[Shift]:
        """The score, then the columns that moved most."""
        return sorted(self.found.overall.shifts, key=lambda own: (own.lines is not None, -own.psi))

    def overview(self) -> Table:
        cells = []
        for own in self.shifts:
            at = int(own.parts.argmax())
            moved = [shortened(own.texts[at], 60), percent(own.expected[at]), percent(own.actual[at])]
            cells.append([title(own), f"{own.psi:.4f}", verdict(own), *moved])
        return ["column", "PSI", "shift", "bin that moved most", "training", "now"], cells

    def segments(self) -> Table:
        cells = []
        for label, own in self.found.segments.items():
            worst = max(own.columns, key=lambda shift: shift.psi, default=None)
            of_column = [worst.name, f"{worst.psi:.4f}"] if worst else ["", ""]
            score = f"{own.score.psi:.4f}" if own.score else ""
            cells.append([label, f"{own.rows:,}", score, *of_column, verdict(*own.shifts)])
        return [str(self.found.by), "rows", "score PSI", "column that moved most", "PSI", "shift"], cells

    def by_segment(self) -> dict[str, list[float]]:
        segments = self.found.segments.values()
        scores = [own.score.psi for own in segments if own.score]
        worst = [max((shift.psi for shift in own.columns), default=0.0) for own in segments]
        return ({"score": scores} if scores else {}) | {"the column that moved most": worst}

    @staticmethod
    def bin_names(shift: Shift) -> list[str]:
        names = bin_names(shift.lines.cases) if shift.lines else shift.texts
        return [names[at] for at in held(shift)]

    @staticmethod
    def bins(shift: Shift) -> Table:
        cells = [
            [
                shift.texts[at],
                percent(shift.expected[at]),
                percent(shift.actual[at]),
                f"{shift.parts[at]:.4f}",
            ]
            for at in held(shift)
        ]
        return ["bin", "training", "now", "PSI"], cells

    def text(self) -> str:
        tables = zip((self.overview(), self.segments()), ("<><<>>", "<>><><"), strict=True)
        paragraphs = [text_table(header, cells, align) for (header, cells), align in tables if cells]
        return (
            "\n\n".join(["\n".join(f"{name:<6} {fact}" for name, fact in self.facts().items()), *paragraphs])
            + "\n"
        )


def title(shift: Shift) -> str:
    return shift.name if shift.lines else "(score)"


def verdict(*shifts: Shift) -> str:
    """On the largest of them that chance does not explain."""
    psi = max((own.psi for own in shifts if own.is_clear), default=0.0)
    if psi > MODERATE:
        return "large" if psi > LARGE else "moderate"
    return "unclear" if any(own.psi > MODERATE for own in shifts) else "small"


def held(shift: Shift) -> list[int]:
    """The bins that have rows on either side."""
    return (shift.expected + shift.actual).nonzero()[0].tolist()


def _stability(own: Stability, with_bins: bool) -> dict[str, object]:
    def described(shift: Shift) -> dict[str, object]:
        bins = [
            {"bin": shift.texts[at], "expected": shift.expected[at], "actual": shift.actual[at]}
            for at in (held(shift) if with_bins else ())
        ]
        return {"psi": shift.psi} | ({"bins": bins} if with_bins else {})

    columns = [{"column": shift.name} | described(shift) for shift in own.columns]
    return {"rows": own.rows, "score": own.score and described(own.score), "columns": columns}
