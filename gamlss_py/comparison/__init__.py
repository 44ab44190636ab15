"""Comparing models, testing them against each other, and choosing among them."""

from .counts import (
    excess_zeros_test,
    frequencies,
    frequency_errors,
    goodness_of_fit,
    overdispersion_test,
)
from .hypotheses import lr_test, vuong_test
from .plots import (
    plot_centiles,
    plot_densities,
    plot_frequency_errors,
    plot_means,
    plot_rootogram,
    plot_simulated,
)
from .ranking import compare
from .risk_factors import centile_table
from .validation import cross_validate

__all__ = [
    "centile_table",
    "compare",
    "cross_validate",
    "excess_zeros_test",
    "frequencies",
    "frequency_errors",
    "goodness_of_fit",
    "lr_test",
    "overdispersion_test",
    "plot_centiles",
    "plot_densities",
    "plot_frequency_errors",
    "plot_means",
    "plot_rootogram",
    "plot_simulated",
    "vuong_test",
]
