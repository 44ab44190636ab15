"""What a smoother supplies: a basis and its penalties."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .rows import Floats, Rows, indicator


@dataclass(frozen=True)
class Curve:
    """A part of a basis in coordinates that make its penalties diagonal.

    Attributes
    ----------
    free, penalised
        Columns of basis coefficients: those that no penalty touches, and the rest.
    diagonals
        Shape (penalties, penalised columns).
    """

    free: Floats
    penalised: Floats
    diagonals: Floats


class Basis(ABC):
    """A basis learnt from a term's covariates. It never fits itself.

    A subclass's constructor takes one array for each covariate, then by keyword the rows'
    ``weights`` and the term's own options. Centring, ``by=``, the choice of smoothness and the
    degrees of freedom are all dealt with elsewhere.

    Attributes
    ----------
    size
        The number of basis functions.
    limits
        For each covariate, the range that can be predicted without extrapolating, or None.
    grouped
        Whether the first covariate is a factor. It arrives as codes, with -1 for "no level".
    default_df
        The degrees of freedom if the term gives none; None chooses them from the data.
    """

    size: int
    limits: Sequence[tuple[float, float] | None] = ()
    grouped: bool = False
    default_df: float | None = None

    @abstractmethod
    def rows(self, *covariates: Any, **_: Any) -> Rows:
        """Evaluate the basis functions. An ordinary matrix will do."""

    @abstractmethod
    def penalties(self) -> Sequence[Floats]:
        """Return a matrix D for each penalty: coefficients b cost ``lambda |D b|**2`` deviance."""

    def constraints(self) -> Floats:
        """Return a matrix C such that coefficients b must have C b >= 0."""
        return np.empty((0, self.size))

    def curves(self) -> Sequence[Curve]:
        """Return the parts that have their own smoothness and their own line in a summary."""
        return [diagonalise(self.penalties())]

    def wrapped(self, x: Floats) -> Floats:
        """Return a covariate's place on the curve, which for a cycle is its phase."""
        return x

    def finer(self) -> "Basis | None":
        """Return a basis with more functions, to try where this one seems too small."""
        return None

    def stretched(self, *covariates: Any, **weights: Any) -> "Basis | None":
        """Return a basis that spreads out bunched covariate values, if they are bunched.

        The rows' ``weights`` come by keyword.
        """
        return None


def diagonalise(roots: Sequence[Floats]) -> Curve:
    """Find coordinates in which all the penalties are diagonal."""
    balanced = [root / np.linalg.norm(root) for root in roots]
    _, singular, axes = np.linalg.svd(np.vstack(balanced))
    rank = int(np.sum(singular > 1e-11 * singular[0]))
    penalised = axes[:rank].T / singular[:rank]
    if len(roots) > 1:
        # Penalties that can share axes share those of almost any mixture of them.
        parts = [root @ penalised for root in balanced]
        mixture = sum(np.pi**j * part.T @ part for j, part in enumerate(parts))
        penalised = penalised @ np.linalg.eigh(mixture)[1]
        for root in balanced:
            gram = (root @ penalised).T @ (root @ penalised)
            if not np.allclose(gram, np.diag(np.diag(gram)), atol=1e-6):
                raise ValueError("three or more penalties must commute")
    penalised = penalised / np.sqrt(np.mean(penalised**2, axis=0))
    diagonals = np.array([np.sum((root @ penalised) ** 2, axis=0) for root in roots])
    negligible = diagonals < 1e-20 * diagonals.max(axis=1, keepdims=True)
    free = axes[rank:].T * np.sqrt(len(axes))
    return Curve(free, penalised, np.where(negligible & (len(roots) > 1), 0, diagonals))


class By(Basis):
    """Another basis, times a number or repeated for each level of a factor.

    That number or factor is the last covariate.
    """

    def __init__(self, inner: Basis, levels: int | None) -> None:
        self.inner, self.levels = inner, levels
        self.size, self.limits = inner.size * (levels or 1), inner.limits

    def rows(self, *covariates: Floats) -> Rows:
        inner, by = Rows.of(self.inner.rows(*covariates[:-1])), covariates[-1]
        return inner.scaled(by) if self.levels is None else indicator(by, self.levels).times(inner)

    def penalties(self) -> Sequence[Floats]:
        return [np.kron(one, root) for one in self._levels() for root in self.inner.penalties()]

    def constraints(self) -> Floats:
        return np.kron(np.eye(self.levels or 1), self.inner.constraints())

    def curves(self) -> Sequence[Curve]:
        (curve,) = self.inner.curves()
        return [
            replace(
                curve, free=np.kron(one.T, curve.free), penalised=np.kron(one.T, curve.penalised)
            )
            for one in self._levels()
        ]

    def wrapped(self, x: Floats) -> Floats:
        return self.inner.wrapped(x)

    def finer(self) -> Basis | None:
        inner = self.inner.finer()
        return inner and By(inner, self.levels)

    def stretched(self, *covariates: Floats, weights: Floats) -> Basis | None:
        inner = self.inner.stretched(*covariates[:-1], weights=weights)
        return inner and By(inner, self.levels)

    def _levels(self) -> Floats:
        return np.eye(self.levels or 1)[:, None, :]
