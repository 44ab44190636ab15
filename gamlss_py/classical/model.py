"""`lm` and `glm`: from a formula and a table to a fitted model."""

from collections.abc import Mapping

from gamlss_py import distributions
from gamlss_py.distributions import Family
from gamlss_py.distributions.names import suggest
from gamlss_py.errors import FormulaError, warn_of
from gamlss_py.formulas.reading import option_hint, read_formulas
from gamlss_py.formulas.sample import Weighting
from gamlss_py.formulas.table import Data
from gamlss_py.formulas.terms import Terms

from .families import BoxCoxNormal, QuasiPoisson, SquareRootNormal
from .fit import ClassicalFit
from .specification import ClassicalSpecification

_COUNT_LINKS = ("log", "identity", "sqrt")
_AMOUNT_LINKS = ("log", "inverse", "identity", "sqrt", "inverse_squared")
_LINKS = {
    "NO": ("identity", "log", "inverse", "sqrt"),
    "BI": ("logit", "probit", "cloglog", "log", "identity"),
    "PO": _COUNT_LINKS,
    "NBI": _COUNT_LINKS,
    QuasiPoisson.name: _COUNT_LINKS,
    "GA": _AMOUNT_LINKS,
    "IG": _AMOUNT_LINKS,
}
_FAMILY_NAMES = (
    *("gaussian", "binomial", "poisson", "quasipoisson"),
    *("negative_binomial", "gamma", "inverse_gaussian"),
)


def lm(
    formula: str,
    data: Data,
    transform: str | None = None,
    *,
    freq_weights: str | None = None,
    survey_weights: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    robust: bool = False,
    **unknown: object,
) -> ClassicalFit:
    """Fit a linear model by least squares, to the response or to a transformation of it.

    Parameters
    ----------
    formula, data
        As in `gamlss`, without penalised terms. For a curve, use ``rcs()``.
    transform
        ``"log"``, ``"sqrt"``, or ``"boxcox"``, whose power is estimated and counted. Likelihoods,
        centiles and means are still those of the response itself.
    freq_weights, survey_weights, strata, cluster, robust
        As in `gamlss`.

    Returns
    -------
    ClassicalFit

    Examples
    --------
    >>> import gamlss_py as gp
    >>> fit = gp.lm("bmi ~ age + sex", gp.datasets.nhanes_children(), transform="boxcox")
    >>> list(fit.predict({"age": 10, "sex": "Female"}))
    ['mu', 'sigma', 'mean']
    """
    _refuse_options("lm", unknown, ["transform", "robust"])
    families = {
        None: distributions.family("NO"),
        "log": distributions.family("LOGNO"),
        "sqrt": SquareRootNormal(),
        "boxcox": BoxCoxNormal(),
    }
    if not isinstance(transform, str | None) or transform not in families:
        raise FormulaError(f"transform must be 'log', 'sqrt', 'boxcox' or None, not {transform!r}.")
    weighting = Weighting(freq_weights, survey_weights, strata, cluster)
    return _fitted(families[transform], formula, data, weighting, robust, None)


def glm(
    formula: str,
    data: Data,
    family: str = "gaussian",
    link: str | None = None,
    *,
    trials: str | int | None = None,
    freq_weights: str | None = None,
    survey_weights: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    robust: bool = False,
    **unknown: object,
) -> ClassicalFit:
    """Fit a generalised linear model.

    Parameters
    ----------
    formula, data
        As in `gamlss`, without penalised terms. For a curve, use ``rcs()``.
    family
        ``"gaussian"``, ``"binomial"``, ``"poisson"``, ``"quasipoisson"``, ``"negative_binomial"``,
        ``"gamma"`` or ``"inverse_gaussian"``, or the name that `gamlss` has for one of them.
    link
        By default the identity for the Gaussian, the logit for the binomial, and else the log.
    trials, freq_weights, survey_weights, strata, cluster, robust
        As in `gamlss`.

    Returns
    -------
    ClassicalFit

    Examples
    --------
    >>> import gamlss_py as gp
    >>> fit = gp.glm("(bmi > 25) ~ age + sex", gp.datasets.nhanes_children(), "binomial")
    >>> list(fit.coefficients(exponentiate=True)["term"])
    ['Intercept', 'age', 'sex[T.Male]']
    """
    _refuse_options("glm", unknown, ["family", "link", "trials", "robust"])
    chosen = _exponential_family(family)
    if link is not None:
        if link not in (links := _LINKS[chosen.name]):
            raise FormulaError(
                f"A {chosen.title} GLM has no link {link!r}. {suggest(str(link), links)}"
            )
        chosen = chosen.with_links({"mu": link})
    weighting = Weighting(freq_weights, survey_weights, strata, cluster)
    return _fitted(chosen, formula, data, weighting, robust, trials)


def _refuse_options(function: str, unknown: Mapping[str, object], options: list[str]) -> None:
    for name in unknown:
        hint = "To model it, use gamlss." if name == "sigma" else option_hint(name, options)
        raise FormulaError(f"{name}= is not an option of {function}. {hint}")


def _exponential_family(name: str) -> Family:
    if "".join(filter(str.isalpha, str(name).casefold())) == "quasipoisson":
        return QuasiPoisson()
    try:
        family = distributions.family(name)
    except ValueError:
        hint = suggest(str(name), _FAMILY_NAMES)
    else:
        if family.name in _LINKS:
            return distributions.family(family.name)
        hint = f"Fit {family.name} with gamlss."
    raise FormulaError(f"glm has no family {name!r}. {hint}")


def refuse_penalties(terms: Terms) -> None:
    """Refuse smooths and random effects."""
    for smooth in terms.smooths:
        raise FormulaError(
            f"{smooth} is penalised, and lm and glm have no penalties. Fit the same formula with "
            "gamlss, or write a curve as rcs(x, 4)."
        )


def _fitted(
    family: Family, formula: str, data: Data, weighting: Weighting, robust: bool, trials: object
) -> ClassicalFit:
    texts = {"mu": formula, **dict.fromkeys(family.parameter_names[1:], "1")}
    response, terms = read_formulas(texts, data, weighting, "trials" in family.known, trials)
    refuse_penalties(terms["mu"])
    if response.form not in ("", "cbind"):
        raise FormulaError(f"{response.node} is censored. Use gamlss, which allows for that.")
    if isinstance(family, BoxCoxNormal) and terms["mu"].offsets:
        raise FormulaError("An offset needs a known scale. Use transform='log', or drop it.")
    specification = ClassicalSpecification(
        family, texts, response, terms, weighting, robust, "mixed"
    )
    fit = ClassicalFit.of(specification, data)
    warn_of(fit.alarm, fit.cautions)
    return fit
