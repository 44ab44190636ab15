"""Quantile solvers on arrays. The package is reserved for them and holds none yet."""
