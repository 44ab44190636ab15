"""The unpenalised columns of a predictor."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy.linalg import lapack, solve_triangular

from gamlss_py.errors import DataError
from gamlss_py.smoothers.rows import Floats, Rows

from .expressions import Node
from .terms import Coding, Term, codings
from .variables import Values, Variables

MOST_COEFFICIENTS = 2_000
"""The limit on a model's coefficients, beside the random effects of its largest factor."""

# A column is aliased if the earlier ones leave less than this share of it unexplained.
ALIASED = 1e-9

Chunks = Sequence[tuple[Values, Floats]]
"""Chunks of rows, with their shares of the total weight."""


class LinearBlock:
    """Linear terms, centred and rotated to be orthonormal so that their units cannot matter.

    Attributes
    ----------
    names, terms
        For each column that was kept, its name and the label of its term.
    variables_of
        The variables of each term, by its label.
    aliased
        The names of the columns that were dropped because others determine them.
    """

    def __init__(self, terms: Sequence[Term], variables: Variables, values: Values) -> None:
        factors = {v for term in terms for v in term if variables.levels[v] is not None}
        self._levels = {variable: variables.levels[variable] or () for variable in factors}
        pairs = codings(terms, factors)
        self._codings = [coding for _, coding in pairs]
        self._check_size(values)
        labelled = [
            (name, ":".join(map(str, term)) or "Intercept")
            for term, coding in pairs
            for name in self._column_names(coding, values)
        ]
        self.names, self.terms = [name for name, _ in labelled], [term for _, term in labelled]
        self.variables_of = {":".join(map(str, term)): term for term in terms if term}
        self.has_intercept = () in terms
        self.aliased: list[str] = []
        self._centre, self._rotation = np.zeros(len(labelled)), np.eye(len(labelled))

    @property
    def size(self) -> int:
        """The number of columns."""
        return self._rotation.shape[1]

    def orthonormalise(
        self, by_share: Callable[[Callable[[Chunks], Floats]], Sequence[Floats]]
    ) -> None:
        """Learn the centring and the rotation. `by_share` runs a job on each share of the rows."""
        if self.has_intercept and self.size == 1:
            return
        if self.has_intercept:
            self._centre = np.sum(by_share(self._total), axis=0)
            self._centre[0] = 0
        triangle = triangular_factor(by_share(self._triangle))
        # Rounding error grows with a column's distance from 0, which centring has hidden.
        floor = ALIASED * np.linalg.norm(triangle, axis=0) + 1e-14 * np.abs(self._centre)
        kept = np.arange(self.size)
        while (weak := np.abs(triangle.diagonal()) <= floor[kept]).any():
            self.aliased.append(self.names[kept[weak.argmax()]])
            kept = np.delete(kept, weak.argmax())
            triangle = triangular_factor([np.delete(triangle, weak.argmax(), axis=1)])
        self._rotation = np.zeros((self.size, len(kept)))
        self._rotation[kept] = solve_triangular(triangle, np.eye(len(kept)))
        self.names, self.terms = [self.names[i] for i in kept], [self.terms[i] for i in kept]

    def _total(self, chunks: Chunks) -> Floats:
        return np.sum([w @ self._raw(v, len(w)) for v, w in chunks], axis=0)

    def _triangle(self, chunks: Chunks) -> Floats:
        return triangular_factor(
            (self._raw(v, len(weights)) - self._centre) * np.sqrt(weights)[:, None]
            for v, weights in chunks
        )

    def rows(self, values: Values, count: int) -> Rows:
        """Return the orthonormal columns."""
        if self.has_intercept and self._rotation.shape == (1, 1):
            return _constant(count)
        return Rows.dense((self._rotation.T @ (self._raw(values, count) - self._centre).T).T)

    def centred(self, values: Values, count: int) -> Floats:
        """Return the named columns, less their means over the training rows."""
        return (self._raw(values, count) - self._centre)[:, self._rotation.any(axis=1)]

    @property
    def to_reported(self) -> Floats:
        """The matrix that turns coefficients of `rows` into those of the named columns."""
        matrix = self._rotation.copy()
        if self.has_intercept:
            matrix[0] -= self._centre @ self._rotation
        return matrix[self._rotation.any(axis=1)]

    def _raw(self, values: Values, count: int) -> Floats:
        lines = []
        for coding in self._codings:
            product = np.ones((1, count))
            for variable, reduced in coding:
                factor = self._encode(variable, reduced, values[variable])
                product = (factor[:, None] * product).reshape(len(factor) * len(product), count)
            lines.append(product)
        return np.concatenate(lines).T if lines else np.empty((count, 0))

    def _encode(self, variable: Node, reduced: bool, value: Floats) -> Floats:
        if variable in self._levels:
            return value == np.arange(int(reduced), len(self._levels[variable]))[:, None]
        return np.atleast_2d(value.T)

    def _suffixes(self, variable: Node, reduced: bool, values: Values) -> list[str]:
        if variable in self._levels:
            return [f"[{'T.' * reduced}{level}]" for level in self._levels[variable][reduced:]]
        if values[variable].ndim == 1:
            return [""]
        return [f"[{i + 1}]" for i in range(values[variable].shape[1])]

    def _column_names(self, coding: Coding, values: Values) -> list[str]:
        parts = [
            [f"{v}{end}" for end in self._suffixes(v, reduced, values)] for v, reduced in coding
        ]
        return [":".join(names[::-1]) or "Intercept" for names in itertools.product(*parts[::-1])]

    def _check_size(self, values: Values) -> None:
        for variable, levels in self._levels.items():
            if len(levels) == 1:
                raise DataError(
                    f"{variable} is {levels[0]!r} in every row used, so it has no effect to "
                    "estimate. Remove it from the formula."
                )
        sizes = [
            math.prod(len(self._suffixes(*pair, values)) for pair in coding)
            for coding in self._codings
        ]
        if sum(sizes) > MOST_COEFFICIENTS:
            largest = ":".join(str(variable) for variable, _ in self._codings[np.argmax(sizes)])
            raise DataError(
                f"The model needs {sum(sizes):,} coefficients, {max(sizes):,} of them for "
                f"{largest}, and the limit is {MOST_COEFFICIENTS:,}. If that is an identifier, "
                "remove it or make it a random effect with re()."
            )


@functools.lru_cache(maxsize=2)
def _constant(count: int) -> Rows:
    """Return a column of ones, which all chunks of one length can share."""
    return Rows.dense(np.ones((count, 1)))


def triangular_factor(chunks: Iterable[Floats]) -> Floats:
    """Return the square R of the QR decomposition of a matrix given as chunks of rows."""
    triangle = None
    for chunk in chunks:
        width = chunk.shape[1]
        stacked = np.empty((width + len(chunk), width), order="F")
        stacked[:width], stacked[width:] = 0 if triangle is None else triangle, chunk
        if width:
            stacked = lapack.dgeqrt(min(width, 16), stacked, overwrite_a=True)[0]
        triangle = np.triu(stacked[:width])
    assert triangle is not None
    return triangle * np.where(triangle.diagonal() < 0, -1, 1)[:, None]
