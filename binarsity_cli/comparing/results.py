"""What a comparison takes from a result: its kind, its options, its figures, and what tells its data."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from binarsity_cli.base.errors import InputError
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.intervals import Interval

Cell = str | float | bool | None
Cells = dict[str, Cell]
Document = Mapping[str, Any]
MODEL = "model"

_OF_THE_OUTPUT = ("format", "json", "reduced")
_OF_SELECTION = (
    "k",
    "method",
    "explained",
    "pca_explained",
    "unmeasured_explained",
    "error",
    "cost",
    "frobenius_ratio",
    "spectral_ratio",
    "frobenius_residual",
    "spectral_residual",
    "distinct_columns",
)
_SHA256_DIGITS, SHORT_DIGITS = 64, 12


@dataclass(frozen=True)
class Result:
    name: str
    kind: str
    """`MODEL`, or the command that wrote the report."""
    options: Cells
    figures: Cells
    intervals: Mapping[str, Interval | None] = field(default_factory=dict)
    version: str | None = None
    input_sha256: str | None = None
    inputs: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """Checksums. Two results are of different data if they have one key with two values."""
    held_out_share: float | None = None
    """Of the rows, in a model's validation."""


def of_model(name: str, model: StepModel) -> Result:
    """An older file has no provenance, but its record of the fit tells most options."""
    fit, validation, provenance = model.fit, model.validation, model.provenance
    roles = {"weight": model.weight, "count": model.count, "exposure": model.exposure, "offset": model.offset}
    options: dict[str, Any] = {"target": model.target.name, "family": model.family.name}
    options |= {role: spec and spec.name for role, spec in roles.items()}
    options |= {"lambda": fit.strength if fit.rule == "given" else fit.rule}
    limits = (
        "max_steps",
        "max_bins",
        "min_share",
        "min_events",
        "monotone",
        "unpenalized",
        "linear",
        "radius",
    )
    for key in ("bins", "seed", "solver", "shape", "depth", "interact", *limits):
        options[key.replace("_", "-")] = getattr(fit, key)
    options |= provenance.options if provenance else {}
    # Whether or not they were typed, these have one value for one model.
    options |= {"target": model.target.name, "penalty": fit.penalty, "depth": fit.depth or 1}
    options["power"] = model.family.power if "--power" in model.family.takes else None
    figures: Cells = {"binarsity": fit.binarsity, "lambda": fit.strength, "converged": fit.converged}
    figures["rows"] = fit.rows
    share = None
    if validation:
        share = (
            1 if validation.one_split else validation.folds_held_out or validation.folds
        ) / validation.folds
        figures["loss"] = float(validation.losses[validation.chosen])
        figures["standard_error"] = validation.errors[validation.chosen]
    if provenance is None:
        return Result(name, MODEL, _option_cells(options), figures, held_out_share=share)
    inputs = {(column.name, column.kind): column.checksum for column in provenance.columns}
    inputs[provenance.input_sha256, "table"] = ""  # Models of one table may have no column in common.
    return Result(
        name,
        MODEL,
        _option_cells(options),
        figures,
        {},
        provenance.version,
        provenance.input_sha256,
        inputs,
        share,
    )


def of_report(name: str, document: Any) -> Result:
    """From the JSON that a command wrote."""
    keys = set(document) if isinstance(document, Mapping) else set()
    kind = next((kind for kind, (marks, _) in _KINDS.items() if keys.issuperset(marks)), None)
    if kind is None or "provenance" not in keys:
        remedy = f"Pass a model, or the JSON or folder of one of {', '.join(_KINDS)}."
        raise InputError("this is not a result that can be compared.", remedy, name)
    try:
        provenance = document["provenance"]
        checksum = provenance.get("input_sha256")
        figures = {key: _cell(value) for key, value in _KINDS[kind][1](document).items()}
        options = _option_cells(provenance["options"])
        limits = document.get("intervals") or {}
        if kind == "quadrature":  # With --nodes, their number is what a sweep varies.
            options = {"k": document.get("k")} | options
            limits = {key: ends for key, (_, ends) in _estimates(document).items()}
        return Result(
            name,
            kind,
            {option: _as_number(cell) for option, cell in options.items()},
            figures,
            {key: _interval(ends) for key, ends in limits.items()},
            str(provenance["version"]),
            checksum and str(checksum),
            {("", "file"): str(checksum)} if checksum else {},
        )
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"the report of {kind} is damaged.", "Make it again.", name) from error


