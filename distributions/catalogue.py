"""The built-in families, under R gamlss's names."""

from .base import Family
from .families import binomial, counts, positive, sinh, skewed, standard, unit
from .families.box_cox import BoxCox
from .families.ex_gaussian import ExGaussian
from .families.location_scale import LocationScale
from .families.skewed import Mirrored, Standardised, TwoPiece
from .families.transformed import log_of
from .families.zeros import InflatedAtEnds, hurdle, zero_inflated
from .registry import register

_MOMENTS = "mean", "standard deviation"
_SKEWED_AND_HEAVY = "skewed, with heavy tails"
_SKEWED_AND_ANY = "skewed, with heavy or light tails"


def _add(family: Family, name: str, title: str, use: str, *plain_names: str) -> Family:
    return register(family.named(name, title, use), *plain_names)


def _add_real_line() -> None:
    normal, t, gumbel = standard.Normal(), standard.StudentT(), skewed.Gumbel()
    _add(LocationScale(normal, *_MOMENTS), "NO", "normal", "symmetric measurements", "gaussian")
    _add(
        LocationScale(standard.Logistic(), "mean"),
        "LO",
        "logistic",
        "symmetric, with slightly heavy tails",
    )
    _add(LocationScale(gumbel, "mode"), "GU", "Gumbel", "minima; skewed left")
    _add(LocationScale(Mirrored(gumbel), "mode"), "RG", "reverse Gumbel", "maxima; skewed right")
    _add(LocationScale(t), "TF", "Student t", "symmetric, with outliers", "t")
    power = LocationScale(standard.PowerExponential(), *_MOMENTS)
    _add(power, "PE", "power exponential", "symmetric, with heavy or light tails")
    _add(skewed.SkewNormalFamily(), "SN1", "skew normal", "mildly skewed, with normal tails")
    _add(
        LocationScale(TwoPiece(normal), "mode"),
        "SN2",
        "two-piece normal",
        "skewed, with normal tails",
    )
    register(ExGaussian())
    johnson = LocationScale(Standardised(Mirrored(sinh.JohnsonSU())), *_MOMENTS)
    _add(johnson, "JSU", "Johnson SU", _SKEWED_AND_HEAVY)
    _add(
        LocationScale(sinh.JohnsonSU()),
        "JSUo",
        "original Johnson SU",
        "as JSU, in Johnson's own parameters",
    )
    two_tailed = LocationScale(sinh.TwoTailedSinhArcsinh(), "median")
    _add(two_tailed, "SHASH", "two-tailed sinh-arcsinh", "each tail with a weight of its own")
    _add(LocationScale(sinh.SinhArcsinh()), "SHASHo", "sinh-arcsinh", _SKEWED_AND_ANY)
    register(sinh.RescaledSinhArcsinh())
    _add(LocationScale(TwoPiece(t), "mode"), "ST3", "two-piece t", _SKEWED_AND_HEAVY)
    skew_t = LocationScale(Standardised(TwoPiece(skewed.FiniteVarianceT())), *_MOMENTS)
    _add(skew_t, "SST", "skew t", "as ST3, by its mean and standard deviation")
    skew_power = LocationScale(TwoPiece(standard.HalvedPowerExponential()), "mode")
    _add(skew_power, "SEP3", "skew power exponential", _SKEWED_AND_ANY)
    _add(
        LocationScale(skewed.LogitBeta()),
        "EGB2",
        "exponential generalised beta 2",
        "skewed, with exponential tails",
    )
    _add(
        LocationScale(standard.GeneralisedT()),
        "GT",
        "generalised t",
        "symmetric; peak and tails vary apart",
    )


def _add_positive() -> None:
    register(positive.Exponential())
    register(positive.Gamma())
    register(positive.InverseGaussian())
    register(positive.InverseGamma())
    _add(log_of("NO"), "LOGNO", "log-normal", "right-skewed; effects multiply")
    _add(positive.PowerOf(skewed.Gumbel(), "shape"), "WEI", "Weibull", "times to failure")
    register(positive.WeibullByMean())
    register(positive.GeneralisedGamma(), "generalized gamma")
    _add(
        positive.PowerOf(skewed.LogitBeta(), "power"),
        "GB2",
        "generalised beta 2",
        "incomes, claims and costs",
    )
    register(positive.Lomax(), "Lomax")
    for name, title, shape, use in (
        ("BCCG", "Cole-Green", standard.Normal(), "(the LMS method)"),
        ("BCT", "t", standard.StudentT(), "with heavy tails"),
        ("BCPE", "power exponential", standard.PowerExponential(), "with heavy or light tails"),
    ):
        box_cox = _add(BoxCox(shape), name, f"Box-Cox {title}", f"growth references {use}")
        logged = box_cox.with_links({"mu": "log"})
        _add(
            logged,
            f"{name}o",
            f"{box_cox.title}, log link",
            f"as {name}; effects multiply the median",
        )


def _add_bounded_and_mixed() -> None:
    beta = register(unit.Beta())
    register(unit.LogitNormal())
    _add(InflatedAtEnds(beta, 0.0, 1.0), "BEINF", "inflated beta", "proportions with 0s and 1s")
    _add(InflatedAtEnds(beta, 0.0), "BEINF0", "zero-inflated beta", "proportions with 0s")
    _add(InflatedAtEnds(beta, 1.0), "BEINF1", "one-inflated beta", "proportions with 1s")
    _add(hurdle("GA"), "ZAGA", "zero-adjusted gamma", "amounts that can be 0", "hurdle_gamma")
    _add(
        hurdle("IG"), "ZAIG", "zero-adjusted inverse Gaussian", "very skewed amounts that can be 0"
    )


def _add_counts() -> None:
    register(counts.Poisson())
    register(counts.Geometric())
    register(counts.Logarithmic())
    register(counts.NegativeBinomial(), "NB", "negbin", "NB2")
    register(counts.LinearNegativeBinomial(), "NB1")
    register(counts.PoissonInverseGaussian())
    register(counts.GeneralisedPoisson(), "generalized Poisson")
    register(binomial.Binomial(), "Bernoulli")
    register(binomial.BetaBinomial())
    register(counts.ZeroInflatedPoissonByMean())
    for name, base, *plain_names in (
        ("ZIP", "PO"),
        ("ZINBI", "NBI", "ZINB"),
        ("ZIPIG", "PIG"),
        ("ZIBI", "BI"),
        ("ZIBB", "BB"),
    ):
        family = zero_inflated(base)
        _add(family, name, family.title, f"as {base}, with extra zeros", *plain_names)
    for name, base, *plain_names in (
        ("ZAP", "PO", "hurdle_poisson"),
        ("ZANBI", "NBI", "hurdle_nb", "ZANB"),
        ("ZALG", "LG", "hurdle_logarithmic"),
        ("ZAPIG", "PIG", "hurdle_pig"),
        ("ZABI", "BI", "hurdle_binomial"),
        ("ZABB", "BB", "hurdle_beta_binomial"),
    ):
        family = hurdle(base)
        _add(family, name, family.title, f"as {base}, with zeros modelled apart", *plain_names)


_add_real_line()
_add_positive()
_add_bounded_and_mixed()
_add_counts()
