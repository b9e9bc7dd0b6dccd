"""Binarsity against a linear model: the split before the fit, and the comparison after it."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from binarsity_cli.output.figures import figure
from experiments.records import read_config, read_json, write_report

_TRAINING_SHARE = 0.7
_GROUPS = 20
_RESAMPLES = 400


def split(folder: Path, config: Path, data: Path) -> None:
    """Cells are copied as text, so that the command reads them as it would read the original."""
    table = pd.read_csv(data, dtype=str, keep_default_na=False)
    order = np.random.default_rng(read_config(config)["seed"]).permutation(len(table))
    for name, rows in zip(
        ("train", "test"), np.split(order, [int(_TRAINING_SHARE * len(order))]), strict=True
    ):
        table.iloc[rows].to_csv(folder / f"{name}.csv", index=False)


def linear_predictions(
    train: pd.DataFrame, target: pd.Series, test: pd.DataFrame, logistic: bool
) -> np.ndarray:
    """Standardised numbers with medians for the missing ones, and an indicator for each level of text."""
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LinearRegression, LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    model = make_pipeline(columns, LogisticRegression(max_iter=1000) if logistic else LinearRegression())
    model.fit(train, target)
    return model.predict_proba(test)[:, 1] if logistic else model.predict(test)


def difference_interval(
    score: Callable[..., float], observed: np.ndarray, ours: np.ndarray, linear: np.ndarray
) -> list[float]:
    """The 95% bootstrap interval of our score less the linear model's, on the same resampled rows."""
    resamples = np.random.default_rng(0).integers(len(observed), size=(_RESAMPLES, len(observed)))
    differences = [
        score(observed[rows], ours[rows]) - score(observed[rows], linear[rows]) for rows in resamples
    ]
    return np.quantile(differences, [0.025, 0.975]).tolist()


def report(folder: Path, config: Path, data: Path) -> None:
    from sklearn.metrics import roc_auc_score, roc_curve, root_mean_squared_error

    model, name = read_json(folder / "model.json"), read_config(config)["target"]
    logistic = model["family"] == "logistic"
    train, test = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "test"))
    target, observed = train.pop(name), test.pop(name).to_numpy()
    predictions = {
        "binarsity": pd.read_csv(folder / "predictions.csv")["prediction"].to_numpy(),
        "linear": linear_predictions(train, target, test, logistic),
    }
    metric, score = ("AUC", roc_auc_score) if logistic else ("RMSE", root_mean_squared_error)
    scores = {method: score(observed, predicted) for method, predicted in predictions.items()}
    with figure(folder / "comparison.png", 6, 4.6) as drawing:
        axes = drawing.subplots()
        for method, predicted in predictions.items():
            label = f"{method}, {metric} {scores[method]:,.{3 if logistic else 0}f}"
            if logistic:
                axes.plot(*roc_curve(observed, predicted)[:2], label=label)
                axes.set(xlabel="false positive rate", ylabel="true positive rate")
            else:
                groups = np.array_split(np.argsort(observed, kind="stable"), _GROUPS)
                errors = [score(observed[rows], predicted[rows]) for rows in groups]
                axes.plot([observed[rows].mean() for rows in groups], errors, "o-", label=label)
                axes.set(xlabel=f"{name}, in {_GROUPS} equal groups", ylabel="RMSE")
        axes.set_title(f"{data.name}, {len(test):,} held-out rows")
        drawing.legend(loc="outside lower center", ncols=2, frameon=False)
    difference = difference_interval(score, observed, predictions["binarsity"], predictions["linear"])
    document = {"metric": metric, "scores": scores, "difference": difference, "fit": model["fit"]}
    write_report(folder, document, config, data)


if __name__ == "__main__":
    {"split": split, "report": report}[sys.argv[1]](*map(Path, sys.argv[2:]))