def _interval(ends: Sequence[float | None] | None) -> Interval | None:
    if ends is None or ends[0] is None or ends[1] is None:
        return None
    return float(ends[0]), float(ends[1])


def _option_cells(options: Document) -> Cells:
    """An option that is off or empty is unset, which the command and Python record in different ways."""
    cells = {name: _cell(value) for name, value in options.items() if name not in _OF_THE_OUTPUT}
    for name in ("bins-from", "folds"):
        if isinstance(checksum := cells.get(name), str) and len(checksum) == _SHA256_DIGITS:
            cells[name] = checksum[:SHORT_DIGITS]
    if cells.get("quote") == '"':
        del cells["quote"]
    return {name: cell for name, cell in cells.items() if cell not in (None, "") and cell is not False}


def _as_number(cell: Cell) -> Cell:
    """A flag that also takes a list or a word, as `-k` does, is recorded as it was typed."""
    return int(cell) if isinstance(cell, str) and re.fullmatch("0|[1-9][0-9]{0,14}", cell) else cell


def _cell(value: Any) -> Cell:
    if isinstance(value, list | tuple):
        return _cell(value[0]) if len(value) == 1 else ",".join(str(_cell(item)) for item in value)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _numbers(document: Document) -> dict[str, Any]:
    return {key: value for key, value in document.items() if isinstance(value, int | float)}


def _of_evaluation(document: Document) -> Document:
    return {key: document[key] for key in ("rows", "mean_target", "mean_prediction")} | document["measures"]


def _of_drift(document: Document) -> Document:
    score = document["score"] or {}
    figures = {"rows": document["rows"]} | {key: score.get(key) for key in ("psi", "excess", "shift")}
    return figures | {f"psi[{column['column']}]": column["psi"] for column in document["columns"]}


def _of_selection(document: Document) -> Document:
    figures = {key: document[key] for key in _OF_SELECTION if key in document}
    for point in document.get("curve") or ():
        if point["k"] == document["k"]:
            figures |= _numbers(point)
    if "targets" in document:  # Then all the shares are theirs.
        figures = {key: value for key, value in figures.items() if "unmeasured" not in key}
    return {key: value for key, value in figures.items() if value is not None} | {
        "columns": document["columns"]
    }


def _of_quadrature(document: Document) -> Document:
    figures = (
        {"method": document["method"]} | _numbers(document) | _numbers(document.get("leave_one_out") or {})
    )
    figures |= {key: value for key, (value, _) in _estimates(document).items() if value is not None}
    for key in ("sensitivity", "slopes"):
        figures |= {f"{key}[{name}]": value for name, value in (document.get(key) or {}).items()}
    return figures


def _estimates(document: Document) -> dict[str, tuple[Any, Any]]:
    """The figures of quadrature that have an interval, each with it."""
    estimates = {
        "integral": (document.get("integral"), document.get("interval")),
        "deviation": (document.get("deviation"), document.get("deviation_interval")),
    }
    for quantile in document.get("quantiles") or ():
        estimates[f"quantiles[{quantile['level']:.15g}]"] = quantile["value"], quantile["interval"]
    if above := document.get("above"):
        estimates[f"above[{above['threshold']:.15g}]"] = above["probability"], above["interval"]
    return estimates


def _of_checks(document: Document) -> Document:
    verdicts = Counter(check["verdict"] for check in document["checks"])
    figures = {verdict: verdicts[verdict] for verdict in ("holds", "undecided", "violated")}
    figures |= _numbers(document) | _numbers(document.get("rate") or {})
    # A check's name ends in its case, which a sweep varies. It is kept only where a report has several.
    claims = [check["name"].partition(": ")[0] for check in document["checks"]]
    for claim, check in zip(claims, document["checks"], strict=True):
        figures[f"slack[{claim if claims.count(claim) == 1 else check['name']}]"] = check["slack"]
    return figures


_KINDS: dict[str, tuple[tuple[str, ...], Callable[[Document], Document]]] = {
    "evaluate": (("measures", "baseline"), _of_evaluation),
    "drift": (("score", "columns", "rows"), _of_drift),
    "select-columns": (("columns", "indices"), _of_selection),
    "quadrature": (("space", "method"), _of_quadrature),
    "oracle-check": (("checks", "errata"), _of_checks),
}
"""By command: the keys that tell its report, and the report's figures."""
