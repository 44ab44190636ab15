"""Each family in mpmath, by its textbook formula: slow, naive and independent of the package.

An entry takes the parameters and returns the density and the cdf. Where the cdf is None, tests
add up the density. Precision, not care, keeps these formulas right at the limits.
"""

from mpmath import (
    asinh,
    besselk,
    beta,
    betainc,
    binomial,
    cosh,
    exp,
    expm1,
    factorial,
    gamma,
    gammainc,
    log,
    mpf,
    ncdf,
    npdf,
    pi,
    sign,
    sinh,
    sqrt,
)

DIGITS = 110
HALF = mpf(1) / 2

LINKS = {
    "identity": (lambda x: x, lambda eta: eta),
    "log": (log, exp),
    "logit": (lambda p: log(p / (1 - p)), lambda eta: 1 / (1 + exp(-eta))),
    "logshiftto2": (lambda x: log(x - 2), lambda eta: 2 + exp(eta)),
}


def beta_cdf(a, b, odds):
    if odds > 1:
        return 1 - betainc(b, a, 0, 1 / (1 + odds), regularized=True)
    return betainc(a, b, 0, odds / (1 + odds), regularized=True)


def gamma_cdf(shape, x):
    return mpf(1) if x > 1e4 * (shape + 1) else gammainc(shape, 0, x, regularized=True)


def shifted(shape):
    def family(mu, sigma, *rest):
        pdf, cdf = shape(*rest)
        return lambda y: pdf((y - mu) / sigma) / sigma, cdf and (lambda y: cdf((y - mu) / sigma))

    return family


def normal():
    return npdf, ncdf


def student(df):
    return (
        lambda z: (1 + z * z / df) ** (-(df + 1) / 2) / (sqrt(df) * beta(HALF, df / 2)),
        lambda z: (1 + sign(z) * beta_cdf(HALF, df / 2, z * z / df)) / 2,
    )


def power_exponential(power, c=None):
    c = c or sqrt(gamma(1 / power) / gamma(3 / power))
    return (
        lambda z: power * exp(-(abs(z / c) ** power)) / (2 * c * gamma(1 / power)),
        lambda z: (1 + sign(z) * gamma_cdf(1 / power, abs(z / c) ** power)) / 2,
    )


def generalised_t(nu, tau):
    constant = tau / (2 * nu ** (1 / tau) * beta(1 / tau, nu))
    return (
        lambda z: constant * (1 + abs(z) ** tau / nu) ** (-nu - 1 / tau),
        lambda z: (1 + sign(z) * beta_cdf(1 / tau, nu, abs(z) ** tau / nu)) / 2,
    )


def two_piece(nu, half):
    pdf, cdf = half
    return (
        lambda z: 2 * nu / (1 + nu**2) * pdf(nu * z if z < 0 else z / nu),
        lambda z: (2 * cdf(nu * z) if z < 0 else 1 + nu**2 * (2 * cdf(z / nu) - 1)) / (1 + nu**2),
    )


def skew_t(nu, tau):
    mean = 2 * sqrt(tau) * (nu - 1 / nu) / ((tau - 1) * beta(HALF, tau / 2))
    sd = sqrt(tau / (tau - 2) * (nu**2 + nu**-2 - 1) - mean**2)
    return shifted(lambda: two_piece(nu, student(tau)))(-mean / sd, 1 / sd)


def through_arcsinh(function, slope):
    return (
        lambda z: npdf(function(asinh(z))) * slope(asinh(z)) / sqrt(1 + z * z),
        lambda z: ncdf(function(asinh(z))),
    )


def johnson(nu, tau):
    return through_arcsinh(lambda u: nu + tau * u, lambda u: tau)


def standard_johnson(nu, tau):
    w, omega = exp(tau**-2), -nu / tau
    c = 1 / sqrt((w - 1) * (w * cosh(2 * omega) + 1) / 2)
    return shifted(johnson)(c * sqrt(w) * sinh(omega), c, -nu, tau)


def sinh_arcsinh(nu, tau):
    return through_arcsinh(lambda u: sinh(tau * u - nu), lambda u: tau * cosh(tau * u - nu))


def two_tailed(nu, tau):
    return through_arcsinh(
        lambda u: (exp(tau * u) - exp(-nu * u)) / 2,
        lambda u: (tau * exp(tau * u) + nu * exp(-nu * u)) / 2,
    )


def logit_beta(a, b):
    return (
        lambda z: exp(a * z) / (beta(a, b) * (1 + exp(z)) ** (a + b)),
        (lambda z: beta_cdf(a, b, exp(z))) if min(a, b) < 1e3 else None,
    )


