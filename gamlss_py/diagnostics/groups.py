"""The residuals of a fit, split by intervals or levels of a covariate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import scipy.special as sc

from gamlss_py.errors import DataError, FormulaError
from gamlss_py.formulas.sample import Sample
from gamlss_py.results.predicting import residuals_of
from gamlss_py.smoothers.bsplines import weighted_quantiles
from gamlss_py.smoothers.rows import Floats

if TYPE_CHECKING:
    from gamlss_py.results.gamlss_fit import GamlssFit

Intervals = int | Sequence[float]
"""A number of intervals with equal counts, or the points to cut at."""

_MOST_GROUPS = 200


@dataclass(frozen=True, eq=False)
class Group:
    """Some residuals in rising order, with weights that sum to the number they are worth."""

    label: str
    residuals: Floats
    weights: Floats

    @property
    def size(self) -> float:
        """The number of observations; under survey weights, the effective number."""
        return float(self.weights.sum())

    @property
    def expected(self) -> Floats:
        """Where each residual would lie in a perfect normal sample."""
        return sc.ndtri((np.cumsum(self.weights) - self.weights / 2) / self.size)

    def moments(self) -> tuple[float, float, float, float]:
        """Return the mean, the unbiased variance, the skewness and the kurtosis."""
        mean = self.weights @ self.residuals / self.size
        second, third, fourth = (
            self.weights @ (self.residuals - mean) ** k / self.size for k in (2, 3, 4)
        )
        with np.errstate(all="ignore"):
            return (
                mean,
                second * self.size / np.float64(self.size - 1),
                third / second**1.5,
                fourth / second**2,
            )


def groups(fit: "GamlssFit", by: str | None, intervals: Intervals, seed: int | None) -> list[Group]:
    """Split the residuals by a covariate, or keep them together if `by` is None."""
    sample = fit.sample.expanded()
    residuals = residuals_of(fit, sample, seed)
    labels, codes = (
        (["all"], np.zeros(len(residuals), int)) if by is None else _cut(fit, sample, by, intervals)
    )
    if len(labels) > _MOST_GROUPS:
        raise DataError(
            f"{by} makes {len(labels):,} groups, and the limit is {_MOST_GROUPS}. Ask for fewer."
        )
    order = np.lexsort((residuals, codes))
    found = []
    for label, rows in zip(
        labels, np.split(order, np.cumsum(np.bincount(codes, minlength=len(labels)))), strict=False
    ):
        if len(weights := sample.weights[rows]):
            scale = weights.sum() / (weights @ weights) if sample.weighting.survey_weights else 1
            found.append(Group(label, residuals[rows], weights * scale))
    return found


def _cut(
    fit: "GamlssFit", sample: Sample, by: str, intervals: Intervals
) -> tuple[list[str], Floats]:
    if fit.covariate(by).is_factor:
        labels = sample.table.labels(by)
        return [str(level) for level in labels.levels], labels.codes
    values = sample.table.numbers(by)
    if isinstance(intervals, int | np.integer):
        if not 1 <= intervals <= _MOST_GROUPS:
            raise FormulaError(f"intervals must be from 1 to {_MOST_GROUPS}, not {intervals}.")
        cuts = weighted_quantiles(values, sample.weights, np.arange(1, intervals) / intervals)
    else:
        cuts = np.asarray(intervals, dtype=float)
    _, codes = np.unique(np.searchsorted(np.unique(cuts), values), return_inverse=True)
    ends = (
        (own.min(), own.max()) for own in (values[codes == code] for code in range(codes.max() + 1))
    )
    # Enough digits to tell the intervals apart, even for values such as calendar years.
    digits = 3 + int(np.log10(1 + np.abs(values).max() / (np.ptp(values) or np.inf)))
    spelt = (
        [np.format_float_positional(end, digits, fractional=False, trim="-") for end in pair]
        for pair in ends
    )
    return [" to ".join(dict.fromkeys(pair)) for pair in spelt], codes
