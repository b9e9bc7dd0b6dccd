"""Fitting a model to a table."""

from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.training.assembly import assemble
from binarsity_cli.model.training.data import Resources, prepare
from binarsity_cli.model.training.settings import FitSettings
from binarsity_cli.model.training.tuning import choose
from binarsity_cli.tables.table import Table


def train(table: Table, settings: FitSettings, resources: Resources) -> StepModel:
    settings.check()
    with prepare(table, settings, resources) as data:
        choice = choose(data, settings, resources)
        resources.progress("Fitting", 0.0)
        return assemble(data, settings, choice, choice.solve())
