"""`quantreg`: from a formula and a table to fitted quantiles."""

from collections.abc import Sequence

import numpy as np

from gamlss_py.errors import FormulaError, warn_of
from gamlss_py.formulas.reading import option_hint, read_formulas
from gamlss_py.formulas.sample import Weighting
from gamlss_py.formulas.table import Data
from gamlss_py.quantile.linear import checked_quantiles

from .fit import QuantileFit
from .solution import ErrorMethod
from .specification import PREDICTOR, Specification


def quantreg(
    formula: str,
    data: Data,
    quantiles: float | Sequence[float] = 0.5,
    *,
    se: str = "band",
    replicates: int = 200,
    seed: int | None = 0,
    freq_weights: str | None = None,
    survey_weights: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    **unknown: object,
) -> QuantileFit:
    """Fit quantiles of a response, with no assumption about its distribution.

    A formula of linear terms, which include ``rcs()`` and ``bs()``, gets the exact optimum of the
    check loss. Penalised terms such as ``pb()`` get their smoothness chosen for each quantile.

    Parameters
    ----------
    formula, data
        As in `gamlss`.
    quantiles
        One or several fractions, such as ``[0.9, 0.97]``.
    se
        The source of standard errors and intervals. ``"band"`` is a sandwich that keeps its
        coverage in the tails and for small groups. Models without penalised terms can also use
        ``"nid"`` (Hendricks and Koenker's sandwich), ``"ker"`` (Powell's), ``"iid"``, ``"rank"``
        (intervals from rank tests, for small samples), ``"boot"`` (the bootstrap with exponential
        weights) and ``"pairs"`` (the bootstrap of rows). Both bootstraps draw clusters, if any.
    replicates, seed
        Those of the bootstrap.
    freq_weights, survey_weights, strata, cluster
        As in `gamlss`.

    Returns
    -------
    QuantileFit

    Raises
    ------
    FormulaError, DataError
        If the model or the data cannot be used; the message says what to change.

    Examples
    --------
    >>> import gamlss_py as gp
    >>> kids = gp.datasets.nhanes_children()
    >>> fit = gp.quantreg("bmi ~ age + sex", kids, quantiles=[0.9, 0.97])
    >>> list(fit.centiles({"age": 10, "sex": "Female"}))
    ['P90', 'P97']
    """
    for name in unknown:
        options = ["quantiles", "se", "replicates", "seed"]
        hint = "Write quantiles=." if name in ("tau", "q") else option_hint(name, options)
        raise FormulaError(f"{name}= is not an option of quantreg. {hint}")
    try:
        levels = np.unique(checked_quantiles(quantiles))
    except ValueError as error:
        raise FormulaError(str(error)) from None
    weighting = Weighting(freq_weights, survey_weights, strata, cluster)
    response, terms = read_formulas({PREDICTOR: formula}, data, weighting)
    if response.form:
        raise FormulaError(
            f"Quantile regression needs exact values, and {response.node} is censored. "
            "Use gamlss, which allows for censoring."
        )
    method = ErrorMethod(se, replicates, seed)
    method.check(bool(terms[PREDICTOR].smooths), weighting)
    fit = QuantileFit.of(Specification(formula, response, terms, weighting, levels, method), data)
    warn_of(fit.alarm, fit.cautions)
    return fit
