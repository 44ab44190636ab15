"""The bases of smooth terms.

A basis is rebuilt by its own constructor from stand-in rows, such as the two ends of its range, so
it passes the same checks as when it was fitted.
"""

from typing import Any

import numpy as np

from gamlss_py import smoothers
from gamlss_py.errors import DataError, FormulaError
from gamlss_py.smoothers.basis import Basis, By
from gamlss_py.smoothers.shrinkage import RandomEffect, Ridge
from gamlss_py.smoothers.splines import (
    CyclicPSpline,
    FixedPSpline,
    MonotonePSpline,
    PSpline,
    ShrinkingPSpline,
    SmoothingSpline,
)
from gamlss_py.smoothers.tensor import TensorProduct

from .expressions import read_splines, write_splines
from .values import Json, read_array, write_array

_P_SPLINES: dict[type, str] = {
    PSpline: "pb",
    FixedPSpline: "ps",
    MonotonePSpline: "pbm",
    ShrinkingPSpline: "pbz",
    CyclicPSpline: "pbc",
}
_ONES = np.ones(2)


def write_basis(basis: Any) -> Json:
    """Write what is needed to evaluate a basis on new rows."""
    kind = type(basis)
    if kind is By:
        return {"kind": "by", "levels": basis.levels, "inner": write_basis(basis.inner)}
    if kind in _P_SPLINES:
        return {"kind": _P_SPLINES[kind], **_write_p_spline(basis)}
    if kind is SmoothingSpline:
        return {"kind": "cs", "range": [basis.lower, basis.upper], **write_splines(basis.splines)}
    if kind is TensorProduct:
        return {"kind": "te", "margins": [_write_p_spline(margin) for margin in basis.margins]}
    if kind is RandomEffect:
        return {"kind": "re", "levels": basis.size, "scale": float(basis.scale)}
    if kind is Ridge:
        centre, scale = write_array(basis.centre), write_array(basis.scale)
        return {"kind": "ridge", "centre": centre, "scale": scale}
    return _write_own(basis)


def read_basis(saved: Json) -> Basis:
    """Undo `write_basis`."""
    basis: Any
    match saved["kind"]:
        case "by":
            return By(read_basis(saved["inner"]), saved["levels"])
        case "cs":
            basis = SmoothingSpline(np.array(saved["range"], float), weights=_ONES)
            basis.splines = read_splines(saved)
            basis.size = basis.splines.size
        case "te":
            ranges = (np.array(margin["range"], float) for margin in saved["margins"])
            basis = TensorProduct(*ranges, weights=_ONES)
            basis.margins = [_read_p_spline(PSpline, margin) for margin in saved["margins"]]
        case "re":
            basis = RandomEffect(np.array([0, saved["levels"] - 1]), weights=_ONES)
            basis.scale = float(saved["scale"])
        case "ridge":
            centre = read_array(saved["centre"])
            basis = Ridge(*np.tile([0.0, 1.0], (len(centre), 1)), weights=_ONES)
            basis.centre, basis.scale = centre, read_array(saved["scale"], len(centre))
        case "own":
            basis = _read_own(saved)
        case name:
            basis = _read_p_spline({v: k for k, v in _P_SPLINES.items()}[name], saved)
    return basis


def _write_p_spline(spline: PSpline) -> Json:
    saved: Json = {
        "range": [spline.lower, spline.upper],
        "intervals": spline.intervals,
        "degree": spline.degree,
        "order": spline.order,
        "stretch": spline.stretch,
    }
    if isinstance(spline, MonotonePSpline):
        saved["direction"] = "up" if spline.rising else "down"
    if isinstance(spline, CyclicPSpline):
        saved["period"] = float(spline.period)
    return saved


def _read_p_spline(kind: type, saved: Json) -> PSpline:
    options = {"inter": saved["intervals"], "degree": saved["degree"], "order": saved["order"]}
    if kind is MonotonePSpline:
        options["mono"] = saved["direction"]
    if kind is CyclicPSpline:
        options["period"] = saved["period"]
    spline: PSpline = kind(np.array(saved["range"], float), weights=_ONES, **options)
    spline.stretch = float(saved["stretch"])
    return spline


def _write_own(basis: Any) -> Json:
    """Ask a user's smoother for its state: its attributes might well hold the data."""
    names = [name for name, kind in smoothers.registered().items() if kind is type(basis)]
    if not names or not (hasattr(basis, "to_saved") and hasattr(basis, "from_saved")):
        raise FormulaError(
            f"The smoother {type(basis).__name__} cannot be saved. Register it, and give it a "
            "method to_saved() that returns a dict of plain values, and a class method "
            "from_saved(values) that rebuilds it."
        )
    return {"kind": "own", "name": names[0], "state": basis.to_saved()}


def _read_own(saved: Json) -> Basis:
    kind: Any = smoothers.registered().get(saved["name"])
    if not hasattr(kind, "from_saved"):
        raise DataError(
            f"The model uses the smoother {saved['name']!r}, which is not built in. Register it "
            "with gamlss_py.smoothers.register before loading."
        )
    basis: Basis = kind.from_saved(saved["state"])
    return basis
