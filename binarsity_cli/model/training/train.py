"""Fitting a model to a table."""

from dataclasses import replace

from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.fitted.switches import with_switches_marked
from binarsity_cli.model.training.assembly import assemble
from binarsity_cli.model.training.bootstrap import with_stability
from binarsity_cli.model.training.checks import fit_warnings
from binarsity_cli.model.training.data import Resources, prepare
from binarsity_cli.model.training.evidence import balanced
from binarsity_cli.model.training.fingerprint import take_fingerprint
from binarsity_cli.model.training.given import Given
from binarsity_cli.model.training.monotone import opposed_columns
from binarsity_cli.model.training.provenance import fit_provenance
from binarsity_cli.model.training.refit import refit
from binarsity_cli.model.training.separation import final_fit
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.tuning import choose
from binarsity_cli.tables.table import Table


def train(table: Table, settings: FitSettings, resources: Resources) -> StepModel:
    asked = settings
    given = Given.load(settings.bins_from) if settings.bins_from is not None else None
    if given:
        settings = given.completed(settings, table.names, resources.note)
        settings = replace(settings, linear=(*settings.linear, *given.lines))
        given = given.with_lines(table.specs(table.resolve_all(settings.linear, "--linear")))
    settings.check()
    with prepare(table, settings, resources, given.columns if given else ()) as data:
        if given:
            resources.progress("Fitting", 0.0)
            model, opposed = refit(data, settings, given.for_target(data.encoding.target), resources), {}
        else:
            choice = choose(data, settings, resources)
            resources.progress("Fitting", 0.0)
            choice, fit = final_fit(data, choice)
            opposed = opposed_columns(data, fit)
            if (
                settings.needs_support
                and choice.validation
                and data.encoding.roles.exposure
                and data.family.power != 1
            ):
                fit = balanced(data, fit)
            model = assemble(data, settings, choice, fit, opposed)
            model = replace(model, fingerprint=take_fingerprint(data, model, fit.point))
        model = replace(model, terms=with_switches_marked(model.terms))
        for message in fit_warnings(data, model, opposed):
            resources.warn(message)
        if settings.bootstrap:
            model = with_stability(model, fit, data, settings, resources)
        return replace(model, provenance=fit_provenance(model, data, asked, table.options))