def ex_gaussian(mu, sigma, nu):
    def tilted(y):
        return exp((mu - y) / nu + sigma**2 / (2 * nu**2)) * ncdf((y - mu) / sigma - sigma / nu)

    return lambda y: tilted(y) / nu, lambda y: ncdf(y, mu, sigma) - tilted(y)


def logged(family):
    pdf, cdf = family
    return lambda y: pdf(log(y)) / y, cdf and (lambda y: cdf(log(y)))


def generalised_gamma(mu, sigma, nu):
    if nu == 0:
        return logged(shifted(normal)(log(mu), sigma))
    shape = 1 / (sigma * nu) ** 2

    def pdf(y):
        x = shape * (y / mu) ** nu
        return abs(nu) * x**shape * exp(-x) / (gamma(shape) * y)

    def cdf(y):
        below = gamma_cdf(shape, shape * (y / mu) ** nu)
        return below if nu > 0 else 1 - below

    return pdf, cdf if shape < 1e3 else None


def inverse_gaussian(mu, sigma):
    def cdf(y):
        root = sigma * sqrt(y)
        return ncdf((y / mu - 1) / root) + exp(2 / (mu * sigma**2)) * ncdf(-(y / mu + 1) / root)

    return lambda y: npdf((y / mu - 1) / (sigma * sqrt(y))) / (sigma * y**1.5), cdf


def weibull(mu, sigma):
    return (
        lambda y: sigma / y * (y / mu) ** sigma * exp(-((y / mu) ** sigma)),
        lambda y: -expm1(-((y / mu) ** sigma)),
    )


def box_cox(shape):
    def family(mu, sigma, nu, *rest):
        pdf, cdf = shape(*rest)
        kept = cdf(1 / (sigma * abs(nu))) if nu else 1

        def z(y):
            return ((y / mu) ** nu - 1) / (nu * sigma) if nu else log(y / mu) / sigma

        return (
            lambda y: pdf(z(y)) * (y / mu) ** nu / (y * sigma * kept),
            lambda y: (cdf(z(y)) - (1 - kept if nu > 0 else 0)) / kept,
        )

    return family


def beta_by_mean(mu, sigma):
    a, b = mu * (sigma**-2 - 1), (1 - mu) * (sigma**-2 - 1)
    return (
        lambda y: y ** (a - 1) * (1 - y) ** (b - 1) / beta(a, b),
        (lambda y: beta_cdf(a, b, y / (1 - y))) if min(a, b) < 1e3 else None,
    )


def logit_normal(mu, sigma):
    logit = LINKS["logit"][0]
    return (
        lambda y: npdf(logit(y), logit(mu), sigma) / (y * (1 - y)),
        lambda y: ncdf(logit(y), logit(mu), sigma),
    )


def with_masses(family, zero, one=0):
    pdf, cdf = family
    rest = 1 - zero - one
    return (
        lambda y: zero if y == 0 else one if one and y == 1 else rest * pdf(y),
        lambda y: zero if y == 0 else 1 if one and y == 1 else zero + rest * cdf(y),
    )


def inflated_beta(mu, sigma, nu, tau):
    return with_masses(beta_by_mean(mu, sigma), nu / (1 + nu + tau), tau / (1 + nu + tau))


def poisson(mu):
    return lambda y: exp(-mu) * mu**y / factorial(y), None


def negative_binomial(mu, sigma):
    size, odds = 1 / sigma, sigma * mu
    return (
        lambda y: binomial(y + size - 1, y) * odds**y / (1 + odds) ** (y + size),
        (lambda y: beta_cdf(size, y + 1, 1 / odds)) if size <= 1 else None,
    )


def logarithmic(mu):
    return lambda y: -(mu**y) / (y * log(1 - mu)) if y else 0, None


def poisson_inverse_gaussian(mu, sigma):
    alpha = sqrt(sigma**-2 + 2 * mu / sigma)

    def bessel(y):
        # mpmath's series stalls at large orders, where the recurrence is exact all the same.
        before = value = besselk(HALF, alpha)
        for n in range(1, int(y)):
            before, value = value, before + (2 * n - 1) / alpha * value
        return value

    front = sqrt(2 * alpha / pi) * exp(1 / sigma)
    return lambda y: front * (mu / (alpha * sigma)) ** y * bessel(y) / factorial(y), None


def generalised_poisson(mu, sigma):
    rate = mu / (1 + sigma * mu)
    return (
        lambda y: (
            rate**y * (1 + sigma * y) ** (y - 1) * exp(-rate * (1 + sigma * y)) / gamma(y + 1)
        ),
        None,
    )


def plain_binomial(mu, trials):
    return lambda y: binomial(trials, y) * mu**y * (1 - mu) ** (trials - y), None


def beta_binomial(mu, sigma, trials):
    a, b = mu / sigma, (1 - mu) / sigma
    return lambda y: binomial(trials, y) * beta(y + a, trials - y + b) / beta(a, b), None


