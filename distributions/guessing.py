"""Starting values for a family whose parameters could mean anything."""

import itertools
from collections.abc import Sequence

import numpy as np

from .arrays import Array
from .base import Average, Family

_MOST_ROWS = 1000
_PLAIN_VALUES = (0.0, -1.3, 0.03, 0.15, 0.4, 0.7, 1.3, 2.5, 6.0, 20.0)
_REFINEMENTS = (1.0, 0.5, 0.25, 0.1)


def _candidates(y: Array) -> Array:
    """Return what a location, a scale or a rate of y, log y or logit y might be, and shapes."""
    values = list(_PLAIN_VALUES)
    for x in (y, np.log(y), np.log(y / (1 - y))):
        if np.isfinite(x).all():
            centre = np.median(x)
            sizes = np.array([centre, np.mean(x), np.mean(np.abs(x - centre)), np.var(x)])
            values += [*sizes, *(1 / sizes), 1 / (1 + sizes[1])]
    return np.unique(values)


def likely_constants(family: Family, y: Array, average: Average, mu: Array = None) -> list[float]:
    """Return a constant for each parameter, from a coarse search of the likelihood.

    Given `mu`, the first parameter keeps those values, and its constant means nothing.
    """
    if len(y) > _MOST_ROWS:
        rows = np.argsort(y)[np.linspace(0, len(y) - 1, _MOST_ROWS).astype(int)]
        y, mu, average = y[rows], None if mu is None else mu[rows], np.mean

    def fit(constants: Sequence[float]) -> float:
        theta = [np.full(len(y), value) for value in constants]
        inside = all(
            p.domain.contains(c) for p, c in zip(family.parameters, constants, strict=True)
        )
        value = average(family.log_density(y, theta[0] if mu is None else mu, *theta[1:]))
        return value if inside and np.isfinite(value) else -np.inf

    with np.errstate(all="ignore"):
        candidates = _candidates(y)
        choices = [candidates[p.domain.contains(candidates)] for p in family.parameters]
        choices = [own if len(own) else _within(family, k) for k, own in enumerate(choices)]
        if mu is not None:
            choices[0] = choices[0][:1]
        # A location and a scale must be found together. Shapes can wait at plain values.
        plain = {tuple(own[np.abs(own - v).argmin()] for own in choices[2:]) for v in (0, 1.3, 6)}
        pairs = itertools.product(itertools.product(*choices[:2]), sorted(plain))
        best = max(([*pair, *shapes] for pair, shapes in pairs), key=fit)
        for step, k in itertools.product(_REFINEMENTS, range(mu is not None, len(best))):
            near = best[k] * np.exp([0, -step, step])
            trials = ([*best[:k], value, *best[k + 1 :]] for value in (*near, *choices[k]))
            best = max(trials, key=fit)
        if fit(best) == -np.inf:
            raise ValueError(
                f"The log-density of {family.name} is not finite at any starting value that was "
                "tried. Check its support, or pass start."
            )
    return [float(value) for value in best]


def _within(family: Family, k: int) -> Array:
    """Return some values in a parameter's domain, however unusual that is."""
    domain = family.parameters[k].domain
    ends = [end for end in (domain.lower, domain.upper) if np.isfinite(end)]
    values = np.array([0.9 * ends[0], 1.1 * ends[0], np.mean(ends)])
    return values[domain.contains(values)]


def working_response(
    family: Family, y: Array, average: Average, constants: Sequence[float]
) -> Array:
    """Return the first parameter after a scoring step that each row takes on its own."""
    link, others = family.links[0], [np.full(len(y), value) for value in constants[1:]]

    def at(predictor: float) -> Array:
        return family.log_density(y, np.full(len(y), link.inverse(predictor)), *others)

    with np.errstate(all="ignore"):
        centre = float(link.forward(constants[0]))
        # The predictor's units are unknown, so the step grows until the density feels it.
        for step in (abs(centre) or 1e-10) * 100.0 ** np.arange(-6, 15):
            change = np.nan_to_num(at(centre + step) - at(centre - step), posinf=0, neginf=0)
            if (size := average(np.abs(change))) > 1e-5:
                break
        score = np.clip(change, -4 * size, 4 * size) / (2 * step)
        guess = link.inverse(centre + score / average(score * score))
    return np.where(family.parameters[0].domain.contains(guess), guess, constants[0])
