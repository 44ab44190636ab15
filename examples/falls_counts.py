"""Six count models for the falls of 465 women, on SIMULATED data.

Run ``python examples/falls_counts.py``. It writes its charts to the current folder.
"""

import pandas as pd

import gamlss_py as gp

truth = gp.distributions.family("hurdle_nb")(mu=0.15, sigma=10, nu=0.71)
women = pd.DataFrame({"falls": truth.rvs(465, random_state=1)})

names = {"Poisson": "PO", "NB": "NBI", "ZIP": "ZIP", "ZINB": "ZINBI", "HP": "ZAP", "HNB": "ZANBI"}
models = {name: gp.gamlss("falls ~ 1", women, family) for name, family in names.items()}

print(gp.overdispersion_test(models["Poisson"]), end="\n\n")
print(gp.excess_zeros_test(models["Poisson"], replicates=199).to_string(), end="\n\n")
print(gp.compare(models)[["loglik", "aic", "bic", "note"]].round(2).to_string(), end="\n\n")

nested = [("Poisson", "NB"), ("Poisson", "ZIP"), ("ZIP", "ZINB"), ("HP", "HNB")]
ratios = {f"{a} in {b}": gp.lr_test(models[a], models[b]) for a, b in nested}
print(pd.DataFrame(ratios).T, end="\n\n")
for a, b in [("ZIP", "Poisson"), ("NB", "ZIP"), ("HNB", "NB"), ("NB", "ZINB")]:
    try:
        statistic, p_value = gp.vuong_test(models[a], models[b]).loc["none"]
        print(f"Vuong, {a} against {b}: z = {statistic:.2f}, p = {p_value:.2g}")
    except gp.DataError as refusal:
        print(f"Vuong, {a} against {b}: {refusal}")

print("", gp.frequencies(models, last=8).round(1), sep="\n", end="\n\n")
fit = gp.goodness_of_fit(models, last=8, replicates=99)
print(gp.frequency_errors(models, last=8).join(fit).round(2))
gp.plot_rootogram(models, last=8).savefig("falls_rootograms.png")
gp.plot_frequency_errors(models, last=8).savefig("falls_errors.png")
