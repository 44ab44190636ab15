"""Families with more zeros than another family gives."""

from typing import Any

import numpy as np

from ..arrays import Array, exp, log, log1p, where
from ..base import Average, Family, Parameter
from ..registry import family
from ..support import UNIT
from .location_scale import in_order

EXTRA_ZEROS = Parameter(
    "", "logit", UNIT, "probability of a structural zero", "no excess zeros", "only zeros"
)


class ZeroInflated(Family):
    """Zero with the probability that the last parameter gives, and otherwise a draw from `base`."""

    def __init__(self, base: Family) -> None:
        if not (base.support.discrete and base.support.lower == 0):
            raise ValueError(
                f"{base.name} is not a family of counts from 0, so cannot be inflated."
            )
        self.base, self.support, self.known = base, base.support, base.known
        self.name, self.title = f"ZI{base.name}", f"zero-inflated {base.title}"
        self.parameters = in_order(*base.parameters, EXTRA_ZEROS)

    def log_density(self, y: Array, *theta: Array, **known: Any) -> Array:
        *rest, extra = theta
        counted = self.base.log_density(y, *rest, **known) + log1p(-extra)
        return where(y == 0, log(extra + exp(counted)), counted)

    def cdf(self, y: Array, *theta: Array, **known: Any) -> Array:
        return theta[-1] + (1 - theta[-1]) * self.base.cdf(y, *theta[:-1], **known)

    def sf(self, y: Array, *theta: Array, **known: Any) -> Array:
        return (1 - theta[-1]) * self.base.sf(y, *theta[:-1], **known)

    def sample(self, rng: np.random.Generator, *theta: Array, **known: Any) -> Array:
        counts = self.base.sample(rng, *theta[:-1], **known)
        return np.where(rng.random(len(counts)) < theta[-1], 0, counts)

    def mean(self, *theta: Array, **known: Any) -> Array:
        return (1 - theta[-1]) * self.base.mean(*theta[:-1], **known)

    def variance(self, *theta: Array, **known: Any) -> Array:
        *rest, extra = theta
        mean, variance = self.base.mean(*rest, **known), self.base.variance(*rest, **known)
        return (1 - extra) * (variance + extra * mean**2)

    def first_guess(self, y: Array, average: Average, **known: Any) -> Array:
        typical = average(y) / average(y > 0)
        return self.base.first_guess(np.where(y > 0, y, typical), average, **known)

    def start(self, y: Array, mu: Array, average: Average, **known: Any) -> tuple[float, ...]:
        rest = self.base.start(np.where(y > 0, y, mu), mu, average, **known)
        return *rest, float(np.clip(average(y == 0) / 2, 0.05, 0.5))


def zero_inflated(base: str | Family) -> Family:
    """Return the count family `base` with one more parameter: the chance of a structural zero."""
    return ZeroInflated(family(base))
