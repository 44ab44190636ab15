"""The extra uncertainty that comes from not knowing how smooth each curve is.

Given its lambda, a curve that REML has made straight has no room to bend, and its band misses a
truth that does. So each coefficient's mean squared error is averaged over the posterior of each
lambda in turn. On the quadratic model that has a closed form, and needs no further fits.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gamlss_py.smoothers.rows import Floats

from .estimate import Estimate
from .uncertainty import Uncertainty

# Log lambda, from where a curve's best-known direction is halved. That spans all of its freedom.
_GRID = np.arange(-20, 7, 0.25)
# The quadratic model holds only near the fit. Far from it, it can favour absurdly rough curves.
_MOST_ADDED_FREEDOM = 5.0


def averaged(uncertainty: Uncertainty, estimate: Estimate) -> Uncertainty:
    """Add the extra uncertainty wherever intervals fall short without it.

    That is for curves of the shape parameters, for simultaneous bands, and for linear terms, which
    also take on the bias of any curve that they resemble. Pointwise intervals for curves of the
    location and the scale cover well enough as they are.
    """
    design, covariance = estimate.design, estimate.uncertainty.covariance
    shapes, others, biases = np.zeros((3, *covariance.shape))
    for predictor, extra, bias in _extras(estimate):
        (shapes if predictor > 1 else others)[:] += extra
        biases += np.outer(bias, bias)
    if not biases.any():
        return uncertainty
    spans = map(design.linear, range(len(design.names)))
    linear = np.concatenate(
        [np.arange(s.start + block.has_intercept, s.stop) for block, s in spans]
    )
    among, scale = np.ix_(linear, linear), np.sqrt(covariance.diagonal()[linear]) + 1e-150
    correlation = covariance[among] / scale / scale[:, None]
    following = covariance[:, linear] / scale @ np.linalg.pinv(correlation, 1e-10, True) / scale
    extra = shapes + following @ (others + biases)[among] @ following.T
    return replace(uncertainty, covariance=uncertainty.covariance + extra, extra_for_bands=others)


def _extras(estimate: Estimate) -> Iterator[tuple[int, Floats, Floats]]:
    """Yield for each estimated lambda its predictor, extra covariance and smoothing bias."""
    design, covariance = estimate.design, estimate.uncertainty.covariance
    total = estimate.smoothness().penalty
    at_limit = {design.names.index(boundary.parameter) for boundary in estimate.boundaries}
    for smooth in design.smooths:
        if smooth.is_random or not smooth.term.rule.is_estimated or smooth.predictor in at_limit:
            continue
        for j in range(smooth.penalties.start, smooth.penalties.stop):
            own = np.flatnonzero(design.diagonals[j])
            penalty = np.exp(estimate.log_lambda[j]) * design.diagonals[j, own]
            # In these axes the penalty is the identity, and the errors are independent.
            root = np.sqrt(penalty)
            variances, axes = np.linalg.eigh(covariance[np.ix_(own, own)] * root * root[:, None])
            axes, variances = root[:, None] * axes, np.maximum(variances, 1e-14)
            values, following = (
                estimate.coefficients[own] @ axes,
                covariance[:, own] @ axes / variances,
            )
            change = _change(variances, values, penalty / total[own])
            yield (
                smooth.predictor,
                following @ change @ following.T,
                following @ (variances * values),
            )


def _change(variances: Floats, values: Floats, shares: Floats) -> Floats:
    """Return the rise in the covariance of independent coefficients that share a unit penalty.

    `shares` are that penalty's shares of all the penalties on the coefficients.
    """
    data = np.maximum(1 / variances - 1, 0)
    if data.max() < 1e-12:
        return np.zeros((len(data), len(data)))
    lambdas = data.max() * np.exp(_GRID)[:, None]
    added = np.sum(data / (data + lambdas) - data / (data + 1), axis=1)
    lambdas = lambdas[added <= _MOST_ADDED_FREEDOM]
    spreads = 1 / (data + lambdas)
    means = values / variances * spreads
    # The restricted likelihood, times a prior that is flat in the curve's degrees of freedom.
    logs = np.sum(means**2 / spreads + np.log(spreads), axis=1)
    logs += np.log(1 - shares + shares * lambdas).sum(axis=1)
    weights = np.exp((logs - logs.max()) / 2) * np.sum(lambdas * data * spreads**2, axis=1)
    weights /= weights.sum()
    moves = means - values
    sizes, axes = np.linalg.eigh(
        (moves.T * weights) @ moves + np.diag(weights @ spreads - variances)
    )
    return (axes * np.maximum(sizes, 0)) @ axes.T
