# The public names. `__init__.py` reads this file, and imports each one when it is first used.
from . import datasets, distributions, quantile, smoothers
from .classical import ClassicalFit, glm, lm
from .comparison.ranking import compare
from .errors import ConvergenceWarning, DataError, FitWarning, FormulaError, PredictionWarning
from .growth.building import growth_reference
from .growth.fitted import GrowthReference
from .growth.lms import LmsReference
from .growth.published import read_lms
from .inference.bootstrap import Bootstrap, bootstrap
from .model import gamlss
from .quantile_regression import QuantileFit, quantreg
from .results.gamlss_fit import GamlssFit
from .saving import load

__all__ = [
    "Bootstrap",
    "ClassicalFit",
    "ConvergenceWarning",
    "DataError",
    "FitWarning",
    "FormulaError",
    "GamlssFit",
    "GrowthReference",
    "LmsReference",
    "PredictionWarning",
    "QuantileFit",
    "bootstrap",
    "compare",
    "datasets",
    "distributions",
    "gamlss",
    "glm",
    "growth_reference",
    "lm",
    "load",
    "quantile",
    "quantreg",
    "read_lms",
    "smoothers",
]
