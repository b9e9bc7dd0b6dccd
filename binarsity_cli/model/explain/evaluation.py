"""The result of `evaluate`, as a table and as a document."""

from dataclasses import asdict

from binarsity_cli.model.explain.wording import model_title, rounded, row_count
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.evaluation import Evaluation
from binarsity_cli.output.terminal import text_table

_NAMES = {"auc": "AUC", "gini": "Gini", "brier": "Brier score", "rmse": "RMSE", "mae": "MAE", "r2": "R2"}


def evaluation_document(model: StepModel, evaluation: Evaluation) -> dict[str, object]:
    return {"family": model.family.name, "target": model.target.spec.name} | asdict(evaluation)


def evaluation_table(model: StepModel, evaluation: Evaluation) -> str:
    facts = {
        "model": model_title(model),
        "rows": row_count(
            evaluation.rows,
            evaluation.rows_without_target,
            evaluation.rows_with_zero_weight,
            evaluation.rows_with_zero_exposure,
        ),
        "mean": f"{_shown(evaluation.mean_target)} observed, {_shown(evaluation.mean_prediction)} predicted",
    }
    cells = [
        (_NAMES.get(name, name.replace("_", " ")), _shown(value), _shown(evaluation.baseline[name]))
        for name, value in evaluation.measures.items()
    ]
    lines = [f"{name:<6} {fact}" for name, fact in facts.items()]
    return "\n".join([*lines, "", text_table(("measure", "model", "best constant"), cells, "<>>"), ""])


def _shown(value: float | None) -> str:
    return "undefined" if value is None else rounded(value, 5)
