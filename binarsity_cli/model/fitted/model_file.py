"""The model file. docs/formats.md describes it; a released version must stay readable."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from binarsity_cli.base.errors import quoted
from binarsity_cli.model import saved
from binarsity_cli.model.binning.binned import BinnedColumn
from binarsity_cli.model.binning.bins import Intervals, Levels, sorted_levels
from binarsity_cli.model.families import FAMILIES, family_named
from binarsity_cli.model.fitted.model import Dropped, FitRecord, Histogram, StepModel, Term, Validation
from binarsity_cli.model.outcomes import Target
from binarsity_cli.model.saved import (
    Document,
    distinct_texts,
    increasing,
    number,
    numbers,
    plain_numbers,
    typed,
)
from binarsity_cli.model.solver.certificate import Certificate
from binarsity_cli.tables.columns import ColumnSpec

_DIRECTIONS = {1: "increasing", -1: "decreasing"}
_CURVE = {"lambda": "strengths", "loss": "losses", "standard_error": "errors", "binarsity": "binarsities"}
_FIT_TYPES = {
    **dict.fromkeys(("rule", "penalty", "solver"), str),
    **dict.fromkeys(("binarsity", "iterations", "bins", "seed"), int),
    **dict.fromkeys(("rows", "rows_without_target", "rows_with_zero_weight"), int),
    "converged": bool,
}


def model_bytes(model: StepModel) -> bytes:
    family, target, fit = model.family, model.target, asdict(model.fit)
    body = {
        "family": family.name,
        "power": family.power,
        "target": target.spec.to_json(),
        "positive": target.positive,
        "negative": target.negative,
        "weight": model.weight and model.weight.to_json(),
        "exposure": model.exposure and model.exposure.to_json(),
        "intercept": model.intercept,
        "terms": [_term_document(term) for term in model.terms],
        "fit": {"lambda": fit.pop("strength")}
        | {key: value for key, value in fit.items() if value is not None},
        "validation": model.validation and _validation_document(model.validation),
        "dropped": [asdict(item) for item in model.dropped],
    }
    return saved.dumps("model", {key: value for key, value in body.items() if value is not None})


def _term_document(term: Term) -> Document:
    bins, effects, rows = term.column.bins, term.effects.tolist(), plain_numbers(term.rows)
    document: Document = {"kind": "levels", "column": term.column.spec.to_json()}
    if isinstance(bins, Levels):
        groups: dict[float, Document] = {}
        for level, effect, count in zip(bins.levels, effects, rows, strict=False):
            group = groups.setdefault(effect, {"levels": [], "effect": effect, "rows": []})
            group["levels"].append(level)
            group["rows"].append(count)
        document["groups"] = list(groups.values())
    else:
        chain = bins.n_ordered
        document |= {
            "kind": "steps",
            "cuts": plain_numbers(bins.cuts),
            "effects": effects[:chain],
            "rows": rows[:chain],
        }
        if term.direction:
            document["direction"] = _DIRECTIONS[term.direction]
        if bins.specials:
            specials = zip(
                plain_numbers(np.array(bins.specials)), effects[chain:], rows[chain:], strict=False
            )
            document["special"] = [
                dict(zip(("value", "effect", "rows"), item, strict=True)) for item in specials
            ]
    document["missing"] = {"effect": effects[-1], "rows": rows[-1]} if bins.has_missing else None
    if term.histogram is not None:
        document["original_bins"] = {
            key: plain_numbers(values) for key, values in asdict(term.histogram).items()
        }
    return document


def _validation_document(validation: Validation) -> Document:
    head = {key: getattr(validation, key) for key in ("folds", "one_split", "group", "chosen")}
    return head | {key: getattr(validation, field).tolist() for key, field in _CURVE.items()}


def load_model(path: Path) -> StepModel:
    return saved.load(path, "model", _model)


def _model(document: Document) -> StepModel:
    name = document["family"]
    if name not in FAMILIES:
        raise ValueError(f"the family {name!r} is unknown to this release")
    power = number(document["power"], "the power") if "--power" in family_named(name).takes else None
    if power is not None and not 1 < power < 2:
        raise ValueError("the power must lie between 1 and 2")
    labels = (
        distinct_texts([document["positive"], document["negative"]], "labels")
        if family_named(name).has_labels
        else ()
    )
    terms = [_term(item) for item in typed(document["terms"], list, "terms")]
    distinct_texts([term.column.name for term in terms], "columns")
    weight, exposure = (
        ColumnSpec.from_json(document[key]) if key in document else None for key in ("weight", "exposure")
    )
    if any(spec.kind != "number" for spec in (weight, exposure) if spec):
        raise ValueError("weight and exposure must be numbers")
    return StepModel(
        family_named(name, power),
        Target(ColumnSpec.from_json(document["target"]), *labels),
        number(document["intercept"], "the intercept"),
        terms,
        _fit(document["fit"]),
        _validation(document["validation"]) if "validation" in document else None,
        [
            Dropped(*(typed(item[key], str, key) for key in ("column", "reason")))
            for item in document["dropped"]
        ],
        weight,
        exposure,
    )


def _term(document: Document) -> Term:
    if document["kind"] not in ("steps", "levels"):
        raise ValueError(f"the kind of term {document['kind']!r} is unknown to this release")
    spec = ColumnSpec.from_json(document["column"])
    of = f"of {quoted(spec.name)}"
    if (spec.kind == "text") != (document["kind"] == "levels"):
        raise ValueError(f"the term {of} does not suit its column's kind")
    has_missing = document["missing"] is not None
    others: list[Any] = [*document.get("special", ()), *([document["missing"]] if has_missing else [])]
    bins: Intervals | Levels
    histogram = None
    if spec.kind == "text":
        entries = [
            (level, group["effect"], count)
            for group in document["groups"]
            for level, count in zip(typed(group["levels"], list, f"levels {of}"), group["rows"], strict=True)
        ]
        levels = sorted_levels(list(distinct_texts([entry[0] for entry in entries], f"levels {of}")))
        by_level = {entry[0]: entry for entry in entries}
        bins = Levels(tuple(levels), has_missing)
        effects, rows = ([by_level[level][index] for level in levels] for index in (1, 2))
    else:
        specials = increasing([item["value"] for item in document.get("special", ())], f"special values {of}")
        bins = Intervals(increasing(document["cuts"], f"cuts {of}"), tuple(specials.tolist()), has_missing)
        effects, rows, original = document["effects"], document["rows"], document["original_bins"]
        cuts = increasing(original["cuts"], f"original cuts {of}")
        histogram = Histogram(cuts, numbers(original["rows"], f"original rows {of}", len(cuts) + 1))
    counts = numbers([*rows, *(item["rows"] for item in others)], f"rows {of}", bins.size)
    if (counts < 0).any() or not counts.any():
        raise ValueError(f"rows {of} must be counts")
    return Term(
        BinnedColumn(spec, bins),
        numbers([*effects, *(item["effect"] for item in others)], f"effects {of}", bins.size),
        counts,
        histogram,
        next((sign for sign, word in _DIRECTIONS.items() if word == document.get("direction")), 0),
    )


def _fit(document: Document) -> FitRecord:
    certificate = document["certificate"]
    fields: Document = {key: typed(document[key], kind, key) for key, kind in _FIT_TYPES.items()}
    fields |= {key: number(document[key], key) for key in ("radius", "norm") if key in document}
    return FitRecord(
        strength=number(document["lambda"], "lambda"),
        objective=number(document["objective"], "the objective"),
        certificate=Certificate(
            typed(certificate["kind"], str, "the certificate's kind"),
            *numbers([certificate["value"], certificate["tolerance"]], "the certificate").tolist(),
        ),
        **fields,
    )


def _validation(document: Document) -> Validation:
    length, group = len(document["lambda"]), document["group"]
    if typed(document["chosen"], int, "chosen") not in range(length):
        raise ValueError("the chosen lambda is not on the validation curve")
    return Validation(
        typed(document["folds"], int, "folds"),
        typed(document["one_split"], bool, "one_split"),
        None if group is None else typed(group, str, "group"),
        chosen=document["chosen"],
        **{
            field: numbers(document[key], f"the validation curve's {key}", length)
            for key, field in _CURVE.items()
        },
    )
