"""Bootstrapped least squares, gamma regression and ZINB, for NHANES children's meals out.

Run ``python examples/non_normal_meals.py``. It writes its charts to the current folder.
"""

import gamlss_py as gp

columns = {"meals_out_7d": "meals", "income_poverty_ratio": "income"}
kids = gp.datasets.nhanes_children().rename(columns=columns)
terms = "age + sex + income + household_size"

# Among those who ate any, the number of meals in a week is positive and skewed.
eaters = kids[kids["meals"] > 0]
ols, gamma = gp.lm(f"meals ~ {terms}", eaters), gp.glm(f"meals ~ {terms}", eaters, "gamma")
print(ols.residual_summary().round(2).to_string(), end="\n\n")

table = ols.coefficients().set_index("term")[["estimate", "std_error"]]
for se in ("robust", "boot"):
    table[se] = ols.coefficients(se=se)["std_error"].to_numpy()
print(table.round(3), gamma.summary(), sep="\n\n", end="\n\n")
gp.plot_simulated({"least squares": ols, "gamma": gamma}).savefig("meals_simulated.png")

# Among all the children it is a count with many zeros. nu is the chance of never eating any.
zinb = gp.gamlss(f"meals ~ {terms}", kids, "ZINB", nu="income")
ratios = zinb.coefficients(exponentiate=True).query("term != 'Intercept'")
print(ratios.drop(columns=["std_error", "statistic"]).round(3).to_string(index=False), end="\n\n")
counts = {"NB": gp.glm(f"meals ~ {terms}", kids, "NB"), "ZINB": zinb}
print(gp.compare(counts)[["edf", "aic", "delta"]].round(1))
gp.plot_rootogram(counts, last=15).savefig("meals_rootograms.png")
