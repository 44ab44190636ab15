"""Combinators on bases other than those of the named families."""

import numpy as np
import pytest
from distributions.examples import EXAMPLES
from scipy import special, stats

from distributions import checks
from gamlss_py.distributions import (
    family,
    hurdle,
    log_of,
    logit_of,
    registered,
    truncated,
    zero_inflated,
)

COMBINED = {
    "inflated GEOM": (zero_inflated("GEOM"), {"mu": 3, "sigma": 0.2}),
    "inflated GPO": (zero_inflated("GPO"), {"mu": 3, "sigma": 0.2, "nu": 0.3}),
    "inflated and truncated": (zero_inflated(truncated("PO", upper=6)), {"mu": 4, "sigma": 0.2}),
    "hurdle NBII": (hurdle("NBII"), {"mu": 3, "sigma": 1.5, "nu": 0.3}),
    "hurdle ZIP": (hurdle("ZIP"), {"mu": 3, "sigma": 0.4, "nu": 0.3}),
    "hurdle WEI": (hurdle("WEI"), {"mu": 3, "sigma": 1.5, "nu": 0.3}),
    "hurdle BCCG": (hurdle("BCCG"), {"mu": 3, "sigma": 0.2, "nu": 0.7, "tau": 0.3}),
    "hurdle LOGITNO": (hurdle("LOGITNO"), {"mu": 0.3, "sigma": 0.6, "nu": 0.2}),
    "hurdle BEINF1": (hurdle("BEINF1"), {"mu": 0.4, "sigma": 0.3, "nu": 0.5, "tau": 0.2}),
    "log LO": (log_of("LO"), {"mu": 1, "sigma": 0.2}),
    "log PE": (log_of("PE"), {"mu": 1, "sigma": 0.3, "nu": 1.6}),
    "log SN2": (log_of("SN2"), {"mu": 1, "sigma": 0.3, "nu": 1.5}),
    "logit GU": (logit_of("GU"), {"mu": -0.5, "sigma": 0.6}),
    "logit SN1": (logit_of("SN1"), {"mu": -0.5, "sigma": 0.6, "nu": 2}),
    "NO above": (truncated("NO", lower=1), {"mu": 0, "sigma": 2}),
    "NO far above": (truncated("NO", lower=45), {"mu": 0, "sigma": 1}),
    "NO far between": (truncated("NO", -46, -45), {"mu": 0, "sigma": 1}),
    "JSU between": (truncated("JSU", -1, 3), {"mu": 0.3, "sigma": 2, "nu": 0.5, "tau": 1.5}),
    "WEI below": (truncated("WEI", upper=4), {"mu": 3, "sigma": 1.5}),
    "RG between": (truncated("RG", 1, 9), {"mu": 3, "sigma": 1.5}),
    "PARETO2 above": (truncated("PARETO2", lower=2), {"mu": 3, "sigma": 0.2}),
    "Cauchy between": (truncated("TF", -2, 5), {"mu": 0.5, "sigma": 1, "nu": 1}),
    "GA above": (truncated("GA", lower=2), {"mu": 3, "sigma": 0.5}),
    "ZAGA below": (truncated("ZAGA", upper=4), {"mu": 3, "sigma": 0.5, "nu": 0.3}),
    "BEINF above": (
        truncated("BEINF", lower=0.2),
        {"mu": 0.4, "sigma": 0.3, "nu": 0.5, "tau": 0.2},
    ),
    "positive GPO": (truncated("GPO", lower=1), {"mu": 2, "sigma": 0.2}),
    "NBI above": (truncated("NBI", lower=3), {"mu": 2, "sigma": 0.5}),
    "PO far above": (truncated("PO", lower=300), {"mu": 2}),
    "BB between": (truncated("BB", 2, 8), {"mu": 0.4, "sigma": 0.2, "trials": 12}),
}


def combined(keep=lambda chosen: True):
    kept = {label: case for label, case in COMBINED.items() if keep(case[0])}
    return pytest.mark.parametrize(("chosen", "values"), kept.values(), ids=kept)


@combined()
def test_total_mean_and_variance_match_integration(chosen, values):
    distribution = chosen(**values)
    y, mass = checks.weighted_points(distribution, 30)
    assert mass.sum() == pytest.approx(1, abs=1e-9)
    assert distribution.mean() == pytest.approx(mass @ y, rel=1e-7)
    assert distribution.var() == pytest.approx(mass @ (y - mass @ y) ** 2, rel=1e-7)


