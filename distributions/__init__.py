"""Families of distributions, their links, and the derivatives that fitting needs."""

from . import catalogue as _catalogue  # noqa: F401  (registers the built-in families)
from .base import Family, Parameter
from .distribution import Distribution, MomentWarning
from .families.own import own_family
from .families.transformed import log_of, logit_of
from .families.truncated import truncated
from .families.zeros import hurdle, zero_inflated
from .links import Link, link
from .registry import family, register, registered
from .support import COUNTS, POSITIVE, REAL, UNIT, Support

__all__ = [
    "COUNTS",
    "POSITIVE",
    "REAL",
    "UNIT",
    "Distribution",
    "Family",
    "Link",
    "MomentWarning",
    "Parameter",
    "Support",
    "family",
    "hurdle",
    "link",
    "log_of",
    "logit_of",
    "own_family",
    "register",
    "registered",
    "truncated",
    "zero_inflated",
]
