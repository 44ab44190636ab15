"""Bases, penalties, cross-products, and the choice of smoothness."""

from .basis import Basis
from .registry import register, registered
from .rows import Rows

__all__ = ["Basis", "Rows", "register", "registered"]
