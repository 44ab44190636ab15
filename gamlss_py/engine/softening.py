"""Terms that make a likelihood easier to climb, and that fade away as `softness` falls to 0.

A maximum can lie on the edge of a parameter's domain, or at a limit where the density grows a wall
or a kink, as when a power exponential becomes uniform. Newton's method snags on those. A barrier
keeps each predictor off its edges and a tether holds the shapes back from their limits. Either
costs about its own strength in log-likelihood.
"""

import numpy as np

from gamlss_py.distributions import Family, Link, Parameter
from gamlss_py.distributions.kernel import pairs
from gamlss_py.smoothers.rows import Floats

# Any weaker, and the walls of a density grow too steep for floating point.
WEAKEST_TETHER = 1e-4


def edges(parameter: Parameter, link: Link) -> list[float]:
    """Return the finite predictors at which a parameter would leave its domain."""
    domain = parameter.domain
    with np.errstate(all="ignore"):
        ends = link.forward(np.array([domain.lower, domain.upper], dtype=float))
    return [float(end) for end in ends if np.isfinite(end)]


def _add(terms: Floats, k: int, count: int, value: Floats, slope: Floats, bend: Floats) -> None:
    terms[0] += value
    terms[1 + k] += slope
    terms[1 + count + pairs(count).index((k, k))] += bend


def add_barriers(terms: Floats, family: Family, predictors: Floats, strength: float) -> None:
    """Add the logarithm of each predictor's distance from its edges."""
    for k, (parameter, link) in enumerate(zip(family.parameters, family.links, strict=True)):
        for edge in edges(parameter, link):
            gap = predictors[k] - edge
            slope = strength / gap
            _add(terms, k, len(predictors), strength * np.log(np.abs(gap)), slope, -slope / gap)


def add_tethers(
    terms: Floats, family: Family, strays: Floats, units: Floats, strength: float
) -> None:
    """Subtract about the logarithm of the factor by which each shape has strayed from its start."""
    for k, link in enumerate(family.links[1:], start=1):
        stray = strays[k] / units[k]
        square = 1 + stray**2
        if link.has_units:
            value, slope, bend = np.log(square) / 2, stray / square, (2 - square) / square**2
        else:
            value, slope, bend = np.sqrt(square), stray / np.sqrt(square), square**-1.5
        scale = -strength / units[k] ** np.arange(3)
        _add(terms, k, len(strays), scale[0] * value, scale[1] * slope, scale[2] * bend)
