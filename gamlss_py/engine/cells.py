"""The check of a basis: whether scores, summed in small cells of its covariates, stray from 0."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from gamlss_py.formulas.expressions import Node
from gamlss_py.formulas.labels import Level
from gamlss_py.formulas.smooth_terms import SmoothBlock
from gamlss_py.formulas.variables import Values
from gamlss_py.smoothers.rows import Floats

# How many standard deviations the scores must stray before a basis is in doubt.
_SUSPICIOUS = 4.0


@dataclass(frozen=True, eq=False)
class Cells:
    """A block's variables, divided at the `cuts` of its covariates and by the `levels` of by=."""

    block: SmoothBlock
    levels: Mapping[Node, tuple[Level, ...] | None]
    cuts: Mapping[Node, Floats]

    @property
    def count(self) -> int:
        """The number of cells."""
        return int(np.prod([self._divisions(variable) for variable in self.block.variables]))

    def _divisions(self, variable: Node) -> int:
        return len(self.levels[variable] or ()) or len(self.cuts.get(variable, ())) + 1

    def of(self, values: Values) -> Floats:
        """Return each row's cell."""
        codes = np.zeros(len(values[self.block.variables[0]]), int)
        for variable in self.block.variables:
            codes *= self._divisions(variable)
            if self.levels[variable]:
                codes += values[variable]
            elif variable in self.cuts:
                places = self.block.basis.wrapped(values[variable])
                codes += np.searchsorted(self.cuts[variable], places)
        return codes

    def table(self, values: Values, y: Floats, weights: Floats, scores: Iterable[Floats]) -> Floats:
        """Return the columns: the block's variables, y, the cell, the weight and the scores."""
        own = (values[variable] for variable in self.block.variables)
        return np.column_stack([*own, y, self.of(values), weights, *scores])


def score_sums(
    scores: Iterable[Floats], codes: Floats, count: int, weights: Floats, squares: Floats
) -> list[Floats]:
    """Return for each line of scores each cell's size, its sum, and that sum's variance."""
    sizes = np.bincount(codes, squares, count)
    return [
        np.array([sizes, *(np.bincount(codes, x, count) for x in (weights * u, squares * u**2))])
        for u in scores
    ]


def merge_copies(cells: Cells, table: Floats) -> list[Floats]:
    """Return the `score_sums` of a `Cells.table`, in which copies of a row count as one."""
    keys = len(cells.block.variables) + 1
    _, first, copy_of = np.unique(table[:, :keys], axis=0, return_index=True, return_inverse=True)
    codes, weights, *scores = table[:, keys:].T
    merged = np.bincount(copy_of, weights)
    means = (np.bincount(copy_of, weights * line) / merged for line in scores)
    return score_sums(means, codes[first].astype(int), cells.count, merged, merged**2)


def strays(sums: Floats, edf: float) -> bool:
    """Tell whether the cells' sums of scores are further from 0 than chance would put them."""
    sizes, totals, variances = sums
    # A cell's own scores understate their variance where events are rare.
    variances = np.maximum(variances, sizes * variances.sum() / sizes.sum() / 2)
    filled = variances > 0
    statistic = np.sum(totals[filled] ** 2 / variances[filled])
    expected = filled.sum() - edf
    return bool(expected > 1 and statistic > expected + _SUSPICIOUS * np.sqrt(2 * expected) + 4)
