"""The extra uncertainty that comes from not knowing how smooth each curve is.

Given its lambda, a curve that REML has made straight has no room to bend, and its band misses a
truth that does. So each coefficient's mean squared error is averaged over the posterior of each
lambda in turn. On the quadratic model that has a closed form, and needs no further fits.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gamlss_py.smoothers.rows import Floats

from .climb import Climb
from .estimate import Estimate
from .uncertainty import Uncertainty

# Log lambda, from where a curve's best-known direction is halved. That spans all of its freedom.
_GRID = np.arange(-20, 7, 0.25)
# The quadratic model says nothing of curves that swing by more units than this, so the range of
# lambda stops there, unless that is close to the estimate.
_WIDEST, _LEAST_RANGE = 2.0, 0.02


def averaged(uncertainty: Uncertainty, estimate: Estimate, climb: Climb) -> Uncertainty:
    """Add the extra uncertainty wherever intervals fall short without it.

    That is for curves of the shape parameters, for simultaneous bands, and for linear terms, which
    also take on the bias of any curve that they resemble. Pointwise intervals for curves of the
    location and the scale cover well enough as they are.
    """
    if not estimate.converged:
        return uncertainty
    design, covariance = estimate.design, estimate.uncertainty.covariance
    shapes, others, biases = np.zeros((3, *covariance.shape))
    for predictor, extra, bias in _extras(estimate, climb):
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


def _extras(estimate: Estimate, climb: Climb) -> Iterator[tuple[int, Floats, Floats]]:
    """Yield for each estimated lambda its predictor, extra covariance and smoothing bias."""
    design, size = estimate.design, estimate.design.dense_size
    at_limit = {design.names.index(boundary.parameter) for boundary in estimate.boundaries}
    for smooth in design.smooths:
        free = not (smooth.is_random or design.constraints[:, smooth.span].any())
        if free and smooth.term.rule.is_estimated and smooth.predictor not in at_limit:
            for j in range(smooth.penalties.start, smooth.penalties.stop):
                penalty = np.exp(estimate.log_lambda[j]) * design.diagonals[j, :size]
                yield smooth.predictor, *_extra(climb, penalty, estimate.units[smooth.predictor])


def _extra(climb: Climb, penalty: Floats, unit: float) -> tuple[Floats, Floats]:
    system, point, own = climb.summit, climb.point, np.flatnonzero(penalty)
    assert system
    root, total = np.sqrt(penalty[own]), climb.smoothness.penalty[own]
    others, covariance = total - penalty[own], system.covariance[own]
    # One less the penalty's share would be the data's, but has no digits left for a straight line.
    informed = covariance @ system.reduced[:, own] + covariance[:, own] * others
    shares, axes = np.linalg.eigh(informed * root[:, None] / root)
    # In these axes the penalty is the identity, and the errors are independent.
    following = covariance.T @ (root[:, None] * axes)
    variances = np.maximum(np.sum(root[:, None] * axes * following[own], axis=0), 1e-14)
    values, data = (root * point.coefficients[own]) @ axes, np.abs(shares) / variances
    slopes = (point.sums.gradient[own] - others * point.coefficients[own]) / root @ axes
    least = min(np.sum(1 / total) / (_WIDEST * unit) ** 2, _LEAST_RANGE)
    change = _mean_squares(data, data * values + slopes, values, penalty[own] / total, least)
    sizes, axes = np.linalg.eigh(change - np.diag(variances))
    spread = following / variances @ (axes * np.sqrt(np.maximum(sizes, 0)))
    return spread @ spread.T, following @ values


def _mean_squares(
    data: Floats, scores: Floats, values: Floats, shares: Floats, least: float
) -> Floats:
    """Return the mean squared error of independent coefficients that now have a unit penalty.

    Parameters
    ----------
    data, scores, values
        Each one's information, its score at 0, and its estimate.
    shares
        That penalty's shares of all the penalties on the coefficients.
    least
        The least multiple of the penalty to consider.
    """
    # Observed information can vanish by chance, and would then make a plain score look decisive.
    data = np.maximum(data, np.minimum(scores**2 / 9, 1)) + 1e-300
    lambdas = np.maximum(data.max() * np.exp(_GRID), 1e-300)
    lambdas = np.append(lambdas[lambdas > least], 1)[:, None]
    spreads = 1 / (data + lambdas)
    # The restricted likelihood, times a prior that is flat in the curve's degrees of freedom.
    logs = np.sum(scores**2 * spreads + np.log(spreads * (1 - shares + shares * lambdas)), axis=1)
    weights = np.exp((logs - logs.max()) / 2) * np.sum(lambdas * data * spreads**2, axis=1) + 1e-300
    weights /= weights.sum()
    moves = scores * spreads - values
    return (moves.T * weights) @ moves + np.diag(weights @ spreads)
