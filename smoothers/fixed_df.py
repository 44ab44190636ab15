"""The lambda that gives a smooth a stated number of degrees of freedom.

As in R, they are those of the smooth as a smoother by itself, whatever else is in the model.
"""

import numpy as np

from .rows import Floats
from .system import Curvature

_FEWEST = 1e-5


def spectrum(curvature: Curvature, diagonal: Floats, free: Floats) -> Floats:
    """Return the lambda at which each of a smooth's directions would be shrunk by half.

    Parameters
    ----------
    diagonal
        Its penalty.
    free
        The positions of its unpenalised coefficients, with the intercept's.
    """
    own = np.flatnonzero(diagonal)
    if own[0] >= len(curvature.dense):
        return np.abs(curvature.diagonal()[own]) / diagonal[own]
    dense, root = curvature.dense, np.sqrt(diagonal[own])
    cross = dense[np.ix_(free, own)]
    left = dense[np.ix_(own, own)] - cross.T @ np.linalg.lstsq(dense[np.ix_(free, free)], cross)[0]
    return np.abs(np.linalg.eigvalsh(left / root / root[:, None]))


def freedom_at(halfway: Floats, log_lambda: float) -> float:
    """Return the degrees of freedom, beyond the unpenalised ones, for a `spectrum`."""
    return float(np.sum(halfway / (halfway + np.exp(log_lambda))))


def log_lambda_for(halfway: Floats, df: float) -> float:
    """Invert `freedom_at`, as far as the data have directions to give."""
    top = max(halfway.max(), 1e-300)
    low, high = np.log(top * 1e-13), np.log(top * len(halfway) / _FEWEST)
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if freedom_at(halfway, middle) > max(df, _FEWEST) else (low, middle)
        )
    return float(high)
