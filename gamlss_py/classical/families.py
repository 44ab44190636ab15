"""The distributions of transformed linear models, and the quasi-Poisson, which is none."""

from typing import Any, NoReturn

import numpy as np
import scipy.special as sc

from gamlss_py.distributions import POSITIVE, Support, family
from gamlss_py.distributions.families.counts import Poisson
from gamlss_py.distributions.families.transformed import Transformed
from gamlss_py.errors import FormulaError
from gamlss_py.smoothers.rows import Floats

_FROM_ZERO = Support(0, atoms=(0.0,))
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(96)
_LOWEST_Z, _HIGHEST_Z = -9.0, 15.0


class _PowerNormal(Transformed):
    """A power of Y is normal. The normal's share beyond the power's range is at 0 or infinity."""

    def __init__(self) -> None:
        super().__init__(family("NO"))
        self.traceable = False

    def mean(self, *theta: Floats, **known: Floats) -> Floats:
        return self._moment(1, 0.0, *theta)

    def variance(self, *theta: Floats, **known: Floats) -> Floats:
        return self._moment(2, self.mean(*theta), *theta)

    def _moment(self, order: int, about: Floats | float, mu: Floats, sigma: Floats) -> Floats:
        zero = np.clip((self.forward(np.zeros(1))[0] - mu) / sigma, _LOWEST_Z, _HIGHEST_Z)
        half, total = (_HIGHEST_Z - zero) / 2, sc.ndtr(zero) * about**order
        for node, weight in zip(_NODES, _WEIGHTS / np.sqrt(2 * np.pi), strict=True):
            z = zero + half * (node + 1)
            value = (self.backward(mu + sigma * z) - about) ** order
            total = total + weight * half * np.exp(-(z**2) / 2) * value
        return total


class SquareRootNormal(_PowerNormal):
    """Y is the square of a normal value, or 0 where that is negative."""

    function, support = "sqrt", _FROM_ZERO

    def forward(self, y: Floats) -> tuple[Floats, Floats]:
        return np.sqrt(y), -np.log(4 * y) / 2

    def backward(self, x: Floats) -> Floats:
        return np.maximum(x, 0) ** 2

    def log_density(self, y: Floats, *theta: Floats, **options: Any) -> Floats:
        mu, sigma = theta
        return np.where(y > 0, super().log_density(y, mu, sigma), sc.log_ndtr(-mu / sigma))


class BoxCoxNormal(_PowerNormal):
    """((Y / unit)**power - 1) / power is normal."""

    function, support = "Box-Cox", POSITIVE

    def __init__(self, power: float = 1.0, unit: float = 1.0) -> None:
        super().__init__()
        self.name, self.power, self.unit = "Box-Cox", power, unit

    def forward(self, y: Floats) -> tuple[Floats, Floats]:
        ratio = y / self.unit
        return sc.boxcox(ratio, self.power), sc.xlogy(self.power - 1, ratio) - np.log(self.unit)

    def backward(self, x: Floats) -> Floats:
        beyond = 0.0 if self.power > 0 else np.inf
        return np.where(self.power * x > -1, self.unit * sc.inv_boxcox(x, self.power), beyond)

    def sample(self, rng: np.random.Generator, *theta: Floats, **known: Floats) -> Floats:
        """Draw within the power's range, so that the values can be fitted again."""
        low, high = (self.cdf(np.full(len(theta[0]), end), *theta) for end in (0, np.inf))
        return self.ppf(rng.uniform(low, high), *theta)

    def _moment(self, order: int, about: Floats | float, mu: Floats, sigma: Floats) -> Floats:
        if self.power > 0:
            return super()._moment(order, about, mu, sigma)
        # A negative power has no exact moments. These are second-order, and exact for the log.
        square = (sigma / (1 + self.power * mu)) ** 2
        mean = self.backward(mu) * np.exp((1 - self.power) * square / 2)
        return mean if order == 1 else mean**2 * np.expm1(square)


class QuasiPoisson(Poisson):
    """A mean, and a variance in proportion to it."""

    name, title, support = "quasi-Poisson", "quasi-Poisson", _FROM_ZERO

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise FormulaError(
            "A quasi-Poisson model has a mean but no distribution. Use predict, mean_intervals, "
            "residuals(kind='pearson') or a bootstrap of cases, or fit a negative binomial."
        )

    log_density = cdf = sf = ppf = isf = sample = variance = _refuse
