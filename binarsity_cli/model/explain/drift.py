"""The result of `drift`, as tables and as a document."""

from dataclasses import dataclass

from binarsity_cli.model.explain.report_charts import bin_names
from binarsity_cli.model.explain.wording import Table, model_title, percent, shortened
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.drift import LARGE, MODERATE, Drift, Shift, Stability
from binarsity_cli.model.scoring.sizes import training_cases
from binarsity_cli.output.terminal import text_table


@dataclass(frozen=True)
class Report:
    template = "drift.html"
    limits = MODERATE, LARGE
    model: StepModel
    found: Drift

    def document(self) -> dict[str, object]:
        found = self.found
        groups = [{"value": label} | _stability(own, False) for label, own in found.segments.items()]
        return _stability(found.overall, True) | ({"by": found.by, "groups": groups} if found.by else {})

    def facts(self) -> dict[str, str]:
        rows = f"{self.found.overall.rows:,}, against {training_cases(self.model):,} in training"
        return {"model": model_title(self.model), "rows": rows}

    @property
    def shifts(self) -> list[Shift]:
        """The score, then the columns that moved most."""
        return sorted(
            self.found.overall.shifts, key=lambda shift: (shift.lines is not None, -shift.excess, -shift.psi)
        )

    def overview(self) -> Table:
        cells = []
        for own in self.shifts:
            at = int(own.parts.argmax())
            moved = [shortened(own.texts[at], 60), percent(own.expected[at]), percent(own.actual[at])]
            cells.append([title(own), f"{own.psi:.4f}", f"{own.excess:.4f}", own.verdict, *moved])
        return ["column", "PSI", "excess", "shift", "bin that moved most", "training", "now"], cells

    def segments(self) -> Table:
        cells = []
        for label, own in self.found.segments.items():
            worst = max(own.columns, key=lambda shift: (shift.excess, shift.psi), default=None)
            of_column = [worst.name, f"{worst.psi:.4f}"] if worst else ["", ""]
            score = f"{own.score.psi:.4f}" if own.score else ""
            excess = max((shift.excess for shift in own.shifts), default=0.0)
            cells.append([label, f"{own.rows:,}", score, *of_column, f"{excess:.4f}", own.verdict])
        return [
            str(self.found.by),
            "rows",
            "score PSI",
            "column that moved most",
            "PSI",
            "excess",
            "shift",
        ], cells

    def by_segment(self) -> dict[str, list[float]]:
        segments = self.found.segments.values()
        scores = [own.score.excess for own in segments if own.score]
        worst = [max((shift.excess for shift in own.columns), default=0.0) for own in segments]
        return ({"score": scores} if scores else {}) | {"the column that moved most": worst}

    @staticmethod
    def bin_names(shift: Shift) -> list[str]:
        names = bin_names(shift.lines.cases, shift.lines.private_levels) if shift.lines else shift.texts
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
        tables = zip((self.overview(), self.segments()), ("<>><<>>", "<>><>><"), strict=True)
        paragraphs = [text_table(header, cells, align) for (header, cells), align in tables if cells]
        return (
            "\n\n".join(["\n".join(f"{name:<6} {fact}" for name, fact in self.facts().items()), *paragraphs])
            + "\n"
        )


def title(shift: Shift) -> str:
    return shift.name if shift.lines else "(score)"


def held(shift: Shift) -> list[int]:
    """The bins that have rows on either side."""
    return (shift.expected + shift.actual).nonzero()[0].tolist()


def _stability(own: Stability, with_bins: bool) -> dict[str, object]:
    def described(shift: Shift) -> dict[str, object]:
        bins = [
            {"bin": shift.texts[at], "expected": shift.expected[at], "actual": shift.actual[at]}
            for at in (held(shift) if with_bins else ())
        ]
        return {"psi": shift.psi, "excess": shift.excess, "shift": shift.verdict} | (
            {"bins": bins} if with_bins else {}
        )

    columns = [{"column": shift.name} | described(shift) for shift in own.columns]
    return {"rows": own.rows, "score": own.score and described(own.score), "columns": columns}
