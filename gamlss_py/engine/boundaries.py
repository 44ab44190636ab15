"""Parameters that have run to a limit, or that the data say nothing about."""

from dataclasses import dataclass

import numpy as np

from gamlss_py.errors import count
from gamlss_py.smoothers.rows import Floats
from gamlss_py.smoothers.system import System

from .climb import Climb
from .softening import edges

# A predictor whose standard error is this many typical changes is not held by the likelihood.
_LOOSE = 30.0
_TRAVELLED = 2.5
# A drift's length is arbitrary. This makes what still moved by a fifth of a unit count as loose.
_DRIFT_ERROR = 5 * _LOOSE


@dataclass(frozen=True)
class Boundary:
    """A parameter whose best value lies at an end of its range, in some rows or all.

    Attributes
    ----------
    parameter
        Its name.
    limit
        The end, or NaN if the parameter makes no difference in those rows.
    meaning
        What that end means, such as "no overdispersion".
    rows, of
        The number of rows concerned, and of all rows.
    """

    parameter: str
    limit: float
    meaning: str
    rows: int
    of: int

    def __str__(self) -> str:
        where = "" if self.rows == self.of else f" in {self.rows:,} of {count(self.of, 'row')}"
        if np.isnan(self.limit):
            return f"{self.parameter} is not determined by the data{where}"
        limit = f"{self.limit:g}".replace("inf", "infinity")
        meaning = f": {self.meaning}" if self.meaning else ""
        return f"{self.parameter} is at its boundary, {limit}{where}{meaning}"


def split_covariance(climb: Climb, system: System) -> tuple[Floats, Floats]:
    """Return the covariance without its flat directions, and those, each one error long."""
    problem, size = climb.problem, climb.problem.design.dense_size
    scale = np.sqrt(problem.metric[:size])
    drifts = np.empty((0, size)) if climb.drift is None else _DRIFT_ERROR * climb.drift[None, :size]
    # A direction that moves one row alone has this root mean square.
    least = _LOOSE / np.sqrt(len(problem.weights))
    if system.covariance.diagonal() @ scale**2 < least**2:
        return system.covariance, drifts.T
    _, errors, axes = np.linalg.svd(system.inverse_root * scale)
    directions = errors[:, None] * axes / scale
    flat = np.array(
        [e > least and _is_flat(climb, d) for e, d in zip(errors, directions, strict=True)]
    )
    return directions[~flat].T @ directions[~flat], np.vstack([directions[flat], drifts]).T


def _moves(climb: Climb, direction: Floats) -> Floats:
    problem = climb.problem
    padded = np.pad(direction, (0, problem.design.size - len(direction)))
    return problem.matrix.predictors(padded, offsets=False)


def _is_flat(climb: Climb, direction: Floats) -> bool:
    problem = climb.problem
    padded = np.pad(direction, (0, problem.design.size - len(direction)))
    chunks = problem.matrix.predictors_by_chunk(padded, offsets=False)
    if all(np.max(np.abs(moves) / problem.units[:, None]) < _LOOSE for _, moves in chunks):
        return False
    # One error along a regular direction changes the rows' likelihoods by about 1 in all.
    changes = np.einsum("kn,kn->n", _moves(climb, direction), climb.point.scores)
    return bool(problem.weights @ changes**2 < 0.01)


def find_boundaries(climb: Climb, flat: Floats) -> list[Boundary]:
    """Name the limits that the fit has reached."""
    if not flat.shape[1] and not climb.softness:
        return []
    problem, family = climb.problem, climb.problem.family
    predictors = problem.matrix.predictors(climb.point.coefficients)
    travelled = (predictors - problem.matrix.predictors(climb.origin)) / problem.units[:, None]
    if climb.drift is not None:
        travelled += _DRIFT_ERROR * _moves(climb, climb.drift) / problem.units[:, None]
    spread = np.sqrt(sum((_moves(climb, d) ** 2 for d in flat.T), np.zeros(predictors.shape)))
    # Flat directions leak a little into the rows that they do not concern.
    spread /= problem.units[:, None]
    loose = spread > max(_LOOSE, 1e-4 * spread.max())
    found = []
    for k, (parameter, link) in enumerate(zip(family.parameters, family.links, strict=True)):
        rising = -1 if link.falls else 1
        ends = np.where(
            loose[k] & (np.abs(travelled[k]) > _TRAVELLED), rising * np.sign(travelled[k]), 0
        )
        for edge in edges(parameter, link) if climb.softness else ():
            gaps = (edge - predictors[k]) / problem.units[k]
            ends = np.where(np.abs(gaps) < 1e-3, rising * np.sign(gaps), ends)
        for rows, limit, meaning in (
            (ends < 0, max(parameter.domain.lower, link.image.lower), parameter.at_lower),
            (ends > 0, min(parameter.domain.upper, link.image.upper), parameter.at_upper),
            (loose[k] & (ends == 0), np.nan, ""),
        ):
            if rows.any():
                found.append(Boundary(parameter.name, limit, meaning, int(rows.sum()), len(rows)))
    return found
