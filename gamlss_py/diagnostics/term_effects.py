"""What each term adds to its predictor, with a confidence band."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gamlss_py.distributions.names import suggest
from gamlss_py.errors import FormulaError
from gamlss_py.formulas.design import Part
from gamlss_py.formulas.expressions import Column, columns_in
from gamlss_py.formulas.matrix import DesignMatrix, Functions
from gamlss_py.inference.linear import estimates_of
from gamlss_py.results.scoring import Scoring
from gamlss_py.smoothers.rows import Floats

if TYPE_CHECKING:
    from gamlss_py.results.gamlss_fit import GamlssFit

_NUMBERS = ["estimate", "std_error", "lower", "upper"]


@dataclass(frozen=True, eq=False)
class Effect:
    """A term evaluated over its first one or two `columns`, which `table` calls x and by."""

    parameter: str
    term: str
    columns: Sequence[str]
    table: pd.DataFrame
    is_random: bool = False


def effects(fit: "GamlssFit", parameter: str | None = None, level: float = 0.95) -> pd.DataFrame:
    """Return each term's contribution to its predictor, centred over the training rows.

    Linear terms in the same columns, such as ``x + I(x^2)``, count as one.

    Parameters
    ----------
    parameter
        The parameter whose terms to give; by default all.
    level
        The coverage of the pointwise band.

    Returns
    -------
    DataFrame
        parameter, term, x, by, estimate, std_error, lower and upper. `x` runs over the term's
        covariate, and `by` over a second one if it has one.
    """
    columns = ["parameter", "term", "x", "by", *_NUMBERS]
    tables = [
        e.table.assign(parameter=e.parameter, term=e.term)
        for e in each_effect(fit, parameter, level)
    ]
    return (pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()).reindex(
        columns=columns
    )


def each_effect(fit: "GamlssFit", parameter: str | None, level: float) -> Iterator[Effect]:
    """Yield the effects, parameter by parameter."""
    design = fit.design
    if parameter is not None and parameter not in design.names:
        raise FormulaError(
            f"There is no parameter {parameter!r}. {suggest(parameter, design.names)}"
        )
    for predictor, name in enumerate(design.names):
        if parameter in (None, name):
            yield from _linear(fit, predictor, level)
            for part in design.parts:
                if part.predictor == predictor and part.smooths:
                    yield (_random if part.smooths[0].is_random else _smooth)(fit, part, level)


def _over_grid(
    fit: "GamlssFit",
    columns: Sequence[str],
    at: dict[str, float],
    weights: Callable[[DesignMatrix], Floats],
    level: float,
) -> tuple[list[str], pd.DataFrame]:
    shown = sorted(columns, key=lambda name: fit.covariates[name].is_factor)[:2]
    grid = fit.grid(shown[::-1], points=None, **at)
    rows = Scoring(fit.design, grid, extrapolate=True, population=True)
    numbers = estimates_of(fit, Functions(weights(rows.matrix)), level)
    axes = grid[shown].set_axis(["x", "by"][: len(shown)], axis=1)
    return shown, axes.join(rows.frame({name: numbers[name] for name in _NUMBERS}))


def _linear(fit: "GamlssFit", predictor: int, level: float) -> Iterator[Effect]:
    block, span = fit.design.linear(predictor)
    together: dict[frozenset[str], list[str]] = {}
    for term, variables in block.variables_of.items():
        if term in block.terms and columns_in(*variables):
            together.setdefault(frozenset(columns_in(*variables)), []).append(term)

    def weights(own: Floats, matrix: DesignMatrix) -> Floats:
        columns = matrix.columns
        dense = np.zeros((columns.count, fit.design.dense_size))
        dense[:, span] = (
            block.centred(columns.values, columns.count)[:, own] @ block.to_reported[own]
        )
        return dense

    for terms in together.values():
        columns = columns_in(*block.variables_of[terms[0]])
        over = _over_grid(fit, columns, {}, partial(weights, np.isin(block.terms, terms)), level)
        yield Effect(fit.design.names[predictor], " + ".join(terms), *over)


def _smooth(fit: "GamlssFit", part: Part, level: float) -> Effect:
    term = part.smooths[0].term
    # A curve that multiplies a number is shown for one unit of it.
    scales = isinstance(term.by, Column) and fit.design.variables.levels[term.by] is None
    scales = scales and str(term.by) not in columns_in(*term.covariates)

    def weights(matrix: DesignMatrix) -> Floats:
        dense = np.zeros((matrix.columns.count, fit.design.dense_size))
        for chunk in matrix.columns.chunks:
            dense[chunk.rows, part.span] = part.reduce(chunk.blocks[part.block].matrix)
        return dense

    columns = columns_in(*(term.covariates if scales else term.variables))
    over = _over_grid(fit, columns, {str(term.by): 1.0} if scales else {}, weights, level)
    return Effect(fit.design.names[part.predictor], str(term.call), *over)


def _random(fit: "GamlssFit", part: Part, level: float) -> Effect:
    name, smooth, table = (
        fit.design.names[part.predictor],
        part.smooths[0],
        fit.random_effects(level),
    )
    own = table[(table["parameter"] == name) & (table["term"] == smooth.label)].rename(
        columns={"level": "x"}
    )
    return Effect(name, smooth.label, [str(smooth.term.covariates[0])], own[["x", *_NUMBERS]], True)
