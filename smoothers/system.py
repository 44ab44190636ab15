"""The one penalised solver.

Coefficients come in two parts. The first is dense. The second holds q random effects for each
level of one factor, which meet each other only within a level and are eliminated level by level,
so the cost is linear in the levels. Most models have q = 0.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from .rows import Floats


class NotPositiveDefinite(ArithmeticError):
    """The penalised curvature has a direction that does not bend downwards."""


@dataclass(frozen=True, eq=False)
class Curvature:
    """Minus the second derivatives of a log-likelihood.

    Attributes
    ----------
    dense
        Shape (p, p).
    border
        Between the random effects and the dense part, shape (q, levels, p).
    within
        Among each level's random effects, shape (q, q, levels).
    """

    dense: Floats
    border: Floats
    within: Floats

    def split(self, vector: Floats) -> tuple[Floats, Floats]:
        """Return a vector's dense part, and the rest with shape (q, levels)."""
        return vector[: len(self.dense)], vector[len(self.dense) :].reshape(self.border.shape[:2])

    def diagonal(self) -> Floats:
        """Return the diagonal."""
        return np.concatenate([self.dense.diagonal(), self.within.diagonal().T.ravel()])

    def form(self, vector: Floats) -> float:
        """Return v' H v."""
        head, tail = self.split(vector)
        total = head @ self.dense @ head
        if tail.size:
            total += 2 * np.sum(tail * (self.border @ head))
            total += np.einsum("al,abl,bl->", tail, self.within, tail)
        return float(total)

    def scaled(self, factor: float) -> "Curvature":
        """Multiply by a number."""
        return Curvature(self.dense * factor, self.border * factor, self.within * factor)


class System:
    """A factorisation of the curvature plus a diagonal.

    Attributes
    ----------
    within_inverse
        The covariance of each level's effects given the dense part, shape (q, q, levels).
    pull
        How far each effect falls as each dense coefficient rises, shape (q, levels, p).

    Raises
    ------
    NotPositiveDefinite
    """

    def __init__(self, curvature: Curvature, diagonal: Floats) -> None:
        self.curvature = curvature
        head, tail = curvature.split(diagonal)
        reduced = curvature.dense + np.diag(head)
        self.within_inverse, self.pull = curvature.within, curvature.border
        if tail.size:
            within = curvature.within + np.eye(len(tail))[:, :, None] * tail
            self.within_inverse = _invert_each(within)
            self.pull = np.einsum("abl,blp->alp", self.within_inverse, curvature.border)
            reduced -= np.tensordot(curvature.border, self.pull, axes=([0, 1], [0, 1]))
        self._root, failed = lapack.dpotrf(reduced.T, lower=True, overwrite_a=True)
        if failed or not np.isfinite(self._root.diagonal()).all():
            raise NotPositiveDefinite

    def solve(self, vector: Floats) -> Floats:
        """Return the inverse times a vector."""
        head, tail = self.curvature.split(vector)
        if not tail.size:
            return lapack.dpotrs(self._root, head, lower=True)[0]
        head = lapack.dpotrs(self._root, head - np.tensordot(tail, self.pull), lower=True)[0]
        tail = np.einsum("abl,bl->al", self.within_inverse, tail) - self.pull @ head
        return np.concatenate([head, tail.ravel()])

    def solve_within(self, vector: Floats, constraints: Floats, slack: Floats) -> Floats:
        """Maximise the quadratic with gradient `vector`, subject to C step + slack >= 0."""
        step = self.solve(vector)
        if not len(slack) or (shortfall := -slack - constraints @ step).max() <= 0:
            return step
        from scipy.optimize import nnls

        # The multipliers solve a small non-negative least-squares problem.
        pushes = np.array([self.solve(row) for row in constraints])
        scale = np.sqrt(np.sum(pushes * constraints, axis=1))
        gram = pushes @ constraints.T / np.outer(scale, scale)
        root = np.linalg.cholesky(gram + 1e-13 * np.eye(len(gram)))
        multipliers = nnls(root.T, np.linalg.solve(root, shortfall / scale), maxiter=10_000)[0]
        return step + (multipliers / scale) @ pushes

    @cached_property
    def reduced(self) -> Floats:
        """The dense part of the curvature, once the random effects have adjusted."""
        border = self.curvature.border
        return self.curvature.dense - np.tensordot(border, self.pull, axes=([0, 1], [0, 1]))

    @cached_property
    def inverse_root(self) -> Floats:
        """R such that R'R is `covariance`."""
        return lapack.dtrtri(self._root, lower=True)[0]

    @cached_property
    def covariance(self) -> Floats:
        """The dense part of the inverse."""
        return self.inverse_root.T @ self.inverse_root

    @cached_property
    def variances(self) -> Floats:
        """The diagonal of the inverse."""
        if not self.pull.size:
            return self.covariance.diagonal()
        inherited = np.einsum("alp,alp->al", self.pull @ self.covariance, self.pull)
        tail = self.within_inverse.diagonal().T + inherited
        return np.concatenate([self.covariance.diagonal(), tail.ravel()])

    def trace_products(self, diagonals: Floats) -> Floats:
        """Return tr(V S_j V S_k) for diagonal S; between levels, V's covariances are left out."""
        size = len(self.covariance)
        head, tail = diagonals[:, :size], diagonals[:, size:] * self.variances[size:]
        return head @ self.covariance**2 @ head.T + tail @ tail.T


def _invert_each(matrices: Floats) -> Floats:
    """Invert small matrices, stacked on the last axis, by sweeping all of them at once."""
    swept = matrices.copy()
    for k in range(len(swept)):
        pivot, line = swept[k, k].copy(), swept[k].copy()
        if not (pivot > 0).all():
            raise NotPositiveDefinite
        swept -= line[:, None] * (line / pivot)
        swept[k] = swept[:, k] = line / pivot
        swept[k, k] = -1 / pivot
    return -swept
