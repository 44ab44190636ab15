"""The allowance for random effects that each rest on a few rows.

Fitted effects absorb part of their own rows' noise: with three rows a level, sigma comes out a
sixth too small. Averaging each row's log-likelihood over the uncertainty of its first predictor,
at one standard error to either side, puts that back. For a normal response it is exactly REML.
"""

import numpy as np

from gamlss_py.formulas.design import Design
from gamlss_py.smoothers.rows import Floats
from gamlss_py.smoothers.system import System

from .problem import Problem
from .softening import edges
from .uncertainty import Uncertainty

# With more rows a level the bias is under 5% of sigma, and not worth twice the work.
_ROWS_A_LEVEL = 10
_WIDEST = 5.0


def needs_blur(design: Design, observations: float) -> bool:
    """Tell whether the first predictor has so many random effects that the others would suffer."""
    levels = sum(s.size for s in design.smooths if s.is_random and s.predictor == 0)
    return len(design.names) > 1 and levels * _ROWS_A_LEVEL > observations


def blur_at(problem: Problem, coefficients: Floats, system: System) -> Floats:
    """Return the standard error of each row's first predictor."""
    size = problem.design.dense_size
    uncertainty = Uncertainty(
        system.covariance, np.empty((size, 0)), system.pull, system.within_inverse
    )
    slopes = np.zeros((len(problem.units), len(problem.weights)))
    slopes[0] = 1
    errors = np.concatenate([uncertainty.errors(f)[0] for _, f in problem.matrix.functions(slopes)])
    for edge in edges(problem.family.parameters[0], problem.family.links[0]):
        errors = np.minimum(errors, np.abs(problem.matrix.predictors(coefficients)[0] - edge) / 2)
    return np.minimum(errors, _WIDEST * problem.units[0])
