"""What a finished climb has found."""

from dataclasses import dataclass

import numpy as np

from gamlss_py.formulas.design import Design
from gamlss_py.smoothers.rows import Floats
from gamlss_py.smoothers.smoothness import Smoothness
from gamlss_py.smoothers.system import System

from .boundaries import Boundary, find_boundaries, split_covariance
from .climb import Climb, Status
from .problem import Point
from .uncertainty import Uncertainty, wobbles


@dataclass(frozen=True, eq=False)
class Estimate:
    """A maximum of the penalised likelihood. It holds no row of the data.

    Attributes
    ----------
    restraint
        A fixed penalty on smooths that would otherwise leave the likelihood no maximum, or 0.
    units, anchors
        A typical change in each predictor, and its typical starting value.
    freedom
        The effective degrees of freedom of each coefficient.
    uncertainty
        From the joint penalised Hessian.
    passes
        The passes over the rows that the last climb took.
    """

    design: Design
    coefficients: Floats
    log_lambda: Floats
    restraint: Floats | float
    units: Floats
    anchors: Floats
    loglik: float
    freedom: Floats
    uncertainty: Uncertainty
    boundaries: tuple[Boundary, ...]
    status: Status
    passes: int

    @classmethod
    def of(cls, climb: Climb) -> "Estimate":
        """Sum up a climb."""
        problem, smoothness, point = climb.problem, climb.smoothness, climb.point
        exact = problem.at(point.coefficients) if climb.softness or point.blur is not None else None
        system = climb.summit = _final_system(climb, exact)
        covariance, flat = split_covariance(climb, system)
        wobble = wobbles(problem.design, system, covariance, smoothness.log_lambda)
        return cls(
            problem.design,
            point.coefficients,
            smoothness.log_lambda,
            smoothness.restraint,
            problem.units,
            problem.anchors,
            (exact or point).sums.value,
            freedom_within(system, smoothness, problem.design.constraints, point.coefficients),
            Uncertainty(covariance, flat, system.pull, system.within_inverse, wobble),
            tuple(find_boundaries(climb, flat)) if climb.converged else (),
            climb.status,
            climb.passes,
        )

    @property
    def converged(self) -> bool:
        """Whether this is a maximum."""
        return self.status is Status.CONVERGED

    @property
    def edf(self) -> float:
        """The total effective degrees of freedom."""
        return float(self.freedom.sum())

    def smoothness(self) -> Smoothness:
        """Return the lambdas, ready to be adapted further."""
        smoothness = Smoothness(self.design.diagonals, self.design.rules, self.restraint)
        smoothness.log_lambda = self.log_lambda.copy()
        return smoothness


def _final_system(climb: Climb, exact: Point | None) -> System:
    # Against a cusp, an edge or a wall the curvature is enormous, and says nothing about sampling
    # error. That of the mildest stage of the approach does.
    for point in (exact if climb.drift is None else None, climb.mildest):
        if point and (peak := Climb(climb.problem, point, climb.smoothness).model().undamped):
            return peak[0]
    return climb.model().definite(0.0)[0]


def freedom_within(
    system: System, smoothness: Smoothness, constraints: Floats, at: Floats
) -> Floats:
    """Return each coefficient's degrees of freedom. A constraint that binds takes some away."""
    result, penalty = smoothness.freedom(system), smoothness.penalty
    if not len(constraints):
        return result
    pushes = np.array([system.solve(row) for row in constraints])
    errors = np.sqrt(np.sum(pushes * constraints, axis=1))
    binding = constraints @ at < 1e-4 * errors
    pushes, constraints = pushes[binding], constraints[binding]
    shares = np.linalg.pinv(pushes @ constraints.T, rcond=1e-13, hermitian=True) @ pushes
    return result - np.sum(shares * (constraints - pushes * penalty), axis=0)
