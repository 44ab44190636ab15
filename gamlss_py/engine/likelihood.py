"""Each row's log-likelihood, with its derivatives in the predictors."""

from collections.abc import Callable

import numpy as np

from gamlss_py.distributions import Family, kernel
from gamlss_py.distributions.special import Rounding
from gamlss_py.formulas.response import Outcome
from gamlss_py.smoothers.rows import Floats

# In standard deviations: narrow enough to leave a density's shape, and wide enough to hold rows.
_CUSP_CURVATURE = 0.05
_DIFFERENCE_STEP = 1e-3


def parameters_at(family: Family, predictors: Floats) -> dict[str, Floats]:
    """Return the parameters by name, with NaN where one is outside its domain."""
    values = {}
    for parameter, link, eta in zip(family.parameters, family.links, predictors, strict=True):
        with np.errstate(all="ignore"):
            value = link.inverse(eta)
        values[parameter.name] = np.where(parameter.domain.contains(value), value, np.nan)
    return values


def row_terms(
    family: Family, outcome: Outcome, predictors: Floats, units: Floats, softness: float
) -> Floats:
    """Return the lines that `kernel.derivatives` does, for any family and any censoring.

    Parameters
    ----------
    units
        A typical change in each predictor.
    softness
        The width over which cusps are rounded off.
    """
    rounding = Rounding(softness, 0.0 if softness else _CUSP_CURVATURE)
    numerical = outcome.censored | (not family.traceable)
    if not numerical.any():
        terms = kernel.derivatives(family, outcome.y, predictors, outcome.known, rounding)
    else:
        terms = np.empty((1 + len(units) + len(kernel.pairs(len(units))), len(outcome.y)))
        some = outcome.take(numerical)
        terms[:, numerical] = _by_differences(
            lambda eta: log_likelihood(family, some, eta), predictors[:, numerical], units
        )
        if (exact := ~numerical).any():
            some = outcome.take(exact)
            terms[:, exact] = kernel.derivatives(
                family, some.y, predictors[:, exact], some.known, rounding
            )
    return terms


def log_likelihood(family: Family, outcome: Outcome, predictors: Floats) -> Floats:
    """Return each row's log-likelihood, without compiling anything."""
    values = {**parameters_at(family, predictors), **outcome.known}
    result, censored = np.empty(len(outcome.y)), outcome.censored
    if (exact := ~censored).any():
        result[exact] = family(**{k: v[exact] for k, v in values.items()}).logpdf(outcome.y[exact])
    if outcome.bounds is not None:
        own = {name: value[censored] for name, value in values.items()}
        result[censored] = log_between(family, own, *outcome.bounds[:, censored])
    return result


def log_between(family: Family, values: dict[str, Floats], lower: Floats, upper: Floats) -> Floats:
    """Return log P(lower < Y <= upper), from whichever tail keeps its digits."""

    def difference(rows: Floats, tail: str, far: Floats, near: Floats) -> Floats:
        log_tail = getattr(family(**{k: v[rows] for k, v in values.items()}), tail)
        whole = log_tail(near[rows])
        return whole + np.log(-np.expm1(log_tail(far[rows]) - whole))

    high = np.isinf(upper) | (family(**values).cdf(lower) > 0.5)
    result = np.empty(len(lower))
    result[high] = difference(high, "logsf", upper, lower)
    result[~high] = difference(~high, "logcdf", lower, upper)
    return result


def _by_differences(function: Callable[[Floats], Floats], at: Floats, units: Floats) -> Floats:
    """Differentiate by central differences; JAX has no shape derivatives for most cdfs."""
    steps = _DIFFERENCE_STEP * units
    shifts = np.diag(steps)[:, :, None]
    centre = function(at)
    ups, downs = (np.array([function(at + sign * shift) for shift in shifts]) for sign in (1, -1))
    bends = ups + downs - 2 * centre
    second = []
    for i, j in kernel.pairs(len(units)):
        bend = bends[i]
        if i != j:
            both = function(at + shifts[i] + shifts[j]) + function(at - shifts[i] - shifts[j])
            bend = (both - 2 * centre - bends[i] - bends[j]) / 2
        second.append(bend / (steps[i] * steps[j]))
    return np.vstack([centre, (ups - downs) / (2 * steps[:, None]), second])
