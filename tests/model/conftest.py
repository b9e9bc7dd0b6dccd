import numpy as np
import pytest

from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals, Levels, sorted_levels
from binarsity_cli.model.families import family_named
from binarsity_cli.model.fitted.levels import LevelsTerm
from binarsity_cli.model.fitted.model import FitRecord, StepModel
from binarsity_cli.model.fitted.ramps import with_ramps
from binarsity_cli.model.fitted.rules import SavedCondition, SavedRule, SavedRules
from binarsity_cli.model.fitted.steps import Histogram, StepsTerm
from binarsity_cli.model.outcomes import Target
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.tables.columns import ColumnSpec


class Build:
    """Models made directly, with a different random effect in every bin."""

    def __init__(self):
        self.random = np.random.default_rng(0)

    def steps(self, name, cuts, kind="number", specials=(), has_missing=True, **reading):
        bins = Intervals(np.array(cuts, float), tuple(map(float, specials)), has_missing)
        column, rows = BinnedColumn(ColumnSpec(name, kind, **reading), bins), np.arange(1.0, bins.size + 1)
        return StepsTerm(
            column, self.random.normal(size=bins.size), rows, Histogram(bins.cuts, rows[: len(cuts) + 1])
        )

    def ramps(self, name, knots, *arguments, **settings):
        """It jumps at every cut, and its second interval is flat."""
        steps = self.steps(name, knots[1:-1], *arguments, **settings)
        ends = self.random.normal(size=len(knots) - 1)
        ends[1:2] = steps.effects[1 : len(ends)][:1]
        return with_ramps(steps, ends, (knots[0], knots[-1]))

    def levels(self, name, levels, has_missing=True, **reading):
        bins = Levels(tuple(sorted_levels(levels)), has_missing)
        column = BinnedColumn(ColumnSpec(name, "text", **reading), bins)
        return LevelsTerm(column, self.random.normal(size=bins.size), np.arange(1.0, bins.size + 1))

    def rules(self, terms, *rules):
        """Each rule has, for each term's column, the fields of a condition."""
        specs = [term.column.spec for term in terms]
        saved = [
            SavedRule(
                [SavedCondition(s.name, **own) for s, own in zip(specs, rule, strict=True)], effect, 1, 0.1
            )
            for rule, effect in zip(rules, self.random.normal(size=len(rules)).tolist(), strict=True)
        ]
        special = tuple(getattr(term.column.bins, "specials", ()) for term in terms)
        return SavedRules(columns=specs, special=special, importance=0.3, rules=saved).term()

    def model(self, *terms, family="gaussian", intercept=0.25, target="y", dropped=(), exposure=None):
        record = FitRecord(
            0.1, "given", 1.0, True, 1, Certificate("kkt", 0, 1), 1, "centered", "newton", 8, 0, 9, 0, 0
        )
        labels = ("1", "0") if family == "logistic" else ()
        outcome = Target(ColumnSpec(target, "number"), *labels)
        exposure = exposure and ColumnSpec(exposure, "number")
        return StepModel(
            family_named(family), outcome, intercept, terms, record, None, dropped, None, exposure
        )


@pytest.fixture
def build():
    return Build()


@pytest.fixture
def awkward():
    """Texts that mean something to SQL, HTML or a spreadsheet."""
    return [
        "it's",
        'say "hi"',
        "</script><script>document.title='ran'</script>",
        "x'); DROP TABLE data; --",
        "=1+1",
        "+1-2",
        "-a",
        "@SUM(A1)",
        "a;=2+2",
        "'=quoted",
        "*/ /* ? $1 :name {0} %s \\",
        "two\n=lines",
        "Zürich & <b>東京</b>",
    ]
