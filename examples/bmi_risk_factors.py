"""Risk factors for childhood BMI: GLMs, GAMLSS and quantile regression, on SIMULATED children.

Run ``python examples/bmi_risk_factors.py``. It writes its charts to the current folder.
"""

import gamlss_py as gp

children = gp.datasets.simulated_school_entry()
groups = "sex + tv + breastfed + meals + I(maternal_bmi > 25) + I(weight_gain >= 10)"
gp.plot_densities(f"bmi ~ {groups}", children).savefig("risk_densities.png")

# The classical models start with every term and interaction, and are pruned.
factors = "smoking + tv + breastfed + meals + education"
full = f"""bmi ~ age + sex * ({factors} + maternal_bmi + weight_gain)
    + weight_gain:education + weight_gain:breastfed + smoking:breastfed"""
starts = {
    "linear": gp.lm(full, children),
    "log-linear": gp.lm(full, children, transform="log"),
    "Box-Cox": gp.lm(full, children, transform="boxcox"),
    "gamma": gp.glm(full, children, family="gamma", link="inverse"),
}
models = {name: gp.stepwise(fit, c=3, direction="backward").fit for name, fit in starts.items()}

# The GAMLSS starts with nothing, and gains terms in mu, sigma, nu and tau in turn.
scope = f"sex + {factors} + pb(age) + pb(maternal_bmi) + pb(weight_gain)"
selection = gp.stepwise(gp.gamlss("bmi ~ 1", children, "BCT"), scope, children, c=3)
models["GAMLSS"] = selection.fit
print(selection, selection.fit.summary(), sep="\n\n", end="\n\n")
print(gp.compare(models, c=3)[["edf", "gaic", "delta"]].round(1), end="\n\n")

# Quantile regression has no GAIC, so it is compared by its centiles and on held-out rows.
terms = "sex + tv + breastfed + meals + age + maternal_bmi + weight_gain"
pair = {"GAMLSS": selection.fit, "QR": gp.quantreg(f"bmi ~ {terms}", children, [0.9, 0.97])}
print(gp.centile_table(pair, "meals", [90, 97]).round(2), end="\n\n")
gp.plot_centiles(pair, "weight_gain", [90, 97]).savefig("risk_centiles.png")
held_out = gp.cross_validate({**pair, "linear": models["linear"]}, folds=5)
print(held_out.loc[["check loss P97", "coverage P97"]].drop(columns="note").round(4))
