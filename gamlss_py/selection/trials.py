"""Quick fits of the models that a search visits, all on the same rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from gamlss_py.classical import ClassicalFit
from gamlss_py.engine.approach import finish
from gamlss_py.engine.checks import check_levels
from gamlss_py.engine.climb import Climb
from gamlss_py.engine.estimate import Estimate
from gamlss_py.engine.likelihood import row_terms
from gamlss_py.engine.problem import Point, Problem
from gamlss_py.engine.start import LeastSquares, Starts
from gamlss_py.errors import DataError
from gamlss_py.formulas.building import Blueprint
from gamlss_py.formulas.columns import Block
from gamlss_py.formulas.matrix import DesignMatrix
from gamlss_py.formulas.response import Response
from gamlss_py.formulas.sample import Sample
from gamlss_py.formulas.terms import Terms
from gamlss_py.results.gamlss_fit import GamlssFit
from gamlss_py.smoothers.rows import Floats
from gamlss_py.smoothers.smoothness import Smoothness

from .moves import formula_of

Model = Mapping[str, Terms]

# On the log scale of a mean or a spread, the true gain is at most about twice what Newton's first
# step predicts. A move is passed over only if it would lose with this much more.
_GAIN_FACTOR, _GAIN_MARGIN = 3.0, 0.5
_TOLERANCE = 1e-4
_FAILED = "The fit has not converged."


@dataclass(frozen=True, eq=False)
class Trial:
    """A fitted model, with what its neighbours start from."""

    model: Model
    edf: float
    estimate: Estimate
    predictors: Floats | None = None

    def gaic(self, c: float) -> float:
        """Return GAIC(c)."""
        return c * self.edf - 2 * self.estimate.loglik


class Trials:
    """Fits models with other terms than `fit` has. A failure is a `DataError`."""

    def __init__(self, fit: GamlssFit, response: Response, sample: Sample) -> None:
        self.fit, self.response, self.sample = fit, response, sample
        self._is_classical = isinstance(fit, ClassicalFit)
        self._blocks: dict[object, Block] = {}
        self._latest: tuple[Trial, Floats] | None = None

    def in_full(self, model: Model) -> GamlssFit:
        """Fit a model just as a user's own call would."""
        formulas = {name: formula_of(terms) for name, terms in model.items()}
        first = next(iter(formulas))
        left = self.fit.specification.formulas[first].rpartition("~")[0].strip()
        formulas[first] = f"{left} ~ {formulas[first]}"
        specification = replace(self.fit.specification, formulas=formulas, terms=model)
        return type(self.fit)(specification, specification.solve_on(self.response, self.sample))

    def first(self) -> Trial:
        """Fit the model that the search starts from, which may need more than one start."""
        try:
            return self.run(self.fit.specification.terms)
        except DataError:
            return self._thorough(self.fit.specification.terms)

    def _thorough(self, model: Model) -> Trial:
        fit = self.in_full(model)
        if not fit.converged or np.isnan(fit.loglik):
            raise DataError(fit.alarm or "The model has no likelihood.")
        return Trial(model, fit.edf, fit.estimate)

    def hope(self, model: Model, near: Trial, c: float) -> float:
        """Return a GAIC that the model is not expected to beat, from one pass over the rows."""
        if self._is_classical or not (climb := self._warm(self._matrix(model), near)):
            return -np.inf
        sums, quadratic = climb.point.sums, climb.model()
        if quadratic.undamped and climb.smoothness.is_adaptive:
            ridge = quadratic.ridge(quadratic.undamped[1].damping)
            climb.smoothness.update(sums.curvature, sums.gradient, climb.point.coefficients, ridge)
            quadratic = climb.model()
        if not quadratic.undamped:
            return -np.inf
        system, step = quadratic.undamped
        gain = sums.gradient @ step.change - sums.curvature.form(step.change) / 2
        height = sums.value + _GAIN_FACTOR * max(gain, 0) + _GAIN_MARGIN
        return float(c * climb.smoothness.freedom(system).sum() - 2 * height)

    def run(self, model: Model, near: Trial | None = None) -> Trial:
        """Fit a model, starting from a neighbour where that is a sound start."""
        if self._is_classical:
            return self._thorough(model)
        matrix = self._matrix(model)
        climb = near and self._warm(matrix, near)
        if not climb or not finish(climb, _TOLERANCE).converged:
            starts = Starts(self.fit.family, matrix, self.sample.outcome, self.sample.weights)
            point = starts.first()
            climb = finish(Climb(starts.problem, point, starts.smoothness(point)), _TOLERANCE)
        if not climb.converged:
            raise DataError(_FAILED)
        estimate = Estimate.of(climb)
        return Trial(model, estimate.edf, estimate, matrix.predictors(estimate.coefficients))

    def _matrix(self, model: Model) -> DesignMatrix:
        matrix = Blueprint(model, self.sample, self._blocks).build()
        check_levels(self.fit.family, matrix.design, self.sample)
        return matrix

    def _warm(self, matrix: DesignMatrix, near: Trial) -> Climb | None:
        """Start with the neighbour's predictors and smoothness, as far as the model has them."""
        earlier, sample, design = near.estimate, self.sample, matrix.design
        # A limit is too flat to climb back from.
        if earlier.boundaries or near.predictors is None:
            return None
        problem = Problem(
            self.fit.family, matrix, sample.outcome, sample.weights, earlier.units, earlier.anchors
        )
        coefficients = LeastSquares(matrix, sample.weights).solve(list(near.predictors))
        gaps = np.abs(matrix.predictors(coefficients) - near.predictors).max(axis=1)
        unmoved = (gaps < 1e-8 * earlier.units).all()
        point = (
            self._as_before(problem, coefficients, near) if unmoved else problem.at(coefficients)
        )
        if not point:
            return None
        smoothness = Smoothness(design.diagonals, design.rules)
        smoothness.begin(point.sums.curvature.diagonal())
        known = {(s.predictor, s.label, s.term.rule): s.penalties for s in earlier.design.smooths}
        for smooth in design.smooths:
            if penalties := known.get((smooth.predictor, smooth.label, smooth.term.rule)):
                smoothness.log_lambda[smooth.penalties] = earlier.log_lambda[penalties]
        return Climb(problem, point, smoothness)

    def _as_before(self, problem: Problem, coefficients: Floats, near: Trial) -> Point | None:
        """Every added term starts from the same predictors, so their derivatives serve for all."""
        if not self._latest or self._latest[0] is not near:
            assert near.predictors is not None
            terms = row_terms(problem.family, problem.outcome, near.predictors, problem.units, 0.0)
            self._latest = near, terms
        terms, weights = self._latest[1], problem.weights
        sums = problem.matrix.sums(coefficients, lambda rows, _: terms[:, rows] * weights[rows])
        scores, collapsed = terms[1 : 1 + len(problem.units)], np.zeros(len(weights), bool)
        return Point(coefficients, sums, scores, collapsed, None) if sums else None