def inflated(base):
    def family(*theta, **known):
        pmf, _ = base(*theta[:-1], **known)
        return lambda y: theta[-1] * (y == 0) + (1 - theta[-1]) * pmf(y), None

    return family


def adjusted(base):
    def family(*theta, **known):
        pmf, _ = base(*theta[:-1], **known)
        return lambda y: (1 - theta[-1]) * pmf(y) / (1 - pmf(0)) if y else theta[-1], None

    return family


ORACLES = {
    "NO": shifted(normal),
    "LO": shifted(lambda: logit_beta(1, 1)),
    "GU": shifted(lambda: (lambda z: exp(z - exp(z)), lambda z: -expm1(-exp(z)))),
    "RG": shifted(lambda: (lambda z: exp(-z - exp(-z)), lambda z: exp(-exp(-z)))),
    "TF": shifted(student),
    "PE": shifted(power_exponential),
    "SN1": shifted(lambda nu: (lambda z: 2 * npdf(z) * ncdf(nu * z), None)),
    "SN2": shifted(lambda nu: two_piece(nu, normal())),
    "exGAUS": ex_gaussian,
    "JSU": shifted(standard_johnson),
    "JSUo": shifted(johnson),
    "SHASH": shifted(two_tailed),
    "SHASHo": shifted(sinh_arcsinh),
    "SHASHo2": lambda mu, sigma, nu, tau: shifted(sinh_arcsinh)(mu, sigma * tau, nu, tau),
    "ST3": shifted(lambda nu, tau: two_piece(nu, student(tau))),
    "SST": shifted(skew_t),
    "SEP3": shifted(lambda nu, tau: two_piece(nu, power_exponential(tau, 2 ** (1 / tau)))),
    "EGB2": shifted(logit_beta),
    "GT": shifted(generalised_t),
    "EXP": lambda mu: weibull(mu, 1),
    "GA": lambda mu, sigma: generalised_gamma(mu, sigma, 1),
    "IG": inverse_gaussian,
    "IGAMMA": lambda mu, sigma: generalised_gamma(mu * (1 + sigma**2), sigma, -1),
    "LOGNO": lambda mu, sigma: logged(shifted(normal)(mu, sigma)),
    "WEI": weibull,
    "WEI3": lambda mu, sigma: weibull(mu / gamma(1 + 1 / sigma), sigma),
    "GG": generalised_gamma,
    "GB2": lambda mu, sigma, nu, tau: logged(shifted(logit_beta)(log(mu), 1 / sigma, nu, tau)),
    "PARETO2": lambda mu, sigma: (
        lambda y: (mu / (y + mu)) ** (1 / sigma) / (sigma * (y + mu)),
        lambda y: 1 - (mu / (y + mu)) ** (1 / sigma),
    ),
    "BCCG": box_cox(normal),
    "BCCGo": box_cox(normal),
    "BCT": box_cox(student),
    "BCTo": box_cox(student),
    "BCPE": box_cox(power_exponential),
    "BCPEo": box_cox(power_exponential),
    "BE": beta_by_mean,
    "LOGITNO": logit_normal,
    "BEINF": inflated_beta,
    "BEINF0": lambda mu, sigma, nu: inflated_beta(mu, sigma, nu, 0),
    "BEINF1": lambda mu, sigma, nu: inflated_beta(mu, sigma, 0, nu),
    "ZAGA": lambda mu, sigma, nu: with_masses(generalised_gamma(mu, sigma, 1), nu),
    "ZAIG": lambda mu, sigma, nu: with_masses(inverse_gaussian(mu, sigma), nu),
    "PO": poisson,
    "GEOM": lambda mu: (
        lambda y: mu**y / (1 + mu) ** (y + 1),
        lambda y: 1 - (1 + 1 / mu) ** (-y - 1),
    ),
    "LG": logarithmic,
    "NBI": negative_binomial,
    "NBII": lambda mu, sigma: negative_binomial(mu, sigma / mu),
    "PIG": poisson_inverse_gaussian,
    "GPO": generalised_poisson,
    "BI": plain_binomial,
    "BB": beta_binomial,
    "ZIP": inflated(poisson),
    "ZIP2": lambda mu, sigma: inflated(poisson)(mu / (1 - sigma), sigma),
    "ZAP": adjusted(poisson),
    "ZINBI": inflated(negative_binomial),
    "ZANBI": adjusted(negative_binomial),
    "ZALG": adjusted(logarithmic),
    "ZIPIG": inflated(poisson_inverse_gaussian),
    "ZAPIG": adjusted(poisson_inverse_gaussian),
    "ZIBI": inflated(plain_binomial),
    "ZABI": adjusted(plain_binomial),
    "ZIBB": inflated(beta_binomial),
    "ZABB": adjusted(beta_binomial),
}
