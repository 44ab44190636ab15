"""Counted and skewed outcomes of physical activity in 402 older adults, on SIMULATED data.

Run ``python examples/skewed_activity.py``. It writes its charts to the current folder.
"""

import numpy as np
import pandas as pd

import gamlss_py as gp

rng, n = np.random.default_rng(0), 402
adults = pd.DataFrame({"age": rng.uniform(62, 92, n), "conditions": rng.poisson(3, n)})
adults["sex"] = rng.choice(["female", "male"], n, p=[0.69, 0.31])
daily = 20 * np.exp(-0.065 * (adults["age"] - 76) + 0.5 * (adults["sex"] == "male"))
adults["daily_minutes"] = rng.gamma(1.6, daily / 1.6)
adults["weekly_minutes"] = rng.poisson(rng.gamma(2, 400 * np.exp(-0.04 * adults["conditions"])))

# A count. Only the Poisson, which ignores the overdispersion, is sure of its rate ratio.
formula = "weekly_minutes ~ age + sex + conditions"
counts = {name: gp.glm(formula, adults, name) for name in ("Poisson", "quasi-Poisson", "NB")}
ratios = {name: fit.coefficients(exponentiate=True).iloc[-1] for name, fit in counts.items()}
print(pd.DataFrame(ratios).T[["term", "estimate", "lower", "upper"]], end="\n\n")
print(gp.overdispersion_test(counts["Poisson"]), end="\n\n")
table = gp.compare({"LM": gp.lm(formula, adults), **counts})
print(table[["aic", "delta", "note"]].round(1).to_string(), end="\n\n")

# A skewed amount. The transformed models' AICs are those of the minutes themselves.
formula = "daily_minutes ~ age + sex + conditions"
amounts = {
    "LM": gp.lm(formula, adults),
    "log LM": gp.lm(formula, adults, transform="log"),
    "sqrt LM": gp.lm(formula, adults, transform="sqrt"),
    "gamma": gp.glm(formula, adults, "gamma"),
    "inverse Gaussian": gp.glm(formula, adults, "inverse_gaussian"),
}
print(gp.compare(amounts)[["aic", "delta", "weight"]].round(2), end="\n\n")
print(amounts["gamma"].summary())
gp.plot_means(amounts, "age", at={"sex": "female"}).savefig("activity_means.png")
amounts["gamma"].plot_assumptions("age").savefig("activity_gamma.png")
