"""What is taken from statsmodels: its families and links, and weighted least squares."""

import functools
import warnings
from typing import Any

from gamlss_py.smoothers.rows import Floats

_FAMILIES = {
    "NO": "Gaussian",
    "BI": "Binomial",
    "PO": "Poisson",
    "GA": "Gamma",
    "IG": "InverseGaussian",
}
_LINKS = {
    "identity": "Identity",
    "log": "Log",
    "logit": "Logit",
    "probit": "Probit",
    "cloglog": "CLogLog",
    "inverse": "InversePower",
    "inverse_squared": "InverseSquared",
    "sqrt": "Sqrt",
}


@functools.cache
def _modules() -> tuple[Any, Any]:
    # Importing statsmodels puts its own warning filters in front of the host's.
    with warnings.catch_warnings():
        from statsmodels.genmod import families
        from statsmodels.regression import linear_model
    return families, linear_model


def link_of(name: str) -> Any:
    """Return statsmodels' link for one of our names."""
    return getattr(_modules()[0].links, _LINKS[name])()


def exponential_family(name: str, link: Any, overdispersion: float = 0.0) -> Any:
    """Return statsmodels' family. The negative binomial is "PO" with some overdispersion."""
    families = _modules()[0]
    if overdispersion:
        return families.NegativeBinomial(link, overdispersion, check_link=False)
    return getattr(families, _FAMILIES[name])(link, check_link=False)


def least_squares(columns: Floats, target: Floats, weights: Floats) -> Floats:
    """Return the coefficients of a weighted least-squares fit."""
    return _modules()[1].WLS(target, columns, weights, hasconst=False).fit().params
