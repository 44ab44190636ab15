"""Families that are another family under other parameters."""

from abc import abstractmethod
from typing import Any

import numpy as np

from ..arrays import Array
from ..base import Family


class Converted(Family):
    """The family `base`, reached through `convert`."""

    base: Family

    @abstractmethod
    def convert(self, *theta: Any) -> tuple[Array, ...]:
        """Return the parameters of `base`."""

    def log_density(self, y: Array, *theta: Any, **options: Any) -> Array:
        return self.base.log_density(y, *self.convert(*theta), **options)

    def cdf(self, y: Array, *theta: Array) -> Array:
        return self.base.cdf(y, *self.convert(*theta))

    def sf(self, y: Array, *theta: Array) -> Array:
        return self.base.sf(y, *self.convert(*theta))

    def log_tail(self, upper: bool, y: Array, *theta: Array) -> Array | None:
        return self.base.log_tail(upper, y, *self.convert(*theta))

    def ppf(self, p: Array, *theta: Array) -> Array:
        return self.base.ppf(p, *self.convert(*theta))

    def isf(self, p: Array, *theta: Array) -> Array:
        return self.base.isf(p, *self.convert(*theta))

    def sample(self, rng: np.random.Generator, *theta: Array) -> Array:
        return self.base.sample(rng, *self.convert(*theta))

    def mean(self, *theta: Array) -> Array:
        return self.base.mean(*self.convert(*theta))

    def variance(self, *theta: Array) -> Array:
        return self.base.variance(*self.convert(*theta))
