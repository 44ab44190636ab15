"""Quantile regression beside R's quantreg and qgam.

Each answer is the log of a check loss or of a standard error, so the gaps are relative. R's methods
are left out at sizes where they take ten times as long as its best.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

import gamlss_py as gp

from .cases import dutch_boys
from .runner import Case

Answer = Callable[[], float]

_R_LOSS = """
suppressMessages(library(quantreg))
loss <- function(r, tau) log(sum(r * (rep(tau, each = nrow(r)) - (r < 0))))
"""
# R's first few small fits are slow while its heap grows, so they come before the timing.
_R_ARRAYS = f"""{_R_LOSS}
x <- unname(model.matrix(y ~ ., d)); y <- d$y
if (nrow(x) < 1e4) for (i in 1:30) suppressWarnings(rq.fit(x, y, 0.9, method = "pfn"))
"""
_NINE = 0.03, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.97


def simulated(rows: int) -> pd.DataFrame:
    """Return 7 numbers and 4 factors, for 15 coefficients, with heavy and uneven errors."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({f"x{j}": rng.normal(size=rows) for j in range(7)})
    y = data.sum(axis=1)
    for j, shares in enumerate([[0.5, 0.5], [0.92, 0.08], [0.5, 0.3, 0.2], [0.4, 0.3, 0.2, 0.1]]):
        codes = rng.choice(len(shares), rows, p=shares)
        data[f"g{j}"], y = np.array(list("abcd"))[codes], y + codes
    data["y"] = y + (1 + 0.25 * codes) * rng.standard_t(3, rows)
    return data.astype({f"g{j}": "category" for j in range(4)})


def _on_arrays(
    name: str, rows: int, job: Callable[..., Answer], peers: dict[str, str], tolerance: float
) -> Case:
    data = simulated(rows)
    dummies = pd.get_dummies(data.drop(columns="y"), drop_first=True).to_numpy(float)
    x, y = np.column_stack([np.ones(rows), dummies]), data["y"].to_numpy()
    return Case(name, data, lambda _: job(x, y), peers, tolerance, _R_ARRAYS)


def _solve(x: np.ndarray, y: np.ndarray, quantiles: Sequence[float] = (0.9,)) -> Answer:
    fit = gp.quantile.solve(x, y, quantiles)
    return lambda: np.log(fit.loss.sum())


def _r_loss(coefficients: str, quantiles: str = "0.9") -> str:
    return f"b <- {coefficients}; function() loss(y - x %*% b, {quantiles})"


def quantile_solver() -> Iterator[Case]:
    """The quantile 0.9, with 15 coefficients, on simulated rows."""
    for rows, methods in [(5_000, "br fn pfn"), (100_000, "fn pfn"), (1_000_000, "pfn")]:
        peers = {m: _r_loss(f"rq.fit(x, y, 0.9, method = '{m}')$coef") for m in methods.split()}
        yield _on_arrays("solve", rows, _solve, peers, 1e-9)

    def summarise(data: pd.DataFrame) -> float:
        fit = gp.quantreg("y ~ .", data, 0.9)
        fit.summary()
        return np.log(fit.loss.sum())

    peer = {"pfn": _r_loss("summary(rq(y ~ ., 0.9, d, method = 'pfn'))$coefficients[, 1]")}
    yield Case("quantreg and summary", simulated(100_000), summarise, peer, 1e-9, _R_ARRAYS)


def quantile_process() -> Iterator[Case]:
    """99 quantiles together."""
    fits = {
        "pfnb": "rq.fit.pfnb(x, y, 1:99 / 100)",
        "ppro": "rq(y ~ x - 1, 1:99 / 100, method = 'ppro')",
        "qfnb": "rq.fit.qfnb(x, y, 1:99 / 100)",
    }
    job = partial(_solve, quantiles=[k / 100 for k in range(1, 100)])
    for rows, methods in [(5_000, "pfnb ppro qfnb"), (100_000, "pfnb ppro")]:
        peers = {m: _r_loss(f"{fits[m]}$coefficients", "1:99 / 100") for m in methods.split()}
        yield _on_arrays("99 quantiles", rows, job, peers, 1e-9)


def quantile_bootstrap() -> Iterator[Case]:
    """A fit and 200 replicates. The answer is the mean log standard error."""

    def job(x: np.ndarray, y: np.ndarray) -> Answer:
        draws = gp.quantile.bootstrap(gp.quantile.solve(x, y, 0.9), replicates=200)
        return lambda: np.log(draws.covariance(0, 0).diagonal()).mean() / 2

    code = (
        "b <- boot.rq(x, y, 0.9, 200, '{}', coef = rq.fit(x, y, 0.9, method = 'pfn')$coef)$B; "
        "function() mean(log(apply(b, 2, sd)))"
    )
    for rows, methods in [(5_000, "pxy pwxy mcmb"), (100_000, "pxy pwxy")]:
        yield _on_arrays("bootstrap", rows, job, {m: code.format(m) for m in methods.split()}, 0.1)


def quantile_curves() -> Iterator[Case]:
    """Nine smooth centiles of BMI, with x the cube root of age, scored on every fifth row."""
    boys = dutch_boys().assign(held_out=lambda rows: (rows.index % 5 == 4).astype(int))
    old, new = boys[boys["held_out"] == 0], boys[boys["held_out"] == 1]

    def job(covariate: str, _: pd.DataFrame) -> Answer:
        fit = gp.quantreg(f"bmi ~ pb({covariate})", old, _NINE)
        residuals = new[["bmi"]].to_numpy() - fit.predict(new, extrapolate=True).to_numpy()
        return lambda: np.log(gp.quantile.check_loss(residuals, fit.quantiles).sum())

    setup = (
        f"{_R_LOSS}suppressMessages(library(qgam)); nine <- c{_NINE}; new <- d[d$held_out == 1, ]"
    )
    for covariate in ("age", "x"):
        code = (
            f"fit <- mqgam(bmi ~ s({covariate}, k = 20), d[d$held_out == 0, ], nine); function() "
            "loss(new$bmi - sapply(nine, function(q) qdo(fit, q, predict, newdata = new)), nine)"
        )
        yield Case(
            f"dbbmi, {covariate}", boys, partial(job, covariate), {"qgam": code}, 0.01, setup
        )


GROUPS = {
    group.__name__: group
    for group in (quantile_solver, quantile_process, quantile_bootstrap, quantile_curves)
}
