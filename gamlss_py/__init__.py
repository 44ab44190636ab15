"""Distributional regression (GAMLSS) and centile curves."""

from pkgutil import extend_path

# From a checkout's root this folder hides the installed package, which holds the sibling folders.
__path__ = extend_path(__path__, __name__)

from . import datasets, distributions, quantile, smoothers
from .classical import ClassicalFit, glm, lm
from .comparison.ranking import compare
from .errors import ConvergenceWarning, DataError, FitWarning, FormulaError, PredictionWarning
from .inference.bootstrap import Bootstrap, bootstrap
from .model import gamlss
from .quantile_regression import QuantileFit, quantreg
from .results.gamlss_fit import GamlssFit

__all__ = [
    "Bootstrap",
    "ClassicalFit",
    "ConvergenceWarning",
    "DataError",
    "FitWarning",
    "FormulaError",
    "GamlssFit",
    "PredictionWarning",
    "QuantileFit",
    "bootstrap",
    "compare",
    "datasets",
    "distributions",
    "gamlss",
    "glm",
    "lm",
    "quantile",
    "quantreg",
    "smoothers",
]
