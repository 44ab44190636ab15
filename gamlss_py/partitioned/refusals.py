"""What cannot be fitted from partitions exactly as in memory, and is refused for that reason."""

from typing import NoReturn

from gamlss_py import smoothers
from gamlss_py.engine.blur import crowding
from gamlss_py.engine.specification import Specification
from gamlss_py.errors import FormulaError
from gamlss_py.formulas.design import Design
from gamlss_py.formulas.evaluation import constant
from gamlss_py.formulas.expressions import Call, Node, walk
from gamlss_py.formulas.smooth_terms import SmoothTerm
from gamlss_py.formulas.transforms import LEARNING, SPLINES
from gamlss_py.smoothers import shrinkage, splines, tensor

# These learn no more than their covariates' ranges, levels and numbers of distinct values.
_SMOOTHERS = (
    splines.PSpline,
    splines.FixedPSpline,
    splines.MonotonePSpline,
    splines.ShrinkingPSpline,
    splines.CyclicPSpline,
    tensor.TensorProduct,
    shrinkage.RandomEffect,
)


def refuse(what: object, remedy: str) -> NoReturn:
    """Stop a fit that the partitions cannot give."""
    raise FormulaError(
        f"A fit of a Dask DataFrame cannot use {what}. {remedy}, or fit the rows in memory, with "
        "data.compute()."
    )


def check_model(specification: Specification) -> None:
    """Refuse options and terms before any row is read."""
    if specification.weighting.is_design:
        refuse("survey_weights, strata or cluster", "For independent rows, use robust=True")
    _check_learning(specification.response.node)
    for terms in specification.terms.values():
        for variable in (variable for term in terms.linear for variable in term):
            _check_learning(columns_from(variable))
        for node in (*terms.smooths, *terms.offsets):
            _check_learning(node)
        for term in map(SmoothTerm.parse, terms.smooths):
            kind = smoothers.registered()[term.call.function]
            if kind not in _SMOOTHERS:
                refuse(term.call, "Use pb(), ps(), pbm(), pbz(), pbc(), te() or re()")
            if kind.grouped and len(term.covariates) > 1:
                refuse(f"the random slope {term.call}", "Keep to random intercepts")


def check_design(design: Design, observations: float) -> None:
    """Refuse random effects that need the allowance for few rows, which is made row by row."""
    if crowding(design, observations):
        refuse("random effects with under 10 rows a level", "Merge levels")


def columns_from(variable: Node) -> Node:
    """Return the covariate of a spline with given knots or a raw polynomial; else the variable."""
    if not isinstance(variable, Call) or not variable.arguments:
        return variable
    options = dict(variable.options)
    if variable.function == "poly":
        fixed = "raw" in options and constant(options["raw"])
    elif variable.function == "rcs":
        knots = options.get("knots", variable.arguments[-1])
        fixed = isinstance(knots, Call) and knots.function == "c"
    else:
        fixed = variable.function in SPLINES and "knots" in options
    return variable.arguments[0] if fixed else variable


def _check_learning(node: Node) -> None:
    for call in walk(node):
        if isinstance(call, Call) and call.function in LEARNING:
            if call.function in SPLINES:
                remedy = "Make it a term of its own with its knots, as in knots=c(2, 5, 10)"
            elif call.function == "poly":
                remedy = "Make it a term of its own with raw=TRUE"
            else:
                remedy = "Work the number out first, and write it in the formula"
            refuse(f"{call}, which learns from every row", remedy)
