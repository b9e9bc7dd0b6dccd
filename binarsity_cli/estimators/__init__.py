"""Estimators for scikit-learn. They need the `sklearn` extra."""

try:
    from sklearn.utils.validation import validate_data as validate_data
except ImportError as error:
    raise ImportError(
        'the estimators need scikit-learn 1.6 or later: in the checkout, run pip install ".[sklearn]"'
    ) from error

from binarsity_cli.estimators.binarizer import Binarizer
from binarsity_cli.estimators.classifier import BinarsityClassifier
from binarsity_cli.estimators.regressor import BinarsityRegressor
from binarsity_cli.estimators.selector import ColumnSelector
from binarsity_cli.estimators.survival import BinarsitySurvival

__all__ = ["Binarizer", "BinarsityClassifier", "BinarsityRegressor", "BinarsitySurvival", "ColumnSelector"]
