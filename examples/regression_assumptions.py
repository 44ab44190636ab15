"""Linear and logistic regression: checking each assumption, and relaxing it.

Run ``python examples/regression_assumptions.py``. It writes its charts to the current folder.
"""

from statsmodels.datasets import grunfeld

import gamlss_py as gp

kids = gp.datasets.nhanes_children()

# Normality, constant variance and linearity all fail; a log and a spline mend much of that.
plain = gp.lm("weight_kg ~ height_cm + sex", kids)
mended = gp.lm("weight_kg ~ rcs(height_cm, 4) + sex", kids, transform="log")
plain.plot_assumptions().savefig("assumptions_plain.png")
mended.plot_assumptions().savefig("assumptions_mended.png")
print(gp.compare({"plain": plain, "log and spline": mended})[["edf", "aic"]].round(1), end="\n\n")
print(mended.coefficients(se="robust").round(4).to_string(index=False), end="\n\n")

# Logistic regression assumes a straight line on the logit scale.
line = gp.glm("(fast_food_meals_7d > 1) ~ age + sex", kids, "binomial")
curve = gp.glm("(fast_food_meals_7d > 1) ~ rcs(age, 4) + sex", kids, "binomial")
print(line.coefficients(exponentiate=True).round(3).to_string(index=False), end="\n\n")
print(gp.lr_test(line, curve).round(4).to_string(), end="\n\n")
line.plot_assumptions().savefig("assumptions_logistic.png")

# Independence fails with repeated measurements: here Grunfeld's 20 years of each of 11 firms.
firms = grunfeld.load_pandas().data
formula = "log(invest) ~ log(value) + log(capital)"
for fit in (gp.lm(formula, firms), gp.gamlss(f"{formula} + re(firm)", firms)):
    print(fit.summary(), end="\n\n")
