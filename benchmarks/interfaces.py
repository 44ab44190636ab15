"""Ordinary fits beside their fastest peers, and every verb, at three sizes."""

import io
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

import gamlss_py as gp

from .cases import deviance_of, r_gamlss
from .runner import Case, best_time

SIZES = (500, 10_000, 1_000_000)
# The slow peers would take many minutes on more rows.
_MOST_FOR_SLOW_PEERS = 10_000


def simulated(rows: int) -> pd.DataFrame:
    """Return two numbers, a factor, and responses of several kinds that depend on them."""
    rng = np.random.default_rng(rows)
    x, z, g = rng.uniform(size=rows), rng.normal(size=rows), rng.integers(4, size=rows)
    mean, wave = np.exp(0.5 + x + 0.2 * z + 0.1 * g), 16 + 2 * np.sin(5 * x) + 0.1 * g
    counts = rng.negative_binomial(2, 2 / (2 + mean))
    bmi = gp.distributions.family("BCT")(mu=wave, sigma=0.08 + 0.05 * x, nu=-1, tau=9)
    responses = {
        "bmi": bmi.rvs(random_state=rng),
        "count": counts,
        "inflated": counts * (rng.uniform(size=rows) > 0.3),
        "yes": (counts > 2) * 1,
    }
    return pd.DataFrame({"x": x, "z": z, "g": np.array(list("abcd"))[g], **responses})


def _r(call: str) -> str:
    return f"-2 * as.numeric(logLik({call}))"


def _statsmodels(model: Callable[..., object], formula: str) -> Callable[[pd.DataFrame], float]:
    return lambda data: -2 * model(formula, data).fit(disp=False).llf


def fits() -> Iterator[Case]:
    """GAMLSS fits of simulated rows, with y ~ x + z + g unless they are smooth."""
    for rows in SIZES:
        data, slow = simulated(rows), rows <= _MOST_FOR_SLOW_PEERS
        for family, y, model, call in (
            ("NO", "bmi", smf.ols, "lm({}, d)"),
            ("BI", "yes", smf.logit, "glm({}, binomial, d)"),
            ("PO", "count", smf.poisson, "glm({}, poisson, d)"),
            ("NBI", "count", smf.negativebinomial, None),
        ):
            formula = f"{y} ~ x + z + g"
            theirs = _r(call.format(formula)) if call else r_gamlss(formula, family)
            peers = {"statsmodels": _statsmodels(model, formula), "R": theirs}
            yield Case(family, data, deviance_of(formula, family), peers)
        if slow:
            formula = "inflated ~ x + z + g"
            peer = {"pscl": _r(f"zeroinfl({formula} | 1, d, dist = 'negbin')")}
            yield Case("ZINBI", data, deviance_of(formula, "ZINBI"), peer)
            smooth, curves = "bmi ~ pb(x) + g", {"sigma": "pb(x)", "nu": "pb(x)"}
            peer = {"gamlss": r_gamlss(smooth, "BCT", **curves)}
            yield Case("BCT, smooth", data, deviance_of(smooth, "BCT", **curves), peer, 4)


def _jobs(data: pd.DataFrame, folder: Path) -> dict[str, Callable[[], object]]:
    curves = {"sigma": "pb(x)", "nu": "pb(x)"}
    fit, counts = (
        gp.gamlss("bmi ~ pb(x) + g", data, "BCT", **curves),
        gp.gamlss("count ~ x + g", data, "NBI"),
    )
    plain, poisson = gp.lm("bmi ~ x + g", data, "log"), gp.glm("count ~ x + g", data, "poisson")
    reference, grid = gp.growth_reference(data[:10_000], "bmi", "x"), fit.grid("x")
    fit.save(path := folder / "model.json")
    return {
        "gamlss, smooth BCT": lambda: gp.gamlss("bmi ~ pb(x) + g", data, "BCT", **curves),
        "lm, Box-Cox": lambda: gp.lm("bmi ~ x + z + g", data, "boxcox"),
        "glm, gamma": lambda: gp.glm("bmi ~ x + z + g", data, "gamma"),
        "quantreg and summary": lambda: gp.quantreg("bmi ~ x + z + g", data, 0.9).summary(),
        "quantreg, smooth": lambda: gp.quantreg("bmi ~ pb(x)", data, 0.9),
        "growth_reference": lambda: gp.growth_reference(data, "bmi", "x"),
        "summary": fit.summary,
        "predict": lambda: fit.predict(data),
        "centiles, 3": lambda: fit.centiles(data, [3, 50, 97]),
        "centiles of counts, 3": lambda: counts.centiles(data, [3, 50, 97]),
        "zscores": lambda: fit.zscores(data),
        "zscores of a reference": lambda: reference.zscores(data),
        "centile_intervals, every row": lambda: fit.centile_intervals(data, [97]),
        "a simultaneous band": lambda: fit.centile_intervals(grid, [97], simultaneous=True),
        "profile_intervals, one": lambda: counts.profile_intervals("x"),
        "q_statistics": fit.q_statistics,
        "plot_centiles": lambda: fit.plot_centiles().savefig(io.BytesIO()),
        "plot_worms": lambda: fit.plot_worms("x").savefig(io.BytesIO()),
        "compare": lambda: gp.compare({"BCT": fit, "log": plain}),
        "cross_validate, 5 folds": lambda: gp.cross_validate({"NB": counts, "PO": poisson}, 5),
        "stepwise, NBI": lambda: gp.stepwise(counts, "x + z + g", data),
        "bootstrap, 20 of NBI": lambda: gp.bootstrap(counts, replicates=20),
        "save and load": lambda: (fit.save(path), gp.load(path)),
    }


def verbs() -> Iterator[dict[str, object]]:
    """Seconds for each verb on the same simulated rows. They have no peer here."""
    seconds: dict[str, dict[str, object]] = {}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for rows in SIZES:
            for name, job in _jobs(simulated(rows), Path(folder)).items():
                taken, _ = best_time(lambda job=job: (job(), 0.0)[1])
                seconds.setdefault(name, {"verb": name})[f"{rows:,} rows"] = taken
    yield from seconds.values()


COMPARED = {"fits": fits}
GROUPS = {"verbs": verbs}
