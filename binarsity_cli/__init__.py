"""Readable step models, column subset selection and kernel quadrature.

The names exported here are the public interface; docs/python.md describes them. Each is imported at its
first use, so that the command starts quickly and scikit-learn stays optional.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from binarsity_cli.base.errors import InputError as InputError
from binarsity_cli.base.version import __version__ as __version__

if TYPE_CHECKING:  # What an editor sees.
    from binarsity_cli.api.binarize import binarize as binarize
    from binarsity_cli.api.combine import combine as combine
    from binarsity_cli.api.compare import Comparison as Comparison
    from binarsity_cli.api.compare import compare as compare
    from binarsity_cli.api.drift import DriftReport as DriftReport
    from binarsity_cli.api.drift import drift as drift
    from binarsity_cli.api.evaluate import evaluate as evaluate
    from binarsity_cli.api.explain import explain as explain
    from binarsity_cli.api.fit import fit as fit
    from binarsity_cli.api.model import Model as Model
    from binarsity_cli.api.model import load as load
    from binarsity_cli.api.oracle_check import OracleReport as OracleReport
    from binarsity_cli.api.oracle_check import oracle_check as oracle_check
    from binarsity_cli.api.panel import Panel as Panel
    from binarsity_cli.api.predict import predict as predict
    from binarsity_cli.api.quadrature import QuadratureResult as QuadratureResult
    from binarsity_cli.api.quadrature import quadrature as quadrature
    from binarsity_cli.api.reconstruction import reconstruct as reconstruct
    from binarsity_cli.api.reports import Report as Report
    from binarsity_cli.api.selection import ColumnSelection as ColumnSelection
    from binarsity_cli.api.selection import select_columns as select_columns
    from binarsity_cli.estimators import Binarizer as Binarizer
    from binarsity_cli.estimators import BinarsityClassifier as BinarsityClassifier
    from binarsity_cli.estimators import BinarsityRegressor as BinarsityRegressor
    from binarsity_cli.estimators import BinarsitySurvival as BinarsitySurvival
    from binarsity_cli.estimators import ColumnSelector as ColumnSelector

_NAMES_BY_MODULE = {
    "api.binarize": ["binarize"],
    "api.combine": ["combine"],
    "api.compare": ["Comparison", "compare"],
    "api.drift": ["DriftReport", "drift"],
    "api.evaluate": ["evaluate"],
    "api.explain": ["explain"],
    "api.fit": ["fit"],
    "api.model": ["Model", "load"],
    "api.oracle_check": ["OracleReport", "oracle_check"],
    "api.panel": ["Panel"],
    "api.reconstruction": ["reconstruct"],
    "api.predict": ["predict"],
    "api.quadrature": ["QuadratureResult", "quadrature"],
    "api.reports": ["Report"],
    "api.selection": ["ColumnSelection", "select_columns"],
    "estimators": [
        "Binarizer",
        "BinarsityClassifier",
        "BinarsityRegressor",
        "BinarsitySurvival",
        "ColumnSelector",
    ],
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

if not TYPE_CHECKING:
    # Without the estimators, so that `import *` needs no extra.
    __all__ = ["InputError", "__version__", *(name for name in _MODULES if _MODULES[name] != "estimators")]

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
