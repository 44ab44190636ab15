"""The summary of a fitted GAMLSS."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gamlss_py.errors import count
from gamlss_py.formulas.terms import split_formula

from .summary import Summary

if TYPE_CHECKING:
    from .gamlss_fit import GamlssFit


def summary(fit: "GamlssFit") -> Summary:
    """Describe the fit: as text in a terminal, and as tables in a notebook."""
    facts = {
        "Response": response_of(fit),
        "Observations": fit._observations(),
        "Deviance": f"{fit.deviance:,.2f} with {fit.edf:.2f} effective degrees of freedom",
        "AIC, BIC": f"{fit.aic:,.2f}, {fit.bic:,.2f}",
        "Std. errors": errors_of(fit),
        "Converged": "yes" if fit.converged else "NO",
    }
    notes = [f"{boundary}." for boundary in fit.boundaries]
    if notes:
        notes.append(
            "The likelihood is at its limit there. Coefficients with an infinite standard error "
            "have no finite best value; the others stand as they are."
        )
    title = f"GAMLSS: {fit.family.title} ({fit.family.name})"
    return Summary.of(title, facts, _tables(fit), [*notes, *fit.cautions], fit.alarm)


def response_of(fit: "GamlssFit") -> str:
    """Name the response, with its censoring or its levels."""
    response, censored = fit.response, fit.sample.censored_rows
    if response.levels:
        return f"{response}; a success is {response.levels[1]!r} rather than {response.levels[0]!r}"
    return f"{response.node}" + (f", censored in {count(censored, 'row')}" if censored else "")


def errors_of(fit: "GamlssFit") -> str:
    """Say where the standard errors come from."""
    weighting, freedom = fit.sample.weighting, fit.uncertainty.degrees_of_freedom
    if weighting.is_design:
        kind = "design-based" if weighting.survey_weights or weighting.strata else "cluster-robust"
        return f"{kind}, with {freedom:,.0f} degrees of freedom"
    return "sandwich" if fit.specification.robust else "from the joint Hessian"


def _tables(fit: "GamlssFit") -> dict[str, pd.DataFrame]:
    linear, smooths, tables = fit.coefficients(), fit.smooths(), {}
    for parameter in fit.family.parameters:
        name = parameter.name
        terms = " ".join(split_formula(fit.specification.formulas[name])[1].split())
        predictor = name if parameter.link == "identity" else f"{parameter.link}({name})"
        meaning = f"   [{name}: {parameter.meaning}]" if parameter.meaning else ""
        own = linear[linear["parameter"] == name].drop(columns=["parameter", "statistic"])
        if len(curves := smooths[smooths["parameter"] == name]):
            shown = ["term", "p_value", "edf", *(["sd"] if np.isfinite(curves["sd"]).any() else [])]
            own = pd.concat([own, curves[shown]])
        tables[f"{predictor} ~ {terms}{meaning}"] = own
    return tables
