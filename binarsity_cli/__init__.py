"""Readable step models, column subset selection and kernel quadrature.

The names exported here are the public interface; docs/python.md describes them. Each is imported at its
first use, so that the command starts quickly and scikit-learn stays optional.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.version import __version__

if TYPE_CHECKING:
    from binarsity_cli.api.drift import DriftReport, drift
    from binarsity_cli.api.fitting import fit
    from binarsity_cli.api.model import Model, load, predict
    from binarsity_cli.api.oracle_check import OracleReport, oracle_check
    from binarsity_cli.api.panel import Panel, reconstruct
    from binarsity_cli.api.quadrature import QuadratureResult, quadrature
    from binarsity_cli.api.selection import ColumnSelection, select_columns
    from binarsity_cli.estimators import Binarizer as Binarizer
    from binarsity_cli.estimators import BinarsityClassifier as BinarsityClassifier
    from binarsity_cli.estimators import BinarsityRegressor as BinarsityRegressor
    from binarsity_cli.estimators import ColumnSelector as ColumnSelector

# Without the estimators, so that `import *` needs no extra.
__all__ = [
    "ColumnSelection",
    "DriftReport",
    "InputError",
    "Model",
    "OracleReport",
    "Panel",
    "QuadratureResult",
    "__version__",
    "drift",
    "fit",
    "load",
    "oracle_check",
    "predict",
    "quadrature",
    "reconstruct",
    "select_columns",
]

_HOMES = {
    **dict.fromkeys(("drift", "DriftReport"), "api.drift"),
    "fit": "api.fitting",
    **dict.fromkeys(("Model", "load", "predict"), "api.model"),
    **dict.fromkeys(("select_columns", "ColumnSelection"), "api.selection"),
    **dict.fromkeys(("reconstruct", "Panel"), "api.panel"),
    **dict.fromkeys(("quadrature", "QuadratureResult"), "api.quadrature"),
    **dict.fromkeys(("oracle_check", "OracleReport"), "api.oracle_check"),
    **dict.fromkeys(
        ("Binarizer", "BinarsityClassifier", "BinarsityRegressor", "ColumnSelector"), "estimators"
    ),
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
