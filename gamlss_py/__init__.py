"""Distributional regression (GAMLSS) and centile curves."""

from pkgutil import extend_path

# From a checkout's root this folder hides the installed package, which holds the sibling folders.
__path__ = extend_path(__path__, __name__)

from . import datasets, distributions, quantile, smoothers
from .classical import ClassicalFit, glm, lm
from .comparison import (
    centile_table,
    compare,
    cross_validate,
    excess_zeros_test,
    frequencies,
    frequency_errors,
    goodness_of_fit,
    lr_test,
    overdispersion_test,
    plot_centiles,
    plot_densities,
    plot_frequency_errors,
    plot_means,
    plot_rootogram,
    plot_simulated,
    vuong_test,
)
from .errors import ConvergenceWarning, DataError, FitWarning, FormulaError, PredictionWarning
from .inference.bootstrap import Bootstrap, bootstrap
from .model import gamlss
from .quantile_regression import QuantileFit, quantreg
from .results.gamlss_fit import GamlssFit
from .selection import Selection, choose_family, drop1, stepwise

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
    "Selection",
    "bootstrap",
    "centile_table",
    "choose_family",
    "compare",
    "cross_validate",
    "datasets",
    "distributions",
    "drop1",
    "excess_zeros_test",
    "frequencies",
    "frequency_errors",
    "gamlss",
    "glm",
    "goodness_of_fit",
    "lm",
    "lr_test",
    "overdispersion_test",
    "plot_centiles",
    "plot_densities",
    "plot_frequency_errors",
    "plot_means",
    "plot_rootogram",
    "plot_simulated",
    "quantile",
    "quantreg",
    "smoothers",
    "stepwise",
    "vuong_test",
]
