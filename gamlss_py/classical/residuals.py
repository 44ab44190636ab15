"""The residuals of a linear or generalised linear model."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gamlss_py.errors import FormulaError
from gamlss_py.formulas.matrix import DesignMatrix
from gamlss_py.results import predicting
from gamlss_py.smoothers.rows import Floats

from .backend import exponential_family
from .specification import regression_of

if TYPE_CHECKING:
    from .fit import ClassicalFit

_KINDS = ("quantile", "response", "pearson", "deviance", "working")


def residuals(
    fit: "ClassicalFit", seed: int | np.random.Generator | None = 0, kind: str = "quantile"
) -> pd.Series:
    """Return a residual for each row, or NaN for one that was left out of the fit.

    Parameters
    ----------
    seed
        Places a count at random within the centiles that it covers.
    kind
        ``"quantile"`` residuals are standard normal if the model is right. ``"response"``,
        ``"pearson"``, ``"deviance"`` and ``"working"`` are R's, on the scale of any transformation.
    """
    if kind not in _KINDS:
        raise FormulaError(f"kind must be one of {', '.join(map(repr, _KINDS))}, not {kind!r}.")
    if kind == "quantile":
        return predicting.residuals(fit, seed)
    return fit._scoring(None).series(by_row(fit)[kind], "residual")


def by_row(fit: "ClassicalFit") -> dict[str, Floats]:
    """Return the classical residuals of the rows used, their predictor and its working weight."""
    matrix, coefficients = (
        DesignMatrix.reading(fit.design, fit.sample.table),
        fit.estimate.coefficients,
    )
    with np.errstate(all="ignore"):
        regression, eta = (
            regression_of(fit.family, matrix, fit.sample),
            matrix.predictors(coefficients)[0],
        )
        family, y, trials = regression.family, regression.y, regression.weights / fit.sample.weights
        if fit.family.name == "NBI" and not any(b.parameter == "sigma" for b in fit.boundaries):
            family = exponential_family("PO", family.link, np.exp(coefficients[-1]))
        mean = family.link.inverse(eta)
        return {
            "predictor": eta,
            "weight": regression.weights * family.weights(mean),
            "response": y - mean,
            "working": (y - mean) * family.link.deriv(mean),
            "pearson": (y - mean) * np.sqrt(trials / family.variance(mean)),
            "deviance": family.resid_dev(y, mean, trials),
        }
