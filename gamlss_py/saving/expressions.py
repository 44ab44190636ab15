"""Expressions, and what functions such as ``poly`` learnt from the training rows."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from gamlss_py import smoothers
from gamlss_py.formulas.evaluation import check_functions
from gamlss_py.formulas.expressions import Call, Column, Constant, Node
from gamlss_py.formulas.transforms import APPLYING, Learnt
from gamlss_py.formulas.variables import bare
from gamlss_py.smoothers.bsplines import BSplines
from gamlss_py.smoothers.splines import whole_number

from .values import Json, read_array, write_array, write_number


def write_node(node: Node) -> Json:
    """Write an expression as a tree."""
    if isinstance(node, Column):
        return {"column": node.name}
    if isinstance(node, Constant):
        value = node.value
        return {"number": write_number(value)} if isinstance(value, float) else {"value": value}
    return {
        "function": node.function,
        "arguments": [write_node(argument) for argument in node.arguments],
        "options": [[name, write_node(value)] for name, value in node.options],
        "text": node.text,
    }


def _tree(saved: Json) -> Node:
    if "column" in saved:
        return Column(str(saved["column"]))
    if "function" not in saved:
        return Constant(float(saved["number"]) if "number" in saved else saved["value"])
    arguments = tuple(_tree(argument) for argument in saved["arguments"])
    options = tuple((str(name), _tree(value)) for name, value in saved["options"])
    return Call(str(saved["function"]), arguments, options, str(saved["text"]))


def read_node(saved: Json) -> Node:
    """Read a variable, which may call only what a formula may."""
    node = _tree(saved)
    check_functions(bare(node), ())
    return node


def read_smooth_call(saved: Json) -> Call:
    """Read a term such as ``pb(age)``."""
    call = _tree(saved)
    if not isinstance(call, Call) or call.function not in smoothers.registered():
        raise ValueError(f"{call} is not a smooth term")
    for node in (*call.arguments, *dict(call.options).values()):
        check_functions(node, ())
    return call


def write_learnt(learnt: Mapping[Node, Learnt]) -> list[Json]:
    """Write the state of each function that learns."""
    kinds = {function: kind for kind, function in APPLYING.items()}
    entries = []
    for node, function in learnt.items():
        assert isinstance(function, partial)
        kind = kinds[function.func]
        state = _write_state(kind, function.keywords)
        entries.append({"expression": write_node(node), "kind": kind, **state})
    return entries


def read_learnt(saved: list[Json]) -> dict[Node, Learnt]:
    """Undo `write_learnt`."""
    return {
        read_node(entry["expression"]): partial(APPLYING[entry["kind"]], **_read_state(entry))
        for entry in saved
    }


def _write_state(kind: str, state: Mapping[str, Any]) -> Json:
    match kind:
        case "affine":
            return {"centre": float(state["centre"]), "scale": float(state["scale"])}
        case "fixed":
            return {"value": float(state["value"])}
        case "powers":
            return {"degree": state["degree"]}
        case "orthonormal":
            return {"centres": write_array(state["centres"]), "norms": write_array(state["norms"])}
        case "restricted_cubics":
            return {"knots": write_array(state["knots"])}
    return {**write_splines(state["splines"]), "mixing": write_array(state["mixing"])}


def _read_state(saved: Json) -> dict[str, Any]:
    match saved["kind"]:
        case "affine":
            return {"centre": np.float64(saved["centre"]), "scale": float(saved["scale"])}
        case "fixed":
            return {"value": float(saved["value"])}
        case "powers":
            return {"degree": whole_number("degree", saved["degree"], 1, 30)}
        case "orthonormal":
            return {"centres": read_array(saved["centres"]), "norms": read_array(saved["norms"])}
        case "restricted_cubics":
            return {"knots": read_array(saved["knots"])}
    return {"splines": read_splines(saved), "mixing": read_array(saved["mixing"])}


def write_splines(splines: BSplines) -> Json:
    """Write the knots and the degree of some B-splines."""
    return {"knots": write_array(splines.knots), "degree": splines.degree}


def read_splines(saved: Json) -> BSplines:
    """Undo `write_splines`."""
    return BSplines(read_array(saved["knots"]), whole_number("degree", saved["degree"], 1, 5))
