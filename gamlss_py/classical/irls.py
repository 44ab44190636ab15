"""Iteratively reweighted least squares on statsmodels' families, with safeguards.

statsmodels' own loop takes every step whole, even out of the mean's range, and its rule for
stopping depends on the units of the response.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gamlss_py.distributions import Support
from gamlss_py.engine.climb import TOLERANCE, Status
from gamlss_py.errors import DataError
from gamlss_py.smoothers.rows import Floats

from .backend import least_squares

_SETTLED, _NEAR = 1e-13, 1e-2
_MOST_STEPS, _MOST_HALVINGS = 200, 40


@dataclass(frozen=True, eq=False)
class Regression:
    """A generalised linear model on arrays.

    Attributes
    ----------
    family
        statsmodels' family, with its link.
    domain
        Where the mean can lie.
    y, weights
        For a binomial, the share of successes, and the weights times the trials.
    scaled
        Whether the variance has a free factor.
    """

    family: Any
    domain: Support
    columns: Floats
    offset: Floats
    y: Floats
    weights: Floats
    scaled: bool

    def at(self, coefficients: Floats) -> "Iterate | None":
        """Evaluate the model, or return None if a mean is out of range."""
        eta, link = self.columns @ coefficients + self.offset, self.family.link
        mean = link.inverse(eta)
        inside = (mean >= self.domain.lower) & (mean <= self.domain.upper) & np.isfinite(mean)
        folded = getattr(link, "power", 1) == 0.5 and (eta < 0).any()
        if folded or not inside.all():
            return None
        slope = link.deriv(mean)
        weights = self.weights / (slope**2 * self.family.variance(mean))
        deviance = self.family.deviance(self.y, mean, freq_weights=self.weights)
        if not np.isfinite(deviance + weights.sum()):
            return None
        return Iterate(coefficients, eta, mean, float(deviance), (self.y - mean) * slope, weights)

    def start(self) -> "Iterate":
        """Begin near a constant, or else near the data."""
        typical = np.average(self.y, weights=self.weights)
        if not self.domain.contains(typical) or not np.isfinite(self.family.link(typical)):
            typical = np.average(np.abs(self.y), weights=self.weights)
        level = np.full(len(self.y), self.family.link(typical))
        guesses = level, self.family.link((self.y + typical) / 2)
        for guess in (g for g in guesses if np.isfinite(g).all()):
            if point := self.at(least_squares(self.columns, guess - self.offset, self.weights)):
                return point
        raise DataError(
            "No starting values keep the mean in its range. Add an intercept, check the offset, "
            "or use a link that keeps it there, such as the log or the logit."
        )

    def solve(self, start: Floats | None = None) -> "Iterate":
        """Take Fisher scoring steps, halving any that does not lower the deviance."""
        point = (None if start is None else self.at(start)) or self.start()
        for _ in range(_MOST_STEPS):
            change = least_squares(self.columns, point.residuals, point.weights)
            moves = self.columns @ change
            scale = point.pearson / self.weights.sum() if self.scaled else 1.0
            gain = point.weights @ moves**2
            if gain <= _SETTLED * scale or np.abs(moves).max() <= 1e-14 * np.abs(point.eta).max():
                last = self.at(point.coefficients + change) or point
                return replace(last, status=Status.CONVERGED, moves=moves)
            if not (better := self._along(point, change, near=gain < _NEAR * scale)):
                break
            point = better
        failure = Status.EXHAUSTED if better else Status.STALLED
        status = Status.CONVERGED if gain <= TOLERANCE * scale else failure
        return replace(point, status=status, moves=moves)

    def _along(self, point: "Iterate", change: Floats, near: bool) -> "Iterate | None":
        """Shorten a step until it is good. Near the peak, rounding error hides the deviance."""
        moves = self.columns @ change
        for share in 0.5 ** np.arange(_MOST_HALVINGS):
            trial = self.at(point.coefficients + share * change)
            if trial and near and trial.slope(moves) > -point.slope(moves) / 2:
                return trial
            if trial and not near and trial.deviance < point.deviance:
                return trial
        return None


@dataclass(frozen=True, eq=False)
class Iterate:
    """Coefficients, and what follows from them.

    Attributes
    ----------
    residuals, weights
        The working ones, on the scale of the link.
    moves
        What the last step added to each row's predictor.
    """

    coefficients: Floats
    eta: Floats
    mean: Floats
    deviance: float
    residuals: Floats
    weights: Floats
    status: Status = Status.EXHAUSTED
    moves: Floats | float = 0.0

    def slope(self, moves: Floats) -> float:
        """Return how fast the likelihood rises as the predictors move."""
        return float(self.weights @ (self.residuals * moves))

    @property
    def pearson(self) -> float:
        """Pearson's chi-square."""
        return float(self.weights @ self.residuals**2)
