"""Whether one model contains another, and how many parameters it holds at an edge to do so."""

from typing import Any

import numpy as np

from gamlss_py.engine.start import LeastSquares
from gamlss_py.errors import FormulaError, some
from gamlss_py.formulas.matrix import DesignMatrix
from gamlss_py.results.gamlss_fit import GamlssFit

# For each family, those with one more parameter that contain it: at an end of that one's range,
_AT_AN_EDGE = {
    "PO": "NBI NBII PIG GPO ZIP ZIP2",
    "NBI": "ZINBI",
    "PIG": "ZIPIG",
    "ZIP": "ZINBI ZIPIG",
    "ZAP": "ZANBI ZAPIG",
    "BI": "BB ZIBI",
    "BB": "ZIBB",
    "ZIBI": "ZIBB",
    "ZABI": "ZABB",
    "NO": "TF",
    "SN2": "ST3",
    "BCCG": "BCT",
    "BCCGo": "BCTo",
}
# and inside it.
_INSIDE = {
    "GEOM": "NBI",
    "EXP": "GA WEI WEI3",
    "GA": "GG",
    "WEI": "GG",
    "LOGNO": "GG BCCGo Box-Cox",
    "NO": "PE SN2 Box-Cox",
    "sqrtNO": "Box-Cox",
    "TF": "ST3 GT",
    "SN2": "SEP3",
    "BCCG": "BCPE",
    "BCCGo": "BCPEo",
}
_VOUCH = "Use vuong_test or compare; or if you know them to be nested, give boundary=."


def boundaries_between(small: Any, large: Any) -> int:
    """Count the parameters that `large` holds at an edge to be `small`, or refuse."""
    if not isinstance(small, GamlssFit) or not isinstance(large, GamlssFit):
        raise FormulaError(f"Whether statsmodels' results are nested cannot be told. {_VOUCH}")
    if large.design.groups != small.design.groups:
        raise FormulaError(
            "The likelihood is conditional on random effects, so its ratio does not test them. "
            "Use the larger fit's smooths()."
        )
    edges = _edges(small.family.name, large.family.name)
    if edges is None:
        raise FormulaError(
            f"{large.family.name} is not known to contain {small.family.name}. {_VOUCH}"
        )
    if lacking := [name for name in small.design.columns if name not in large.design.columns]:
        raise FormulaError(f"The models are not nested: the larger lacks {some(lacking)}. {_VOUCH}")
    if small.response.node != large.response.node or not _spans(small, large):
        raise FormulaError(f"The larger model's terms and links cannot give the smaller. {_VOUCH}")
    return edges


def is_nested(small: Any, large: Any) -> bool:
    """Tell whether `large` is known to contain `small`."""
    try:
        return boundaries_between(small, large) >= 0
    except FormulaError:
        return False


def _edges(small: str, large: str) -> int | None:
    if small == large:
        return 0
    for edge, table in enumerate((_INSIDE, _AT_AN_EDGE)):
        for middle in table.get(small, "").split():
            if (rest := _edges(middle, large)) is not None:
                return edge + rest
    return None


def _spans(small: GamlssFit, large: GamlssFit) -> bool:
    """Tell whether the larger design can reproduce the smaller's predictors, smooths apart."""
    same_family, table = small.family.name == large.family.name, large.sample.table
    wanted = DesignMatrix.reading(small.design, table).predictors(small.estimate.coefficients)
    wanted = wanted[: None if same_family else 1]
    matrix = DesignMatrix.reading(large.design, table)
    reached = matrix.predictors(LeastSquares(matrix, large.sample.weights).solve(list(wanted)))
    smoothed = {smooth.predictor for fit in (small, large) for smooth in fit.design.smooths}
    for k, (line, near) in enumerate(zip(wanted, reached, strict=False)):
        rounding = 1e-6 * np.ptp(line) + 1e-9 * np.abs(line).max()
        relinked = small.family.links[k] != large.family.links[k] and np.ptp(line) > rounding
        if relinked and small.family.name != "LOGNO":
            return False
        if k not in smoothed and np.abs(line - near).max() > rounding:
            return False
    return True
