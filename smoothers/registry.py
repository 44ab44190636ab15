"""Smoothers by the name that formulas use."""

from collections.abc import Mapping
from types import MappingProxyType

from . import shrinkage, splines, tensor
from .basis import Basis

_SMOOTHERS: dict[str, type[Basis]] = {
    "pb": splines.PSpline,
    "ps": splines.FixedPSpline,
    "pbm": splines.MonotonePSpline,
    "pbz": splines.ShrinkingPSpline,
    "pbc": splines.CyclicPSpline,
    "cs": splines.SmoothingSpline,
    "te": tensor.TensorProduct,
    "re": shrinkage.RandomEffect,
    "random": shrinkage.RandomEffect,
    "ridge": shrinkage.Ridge,
}
_BUILT_IN = frozenset(_SMOOTHERS)


def register(name: str, basis: type[Basis]) -> None:
    """Let formulas use a `Basis` subclass as ``name(x, ...)``."""
    if name in _BUILT_IN or not name.isidentifier():
        raise ValueError(f"{name!r} is built in, or not a plain name. Choose another.")
    if not (isinstance(basis, type) and issubclass(basis, Basis)):
        raise ValueError(f"A smoother must be a subclass of Basis, which {basis!r} is not.")
    _SMOOTHERS[name] = basis


def registered() -> Mapping[str, type[Basis]]:
    """Return every smoother, by name."""
    return MappingProxyType(_SMOOTHERS)
