"""The solution of a model with penalised terms."""

from dataclasses import dataclass, replace

import numpy as np

from gamlss_py.engine.bases import BasisSearch
from gamlss_py.engine.climb import Status
from gamlss_py.engine.estimate import Estimate
from gamlss_py.engine.threads import one_blas_thread
from gamlss_py.engine.uncertainty import Uncertainty, sandwich, unit_totals, wobbles
from gamlss_py.formulas.building import Blueprint
from gamlss_py.formulas.matrix import DesignMatrix
from gamlss_py.formulas.sample import Sample
from gamlss_py.quantile import Penalised, SmoothFit, check_loss, smooth_quantiles
from gamlss_py.quantile.hypotheses import JointCovariance
from gamlss_py.quantile.penalised import fit_curve, median_pilot
from gamlss_py.smoothers.rows import Floats
from gamlss_py.smoothers.smoothness import freedom
from gamlss_py.smoothers.system import Curvature, System

from .solution import ErrorMethod, Influences, OneQuantile, Solution, without_offsets


class Curves(Solution):
    """Smooth quantiles. `pilot` is the median's fit with this design, if that is at hand."""

    def __init__(
        self,
        matrix: DesignMatrix,
        sample: Sample,
        quantiles: Floats,
        pilot: SmoothFit | None = None,
    ) -> None:
        super().__init__(matrix, sample, quantiles)
        self.fits = smooth_quantiles(_problem(matrix, sample), quantiles, pilot)
        self.coefficients = np.array([fit.coefficients for fit in self.fits])
        self.converged = np.array([fit.converged for fit in self.fits])
        self.edf = np.array([fit.edf for fit in self.fits])
        residuals = np.array([fit.residuals for fit in self.fits])
        self.loss = check_loss(residuals, quantiles[:, None]) @ sample.weights
        self._each: list[OneQuantile] = []

    def each(self, method: ErrorMethod) -> list[OneQuantile]:
        if not self._each:
            with one_blas_thread():
                matrix = self.matrix()
                self._each = [self._one(matrix, fit) for fit in self.fits]
        return self._each

    def _one(self, matrix: DesignMatrix, fit: SmoothFit) -> OneQuantile:
        estimate, sample = _estimate(matrix, fit, self.sample.weights), self.sample
        # Independent rows' scores have a known variance, which is steadier than their squares.
        scores = _scores(fit) if sample.units else np.sqrt(fit.loss.expected)[None]
        uncertainty = sandwich(estimate.uncertainty, fit.smoothness.penalty, matrix, scores, sample)
        return OneQuantile(self.design, estimate, uncertainty, fit.converged)

    def joint(self, method: ErrorMethod) -> JointCovariance:
        matrix, weights, units, moves = self.matrix(), self.sample.weights, self.sample.units, []
        for one, fit in zip(self.each(method), self.fits, strict=True):
            model = one.estimate.uncertainty
            if units:
                totals = unit_totals(model, matrix, _scores(fit) * weights, units)
            else:
                chunks = matrix.functions(_scores(fit) * np.sqrt(weights))
                totals = np.concatenate([model.reduced(functions) for _, functions in chunks])
            moves.append(totals @ model.covariance)
        return Influences(moves)

    def least_squares(self) -> Floats:
        middle = self.fits[np.abs(self.quantiles - 0.5).argmin()]
        weights = self.sample.weights * np.average(
            middle.loss.expected, weights=self.sample.weights
        )
        gradient, curvature = _Columns(self.matrix()).sums(weights * self.y, weights)
        return System(curvature, middle.smoothness.penalty).solve(gradient)


def search_bases(blueprint: Blueprint) -> BasisSearch[SmoothFit]:
    """Choose the bases that suit the median. One loss judges them all, so that they compare."""
    sample, pilots = blueprint.sample, list[SmoothFit]()

    def fit(matrix: DesignMatrix) -> tuple[SmoothFit, Estimate, Floats]:
        problem = _problem(matrix, sample)
        if pilots:
            pilots.append(fit_curve(problem, pilots[0].loss, problem.y - pilots[0].residuals))
        else:
            pilots.append(median_pilot(problem))
        return pilots[-1], _estimate(matrix, pilots[-1], sample.weights), _scores(pilots[-1])

    return BasisSearch(blueprint, fit)


@dataclass(frozen=True, eq=False)
class _Columns:
    """A design matrix, as the penalised solver reads one."""

    matrix: DesignMatrix

    def times(self, coefficients: Floats) -> Floats:
        return self.matrix.predictors(coefficients, offsets=False)[0]

    def sums(self, scores: Floats, weights: Floats) -> tuple[Floats, Curvature]:
        terms = np.array([np.zeros(len(scores)), scores, -weights])
        sums = self.matrix.sums(np.zeros(self.matrix.design.size), lambda rows, _: terms[:, rows])
        if sums is None:
            raise ArithmeticError("The response is too large or too small to square. Rescale it.")
        return sums.gradient, sums.curvature


def _problem(matrix: DesignMatrix, sample: Sample) -> Penalised:
    design, y = matrix.design, without_offsets(matrix, sample)
    return Penalised(
        _Columns(matrix), y, sample.weights, design.diagonals, design.rules, design.constraints
    )


def _scores(fit: SmoothFit) -> Floats:
    return fit.loss.derivatives(fit.residuals)[0][None]


def _estimate(matrix: DesignMatrix, fit: SmoothFit, weights: Floats) -> Estimate:
    """Sum up a fit as if its loss were minus a log-likelihood, as it was scaled to be."""
    system, log_lambda = fit.system, fit.smoothness.log_lambda
    covariance = system.covariance
    model = Uncertainty(covariance, covariance[:, :0], system.pull, system.within_inverse)
    return Estimate(
        design=matrix.design,
        coefficients=fit.coefficients,
        log_lambda=log_lambda,
        units=np.ones(1),
        loglik=-float(weights @ fit.loss.values(fit.residuals)),
        freedom=freedom(system, fit.smoothness.penalty),
        uncertainty=replace(model, wobble=wobbles(matrix.design, system, covariance, log_lambda)),
        boundaries=(),
        status=Status.CONVERGED if fit.converged else Status.EXHAUSTED,
        passes=fit.steps,
    )
