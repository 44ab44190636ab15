"""`gamlss`: from formulas and a table to a fitted model."""

from collections.abc import Mapping

from gamlss_py import distributions
from gamlss_py.distributions import Family

from .engine.climb import Method
from .engine.specification import Specification
from .errors import FormulaError, warn_of
from .formulas.reading import option_hint, read_formulas
from .formulas.sample import Weighting
from .formulas.table import Data, is_partitioned
from .results.gamlss_fit import GamlssFit


def gamlss(
    formula: str,
    data: Data,
    family: str | Family = "NO",
    *,
    links: Mapping[str, str] | None = None,
    trials: str | int | None = None,
    freq_weights: str | None = None,
    survey_weights: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    robust: bool = False,
    method: Method = "mixed",
    **formulas: str | None,
) -> GamlssFit:
    """Fit a distribution whose location, scale and shape can each depend on covariates.

    Parameters
    ----------
    formula
        The response and the terms of the first parameter, such as ``"bmi ~ pb(age) + sex"``.
    data
        A pandas, polars or Dask data frame, or a dict of columns. Rows that lack a value which the
        model uses are left out, and counted in the summary.
    family
        R's abbreviation (``"BCT"``), a plain name (``"gamma"``) or a `Family`.
    links
        Links that differ from the family's own, such as ``{"mu": "log"}``.
    trials
        For a binomial family, the column that holds the number of trials, or that number.
    freq_weights
        The column that counts how many identical observations each row stands for.
    survey_weights
        The column of sampling weights. Standard errors are then design-based.
    strata, cluster
        The columns of a survey's strata and primary sampling units. `cluster` alone gives
        cluster-robust standard errors.
    robust
        Whether to use sandwich standard errors, which do not rely on the family being right.
    method
        ``"mixed"`` takes Newton steps on all coefficients, with RS cycles where those fail.
        ``"rs"`` takes only RS cycles. They reach the same fit.
    **formulas
        The terms of the other parameters, such as ``sigma="pb(age)"``. The default is a constant.

    Returns
    -------
    GamlssFit

    Raises
    ------
    FormulaError, DataError
        If the model or the data cannot be used; the message says what to change.

    Examples
    --------
    >>> import gamlss_py as gp
    >>> kids = gp.datasets.nhanes_children()
    >>> fit = gp.gamlss("bmi ~ pb(age) + sex", kids, family="BCCG", sigma="pb(age)")
    >>> list(fit.centiles({"age": 10, "sex": "Female"}, [50, 97]))
    ['P50', 'P97']
    """
    if method not in ("mixed", "rs"):
        raise FormulaError(f"method must be 'mixed' or 'rs', not {method!r}.")
    chosen = checked_family(family, links)
    weighting = Weighting(freq_weights, survey_weights, strata, cluster)
    texts = _by_parameter(chosen, formula, formulas)
    header = dict.fromkeys(data.columns) if is_partitioned(data) else data
    response, terms = read_formulas(texts, header, weighting, "trials" in chosen.known, trials)
    specification = Specification(chosen, texts, response, terms, weighting, robust, method)
    if is_partitioned(data):
        from .partitioned.fitting import fit_partitions

        fit = fit_partitions(specification, data)
    else:
        fit = GamlssFit.of(specification, data)
    warn_of(fit.alarm, fit.cautions)
    return fit


def checked_family(family: str | Family, links: Mapping[str, str] | None = None) -> Family:
    """Look a family up and give it its links, with a `FormulaError` if either is unknown."""
    if not isinstance(links, Mapping | None):
        raise FormulaError(f"links must be a dict, such as {{'mu': 'log'}}, not {links!r}.")
    try:
        chosen = distributions.family(family)
        return chosen.with_links(links) if links else chosen
    except ValueError as error:
        raise FormulaError(str(error)) from None


def _by_parameter(family: Family, formula: str, others: Mapping[str, str | None]) -> dict[str, str]:
    first, *rest = family.parameter_names
    for name, text in others.items():
        if name in rest or text is None:
            continue
        options = [*rest, "links", "trials", "robust", "method"]
        hint = "Its terms go in the main formula." if name == first else option_hint(name, options)
        raise FormulaError(
            f"{name}= is not an option here: {family.name} has "
            f"{', '.join(family.parameter_names)}. {hint}"
        )
    given = {name: text for name, text in others.items() if text is not None}
    return {first: formula, **dict.fromkeys(rest, "1"), **given}
