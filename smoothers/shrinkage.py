"""Terms whose coefficients all shrink towards zero: random effects and ridge regression."""

from collections.abc import Sequence

import numpy as np

from .basis import Basis
from .rows import Floats, Rows, indicator


class RandomEffect(Basis):
    """``re(site)``: a random intercept for each level; ``re(site, x)``: a random slope in x."""

    grouped = True

    def __init__(self, group: Floats, slope: Floats | None = None, *, weights: Floats) -> None:
        self.size = int(group.max()) + 1
        if self.size < 2:
            raise ValueError("its factor has a single level, so there is no variation to estimate")
        # Slopes are fitted on a covariate of unit size, so that its units do not matter.
        self.scale = 1.0 if slope is None else np.sqrt(np.average(slope**2, weights=weights)) or 1.0

    def rows(self, group: Floats, slope: Floats | None = None) -> Rows:
        levels = indicator(group, self.size)
        return levels if slope is None else levels.scaled(slope / self.scale)

    def penalties(self) -> Sequence[Floats]:
        return [np.eye(self.size)]


class Ridge(Basis):
    """``ridge(a, b, ...)``: linear effects of standardised covariates, shrunk together."""

    def __init__(self, *covariates: Floats, weights: Floats) -> None:
        table = np.column_stack(covariates)
        self.centre = np.average(table, axis=0, weights=weights)
        self.scale = np.sqrt(np.average((table - self.centre) ** 2, axis=0, weights=weights))
        self.scale[np.ptp(table, axis=0) == 0] = np.inf
        self.size = len(covariates)

    def rows(self, *covariates: Floats) -> Rows:
        return Rows.dense((np.column_stack(covariates) - self.centre) / self.scale)

    def penalties(self) -> Sequence[Floats]:
        return [np.eye(self.size)]
