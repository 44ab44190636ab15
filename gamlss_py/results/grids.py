"""Grids over covariates, built from a summary of each column."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gamlss_py.distributions.names import suggest
from gamlss_py.errors import FormulaError
from gamlss_py.formulas.design import Design
from gamlss_py.formulas.evaluation import FACTOR_MAKERS
from gamlss_py.formulas.expressions import Call, Column, walk
from gamlss_py.formulas.labels import Labels, Level
from gamlss_py.formulas.sample import Sample

_MOST_ROWS = 5_000_000


@dataclass(frozen=True)
class Covariate:
    """A column's mean and range, or its mode and levels."""

    typical: Level
    values: tuple[Level, ...]
    is_factor: bool

    def across(self, points: int) -> Sequence[Level]:
        """Return every level, or evenly spaced values."""
        if self.is_factor:
            return self.values
        return list(np.unique(np.linspace(float(self.values[0]), float(self.values[1]), points)))


def summarise(design: Design, sample: Sample, counts: Sequence[str] = ()) -> dict[str, Covariate]:
    """Describe the columns that a design uses, and those of the trials, which are `counts`."""
    calls = [
        n for v in design.variables.levels for n in walk(v) if isinstance(n, Call) and n.arguments
    ]
    factors = {call.arguments[0] for call in calls if call.function in (*FACTOR_MAKERS, "re")}
    numeric = {call.arguments[0] for call in calls if call.function == "as.numeric"}
    table, summaries = sample.table, {}
    for name in dict.fromkeys([*design.columns, *counts]):
        read = (
            table.labels
            if Column(name) in factors
            else table.numbers
            if Column(name) in numeric
            else table.values
        )
        if isinstance(column := read(name), Labels):
            mode = column.levels[np.bincount(column.codes, sample.weights).argmax()]
            summaries[name] = Covariate(mode, column.levels, True)
        else:
            ends = float(column.min()), float(column.max())
            mean = float(np.clip(np.average(column, weights=sample.weights), *ends))
            summaries[name] = Covariate(round(mean) if name in counts else mean, ends, False)
    return summaries


def find(covariates: Mapping[str, Covariate], name: str) -> Covariate:
    """Look a covariate up."""
    if name not in covariates:
        hint = suggest(str(name), covariates) if covariates else "It has none."
        raise FormulaError(f"The model has no covariate {name!r}. {hint}")
    return covariates[name]


def grid(
    covariates: Mapping[str, Covariate],
    over: Sequence[str],
    at: Mapping[str, Any],
    points: int | None,
) -> pd.DataFrame:
    """Cross the values of some covariates, with the last varying fastest."""
    for name in (*over, *at):
        find(covariates, name)
    numeric = sum(not covariates[name].is_factor for name in over if name not in at)
    points = points or {1: 100, 2: 30}.get(numeric, 10)
    axes = {name: covariates[name].across(points) for name in over}
    axes |= {name: list(values) if np.ndim(values) else [values] for name, values in at.items()}
    axes |= {name: [c.typical] for name, c in covariates.items() if name not in axes}
    if (rows := np.prod([float(len(axis)) for axis in axes.values()])) > _MOST_ROWS:
        raise FormulaError(
            f"That grid has {rows:,.0f} rows; the limit is {_MOST_ROWS:,}. Lower points."
        )
    return pd.DataFrame(list(itertools.product(*axes.values())), columns=list(axes))
