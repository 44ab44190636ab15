"""Whether a family can produce a response, and which family could if not."""

import numpy as np

from gamlss_py.distributions import Family
from gamlss_py.errors import DataError, FormulaError
from gamlss_py.formulas.design import Design
from gamlss_py.formulas.response import Outcome, Response
from gamlss_py.formulas.sample import Sample
from gamlss_py.smoothers.rows import Floats


def within_support(family: Family, outcome: Outcome) -> Outcome:
    """Open the ends of censoring intervals that reach the ends of the support."""
    if outcome.bounds is None:
        return outcome
    (lower, upper), support, censored = outcome.bounds, family.support, outcome.censored
    lower = np.where(censored & (lower <= support.lower), -np.inf, lower)
    upper = np.where(censored & (upper >= support.upper), np.inf, upper)
    return Outcome.between(lower, upper)


def check_support(family: Family, response: Response, sample: Sample) -> None:
    """Refuse a response that the family cannot produce."""
    outcome, support, table = sample.outcome, family.support, sample.table
    if outcome.bounds is not None and (support.discrete or support.atoms):
        raise FormulaError(
            f"Censoring needs a continuous family without masses, not {family.name}."
        )
    trials = outcome.known.get("trials", np.ones(1))
    if (bad := ~((trials >= 1) & (np.floor(trials) == trials) & np.isfinite(trials))).any():
        raise DataError(
            f"The trials must be whole numbers from 1 up, but {response.trials} is "
            f"{trials[bad][0]:g} in {table.where(bad)}. Correct or remove those rows."
        )
    if (vacuous := outcome.censored & ~np.isfinite(outcome.y)).any():
        raise DataError(
            f"{response.node} covers all of {support} in {table.where(vacuous)}, so says nothing "
            "there. Remove those rows."
        )
    if (outside := ~family.allows(outcome.y, **outcome.known)).any():
        covered = "whole numbers from 0 to the trials" if outcome.known else str(support)
        remedy = "give the trials with trials=" if outcome.known else _alternative(outcome.y)
        raise DataError(
            f"{family.name} needs a response in {covered}, but {response} is outside that in "
            f"{table.where(outside)} (first value {outcome.y[outside][0]:.15g}). Correct those "
            f"values, or {remedy}."
        )


def check_response(family: Family, response: Response, sample: Sample) -> None:
    """Refuse a response that the family cannot produce, or that leaves nothing to estimate."""
    check_support(family, response, sample)
    outcome, support = sample.outcome, family.support
    sample.require_variation(response)
    if support.atoms and np.isin(outcome.y, support.atoms).all():
        raise DataError(f"{response} is only ever 0 or 1. Use the family BI.")
    if outcome.bounds is not None and np.isinf(outcome.bounds).all(axis=1).any():
        raise DataError(
            f"{response} is censored on the same side in every row, so has no estimate."
        )


def check_levels(family: Family, design: Design, sample: Sample) -> None:
    """Refuse a random intercept for every observation, which a spread cannot be told from."""
    for smooth in design.smooths:
        intercepts = smooth.is_random and smooth.predictor == 0 and len(smooth.term.covariates) == 1
        if intercepts and smooth.size >= sample.nobs and len(design.names) > 1:
            raise DataError(
                f"{smooth.label} has a level for every row, so its variation cannot be told from "
                f"that of {family.name} itself. Remove it, or use a factor whose levels repeat."
            )


def _alternative(y: Floats) -> str:
    low, high = y.min(), y.max()
    if low < 0:
        choice = "NO, TF or JSU for any real values"
    elif not np.any(y % 1):
        choice = "PO, NBI or ZINBI for counts"
    elif high <= 1:
        choice = (
            "BE for proportions" if low > 0 and high < 1 else "BEINF for proportions with 0 or 1"
        )
    else:
        choice = (
            "GA, LOGNO or BCT for positive values" if low > 0 else "ZAGA for amounts with zeros"
        )
    return f"choose a family that fits them: {choice}"
