"""Choosing a model's terms and its family."""

from .families import choose_family
from .steps import Selection, drop1, stepwise

__all__ = ["Selection", "choose_family", "drop1", "stepwise"]
