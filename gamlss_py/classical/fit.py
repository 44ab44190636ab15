"""The result of `lm` and `glm`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.special as sc

from gamlss_py.engine.likelihood import parameters_at
from gamlss_py.errors import FormulaError
from gamlss_py.formulas.table import Data
from gamlss_py.inference import linear, terms
from gamlss_py.inference.bootstrap import bootstrap
from gamlss_py.results.gamlss_fit import GamlssFit
from gamlss_py.results.lazy import also_lazily
from gamlss_py.results.predicting import predictors_on
from gamlss_py.results.tables import wald_columns

from . import describing, plots, residuals
from .families import BoxCoxNormal
from .specification import ClassicalSolution, ClassicalSpecification


class ClassicalFit(GamlssFit):
    """A linear or generalised linear model: a GAMLSS with a constant sigma, and classical errors.

    Attributes
    ----------
    loglik, edf
        The maximised log-likelihood, with the Jacobian of any ``transform``, and the number of
        parameters, with the dispersion and Box-Cox's power.
    no_likelihood
        Why `loglik` is NaN, or "" if it is not.
    dispersion
        Pearson's chi-square over the residual degrees of freedom: in a linear model, the residual
        variance. Distributions and centiles use the maximum-likelihood sigma instead.
    residual_deviance
        The deviance from the saturated model, as R's ``glm`` prints it.
    r_squared
        The share of variance explained on the fitted scale, for a linear model; else NaN.
    power
        Box-Cox's power, or None.
    """

    def __init__(self, specification: ClassicalSpecification, solution: ClassicalSolution) -> None:
        super().__init__(replace(specification, family=solution.family), solution)
        self.dispersion, self.residual_deviance = solution.dispersion, solution.residual_deviance
        self.r_squared, self.no_likelihood = solution.r_squared, solution.no_likelihood
        self.power = self.family.power if isinstance(self.family, BoxCoxNormal) else None
        self.edf += self.power is not None

    summary = describing.summary
    residuals = residuals.residuals
    plot_assumptions = plots.plot_assumptions

    def coefficients(
        self,
        exponentiate: bool = False,
        level: float = 0.95,
        *,
        se: str | None = None,
        replicates: int = 1000,
        seed: int | None = 0,
    ) -> pd.DataFrame:
        """Return the coefficients, on the scale of the link or the transformation.

        Parameters
        ----------
        exponentiate
            Whether to give odds ratios under a logit link, rate ratios under a log link, and
            ratios of medians under a log transformation.
        level
            The coverage of the intervals.
        se
            ``"classical"``, ``"robust"`` (the sandwich, HC0) or ``"boot"`` (the spread of
            `bootstrap`'s estimates). By default, what the fit was made with.
        replicates, seed
            Those of the bootstrap.

        Returns
        -------
        DataFrame
            parameter, term, estimate, std_error, statistic, p_value, lower and upper.
        """
        if se not in (None, "classical", "robust", "boot"):
            raise FormulaError(f"se must be 'classical', 'robust' or 'boot', not {se!r}.")
        if se == "boot":
            table = self.coefficients()
            spread = bootstrap(self, replicates=replicates, seed=seed).replicates.std().to_numpy()
            spread = np.where(np.isinf(table["std_error"]), np.inf, spread)
            estimates = table["estimate"].to_numpy()
            return table.assign(**wald_columns(estimates, spread, np.inf, level, exponentiate))
        fit = self if se is None else self._with_errors(robust=se == "robust")
        return linear.coefficients(fit, exponentiate, level).iloc[: self._size]

    def covariance(self) -> pd.DataFrame:
        """Return the covariance of `coefficients`. It is NaN for any that is at a boundary."""
        return linear.covariance(self).iloc[: self._size, : self._size]

    def wald_tests(self) -> pd.DataFrame:
        """Test each term as a whole, given all the others; by F where a dispersion is estimated.

        Returns
        -------
        DataFrame
            parameter, term, statistic, df and p_value. The statistic is on the scale of chi-square.
        """
        table, spare = terms.wald_tests(self), self.uncertainty.degrees_of_freedom
        if np.isfinite(spare) and not self.sample.weighting.is_design and len(table):
            table["p_value"] = sc.fdtrc(table["df"], spare, table["statistic"] / table["df"])
        return table

    @also_lazily
    def predict(
        self, new: Data = None, *, extrapolate: bool = False, population: bool = False
    ) -> pd.DataFrame:
        """Return mu, any sigma, and the mean of the response on its own scale.

        After a transformation, mu and sigma are on the transformed scale, and the mean is free of
        the bias of transforming mu back. For a binomial, it is the mean of one trial. The
        arguments are those of `GamlssFit.predict`.
        """
        with self._scoring(new, (), extrapolate, population) as rows:
            values = parameters_at(self.family, predictors_on(self, rows))
            one_trial = dict.fromkeys(self.family.known, 1)
            return rows.frame({**values, "mean": self.family(**values, **one_trial).mean()})

    def __repr__(self) -> str:
        state = "" if self.converged else ": NOT CONVERGED"
        title = describing.title(self)
        return f"<ClassicalFit of {self.response} ({title}), n = {self.nobs:,}{state}>"

    @property
    def _size(self) -> int:
        return self.design.linear(0)[0].size

    def _with_errors(self, robust: bool) -> GamlssFit:
        if not robust and self.sample.weighting.is_design:
            raise FormulaError("Classical errors do not hold for clusters or a survey. Drop se=.")
        specification = replace(self.specification, robust=robust)
        return GamlssFit(specification, specification.solve_again(self.solution, self.sample))
