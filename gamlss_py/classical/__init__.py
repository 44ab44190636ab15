"""Linear and generalised linear models, with the formulas and the verbs of a GAMLSS."""

from .fit import ClassicalFit
from .model import glm, lm

__all__ = ["ClassicalFit", "glm", "lm"]
