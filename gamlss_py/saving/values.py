"""Numbers and arrays in strict JSON, with every digit kept."""

import math
from typing import Any

import numpy as np

from gamlss_py.smoothers.rows import Floats

Json = dict[str, Any]


def write_number(value: float) -> float | str:
    """Return a float, or "inf", "-inf" or "nan", which JSON has no number for."""
    return float(value) if math.isfinite(value) else str(float(value))


def write_array(values: Any) -> Json:
    """Flatten an array. Its order in memory is kept, since that decides how products round."""
    array = np.asarray(values, dtype=float)
    by_column = array.ndim > 1 and array.strides[0] < array.strides[-1]
    flat = array.ravel("F" if by_column else "C")
    numbers = flat.tolist() if np.isfinite(flat).all() else [write_number(v) for v in flat]
    return {"shape": list(array.shape), "by": "column" if by_column else "row", "values": numbers}


def read_array(saved: Json, *shape: int) -> Floats:
    """Undo `write_array`, and check the shape if one is given."""
    flat = np.array(saved["values"], dtype=float)
    array = flat.reshape(saved["shape"], order="F" if saved["by"] == "column" else "C")
    if shape and array.shape != shape:
        raise ValueError(f"an array has the shape {array.shape} where {shape} is needed")
    return array
