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
    result: Drift

    def document(self) -> dict[str, object]:
        drift = self.result
        groups = [
            {"value": label} | _stability(stability, False) for label, stability in drift.segments.items()
        ]
        return _stability(drift.overall, True) | ({"by": drift.by, "groups": groups} if drift.by else {})

    def facts(self) -> dict[str, str]:
        rows = f"{self.result.overall.rows:,}, against {training_cases(self.model):,} in training"
        return {"model": model_title(self.model), "rows": rows}

    @property
    def shifts(self) -> list[Shift]:
        """The score, then the columns that moved most."""
        return sorted(
            self.result.overall.shifts, key=lambda shift: (shift.bins is not None, -shift.excess, -shift.psi)
        )

    def overview(self) -> Table:
        cells = []
        for shift in self.shifts:
            most = int(shift.parts.argmax())
            moved = [
                shortened(shift.texts[most], 60),
                percent(shift.expected[most]),
                percent(shift.actual[most]),
            ]
            cells.append([title(shift), f"{shift.psi:.4f}", f"{shift.excess:.4f}", shift.verdict, *moved])
        return ["column", "PSI", "excess", "shift", "bin that moved most", "training", "now"], cells

    def segments(self) -> Table:
        cells = []
        for label, stability in self.result.segments.items():
            worst = max(stability.columns, key=lambda shift: (shift.excess, shift.psi), default=None)
            of_column = [worst.name, f"{worst.psi:.4f}"] if worst else ["", ""]
            score = f"{stability.score.psi:.4f}" if stability.score else ""
            excess = max((shift.excess for shift in stability.shifts), default=0.0)
            cells.append(
                [label, f"{stability.rows:,}", score, *of_column, f"{excess:.4f}", stability.verdict]
            )
        return [
            str(self.result.by),
            "rows",
            "score PSI",
            "column that moved most",
            "PSI",
            "excess",
            "shift",
        ], cells

    def by_segment(self) -> dict[str, list[float]]:
        segments = self.result.segments.values()
        scores = [stability.score.excess for stability in segments if stability.score]
        worst = [max((shift.excess for shift in stability.columns), default=0.0) for stability in segments]
        return ({"score": scores} if scores else {}) | {"the column that moved most": worst}

    @staticmethod
    def bin_names(shift: Shift) -> list[str]:
        names = bin_names(shift.bins.cases, shift.bins.private_levels) if shift.bins else shift.texts
        return [names[position] for position in held(shift)]

    @staticmethod
    def bins(shift: Shift) -> Table:
        cells = [
            [
                shift.texts[position],
                percent(shift.expected[position]),
                percent(shift.actual[position]),
                f"{shift.parts[position]:.4f}",
            ]
            for position in held(shift)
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
    return shift.name if shift.bins else "(score)"


def held(shift: Shift) -> list[int]:
    """The bins that have rows on either side."""
    return (shift.expected + shift.actual).nonzero()[0].tolist()


def _stability(stability: Stability, with_bins: bool) -> dict[str, object]:
    def described(shift: Shift) -> dict[str, object]:
        bins = [
            {
                "bin": shift.texts[position],
                "expected": shift.expected[position],
                "actual": shift.actual[position],
            }
            for position in (held(shift) if with_bins else ())
        ]
        return {"psi": shift.psi, "excess": shift.excess, "shift": shift.verdict} | (
            {"bins": bins} if with_bins else {}
        )

    columns = [{"column": shift.name} | described(shift) for shift in stability.columns]
    return {
        "rows": stability.rows,
        "score": stability.score and described(stability.score),
        "columns": columns,
    }
