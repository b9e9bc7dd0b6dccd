"""The kinds of term."""

from binarsity_cli.model.fitted.levels import SavedLevels
from binarsity_cli.model.fitted.ramps import SavedRamps
from binarsity_cli.model.fitted.rules import SavedRules
from binarsity_cli.model.fitted.steps import SavedSteps

SavedTerm = SavedSteps | SavedRamps | SavedLevels | SavedRules
"""Every kind that a model file may hold, told apart by the key `kind`."""
