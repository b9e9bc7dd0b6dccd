"""The families of targets. Each is the class `FAMILY` of the module that bears its name.

They are imported when used, so that `--help` can list them without loading numpy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from binarsity_cli.model.families.family import Family

FAMILIES = ("gaussian", "logistic", "poisson", "gamma", "tweedie", "cox", "multinomial")
FOR_NUMBERS, FOR_LABELS, FOR_CLASSES, FOR_TIMES = "gaussian", "logistic", "multinomial", "cox"
"""The defaults."""


def family_named(name: str, power: float | None = None) -> "Family":
    """`name` is one of FAMILIES. Only a family that takes --power heeds `power`."""
    family = import_module(f"{__name__}.{name}").FAMILY
    return family(power) if power is not None and "--power" in family.takes else family()
