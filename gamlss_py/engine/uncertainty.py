"""The joint uncertainty of all coefficients, and of linear functions of them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy.sparse
import scipy.special as sc

from gamlss_py.formulas.design import Design
from gamlss_py.formulas.matrix import DesignMatrix, Functions
from gamlss_py.formulas.sample import Sample, Units
from gamlss_py.smoothers.rows import Floats
from gamlss_py.smoothers.system import System


class Wobble(NamedTuple):
    """The change in a covariance when a random effect's variance moves by one standard error."""

    change: Floats
    levels: int

    def unsteadiness(self, rows: Floats, variance: Floats) -> Floats:
        """Return one over Satterthwaite's degrees of freedom for some linear functions."""
        # His approximation fails for a variance near 0, where it would give next to none.
        return np.minimum((_forms(rows, self.change) / variance) ** 2 / 2, 2 / (self.levels - 1))


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """A covariance of the coefficients.

    Attributes
    ----------
    covariance
        Of the dense coefficients, leaving out the `flat` directions.
    flat
        Columns along which the likelihood is flat, each one nominal standard error long.
    pull, within
        How the large factor's effects follow the dense coefficients, and vary beside them; see
        `System`.
    wobble
        One for each random effect. With few levels, intervals then use Student's t.
    degrees_of_freedom
        Those of a survey or of clusters.
    extra_for_bands
        What simultaneous bands add to `covariance`; see `averaging`.
    """

    covariance: Floats
    flat: Floats
    pull: Floats
    within: Floats
    wobble: tuple[Wobble, ...] = ()
    degrees_of_freedom: float = np.inf
    extra_for_bands: Floats | None = None

    def for_bands(self) -> "Uncertainty":
        """Return the uncertainty that simultaneous bands use."""
        if self.extra_for_bands is None:
            return self
        return replace(
            self, covariance=self.covariance + self.extra_for_bands, extra_for_bands=None
        )

    def reduced(self, functions: Functions) -> Floats:
        """Return the functions' weights on the dense coefficients, as the random effects follow."""
        if functions.effects is None:
            return functions.dense
        return functions.dense - np.einsum(
            "an,anp->np", functions.effects, self.pull[:, functions.level]
        )

    def errors(self, functions: Functions) -> tuple[Floats, Floats]:
        """Return the functions' standard errors, infinite at a boundary, and degrees of freedom."""
        rows = self.reduced(functions)
        variance = _forms(rows, self.covariance)
        if (effects := functions.effects) is not None:
            variance += np.einsum(
                "an,abn,bn->n", effects, self.within[:, :, functions.level], effects
            )
        loose = np.sum((rows @ self.flat) ** 2, axis=1)
        with np.errstate(all="ignore"):
            unsteady = sum(wobble.unsteadiness(rows, variance) for wobble in self.wobble)
            freedom = np.clip(np.nan_to_num(1 / (unsteady + np.zeros(len(rows)))), 1, 1e15)
        errors = np.where(loose > 1e3 * variance, np.inf, np.sqrt(np.maximum(variance, 0)))
        return errors, np.minimum(freedom, self.degrees_of_freedom)

    def draws(self, rng: np.random.Generator, count: int) -> Floats:
        """Draw errors of all the coefficients, with shape (coefficients, count)."""
        scale = np.sqrt(np.abs(self.covariance.diagonal())) + 1e-150
        values, axes = np.linalg.eigh(self.covariance / scale / scale[:, None])
        root = scale[:, None] * (axes * np.sqrt(np.maximum(values, 0))) @ axes.T
        dense = root @ rng.standard_normal((len(root), count))
        if not self.pull.size:
            return dense
        noise = rng.standard_normal((*self.pull.shape[:2], count))
        effects = (
            np.einsum("lab,blc->alc", np.linalg.cholesky(self.within.T), noise) - self.pull @ dense
        )
        return np.vstack([dense, effects.reshape(-1, count)])


def _forms(rows: Floats, matrix: Floats) -> Floats:
    return np.einsum("np,np->n", rows @ matrix, rows)


