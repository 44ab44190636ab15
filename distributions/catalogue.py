"""The built-in families, under R gamlss's names."""

from .families import standard
from .families.box_cox import BoxCox
from .families.counts import NegativeBinomial, Poisson
from .families.location_scale import LocationScale
from .families.positive import Gamma, InverseGaussian
from .families.transformed import log_of
from .families.zeros import zero_inflated
from .registry import register

NO = register(
    LocationScale(standard.Normal(), "mean", "standard deviation").named(
        "NO", "normal", "symmetric measurements"
    ),
    "gaussian",
)
register(
    LocationScale(standard.StudentT()).named("TF", "Student t", "symmetric, with outliers"), "t"
)

register(Gamma())
register(InverseGaussian())
register(log_of(NO).named("LOGNO", "log-normal", "right-skewed; effects multiply"))
for name, title, shape, use in (
    ("BCCG", "Box-Cox Cole-Green", standard.Normal(), "growth references (the LMS method)"),
    ("BCT", "Box-Cox t", standard.StudentT(), "growth references with heavy tails"),
    (
        "BCPE",
        "Box-Cox power exponential",
        standard.PowerExponential(),
        "growth references with heavy or light tails",
    ),
):
    box_cox = register(BoxCox(shape).named(name, title, use))
    register(
        box_cox.with_links({"mu": "log"}).named(
            f"{name}o", f"{title}, log link", f"as {name}; effects multiply the median"
        )
    )

register(Poisson())
NBI = register(NegativeBinomial(), "NB", "negbin", "NB2")
register(
    zero_inflated(NBI).named(
        "ZINBI", "zero-inflated negative binomial", "overdispersed counts with extra zeros"
    ),
    "ZINB",
)
