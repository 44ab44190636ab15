"""The verbs of a distribution, with awkward arguments."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from gamlss_py.distributions import MomentWarning, family


def test_arguments_broadcast_and_missing_values_stay_in_their_place():
    found = family("GA")(mu=[1, np.nan, 3], sigma=0.5).cdf([[1], [np.nan]])
    assert np.isnan(found).tolist() == [[False, True, False], [True] * 3]
    assert found[0, 2] == family("GA")(mu=3, sigma=0.5).cdf(1)
    assert family("PIG")(mu=[], sigma=1).ppf(0.5).shape == (0,)


def test_probabilities_0_and_1_give_the_ends():
    assert family("GA")(mu=1, sigma=1).ppf([0, 1]).tolist() == [0, np.inf]
    assert family("BI")(mu=0.3, trials=7).isf([0, 1]).tolist() == [7, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: family("NO")(mu=0), "takes mu, sigma"),
        (lambda: family("NO")(mu=0, sigma=-1), r"sigma of NO must lie in \(0, inf\)"),
        (lambda: family("BI")(mu=0.5, trials=2.5), "whole number"),
        (lambda: family("NO")(mu=0, sigma=1).ppf(97), "between 0 and 1"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_zscores_are_exact_where_the_tail_underflows():
    z = np.array([-300, -40, 0.3, 40, 300])
    np.testing.assert_allclose(family("NO")(mu=0, sigma=1).zscore(z), z, rtol=1e-10)
    # These two have no formula for the log of a tail, and are normal in all but name.
    np.testing.assert_allclose(family("PE")(mu=0, sigma=1, nu=2).zscore(z), z, rtol=1e-10)
    found = family("BCCG")(mu=1, sigma=0.1, nu=0).zscore(np.exp(0.1 * z))
    np.testing.assert_allclose(found, z, rtol=1e-10)


def test_a_count_is_scored_within_its_own_mass():
    found = family("PO")(mu=3).zscore(2, within=[0, 1])
    np.testing.assert_allclose(found, stats.norm.ppf(stats.poisson.cdf([1, 2], 3)))


def test_missing_moments_are_counted_in_one_warning():
    with pytest.warns(MomentWarning, match="for 2 of 3") as caught:
        found = family("TF")(mu=0, sigma=1, nu=[0.5, 1.5, 4]).var()
    np.testing.assert_array_equal(found, [np.nan, np.inf, 2])
    assert len(caught) == 1


def test_a_seed_repeats_the_draws():
    distribution = family("BCT")(mu=[10, 20], sigma=0.1, nu=1, tau=5)
    np.testing.assert_array_equal(distribution.rvs((4, 2), 7), distribution.rvs((4, 2), 7))


def test_scoring_imports_nothing_heavy():
    script = """
import sys
from gamlss_py.distributions import registered, truncated

for family in (*registered(), truncated("NO", 0), truncated("GA", 1)):
    values = {p.name: link.inverse(0.3) for p, link in zip(family.parameters, family.links)}
    distribution = family(**values, **dict.fromkeys(family.known, 9))
    y = distribution.ppf([0.3, 0.999999])
    distribution.logpdf(y), distribution.cdf(y), distribution.zscore(y), distribution.rvs(2, 0)
print(*{"jax", "scipy.stats", "scipy.optimize", "scipy.integrate"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == ("", "")
