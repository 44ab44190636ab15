"""Links between a distribution's parameter and its additive predictor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.special as sc

from .arrays import Array, absolute, clip, exp, expm1
from .names import suggest
from .special import normal_cdf
from .support import POSITIVE, REAL, UNIT, Support


@dataclass(frozen=True)
class Link:
    """A monotone map from a parameter to its predictor.

    Attributes
    ----------
    name
        The name that ``links=`` takes.
    forward
        Parameter to predictor, on NumPy arrays.
    inverse
        Predictor to parameter, on NumPy arrays or JAX tracers.
    image
        The parameter values that the link can reach.
    has_units
        Whether the predictor changes scale with the parameter's units, as it does under the
        identity link and does not under the log link.
    """

    name: str
    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    image: Support
    has_units: bool = False

    @property
    def falls(self) -> bool:
        """Whether the predictor falls as the parameter rises."""
        return self.name.startswith("inverse")

    def __reduce__(self) -> tuple[Any, ...]:
        return link, (self.name,)


def _bounded_exp(eta: Array) -> Array:
    return exp(clip(eta, -100, 100))


# The clips keep parameters strictly inside their range, and second derivatives finite.
LINKS = {
    entry.name: entry
    for entry in (
        Link("identity", lambda value: value, lambda eta: eta, REAL, has_units=True),
        Link("log", np.log, _bounded_exp, POSITIVE),
        Link(
            "logshiftto2",
            lambda value: np.log(value - 2),
            lambda eta: 2 + exp(clip(eta, -34, 100)),
            Support(2),
        ),
        Link("logit", sc.logit, lambda eta: 1 / (1 + exp(-clip(eta, -100, 34))), UNIT),
        Link("probit", sc.ndtri, lambda eta: normal_cdf(clip(eta, -14, 7.9)), UNIT),
        Link(
            "cloglog",
            lambda p: np.log(-np.log1p(-p)),
            lambda eta: -expm1(-exp(clip(eta, -100, 3.5))),
            UNIT,
        ),
        Link("inverse", lambda value: np.divide(1, value), lambda eta: 1 / eta, REAL, True),
        Link(
            "inverse_squared",
            lambda value: np.power(value, -2.0),
            lambda eta: eta**-0.5,
            POSITIVE,
            True,
        ),
        # A negative predictor must leave the range rather than fold back into it.
        Link("sqrt", np.sqrt, lambda eta: eta * absolute(eta), POSITIVE, has_units=True),
    )
}


def link(name: str) -> Link:
    """Return the link of that name."""
    if not isinstance(name, str) or name not in LINKS:
        raise ValueError(f"There is no link named {name!r}. {suggest(str(name), LINKS)}")
    return LINKS[name]
