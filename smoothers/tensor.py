"""Tensor products of P-splines."""

import copy
from collections.abc import Sequence
from functools import reduce
from typing import Self

import numpy as np

from .basis import Basis, Curve
from .rows import Floats, Rows
from .splines import PSpline

_MOST_AUTOMATIC_SIZE = 400


class _Margin(PSpline):
    default_intervals = 4


class TensorProduct(Basis):
    """``te(x, z)``: a smooth surface, with its own smoothness in each direction.

    Parameters
    ----------
    inter
        The number of intervals: one for all covariates, or one each, as in ``inter=c(8, 4)``.
    """

    def __init__(
        self, *covariates: Floats, weights: Floats, inter: int | tuple[int, ...] | None = None
    ) -> None:
        if len(covariates) not in (2, 3):
            raise ValueError("it takes two or three covariates; for one, use pb()")
        counts = inter if isinstance(inter, tuple) else (inter,) * len(covariates)
        if len(counts) != len(covariates):
            raise ValueError("inter must be one number, or one for each covariate")
        self.margins: list[PSpline] = [
            _Margin(x, weights=weights, inter=count)
            for x, count in zip(covariates, counts, strict=True)
        ]
        self.limits = [margin.limits[0] for margin in self.margins]

    @property
    def size(self) -> int:  # type: ignore[override]
        return int(np.prod([margin.size for margin in self.margins]))

    def rows(self, *covariates: Floats) -> Rows:
        return reduce(
            Rows.times, (m.rows(x) for m, x in zip(self.margins, covariates, strict=True))
        )

    def penalties(self) -> Sequence[Floats]:
        return [
            reduce(
                np.kron, (m.penalties()[0] if m is own else np.eye(m.size) for m in self.margins)
            )
            for own in self.margins
        ]

    def curves(self) -> Sequence[Curve]:
        # Products of the margins' own axes diagonalise every penalty.
        margins = [margin.curves()[0] for margin in self.margins]
        axes = reduce(np.kron, (np.hstack([m.free, m.penalised]) for m in margins))
        costs = [np.pad(m.diagonals[0], (m.free.shape[1], 0)) / len(m.free) for m in margins]
        diagonals = self.size * np.array([c.ravel() for c in np.meshgrid(*costs, indexing="ij")])
        touched = diagonals.any(axis=0)
        return [Curve(axes[:, ~touched], axes[:, touched], diagonals[:, touched])]

    def finer(self) -> Self | None:
        finer = self._with([margin.finer() for margin in self.margins])
        return finer if finer and finer.size <= _MOST_AUTOMATIC_SIZE else None

    def stretched(self, *covariates: Floats, weights: Floats) -> Self | None:
        pairs = zip(self.margins, covariates, strict=True)
        return self._with([margin.stretched(x, weights=weights) for margin, x in pairs])

    def _with(self, margins: Sequence[PSpline | None]) -> Self | None:
        if not any(margins):
            return None
        changed = copy.copy(self)
        changed.margins = [new or old for new, old in zip(margins, self.margins, strict=True)]
        return changed
