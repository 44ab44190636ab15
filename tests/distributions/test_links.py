"""Links, alone and inside kernels."""

import pickle

import numpy as np
import pytest

from distributions import checks
from gamlss_py.distributions import family, kernel, link
from gamlss_py.distributions.links import LINKS

AT_A_QUARTER = {
    "identity": 0.25,
    "log": -1.3862943611198906,
    "logit": -1.0986122886681098,
    "probit": -0.6744897501960817,
    "cloglog": -1.2458993237072382,
    "inverse": 4,
    "inverse_squared": 16,
    "sqrt": 0.5,
}


@pytest.mark.parametrize(("name", "predictor"), AT_A_QUARTER.items())
def test_values_and_derivatives(name, predictor):
    assert link(name).forward(0.25) == pytest.approx(predictor, rel=1e-14)
    chosen = family("BI").with_links({"mu": name})
    checks.assert_kernel_matches_differences(chosen, np.arange(6.0), {"mu": 0.25, "trials": 5})


@pytest.mark.parametrize("chosen", LINKS.values(), ids=LINKS)
def test_inverse_undoes_the_link(chosen):
    values = np.array([1e-12, 0.3, 0.999, 2.5, 1e9])
    values = values[chosen.image.contains(values)]
    np.testing.assert_allclose(chosen.inverse(chosen.forward(values)), values, rtol=1e-12)
    assert pickle.loads(pickle.dumps(chosen)) is chosen


@pytest.mark.parametrize("name", [name for name, each in LINKS.items() if not each.has_units])
def test_any_predictor_stays_inside_the_range(name):
    assert link(name).image.contains(link(name).inverse(np.array([-1e9, -40, 40, 1e9]))).all()


@pytest.mark.parametrize("name", ["identity", "sqrt", "inverse"])
def test_kernel_is_nan_outside_the_domain(name):
    chosen = family("PO").with_links({"mu": name})
    found = kernel.derivatives(chosen, np.zeros(2), [np.array([-0.5, 0.5])])
    assert np.isnan(found[0]).tolist() == [True, False]


def test_other_links_leave_the_registered_family_alone():
    assert family("GA").with_links({"mu": "inverse"}).links[0].name == "inverse"
    assert family("GA").links[0].name == "log"


def test_unknown_names_get_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'logit'"):
        family("BI").with_links({"mu": "logti"})
    with pytest.raises(ValueError, match="Did you mean 'sigma'"):
        family("NO").with_links({"sigam": "log"})
