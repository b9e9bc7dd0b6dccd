"""The model file. docs/formats.md describes it; a released version must stay readable."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct, structs

from binarsity_cli.model.families import FAMILIES, family_named
from binarsity_cli.model.families.multinomial import Multinomial
from binarsity_cli.model.fitted.baseline import Baseline, Stratum
from binarsity_cli.model.fitted.kinds import SavedTerm
from binarsity_cli.model.fitted.model import (
    Dropped,
    EstimatorRecord,
    Fingerprint,
    FitRecord,
    Part,
    Provenance,
    ScoreBins,
    StepModel,
    Validation,
)
from binarsity_cli.model.fitted.residuals import Residuals
from binarsity_cli.model.fitted.stability import Bootstrap, Stability
from binarsity_cli.model.fitted.switches import with_switches_marked
from binarsity_cli.model.fitted.term import Effect, Term
from binarsity_cli.model.outcomes import Target
from binarsity_cli.output.versioned import FileKind, plain, require_distinct
from binarsity_cli.tables.columns import ColumnSpec

_REPAIR = "Restore it, or make it again. After editing its bins, fit them with fit --bins-from."
MODEL_FILE = FileKind("model", written_by="fit", upgrades=(dict, dict), repair=_REPAIR)


class _SavedModel(Struct, kw_only=True):
    """The power and the labels are checked only where the family has them."""

    family: str
    power: Any = None
    target: ColumnSpec
    event: ColumnSpec | None = None
    strata: ColumnSpec | None = None
    positive: Any = None
    negative: Any = None
    also_negative: tuple[str, ...] = ()
    positive_is_guess: bool = False
    labels: tuple[str, ...] = ()
    weight: ColumnSpec | None = None
    count: ColumnSpec | None = None
    exposure: ColumnSpec | None = None
    offset: ColumnSpec | None = None
    intercept: Effect
    terms: list[SavedTerm]
    fit: FitRecord
    validation: Validation | None = None
    dropped: list[Dropped]
    scores: ScoreBins | None = None
    baseline: tuple[Stratum, ...] = ()
    fingerprint: Fingerprint | None = None
    estimator: EstimatorRecord | None = None
    residuals: Residuals | None = None
    bootstrap: Bootstrap | None = None
    parts: tuple["_SavedPart", ...] = ()
    provenance: Provenance | None = None


class _SavedPart(Struct):
    name: str
    model: _SavedModel


def model_bytes(model: StepModel) -> bytes:
    body = plain(_saved(model))
    if model.validation:  # The long curves go last.
        body["validation"] = dict(sorted(body["validation"].items(), key=lambda item: type(item[1]) is list))
    return MODEL_FILE.dumps(body, _version(model))


def model_checksum(model: StepModel) -> str:
    """The SHA-256 of the file that saving it would write."""
    return hashlib.sha256(model_bytes(model)).hexdigest()


def _version(model: StepModel) -> int:
    if model.parts:  # An older release would show the estimated rows of its bins as counts.
        return 3
    return max([2 if model.offset else model.family.version, *(term.version for term in model.terms)])


def _saved(model: StepModel) -> _SavedModel:
    return _SavedModel(
        family=model.family.name,
        power=model.family.power,
        target=model.target.time or model.target.spec,
        event=model.target.time and model.target.spec,
        strata=model.target.strata,
        positive=model.target.positive,
        negative=model.target.negative,
        also_negative=model.target.also_negative,
        positive_is_guess=model.target.is_guess,
        labels=model.target.labels,
        weight=model.weight,
        count=model.count,
        exposure=model.exposure,
        offset=model.offset,
        intercept=np.asarray(model.intercept).tolist(),
        terms=[_saved_term(term, model.stability_of(term)) for term in model.terms],
        fit=model.fit,
        validation=model.validation,
        dropped=list(model.dropped),
        scores=model.scores,
        baseline=tuple(model.baseline.strata) if model.baseline else (),
        fingerprint=model.fingerprint,
        estimator=model.estimator,
        residuals=model.residuals,
        bootstrap=model.bootstrap,
        parts=tuple(_SavedPart(part.name, _saved(part.model)) for part in model.parts),
        provenance=model.provenance,
    )


def _saved_term(term: Term, stability: Stability | None) -> Any:
    return term.saved() if stability is None else structs.replace(term.saved(), stability=stability)


def load_model(path: Path) -> StepModel:
    return MODEL_FILE.load(path, _SavedModel, _model)


def _model(saved: _SavedModel) -> StepModel:
    if saved.family not in FAMILIES:
        raise ValueError(f"the family {saved.family!r} is unknown to this release")
    family = family_named(saved.family)
    if "--power" in family.takes and not (isinstance(saved.power, float) and 1 < saved.power < 2):
        raise ValueError("the power must lie between 1 and 2")
    labels = [saved.positive, saved.negative] if family.has_labels or family.has_time else []
    if not all(isinstance(label, str) for label in labels):
        raise ValueError("labels must be text")
    require_distinct([*labels, *saved.also_negative], "labels")
    if any(
        spec.kind != "number" for spec in (saved.weight, saved.count, saved.exposure, saved.offset) if spec
    ):
        raise ValueError("weight, count, exposure and offset must be numbers")
    target = Target(saved.target, *labels)
    target = replace(target, also_negative=saved.also_negative, is_guess=saved.positive_is_guess)
    if family.has_time:
        if not (saved.event and saved.baseline) or saved.target.kind != "number":
            raise ValueError("a survival model needs a numeric target, an event and a baseline")
        if saved.strata.kind != "text" if saved.strata else len(saved.baseline) > 1:
            raise ValueError("several baselines need strata, which are text")
        require_distinct([repr((stratum.level, stratum.pooled)) for stratum in saved.baseline], "strata")
        target = replace(target, spec=saved.event, time=saved.target, strata=saved.strata)
    terms = with_switches_marked([term.term() for term in saved.terms])
    require_distinct([repr([column.name for column in term.columns]) for term in terms], "columns")
    family, shape = family_named(saved.family, saved.power), (len(saved.labels),) * family.has_classes
    if family.has_classes:
        require_distinct(saved.labels, "labels")
        if len(saved.labels) < 2 or (saved.scores and len(saved.scores.rows) != len(saved.labels)):
            raise ValueError("a multinomial model needs its labels")
        family, target = Multinomial(len(saved.labels)), replace(target, labels=saved.labels)
    if {np.shape(saved.intercept), *(term.score_shape for term in terms)} != {shape}:
        raise ValueError("the intercept and each effect must have one number for each score")
    return StepModel(
        family,
        target,
        np.array(saved.intercept) if shape else saved.intercept,
        terms,
        saved.fit,
        saved.validation,
        saved.dropped,
        saved.weight,
        saved.exposure,
        saved.offset,
        saved.scores,
        Baseline(saved.baseline) if family.has_time else None,
        saved.count,
        saved.fingerprint,
        saved.estimator,
        residuals=saved.residuals,
        bootstrap=saved.bootstrap,
        stability={
            term.column_names: item.stability
            for term, item in zip(terms, saved.terms, strict=True)
            if item.stability and saved.bootstrap
        },
        parts=_parts(saved.parts, terms),
        provenance=saved.provenance,
    )


def _parts(saved: Sequence[_SavedPart], terms: Sequence[Term]) -> tuple[Part, ...]:
    parts = tuple(Part(part.name, _model(part.model)) for part in saved)
    kinds = {column.name: column.spec.kind for term in terms for column in term.columns}
    for part in parts:
        has_other_kinds = any(kinds.get(spec.name, spec.kind) != spec.kind for spec in part.model.features)
        if has_other_kinds or not part.model.family.is_multiplicative:
            raise ValueError(f"the model cannot be a product of its part {part.name!r}")
    return parts
