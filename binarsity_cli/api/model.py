"""`Model` and `load`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np

from binarsity_cli.api.conventions import FilePath, Reading, public
from binarsity_cli.api.drift import drift
from binarsity_cli.api.evaluate import evaluate
from binarsity_cli.api.explain import explain
from binarsity_cli.api.fitted import FittedModel, Horizon
from binarsity_cli.api.frames import data_frame
from binarsity_cli.api.inputs import Column, Data, Names, texts
from binarsity_cli.api.predict import linear_scores, predictions, scored_frame
from binarsity_cli.api.reports import embedded_page
from binarsity_cli.api.roles import with_roles
from binarsity_cli.base.errors import InputError
from binarsity_cli.model.explain.bin_table import bin_records, field_names
from binarsity_cli.model.explain.summary import fit_summary
from binarsity_cli.model.explain.view import View
from binarsity_cli.model.explain.wording import model_title
from binarsity_cli.model.fitted.model_file import model_bytes
from binarsity_cli.output.files import atomic_file

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure


class Model(FittedModel):
    """A fitted model. `fit` and `load` make one.

    `data` is a table, the path of one, a record (a dict of one row's values), or a list of records. Columns
    are found by name, and those of an array are x0, x1, ... A notebook shows the model's page.
    """

    evaluate = evaluate
    drift = drift
    explain = explain

    def __repr__(self) -> str:
        return f"<Model {model_title(self.fitted)}; columns kept: {len(self.fitted.features):,}>"

    def _repr_html_(self) -> str:
        return embedded_page(str(explain(self, "html")))

    @property
    def columns(self) -> list[str]:
        """The columns that `predict` reads. Only the exposure may be absent."""
        return [spec.name for spec in self.fitted.specs]

    @property
    def converged(self) -> bool:
        """Whether the solver met its tolerance. If not, the command `fit` exits with status 1."""
        return self.fitted.fit.converged

    def summary(self) -> str:
        """The few lines that the command `fit` prints."""
        return fit_summary(self.fitted)

    @public
    def predict(self, data: Data, *, exposure: Column = None, **reading: Unpack[Reading]) -> np.ndarray:
        """Each row's mean, probability of the positive label, hazard ratio, or likeliest label.

        `exposure` gives one value, or one for each row, in place of the column that the model names.
        Without either, the prediction is the rate for one unit of exposure.
        """
        return predictions(
            self.scorer(), with_roles(self.fitted, data, exposure=exposure), reading, or_rate=True
        )

    @public
    def score(
        self,
        data: Data,
        *,
        points: float | None = None,
        odds: float | None = None,
        pdo: float | None = None,
        reasons: int | None = None,
        contributions: bool = False,
        keep: Names = (),
        horizon: Horizon | None = None,
        interval: float | None = None,
        exposure: Column = None,
        **reading: Unpack[Reading],
    ) -> pandas.DataFrame:
        """The table that the command `predict` writes.

        Args:
            data: A table, the path of one, a record, or a list of records.
            points: Add whole points: this many at `odds`, such as 600.
            odds: Odds to 1 against the positive label; 50 by default.
            pdo: Points that double those odds; 20 by default.
            reasons: Name this many columns that lose most points.
            contributions: Add the intercept and each column's effect.
            keep: Columns to copy to the result unchanged.
            horizon: For survival, add the chance of lasting beyond this time.
            interval: Add `lower` and `upper`, between which this share of new values falls, such as 0.9.
            exposure: One value, or one for each row, in place of the column that the model names.
            **reading: How to read `data`, such as `date_order="dmy"`.
        """
        scorer = self.scorer(points, odds, pdo, reasons, horizon, interval)
        data = with_roles(self.fitted, data, exposure=exposure)
        return scored_frame(scorer, data, reading, texts(keep), contributions)

    @public
    def probabilities(self, data: Data, **reading: Unpack[Reading]) -> pandas.DataFrame:
        """A column for each label of a logistic or multinomial model."""
        labels, scorer = self.fitted.target.coded, self.scorer()
        if self.fitted.baseline or not labels:
            raise InputError(f"a {self.fitted.family.name} model has no labels.", "Use predict.")
        chances = scorer.mean(linear_scores(scorer, data, reading))
        by_label = chances.T if chances.ndim > 1 else [1 - chances, chances]
        return data_frame(dict(zip(labels, by_label, strict=True)), data)

    @public
    def survival(
        self, data: Data, horizon: Horizon | Sequence[Horizon], **reading: Unpack[Reading]
    ) -> np.ndarray:
        """For a Cox model, each row's chance of lasting beyond this time. A list gives (rows, times)."""
        are_several = np.iterable(horizon) and not isinstance(horizon, str)
        times: Any = horizon if are_several else [horizon]
        if not len(times) or any(time is None for time in times):
            raise InputError("a time is needed.", "Pass a number, or a list of them.", "--horizon")
        chances = np.column_stack([self.score(data, horizon=time, **reading)["survival"] for time in times])
        return chances if are_several else chances[:, 0]

    @public
    def contributions(
        self, data: Data, *, exposure: Column = None, **reading: Unpack[Reading]
    ) -> pandas.DataFrame:
        """The columns `intercept` and `effect_NAME`, which sum to each row's linear score."""
        table = self.score(data, contributions=True, exposure=exposure, **reading)
        return table[[name for name in table if name.startswith(("intercept", "effect_"))]]

    @public
    def bins(
        self,
        *,
        base: Literal["average", "largest"] | None = None,
        points: float | None = None,
        odds: float | None = None,
        pdo: float | None = None,
        reasons: int | None = None,
    ) -> pandas.DataFrame:
        """A row for the intercept and for each bin and rule, with the columns of `explain`'s CSV file.

        The arguments are those of `explain`.
        """
        import pandas

        records = bin_records(self.fitted, self.scorer(points, odds, pdo, reasons).card, base)
        return pandas.DataFrame(records, columns=field_names(records))

    @public
    def plot(
        self, columns: Names | None = None, *, base: Literal["average", "largest"] | None = None
    ) -> Figure:
        """A matplotlib figure of the effects, with a panel for each column or pair of columns.

        Args:
            columns: Those to draw, with "a:b" for the rules of a pair. By default the twelve most important.
            base: Set each column's effects against its "average" (the default) or its "largest" bin.
        """
        from binarsity_cli.model.explain.figure import effects_figure

        return effects_figure(View(self.fitted, base=base), None if columns is None else texts(columns))

    def to_dict(self) -> dict[str, Any]:
        """The content of the model file."""
        return json.loads(model_bytes(self.fitted))

    @public
    def save(self, path: FilePath) -> None:
        """Write the model file, which `load` and the command read."""
        with atomic_file(Path(path), holds="json") as file:
            file.write(model_bytes(self.fitted))


@public
def load(path: FilePath) -> Model:
    """Read a model file."""
    return Model.from_file(Path(path))
