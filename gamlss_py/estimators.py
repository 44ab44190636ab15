"""scikit-learn regressors for GAMLSS and quantile regression. They need the ``sklearn`` extra."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from .distributions import Distribution, Family
from .errors import DataError, FormulaError
from .model import gamlss
from .quantile_regression import quantreg
from .results.tables import CENTILES
from .smoothers.rows import Floats

__all__ = ["GamlssRegressor", "QuantileRegressor"]


class _FormulaRegressor(RegressorMixin, BaseEstimator):
    """Names the columns of X, and fits a formula of them.

    A held-out row can lie beyond the training rows, and must still be scored, so smooths continue
    in straight lines.
    """

    terms: str

    @abstractmethod
    def _fit(self, formula: str, data: pd.DataFrame) -> Any:
        """Fit the model."""

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit the model, and keep it as ``fit_``.

        A data frame's columns keep their names and types. An array's are x0, x1, and so on.
        """
        if isinstance(X, pd.DataFrame) and y is not None:
            frame, y = self._frame(X, reset=True), column_or_1d(y, warn=True)
            check_consistent_length(frame, y)
        else:
            X, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2)
            frame = _named(X)
        response = "y"
        while response in frame:
            response += "_"
        self.fit_ = self._fit(
            f"{response} ~ {self.terms}", frame.assign(**{response: np.asarray(y)})
        )
        if self.fit_.dropped:
            dropped = self.__dict__.pop("fit_").dropped
            raise DataError(
                f"X or y is missing (NaN) in {dropped:,} rows. Impute or remove them first."
            )
        return self

    def _frame(self, X: Any, reset: bool = False) -> pd.DataFrame:
        if not reset:
            check_is_fitted(self, "fit_")
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            X = pd.DataFrame(validate_data(self, X, reset=reset))
        if hasattr(self, "feature_names_in_"):
            return X.set_axis(self.feature_names_in_, axis=1)
        return _named(X)


def _named(X: Any) -> pd.DataFrame:
    return pd.DataFrame(X).set_axis([f"x{j}" for j in range(X.shape[1])], axis=1)


class GamlssRegressor(_FormulaRegressor):
    """A GAMLSS as a scikit-learn regressor.

    Parameters
    ----------
    terms
        The right-hand side of the first parameter's formula; "." is every column of X.
    family, sigma, nu, tau, links
        As in `gamlss`.
    statistic
        What `predict` gives: ``"mean"`` or ``"median"``.

    Attributes
    ----------
    fit_ : GamlssFit
        The fitted model, with all its verbs.
    """

    def __init__(
        self,
        terms: str = ".",
        family: str | Family = "NO",
        sigma: str | None = None,
        nu: str | None = None,
        tau: str | None = None,
        links: Mapping[str, str] | None = None,
        statistic: str = "mean",
    ) -> None:
        self.terms, self.family, self.links, self.statistic = terms, family, links, statistic
        self.sigma, self.nu, self.tau = sigma, nu, tau

    def _fit(self, formula: str, data: pd.DataFrame) -> Any:
        if self.statistic not in ("mean", "median"):
            raise FormulaError(f"statistic must be 'mean' or 'median', not {self.statistic!r}.")
        return gamlss(
            formula, data, self.family, links=self.links, sigma=self.sigma, nu=self.nu, tau=self.tau
        )

    def predict_distribution(self, X: Any) -> Distribution:
        """Return each row's distribution."""
        frame = self._frame(X)
        return self.fit_.distribution(frame, extrapolate=True)

    def predict(self, X: Any) -> Floats:
        """Return each row's mean or median."""
        each = self.predict_distribution(X)
        return each.mean() if self.statistic == "mean" else each.median()

    def predict_centiles(self, X: Any, centiles: Sequence[float] = CENTILES) -> pd.DataFrame:
        """Return a column for each centile, given in percent."""
        frame = self._frame(X)
        return self.fit_.centiles(frame, centiles, extrapolate=True)

    def log_score(self, X: Any, y: ArrayLike) -> float:
        """Return the mean log-density of y, which judges the whole distribution.

        Pass ``scoring=GamlssRegressor.log_score`` to a search. The usual R² sees only the mean.
        """
        return float(np.mean(self.predict_distribution(X).logpdf(column_or_1d(y))))


class QuantileRegressor(_FormulaRegressor):
    """Quantile regression as a scikit-learn regressor.

    Parameters
    ----------
    terms
        The right-hand side of the formula; "." is every column of X.
    quantile
        The fraction to predict.

    Attributes
    ----------
    fit_ : QuantileFit
        The fitted model, with all its verbs.
    """

    def __init__(self, terms: str = ".", quantile: float = 0.5) -> None:
        self.terms, self.quantile = terms, quantile

    def _fit(self, formula: str, data: pd.DataFrame) -> Any:
        if np.ndim(self.quantile):
            raise FormulaError("quantile must be one number. For several, use gamlss_py.quantreg.")
        return quantreg(formula, data, self.quantile)

    def predict(self, X: Any) -> Floats:
        """Return each row's quantile."""
        frame = self._frame(X)
        return self.fit_.predict(frame, extrapolate=True).to_numpy()[:, 0]
