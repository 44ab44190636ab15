"""Quantile regression on formulas. The solvers themselves are in `gamlss_py.quantile`."""

from .fit import QuantileFit
from .model import quantreg

__all__ = ["QuantileFit", "quantreg"]
