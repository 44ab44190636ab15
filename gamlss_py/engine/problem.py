"""A log-likelihood as a function of the coefficients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from gamlss_py.distributions import Family
from gamlss_py.formulas.design import Design
from gamlss_py.formulas.matrix import DesignMatrix, Sums
from gamlss_py.formulas.response import Outcome
from gamlss_py.smoothers.rows import Floats

from .likelihood import row_terms
from .softening import WEAKEST_TETHER, add_barriers, add_tethers

# A density this far above the data's own scale (e**23 is 1e10) has collapsed onto a point.
_COLLAPSED = 23.0

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Point:
    """Coefficients, and what one pass over the rows found there.

    Attributes
    ----------
    scores
        Shape (predictors, rows), without the weights.
    collapsed
        The rows whose density has become a spike.
    blur
        The blur that the pass used, if any.
    """

    coefficients: Floats
    sums: Sums
    scores: Floats
    collapsed: Floats
    blur: Floats | None


@dataclass(frozen=True, eq=False)
class Problem:
    """A family, a design and the rows to fit.

    Attributes
    ----------
    units
        A typical change in each predictor. Steps are measured in these, so no result depends on
        the units of the response.
    anchors
        The typical starting value of each predictor.
    """

    family: Family
    matrix: DesignMatrix
    outcome: Outcome
    weights: Floats
    units: Floats
    anchors: Floats

    @property
    def design(self) -> Design:
        """The design."""
        return self.matrix.design

    @cached_property
    def metric(self) -> Floats:
        """Weights that make a step's sum of squares its mean square in `units`."""
        return self.design.mass / self.units[self.design.owners] ** 2

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.weights)

    @property
    def total_weight(self) -> float:
        """The sum of the weights."""
        return float(self.weights.sum())

    @property
    def spread(self) -> float:
        """A typical distance between values of the response."""
        y = self.outcome.y
        return float(np.median(np.abs(y - np.median(y))) or np.std(y))

    def by_share(self, job: Callable[["Problem"], Result]) -> list[Result]:
        """Run a job on each share of the rows. Rows that are in memory are a single share."""
        return [job(self)]

    def by_scored_share(
        self, job: Callable[["Problem", Floats], Result], point: Point, softness: float
    ) -> list[Result]:
        """Run a job on each share of the rows, and on its scores at a point of this softness."""
        return [job(self, point.scores)]

    def at(
        self, coefficients: Floats, softness: float = 0.0, blur: Floats | None = None
    ) -> Point | None:
        """Pass over the rows, or return None if the likelihood is not finite there.

        The modules `softening` and `blur` explain those arguments.
        """
        count = len(self.units)
        scores, collapsed = np.empty((count, len(self.weights))), np.empty(len(self.weights), bool)

        def weighted_terms(rows: slice, predictors: Floats) -> Floats:
            if blur is None:
                terms = self._terms(rows, predictors, softness)
            else:
                shift = np.eye(count, 1) * blur[rows]
                terms = self._terms(rows, predictors + shift, softness) / 2
                terms += self._terms(rows, predictors - shift, softness) / 2
            scores[:, rows], collapsed[rows] = terms[1 : 1 + count], terms[0] > self._ceiling[rows]
            terms *= self.weights[rows]
            return terms

        with np.errstate(all="ignore"):
            sums = self.matrix.sums(coefficients, weighted_terms)
        return Point(coefficients, sums, scores, collapsed, blur) if sums else None

    def _terms(self, rows: slice, predictors: Floats, softness: float) -> Floats:
        terms = row_terms(self.family, self.outcome.take(rows), predictors, self.units, softness)
        if softness:
            total, strays = self.total_weight, predictors - self.anchors[:, None]
            add_barriers(terms, self.family, predictors, softness / np.sqrt(total))
            add_tethers(
                terms, self.family, strays, self.units, max(softness, WEAKEST_TETHER) / total
            )
        return terms

    @cached_property
    def _ceiling(self) -> Floats:
        """The log-density above which a row has collapsed. Probabilities never do."""
        y, support = self.outcome.y, self.family.support
        if support.discrete:
            return np.full(len(y), np.inf)
        # Near an end of the support, sound densities are as large as the distance is small.
        room = np.minimum(np.minimum(y - support.lower, support.upper - y), self.spread)
        return np.where(self.outcome.censored, np.inf, _COLLAPSED - np.log(room))
