"""Every registered family gives back the parameters that its data were simulated from."""

import numpy as np
import pytest
from distributions.examples import EXAMPLES

import gamlss_py as gp

BUILT_IN = [family.name for family in gp.distributions.registered()]


@pytest.mark.parametrize("name", BUILT_IN)
def test_parameters_are_recovered(name):
    family, typical = gp.distributions.family(name), EXAMPLES[name][0]
    rng = np.random.default_rng(list(name.encode()))
    x, link = rng.uniform(-1, 1, 4000), family.links[0]
    truth = [
        own.forward(typical[p]) for p, own in zip(family.parameter_names, family.links, strict=True)
    ]
    drawn = family(**{**typical, "mu": link.inverse(truth[0] + 0.3 * x)})
    y = drawn.rvs(random_state=rng)
    fit = gp.gamlss("y ~ x", {"y": y, "x": x}, name, trials=typical.get("trials"))
    table = fit.coefficients()
    assert fit.converged
    assert fit.loglik >= drawn.logpdf(y).sum()
    assert (table["std_error"] < 1).all()
    assert (np.abs(table["estimate"] - np.insert(truth, 1, 0.3)) < 4 * table["std_error"]).all()
