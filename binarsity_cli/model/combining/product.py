"""One model whose prediction is the product of those of its parts."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from binarsity_cli.base.notices import Notify
from binarsity_cli.base.version import __version__
from binarsity_cli.model.combining.columns import summed
from binarsity_cli.model.combining.conflicts import doubts, refuse_conflicts, refuse_other_links
from binarsity_cli.model.combining.rules import summed_rules
from binarsity_cli.model.combining.units import fitted_parts, portfolio_first, product_units
from binarsity_cli.model.families.family import Family
from binarsity_cli.model.families.tweedie import Tweedie
from binarsity_cli.model.fitted.model import Dropped, FitRecord, Part, Provenance, StepModel
from binarsity_cli.model.fitted.model_file import model_checksum
from binarsity_cli.model.fitted.rules import RulesTerm
from binarsity_cli.model.fitted.switches import with_switches_marked
from binarsity_cli.model.fitted.term import ColumnTerm, Term
from binarsity_cli.model.outcomes import Target


def multiplied(parts: Sequence[Part], warn: Notify) -> StepModel:
    refuse_other_links(parts)
    parts = portfolio_first(parts)
    units = product_units(parts)
    refuse_conflicts(parts, units.exposure)
    for message in doubts(parts, units.exposure):
        warn(message)
    models = [part.model for part in parts]
    return StepModel(
        _family(models),
        Target(units.target),
        sum(model.intercept for model in models),
        _terms(models),
        _record(models),
        None,
        _dropped(parts),
        weight=models[0].weight,
        count=models[0].count,
        exposure=units.exposure,
        offset=next((model.offset for model in models if model.offset), None),
        parts=tuple(parts),
        provenance=_provenance(parts),
    )


def _provenance(parts: Sequence[Part]) -> Provenance:
    """Its inputs are the parts, and its rows those of the first."""
    checksum = hashlib.sha256("".join(model_checksum(part.model) for part in parts).encode()).hexdigest()
    first = parts[0].model.provenance
    options = {"models": [part.name for part in parts]}
    return Provenance(__version__, dict(options), None, checksum, first.columns if first else ())


def _family(models: Sequence[StepModel]) -> Family:
    """It changes no prediction, only the deviance in `evaluate`. Counts times amounts are Tweedie's."""
    families = [model.family for model in models]
    if len({family.name for family in families}) == 1:
        return families[0]
    return next((family for family in families if "--power" in family.takes), Tweedie())


def _terms(models: Sequence[StepModel]) -> list[Term]:
    by_column: dict[str, list[ColumnTerm]] = defaultdict(list)
    by_set: dict[frozenset[str], list[RulesTerm]] = defaultdict(list)
    for model in models:
        for term in model.terms:
            if isinstance(term, RulesTerm):
                by_set[frozenset(column.name for column in term.columns)].append(term)
            else:
                by_column[term.name].append(model.column_terms[term.name])
    sums = [summed(terms) for terms in by_column.values()]
    columns = {column.name: column for terms in by_set.values() for column in terms[0].columns}
    columns |= {term.name: term.column for term in sums}
    return with_switches_marked([*sums, *(summed_rules(terms, columns) for terms in by_set.values())])


def _record(models: Sequence[StepModel]) -> FitRecord:
    """Nothing was fitted. The rows are the first part's, as is the certificate unless another's fails."""
    first = models[0].fit
    unfinished = next((model.fit for model in models if not model.fit.converged), None)
    return FitRecord(
        strength=0.0,
        rule="given",
        objective=0.0,
        converged=unfinished is None,
        binarsity=sum(model.fit.binarsity for model in models),
        certificate=(unfinished or first).certificate,
        iterations=0,
        penalty=first.penalty,
        solver=first.solver,
        bins=first.bins,
        seed=first.seed,
        rows=first.rows,
        rows_without_target=first.rows_without_target,
        rows_with_zero_weight=first.rows_with_zero_weight,
        rows_with_zero_exposure=first.rows_with_zero_exposure,
        cases=first.cases,
        effective_cases=first.effective_cases,
        method="combined",
        group=first.group,
    )


def _dropped(parts: Sequence[Part]) -> list[Dropped]:
    """The columns that some part dropped and none uses, each with the first reason."""
    models = [part.model for part in fitted_parts(parts)]
    taken = {spec.name for model in models for spec in (*model.specs, model.target.spec)}
    reasons: dict[str, Dropped] = {}
    for model in models:
        for item in model.dropped:
            if item.column not in taken:
                reasons.setdefault(item.column, item)
    return list(reasons.values())