def multiplier(level: float, degrees_of_freedom: Floats | float) -> Floats:
    """Return how many standard errors a two-sided interval reaches."""
    if not isinstance(level, int | float) or not 0 < level < 1:
        raise ValueError(f"level must be a fraction, such as 0.95, not {level!r}.")
    if np.min(degrees_of_freedom, initial=np.inf) > 1e9:
        return np.full(np.shape(degrees_of_freedom), sc.ndtri((1 + level) / 2))
    return sc.stdtrit(degrees_of_freedom, (1 + level) / 2)


def prior_precision(pull: Floats, penalty: Floats) -> Floats:
    """Return a diagonal penalty as it acts on the dense coefficients and what follows them."""
    size = pull.shape[2]
    flat = pull.reshape(-1, size)
    return np.diag(penalty[:size]) + (flat.T * penalty[size:]) @ flat


def wobbles(
    design: Design, system: System, covariance: Floats, log_lambda: Floats
) -> tuple[Wobble, ...]:
    """Return a `Wobble` for each random effect whose variance was estimated."""
    found = []
    for smooth in design.smooths:
        if not (smooth.is_random and smooth.term.rule.is_estimated):
            continue
        span, (penalty,) = (
            smooth.span,
            np.exp(log_lambda[smooth.penalties]) * design.diagonals[smooth.penalties],
        )
        # The information on log lambda is half the sum of squares of the data's shares.
        if span.start < design.dense_size:
            shares = np.eye(smooth.size) - system.covariance[span, span] * penalty[span]
        else:
            shares = 1 - (penalty * system.variances)[span]
        change = covariance @ prior_precision(system.pull, penalty) @ covariance
        found.append(Wobble(change / np.sqrt(np.sum(shares**2) / 2 + 1e-300), smooth.size))
    return tuple(found)


def sandwich(
    model: Uncertainty, penalty: Floats, matrix: DesignMatrix, scores: Floats, sample: Sample
) -> Uncertainty:
    """Replace the model's idea of how the scores vary by how they do vary between units."""
    units, weights = sample.units, sample.weights
    if units is None:
        return sandwich_around(model, penalty, row_spread(model, matrix, scores, weights))
    totals = unit_totals(model, matrix, scores * weights, units)
    return sandwich_around(model, penalty, totals.T @ totals, units.degrees_of_freedom)


def row_spread(model: Uncertainty, matrix: DesignMatrix, scores: Floats, weights: Floats) -> Floats:
    """Return the variance of the gradient, if the rows are independent."""
    rows = (model.reduced(f) for _, f in matrix.functions(scores * np.sqrt(weights)))
    return sum((own.T @ own for own in rows), np.zeros(model.covariance.shape))


def sandwich_around(
    model: Uncertainty, penalty: Floats, spread: Floats, freedom: float = np.inf
) -> Uncertainty:
    """Return the sandwich whose gradient has the variance `spread`."""
    # The penalty's term allows for the bias of smoothing, as it does in the model's covariance.
    filling = spread + prior_precision(model.pull, penalty)
    covariance = model.covariance @ filling @ model.covariance
    return replace(model, covariance=covariance, degrees_of_freedom=freedom)


def unit_totals(model: Uncertainty, matrix: DesignMatrix, scores: Floats, units: Units) -> Floats:
    """Return each unit's share of the gradient, so scaled that the squares sum to its variance."""
    totals = np.zeros((len(units.stratum), len(model.covariance)))
    for chunk, functions in matrix.functions(scores):
        present, unit = np.unique(units.of_row[chunk], return_inverse=True)
        totals[present] += _sum_by(unit, len(present), model.reduced(functions))
    sizes = np.bincount(units.stratum)
    means = _sum_by(units.stratum, len(sizes), totals) / np.maximum(sizes, 1)[:, None]
    correction = np.sqrt(sizes / np.maximum(sizes - 1, 1))
    return (totals - means[units.stratum]) * correction[units.stratum, None]


def _sum_by(groups: Floats, count: int, rows: Floats) -> Floats:
    entries = np.ones(len(groups)), groups, np.arange(len(groups) + 1)
    return scipy.sparse.csc_array(entries, shape=(count, len(groups))) @ rows
