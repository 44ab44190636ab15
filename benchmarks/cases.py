"""The jobs that are timed beside R, in groups."""

import io
import subprocess
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

import gamlss_py as gp
from tests.distributions.examples import EXAMPLES

from .runner import RSCRIPT, Case, outside
from .simulate import regression


def deviance_of(formula: str, family: str, **options: str) -> Callable[[pd.DataFrame], float]:
    """Return a function that fits a model, and gives its deviance if it converges."""

    def fit(data: pd.DataFrame) -> float:
        result = gp.gamlss(formula, data, family, **options)
        return result.deviance if result.converged else np.nan

    return fit


def r_gamlss(formula: str, family: str, more: str = "", **others: str) -> str:
    """Return R code for the deviance of the same model."""
    parts = "".join(f", {name}.formula = ~ {terms}" for name, terms in others.items())
    return f"deviance(gamlss({formula}{parts}, family = {family}, data = d, trace = FALSE{more}))"


def dutch_boys() -> pd.DataFrame:
    """Return the BMI of 7,294 Dutch boys, with x the cube root of age."""
    return outside("dbbmi").assign(x=lambda boys: boys["age"] ** (1 / 3))


def curves(family: str) -> dict[str, str]:
    """Return a smooth of x for each parameter beyond the first."""
    return dict.fromkeys(gp.distributions.family(family).parameter_names[1:], "pb(x)")


def growth() -> Iterator[Case]:
    """Centile curves with a smooth in every parameter."""
    for family in ("BCT", "BCPE", "BCCG"):
        model = "bmi ~ pb(x)", family
        peer = {"gamlss": r_gamlss(*model, **curves(family))}
        # R's BCCG fit has two degrees of freedom fewer, and so a deviance 7 higher.
        yield Case(f"dbbmi {family}", dutch_boys(), deviance_of(*model, **curves(family)), peer, 8)


def counts() -> Iterator[Case]:
    """Zero-inflated and hurdle models of physician visits."""
    formula = "visits ~ hospital + health + chronic + gender + school + insurance"
    zeros = "hospital + chronic + insurance + school + gender"
    for family, function in (("ZINBI", "zeroinfl"), ("ZANBI", "hurdle")):
        code = f"-2 * as.numeric(logLik({function}({formula} | {zeros}, d, dist = 'negbin')))"
        yield Case(
            f"nmes1988 {family}",
            outside("nmes1988"),
            deviance_of(formula, family, nu=zeros),
            {"pscl": code},
        )


def families() -> Iterator[Case]:
    """Every family, with x in its first two parameters, on simulated rows."""
    for name, examples in EXAMPLES.items():
        simulated = regression(name, examples[0], 5000, np.random.default_rng(7))
        sigma = {k: terms for k, terms in simulated.options.items() if k != "trials"}
        response = "cbind(y, trials - y)" if "trials" in simulated.options else "y"
        # R's 20 cycles are too few for the four-parameter families to converge.
        peer = {"gamlss": r_gamlss(f"{response} ~ x", name, ", n.cyc = 500", **sigma)}
        yield Case(name, simulated.data, deviance_of("y ~ x", name, **simulated.options), peer, 0.5)


def smoothers() -> Iterator[Case]:
    """Gamma location-scale models of rents in Munich, from R's gamlss.data."""
    text = subprocess.check_output([RSCRIPT, "-e", "write.csv(gamlss.data::rent)"], text=True)
    rent = pd.read_csv(io.StringIO(text))[["R", "Fl", "A"]]

    def mgcv(mu: str, sigma: str) -> dict[str, str]:
        model = f"list(R ~ {mu}, ~ {sigma}), data = d, family = gammals()"
        return {
            f"mgcv {optimiser}": f"-2 * as.numeric(logLik(gam({model}, optimizer = '{optimiser}')))"
            for optimiser in ("outer", "efs")
        }

    two, theirs = "pb(Fl) + pb(A)", "s(Fl, bs = 'ps', k = 23) + s(A, bs = 'ps', k = 23)"
    peers = {"gamlss": r_gamlss(f"R ~ {two}", "GA", sigma=two), **mgcv(theirs, theirs)}
    yield Case("rent, two smooths each", rent, deviance_of(f"R ~ {two}", "GA", sigma=two), peers, 8)
    surface = "te(Fl, A, bs = 'ps', k = 7, np = FALSE)"
    ours = deviance_of("R ~ te(Fl, A)", "GA", sigma="te(Fl, A)")
    yield Case("rent, a tensor product each", rent, ours, mgcv(surface, surface), 8)


GROUPS = {group.__name__: group for group in (growth, counts, families, smoothers)}
