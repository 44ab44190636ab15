"""Rows to predict: those that can be scored, and NaN with one warning for the rest."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import pandas as pd

from gamlss_py.errors import DataError, PredictionWarning, count, warn
from gamlss_py.formulas.design import Design
from gamlss_py.formulas.evaluation import undefined_rows
from gamlss_py.formulas.expressions import columns_in
from gamlss_py.formulas.matrix import DesignMatrix
from gamlss_py.formulas.sample import Sample
from gamlss_py.formulas.table import Data, Table
from gamlss_py.formulas.variables import Values
from gamlss_py.smoothers.rows import Floats


class Tally:
    """Rows being scored. Leaving its ``with`` block warns of those that were rejected.

    Attributes
    ----------
    index
        That of all the rows given.
    table
        The rows that results are worked out for.
    valid
        Which of those have not been rejected.
    reasons
        How many rows were given up on, by cause.
    """

    def __init__(self, table: Table, index: pd.Index, positions: Floats) -> None:
        self.table, self.index, self._positions = table, index, positions
        self.valid = np.ones(len(table), bool)
        self.reasons: dict[str, int] = {}

    def reject(self, rows: Floats, reason: str) -> None:
        """Give up on some rows of `table`."""
        self._note(rows & self.valid, reason)
        self.valid &= ~rows

    def _note(self, rows: Floats, reason: str) -> None:
        if number := np.count_nonzero(rows):
            self.reasons[reason] = self.reasons.get(reason, 0) + int(number)

    def spread(self, values: Floats) -> Floats:
        """Place the results for `table`, on the last axis, among all the rows given."""
        if len(self.table) == len(self.index) and self.valid.all():
            return values
        whole = np.full((*values.shape[:-1], len(self.index)), np.nan)
        whole[..., self._positions] = np.where(self.valid, values, np.nan)
        return whole

    def frame(self, columns: Mapping[str, Floats]) -> pd.DataFrame:
        """Return results with the index of the rows given."""
        return pd.DataFrame({name: self.spread(v) for name, v in columns.items()}, self.index)

    def series(self, values: Floats, name: str) -> pd.Series:
        """Return one result with the index of the rows given."""
        return pd.Series(self.spread(values), self.index, name=name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if self.reasons and not error:
            causes = "; ".join(f"{number:,} with {why}" for why, number in self.reasons.items())
            total = sum(self.reasons.values())
            warn(
                f"{total:,} of {count(len(self.index), 'row')} could not be scored, and "
                f"{'is' if total == 1 else 'are'} NaN: {causes}.",
                PredictionWarning,
            )


class Scoring(Tally):
    """A design on new rows.

    Parameters
    ----------
    data
        The rows, or the training sample.
    also
        Further columns to read, such as the response.

    Attributes
    ----------
    matrix
        The design on the rows that have every covariate.
    """

    def __init__(
        self,
        design: Design,
        data: Data | Sample,
        also: Sequence[str] = (),
        extrapolate: bool = False,
        population: bool = False,
    ) -> None:
        groups = design.groups
        if isinstance(data, Sample):
            super().__init__(data.table, data.index, data.positions)
        else:
            needed = columns_in(
                *(v for v in design.variables.levels if not (population and v in groups))
            )
            whole = Table.read(data, [*needed, *also], DataError)
            missing = whole.missing(needed)
            super().__init__(whole.take(~missing), whole.index, np.flatnonzero(~missing))
            self._note(missing, "a missing value")
        values = design.variables.evaluate(self.table, groups, population)
        for variable, value in values.items():
            if design.variables.levels[variable] is None:
                undefined = undefined_rows(value)
                values[variable] = np.where(undefined, 0, value.T).T if undefined.any() else value
            else:
                undefined = (value < 0) & (variable not in groups)
            self.reject(undefined, f"{variable} infinite or undefined")
        if not extrapolate:
            self._reject_outside(design, values)
        self.matrix = DesignMatrix.on(design, values, len(self.table))

    def _reject_outside(self, design: Design, values: Values) -> None:
        for variable, lower, upper in design.limits:
            margin = 1e-9 * (upper - lower)
            self.reject(
                (values[variable] < lower - margin) | (values[variable] > upper + margin),
                f"{variable} outside the fitted range, {lower:.6g} to {upper:.6g} "
                "(extrapolate=True continues the curve)",
            )
