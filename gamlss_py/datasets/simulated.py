"""Simulated data, for analyses whose own data are not public."""

import numpy as np
import pandas as pd

from gamlss_py.distributions import family
from gamlss_py.smoothers.rows import Floats


def simulated_school_entry(rows: int = 4967, seed: int | None = 0) -> pd.DataFrame:
    """Simulate children's BMI at school entry, with nine independent risk factors.

    BMI follows the BCT model in Table 1 of "Alternative regression models to assess increase in
    childhood BMI", with its splines as straight lines. The covariates have that article's means,
    spreads and frequencies; where it pools levels, their shares here are made up. ``smoking`` and
    ``education`` have no effect.

    Returns
    -------
    DataFrame
        bmi, sex, smoking, tv, breastfed, meals, education, age (months), maternal_bmi and
        weight_gain (kg in the first two years).
    """
    rng = np.random.default_rng(seed)

    def factor(shares: dict[str, float]) -> pd.Series:
        codes = rng.choice(len(shares), rows, p=list(shares.values()))
        return pd.Series(pd.Categorical.from_codes(codes, pd.Index(list(shares))))

    children = pd.DataFrame(
        {
            "sex": factor({"boy": 0.52, "girl": 0.48}),
            "smoking": factor({"no": 0.916, "yes": 0.084}),
            "tv": factor({"never": 0.25, "up to 1 h": 0.4, "1-2 h": 0.273, "over 2 h": 0.077}),
            "breastfed": factor({"no": 0.241, "yes": 0.759}),
            "meals": factor({"1-3": 0.164, "4": 0.436, "5+": 0.4}),
            "education": factor({"elementary": 0.295, "secondary": 0.355, "A-level": 0.35}),
            "age": rng.normal(72.86, 4.77, rows).clip(54, 88).round(),
            "maternal_bmi": (15 + rng.gamma(4.47, 1.887, rows)).clip(15.9, 49.5).round(1),
            "weight_gain": rng.normal(9.45, 1.4, rows).clip(5.5, 15.3).round(1),
        }
    )
    truth = family("BCT")(**_school_entry_parameters(children))
    children.insert(0, "bmi", truth.rvs(random_state=rng).round(2))
    return children


def _school_entry_parameters(children: pd.DataFrame) -> dict[str, Floats]:
    def effect(name: str, *beyond_first: float) -> Floats:
        return np.array([0, *beyond_first])[children[name].cat.codes]

    age, mother, gain = children[["age", "maternal_bmi", "weight_gain"]].to_numpy().T
    mu = 7.74 + effect("sex", -0.1) + effect("tv", 0, 0.08, 0.39) + effect("meals", -0.01, -0.16)
    log_sigma = -3.37 + effect("sex", -0.06) + effect("tv", -0.03, 0.05, 0.21)
    log_sigma += effect("breastfed", -0.08) + effect("meals", -0.2, -0.26)
    return {
        "mu": mu + 0.02 * age + 0.07 * mother + 0.5 * gain,
        "sigma": np.exp(log_sigma + 0.02 * mother + 0.07 * gain),
        "nu": np.full(len(children), -1.41),
        "tau": np.exp(1.72 + effect("meals", -1.48, -1.94) + 0.22 * gain),
    }
