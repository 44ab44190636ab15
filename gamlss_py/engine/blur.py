"""The allowance for random effects that each rest on a few rows.

Fitted effects absorb part of their own rows' noise: with three rows a level, sigma comes out a
sixth too small. Averaging each row's log-likelihood over the uncertainty of its first predictor,
at one standard error to either side, puts that back. For a normal response it gives a mixed
model's estimates.
"""

import itertools

import numpy as np

from gamlss_py.formulas.design import Design, Part
from gamlss_py.smoothers.rows import Floats
from gamlss_py.smoothers.system import System

from .problem import Problem
from .softening import edges
from .uncertainty import Uncertainty

# With more rows a level the bias is under 5% of sigma, and not worth twice the work.
_ROWS_A_LEVEL = 10
_WIDEST = 5.0


def _effects(design: Design) -> list[Part]:
    return [p for p in design.parts if p.predictor == 0 and p.smooths and p.smooths[0].is_random]


def crowding(design: Design, observations: float) -> float:
    """Return the first predictor's random effects per observation, or 0 if no blur is needed."""
    share = sum(part.size for part in _effects(design)) / observations
    return share if len(design.names) > 1 and share * _ROWS_A_LEVEL > 1 else 0.0


def blur_at(problem: Problem, coefficients: Floats, system: System) -> Floats:
    """Return the standard error of each row's first predictor."""
    parts = _effects(problem.design)
    if all(part.line is not None for part in parts):
        errors = _given_the_rest(problem, parts, system)
    else:
        errors = _in_all(problem, system)
    for edge in edges(problem.family.parameters[0], problem.family.links[0]):
        errors = np.minimum(errors, np.abs(problem.matrix.predictors(coefficients)[0] - edge) / 2)
    return np.minimum(errors, _WIDEST * problem.units[0])


def _in_all(problem: Problem, system: System) -> Floats:
    flat = np.empty((problem.design.dense_size, 0))
    uncertainty = Uncertainty(system.covariance, flat, system.pull, system.within_inverse)
    slopes = np.eye(len(problem.units), 1) * np.ones(len(problem.weights))
    return np.concatenate([uncertainty.errors(f)[0] for _, f in problem.matrix.functions(slopes)])


def _given_the_rest(problem: Problem, parts: list[Part], system: System) -> Floats:
    """Beside many levels, the few dense coefficients add little error and most of the cost."""
    variances = np.zeros(len(problem.weights))
    for chunk in problem.matrix.columns.chunks:
        for a, b in itertools.product(parts, repeat=2):
            left, right = chunk.blocks[a.block], chunk.blocks[b.block]
            covariances = system.within_inverse[a.line, b.line, left.column_numbers[:, 0]]
            variances[chunk.rows] += left.values[:, 0] * covariances * right.values[:, 0]
    return np.sqrt(variances)
