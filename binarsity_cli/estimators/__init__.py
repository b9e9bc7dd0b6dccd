"""Estimators for scikit-learn. They need the `sklearn` extra."""

try:
    from sklearn.utils.validation import validate_data as validate_data
except ImportError as error:
    raise ImportError(
        'the estimators need scikit-learn 1.6 or later: in the checkout, run pip install ".[sklearn]"'
    ) from error

from binarsity_cli.estimators.binarizer import Binarizer
from binarsity_cli.estimators.predictors import BinarsityClassifier, BinarsityRegressor
from binarsity_cli.estimators.selector import ColumnSelector

__all__ = ["Binarizer", "BinarsityClassifier", "BinarsityRegressor", "ColumnSelector"]