@combined()
def test_tails_add_up_the_density(chosen, values):
    distribution = chosen(**values)
    y, mass = checks.weighted_points(distribution, 14)
    cuts = distribution.ppf([0.1, 0.3, 0.5])
    below = (y <= cuts[:, None]) @ mass
    np.testing.assert_allclose(distribution.cdf(cuts), below, rtol=1e-9)
    np.testing.assert_allclose(distribution.sf(cuts), 1 - below, atol=1e-9)


@combined()
@pytest.mark.parametrize("upper", [False, True], ids=["ppf", "isf"])
def test_quantiles_invert_tails(chosen, values, upper):
    checks.assert_quantiles_invert_tails(chosen(**values), upper, checks.TAILS[2:])


@combined()
def test_samples_follow_the_cdf(chosen, values):
    checks.assert_samples_follow_the_cdf(chosen(**values), 500)


@combined(lambda chosen: chosen.traceable)
def test_kernel_matches_differences(chosen, values):
    y = chosen(**values).ppf([0.02, 0.35, 0.7, 0.98])
    checks.assert_kernel_matches_differences(chosen, y, values)


@pytest.mark.parametrize("base", registered(), ids=lambda base: base.name)
@pytest.mark.parametrize("side", ["lower", "upper", "both"])
def test_every_family_can_be_truncated_and_started(base, side):
    values = EXAMPLES[base.name][0]
    whole = base(**values)
    low, high = whole.ppf([0.35, 0.85])
    chosen = truncated(base, None if side == "upper" else low, None if side == "lower" else high)
    y, discrete = chosen(**values).rvs(60, 0), base.support.discrete
    kept = (1 if side == "lower" else whole.cdf(high)) - (
        0 if side == "upper" else whole.cdf(low - discrete)
    )
    np.testing.assert_allclose(chosen(**values).pdf(y), whole.pdf(y) / kept, rtol=1e-10)
    known = {name: np.full(len(y), float(values[name])) for name in base.known}
    for theta in checks.starting_points(chosen, y, known):
        start = dict(zip(base.parameter_names, theta, strict=True))
        assert np.isfinite(chosen(**start, **known).logpdf(y)).all()


def test_truncation_is_traced_where_the_tails_have_a_formula():
    assert all(truncated(name, 2, 3).traceable for name in ("NO", "LOGNO", "WEI", "EXP", "SHASH"))
    assert not any(truncated(name, 2, 5).traceable for name in ("GA", "BCT", "PO", "ZAGA"))


def test_truncated_normal_matches_scipy():
    ours, y = truncated("NO", 1, 4)(mu=0.5, sigma=2), np.array([1.1, 2, 3.9])
    theirs = stats.truncnorm(0.25, 1.75, 0.5, 2)
    np.testing.assert_allclose(ours.logpdf(y), theirs.logpdf(y), rtol=1e-12)
    np.testing.assert_allclose(ours.cdf(y), theirs.cdf(y), rtol=1e-12)
    assert ours.pdf([0.9, 4.1]).tolist() == [0, 0]


def test_transforms_add_their_jacobian():
    y, t = np.array([0.1, 0.4, 0.9]), stats.t(5, 0.2, 0.7)
    values = {"mu": 0.2, "sigma": 0.7, "nu": 5}
    np.testing.assert_allclose(log_of("TF")(**values).pdf(y), t.pdf(np.log(y)) / y)
    expected = t.pdf(special.logit(y)) / (y * (1 - y))
    np.testing.assert_allclose(logit_of("TF")(**values).pdf(y), expected)


def test_the_last_parameter_sets_the_zeros():
    assert hurdle("GEOM")(mu=3, sigma=0.2).pmf(0) == pytest.approx(0.2)
    assert zero_inflated("GEOM")(mu=3, sigma=0.2).pmf(0) == pytest.approx(0.2 + 0.8 / 4)
    assert hurdle("BCT").parameter_names == ("mu", "sigma", "nu", "tau", "xi")


def test_bounds_that_cut_nothing_leave_the_family():
    assert truncated("GA", lower=-1) is family("GA")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: zero_inflated("GA"), "hurdle"),
        (lambda: zero_inflated("LG"), "no zeros to inflate"),
        (lambda: hurdle("NO"), "just above 0"),
        (lambda: hurdle("ZAGA"), "just above 0"),
        (lambda: log_of("GA"), "real line"),
        (lambda: logit_of("PO"), "real line"),
        (lambda: truncated("NO", 3, 1), "nothing to model"),
        (lambda: truncated("PO", 1.2, 2.5), "nothing to model"),
        (lambda: truncated("NO", lower=np.nan), "nothing to model"),
    ],
)
def test_an_unsuitable_base_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
