"""Fitting with bases that suit the data: stretched where it bunches, finer where it bends."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from gamlss_py.formulas.building import Blueprint
from gamlss_py.formulas.design import Smooth
from gamlss_py.formulas.matrix import DesignMatrix
from gamlss_py.formulas.smooth_terms import SmoothBlock
from gamlss_py.smoothers.basis import Basis
from gamlss_py.smoothers.bsplines import weighted_quantiles
from gamlss_py.smoothers.rows import Floats

from .estimate import Estimate

# Another basis must lower GAIC(3) by this much to replace the plain one.
_GAIN_TO_STRETCH, _GAIN_TO_REFINE = 1.0, 4.0
# How many standard deviations the scores must stray before a basis is in doubt.
_SUSPICIOUS = 4.0

Search = TypeVar("Search")


@dataclass(frozen=True, eq=False)
class Attempt(Generic[Search]):
    """A fit with particular bases for some numbered blocks, with its rows' scores."""

    bases: Mapping[int, Basis]
    climb: Search
    estimate: Estimate
    scores: Floats

    def beats(self, other: "Attempt", margin: float) -> bool:
        """Tell whether this is clearly the better fit."""
        mine, theirs = self.estimate, other.estimate
        if mine.converged != theirs.converged:
            return mine.converged
        if np.any(mine.restraint) != np.any(theirs.restraint):
            return not np.any(mine.restraint)
        return 2 * (mine.loglik - theirs.loglik) - 3 * (mine.edf - theirs.edf) > margin


class BasisSearch(Generic[Search]):
    """Tries other bases for the smooths whose smoothness is automatic.

    Attributes
    ----------
    best
        The best attempt.
    too_small
        The smooths that still seem to need more than their basis has.
    """

    def __init__(
        self, blueprint: Blueprint, fit: Callable[[DesignMatrix], tuple[Search, Estimate, Floats]]
    ) -> None:
        self._blueprint, self._fit = blueprint, fit
        self._bins: dict[tuple[int, int], Floats] = {}
        self.too_small: list[Smooth] = []
        self.best = self._attempt({})
        smooths = self.best.estimate.design.smooths
        automatic = {s.block for s in smooths if s.term.rule.is_estimated}
        blocks = [
            number for number in sorted(automatic) if self._block(self.best, number).basis.limits
        ]
        for number in blocks:
            self._stretch(number)
        for number in blocks:
            self._refine(number)

    def _attempt(self, bases: Mapping[int, Basis]) -> Attempt[Search]:
        return Attempt(bases, *self._fit(self._blueprint.build(bases)))

    def _try(self, number: int, basis: Basis, margin: float) -> Attempt:
        attempt = self._attempt({**self.best.bases, number: basis})
        if attempt.beats(self.best, margin):
            self.best = attempt
        return attempt

    @staticmethod
    def _block(attempt: Attempt, number: int) -> SmoothBlock:
        block = attempt.estimate.design.blocks[number]
        assert isinstance(block, SmoothBlock)
        return block

    def _stretch(self, number: int) -> None:
        block, blueprint = self._block(self.best, number), self._blueprint
        covariates = [blueprint.values[variable] for variable in block.variables]
        if basis := block.basis.stretched(*covariates, weights=blueprint.sample.weights):
            self._try(number, basis, _GAIN_TO_STRETCH)

    def _refine(self, number: int) -> None:
        latest = self.best
        while latest.estimate.converged and (doubtful := self._doubtful(latest, number)):
            basis = self._block(latest, number).basis.finer()
            if basis is None or not self._blueprint.has_room({**self.best.bases, number: basis}):
                # If more functions have not helped, the misfit has another cause.
                if latest is self.best:
                    self.too_small += doubtful
                return
            latest = self._try(number, basis, _GAIN_TO_REFINE)

    def _doubtful(self, attempt: Attempt, number: int) -> list[Smooth]:
        """Return the block's smooths whose scores still depend on their covariates."""
        estimate, block = attempt.estimate, self._block(attempt, number)
        at_limit = {boundary.parameter for boundary in estimate.boundaries}
        doubtful = []
        for part in estimate.design.parts:
            if part.block != number or estimate.design.names[part.predictor] in at_limit:
                continue
            key = number, block.size
            if key not in self._bins:
                self._bins[key] = self._cut(block)
            edf = estimate.freedom[part.span].sum()
            if self._misfit(block, attempt.scores[part.predictor], self._bins[key], edf):
                doubtful.append(max(part.smooths, key=lambda s: estimate.freedom[s.span].sum()))
        return doubtful

    def _cut(self, block: SmoothBlock) -> Floats:
        """Number the rows by cells that are several times finer than the basis."""
        blueprint, dimensions = self._blueprint, len(block.basis.limits)
        cells = min(4 * block.size, blueprint.sample.nobs / 5) / len(block.curves)
        shares = np.linspace(0, 1, max(int(cells ** (1 / dimensions)), 2) + 1)[1:-1]
        codes = np.zeros(len(blueprint.sample.weights), int)
        for variable in block.variables:
            values, levels = blueprint.values[variable], blueprint.variables.levels[variable]
            if levels:
                codes = codes * len(levels) + values
            elif variable in block.variables[:dimensions]:
                values = block.basis.wrapped(values)
                cuts = weighted_quantiles(values, blueprint.sample.weights, shares)
                codes = codes * (len(cuts) + 1) + np.searchsorted(cuts, values)
        return codes

    def _misfit(self, block: SmoothBlock, scores: Floats, cells: Floats, edf: float) -> bool:
        sample = self._blueprint.sample
        weights = sample.weights
        squares = weights**2 if sample.weighting.survey_weights else weights
        if not _strays(scores, cells, weights, squares, edf):
            return False
        # Copies of a row, by weight or by repetition, agree without there being any curve.
        columns = [sample.outcome.y, *(self._blueprint.values[v] for v in block.variables)]
        rows = np.column_stack(columns)
        _, first, copy_of = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        merged = np.bincount(copy_of, weights)
        means = np.bincount(copy_of, weights * scores) / merged
        return _strays(means, cells[first], merged, merged**2, edf)


def _strays(scores: Floats, cells: Floats, weights: Floats, squares: Floats, edf: float) -> bool:
    """Tell whether the cells' sums of scores are further from 0 than chance would put them."""
    sizes, variances = np.bincount(cells, squares), np.bincount(cells, squares * scores**2)
    # A cell's own scores understate their variance where events are rare.
    variances = np.maximum(variances, sizes * variances.sum() / sizes.sum() / 2)
    filled = variances > 0
    statistic = np.sum(np.bincount(cells, weights * scores)[filled] ** 2 / variances[filled])
    expected = filled.sum() - edf
    return bool(expected > 1 and statistic > expected + _SUSPICIOUS * np.sqrt(2 * expected) + 4)
