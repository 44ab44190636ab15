"""Quantile regression on arrays: exact linear fits, their inference, and smooth curves."""

from .hypotheses import differences, null_loss, wald_test
from .linear import LinearFit, solve
from .penalised import DenseColumns, Penalised, SmoothFit, smooth_quantiles
from .problem import check_loss
from .ranks import rank_intervals
from .resampling import bootstrap, clusters, exponential, pairs
from .standard_errors import sandwich

__all__ = [
    "DenseColumns",
    "LinearFit",
    "Penalised",
    "SmoothFit",
    "bootstrap",
    "check_loss",
    "clusters",
    "differences",
    "exponential",
    "null_loss",
    "pairs",
    "rank_intervals",
    "sandwich",
    "smooth_quantiles",
    "solve",
    "wald_test",
]
