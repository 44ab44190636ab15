"""Maximum-likelihood values of what least squares leaves out: dispersions and Box-Cox's power."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.special as sc

from gamlss_py import distributions
from gamlss_py.engine.climb import Status
from gamlss_py.errors import FormulaError
from gamlss_py.smoothers.rows import Floats

from .backend import exponential_family
from .families import BoxCoxNormal
from .irls import Iterate, Regression

POWER_LIMIT = 5.0
NO_OVERDISPERSION = 1e-14
EXACT = "the terms reproduce the response exactly, so the likelihood is unbounded"

_MOST_ALTERNATIONS = 100
# Beyond this size of power * log(y), subtracting 1 from y**power costs half of its digits.
_LARGEST_EXPONENT = 16.0


def _peak(function: Callable[[float], float], lower: float, upper: float) -> float:
    from scipy.optimize import minimize_scalar

    found = minimize_scalar(lambda x: -function(x), bounds=(lower, upper), options={"xatol": 1e-9})
    return float(found.x)


def is_exact(y: Floats, mean: Floats) -> bool:
    """Tell whether the residuals are only rounding error."""
    return bool(np.sqrt(np.mean((y - mean) ** 2)) <= 1e-13 * np.abs(y).max())


def best_sigma(
    name: str, y: Floats, mean: Floats, weights: Floats, precisions: Floats | float = 1.0
) -> float:
    """Return the most likely sigma of NO, GA or IG. A row's own is that over sqrt(precision)."""
    squares = precisions * exponential_family(name, None).resid_dev(y, mean) ** 2
    sigma = float(np.sqrt(np.average(squares, weights=weights)))
    if name != "GA" or not sigma:
        return sigma
    density, unit = distributions.family(name).log_density, sigma / np.sqrt(precisions)
    return sigma * np.exp(_peak(lambda t: weights @ density(y, mean, unit * np.exp(t)), -4, 1))


def negative_binomial(poisson: Regression, start: Floats | None = None) -> tuple[Iterate, float]:
    """Fit the means and the overdispersion in turn, until neither moves."""
    y, weights, density = poisson.y, poisson.weights, distributions.family("NBI").log_density
    point, sigma = poisson.solve(start), 0.0
    if weights @ ((y - point.mean) ** 2 - y) <= 0:
        return point, NO_OVERDISPERSION
    for _ in range(_MOST_ALTERNATIONS):

        def height(log_sigma: float, mean: Floats = point.mean) -> float:
            return weights @ density(y, mean, np.full(len(y), np.exp(log_sigma)))

        before, sigma = sigma, float(np.exp(_peak(height, np.log(NO_OVERDISPERSION), 15)))
        settled = bool(before) and height(np.log(sigma)) - height(np.log(before)) < 1e-9
        family = exponential_family("PO", poisson.family.link, sigma)
        point = replace(poisson, family=family).solve(point.coefficients)
        if settled:
            return point, sigma
    return replace(point, status=Status.EXHAUSTED), sigma


def box_cox(columns: Floats, y: Floats, weights: Floats) -> BoxCoxNormal:
    """Return the Box-Cox family with the greatest profile likelihood."""
    root = np.sqrt(weights)
    basis = np.linalg.qr(columns * root[:, None])[0]

    def unexplained(values: Floats) -> float:
        return float(np.linalg.norm(root * values - basis @ (basis.T @ (root * values))))

    if unexplained(np.ones(len(y))) > 1e-6 * np.linalg.norm(root):
        raise FormulaError(
            "Without an intercept, Box-Cox's power depends on the response's units. Keep it."
        )
    # In units of the geometric mean, every power has the same Jacobian.
    centre = np.average(np.log(y), weights=weights)

    def height(power: float) -> float:
        return -unexplained(sc.boxcox(y / np.exp(centre), power))

    rough = max(np.arange(1 - POWER_LIMIT, POWER_LIMIT), key=height)
    power = _peak(height, rough - 1, rough + 1)
    extreme = abs(power * centre) > _LARGEST_EXPONENT
    return BoxCoxNormal(power, 10.0 ** round(centre / np.log(10)) if extreme else 1.0)
