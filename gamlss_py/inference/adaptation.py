"""Estimating the random effects of new levels, with everything else held fixed."""

import copy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gamlss_py.engine.approach import finish
from gamlss_py.engine.checks import check_support, within_support
from gamlss_py.engine.climb import Climb
from gamlss_py.engine.estimate import Estimate
from gamlss_py.engine.uncertainty import Uncertainty
from gamlss_py.errors import DataError, FormulaError
from gamlss_py.formulas.design import Design
from gamlss_py.formulas.evaluation import Evaluator
from gamlss_py.formulas.sample import Sample, Weighting
from gamlss_py.formulas.smooth_terms import SmoothBlock
from gamlss_py.formulas.table import Data, Table
from gamlss_py.results.scoring import Scoring
from gamlss_py.smoothers.rows import Floats
from gamlss_py.smoothers.system import Curvature, System

if TYPE_CHECKING:
    from gamlss_py.results.gamlss_fit import GamlssFit


def adapt(fit: "GamlssFit", new: Data, freq_weights: str | None = None) -> "GamlssFit":
    """Return a copy of the fit that also knows the levels, such as new sites, in these rows.

    Only the new levels' random effects are estimated. Curves, coefficients, variances and the
    known levels stay exactly as they are, and so do the deviance and the degrees of freedom.

    Parameters
    ----------
    new
        Rows with the response and the covariates.
    freq_weights
        The column that counts how many observations each row stands for.
    """
    if not fit.design.groups:
        raise FormulaError(
            "The model has no random effect to adapt. Fit it with a term such as re(site)."
        )
    sample = Sample.read(
        new, fit.response, fit.design.columns, Weighting(freq_weights), learn=False
    )
    design = _with_levels(fit.design, sample.table)
    if design.size == fit.design.size:
        raise DataError(
            "These rows hold no new level: the fit knows them all, and can predict them."
        )
    with Scoring(design, sample) as rows:
        sample = sample.reweighted(rows.valid)
    if not rows.valid.any():
        raise DataError("None of these rows is within the range of the covariates that was fitted.")
    sample = replace(sample, outcome=within_support(fit.family, sample.outcome))
    check_support(fit.family, fit.response, sample)

    old = np.concatenate(
        [
            p.span.start + np.arange(q.size)
            for p, q in zip(design.parts, fit.design.parts, strict=True)
        ]
    )
    known, coefficients, freedom = (
        np.zeros(design.size, bool),
        np.zeros(design.size),
        np.zeros(design.size),
    )
    known[old], coefficients[old], freedom[old] = (
        True,
        fit.estimate.coefficients,
        fit.estimate.freedom,
    )
    restraint = np.zeros(design.size)
    restraint[old] = fit.estimate.restraint
    estimate = replace(
        fit.estimate, design=design, coefficients=coefficients, freedom=freedom, restraint=restraint
    )
    climb = _climb(fit, estimate, sample, known)

    def extended(uncertainty: Uncertainty) -> Uncertainty:
        return _extended(uncertainty, climb.point.sums.curvature, climb.smoothness.penalty, known)

    coefficients = np.where(known, coefficients, climb.point.coefficients)
    estimate = replace(
        estimate, coefficients=coefficients, uncertainty=extended(estimate.uncertainty)
    )
    return type(fit)(
        fit.specification,
        replace(fit.solution, estimate=estimate, uncertainty=extended(fit.uncertainty)),
    )


def _climb(fit: "GamlssFit", estimate: Estimate, sample: Sample, known: Floats) -> Climb:
    problem = fit.specification.problem(estimate, sample)
    point = problem.at(estimate.coefficients)
    climb = point and finish(
        Climb(problem, point, estimate.smoothness(), adapting=False, frozen=known)
    )
    if not climb or not climb.converged:
        raise DataError(
            "The new levels' effects did not converge. Check the rows' units and values."
        )
    return climb


def _with_levels(design: Design, table: Table) -> Design:
    """Return the design with the table's unseen levels after the known ones."""
    levels = dict(design.variables.levels)
    for group in design.groups:
        labels, seen = Evaluator(table, design.variables.learnt).labels(group), levels[group] or ()
        places = labels.positions_in(seen)
        levels[group] = (
            *seen,
            *(level for level, place in zip(labels.levels, places, strict=True) if place < 0),
        )
    blocks, parts = list(design.blocks), []
    for part in design.parts:
        block = design.blocks[part.block]
        if isinstance(block, SmoothBlock) and block.factor:
            basis = copy.copy(block.basis)
            basis.size = len(levels[block.factor] or ())
            blocks[part.block] = replace(block, basis=basis)
            effects = replace(part.smooths[0], diagonals=np.ones((1, basis.size)))
            part = replace(part, size=basis.size, smooths=(effects,))
        parts.append(part)
    variables = replace(design.variables, levels=levels)
    return Design(
        design.names, variables, blocks, parts, design.offsets, design.limits, design.large_factor
    )


def _extended(
    old: Uncertainty, curvature: Curvature, penalty: Floats, known: Floats
) -> Uncertainty:
    """Add the new effects: each errs by its own noise, and by following the errors of the rest."""
    size, levels = len(curvature.dense), old.pull.shape[1]
    kept = known[:size]
    system = System(curvature, np.where(known, 1e200, penalty))
    follows = (np.eye(size) - system.covariance @ system.reduced)[:, kept]
    pull = system.pull.copy()
    pull[:, :levels, kept] = old.pull
    within = np.concatenate([old.within, system.within_inverse[:, :, levels:]], axis=2)
    covariance = follows @ old.covariance @ follows.T + system.covariance
    wobble = tuple(w._replace(change=follows @ w.change @ follows.T) for w in old.wobble)
    extra = None if old.extra_for_bands is None else follows @ old.extra_for_bands @ follows.T
    return Uncertainty(
        covariance, follows @ old.flat, pull, within, wobble, old.degrees_of_freedom, extra
    )
