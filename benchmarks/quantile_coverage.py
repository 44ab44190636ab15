"""Simulate the coverage of quantile regression's 95% intervals, by source of errors.

Run ``python -m benchmarks.quantile_coverage`` from the root of the repository.
"""

import argparse
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

import gamlss_py as gp

QUANTILES = np.array([0.5, 0.9, 0.97])

# The error's distribution; its scale's intercept and slopes in x, sex and the rare category; and
# the number of further covariates that have no effect.
LINEAR = {
    "gamma": (stats.gamma(2), [1, 2, 0.3, 0.8], 0),
    "narrow-group": (stats.lognorm(0.7), [1, 4, 0, -0.8], 0),
    "15-coefficients": (stats.lognorm(0.7), [1, 2, 0.3, 0.8], 11),
}


def _skewed_wave(x: np.ndarray, share: np.ndarray) -> np.ndarray:
    shape = 1 + 8 * x**2
    return 2 * np.sin(6 * x) + (0.3 + x) * (stats.gamma.ppf(share, shape) - shape) / np.sqrt(shape)


SMOOTH: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "changing-skew": _skewed_wave,
    "waving-spread": lambda x, share: (1.5 + np.sin(8 * x)) * stats.gamma.ppf(share, 1.5),
}


def linear(name: str, rows: int, methods: list[str], rng: np.random.Generator) -> pd.DataFrame:
    """Fit one sample; tell for each method, quantile and term whether the interval covers."""
    errors, scale, extra = LINEAR[name]
    data = pd.DataFrame(
        {"x": rng.random(rows), "sex": rng.random(rows) < 0.5, "rare": rng.random(rows) < 0.08}
        | {
            f"z{j}": rng.random(rows) < 0.25 if j % 2 else rng.normal(size=rows)
            for j in range(extra)
        }
    ).astype(float)
    slopes = np.pad(scale, (0, extra))
    data["y"] = (slopes[0] + data @ slopes[1:]) * errors.rvs(rows, random_state=rng)
    fit, truth = gp.quantreg("y ~ .", data, QUANTILES), np.outer(errors.ppf(QUANTILES), slopes)
    tables = [fit.coefficients(se=se).assign(se=se, truth=truth.ravel()) for se in methods]
    return pd.concat(tables)


def smooth(name: str, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Fit one sample, and return pointwise bands at 40 places with the truth."""
    x, shares = rng.random((2, rows))
    fit = gp.quantreg("y ~ pb(x)", {"x": x, "y": SMOOTH[name](x, shares)}, QUANTILES)
    grid = np.linspace(0.02, 0.98, 40)
    bands = fit.centile_intervals({"x": grid}, extrapolate=True)
    truth = SMOOTH[name](grid[:, None], QUANTILES).ravel()
    return bands.assign(se="band", quantile=bands["centile"] / 100, term=bands["row"], truth=truth)


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """Return the coverage in percent, and the median width over that of an ideal interval."""
    results = results.assign(
        covers=100.0 * results["truth"].between(results["lower"], results["upper"]),
        width=results["upper"] - results["lower"],
    )
    by_term = results.groupby(["se", "quantile", "term"], sort=False)
    covers, widths = by_term["covers"].mean(), by_term["width"].median() / by_term["estimate"].std()
    table = covers.groupby(["se", "quantile"], sort=False).agg(["mean", "min"])
    if "rare" in set(results["term"]):
        table["rare"] = covers.xs("rare", level="term")
    return table.assign(width=widths.groupby(["se", "quantile"]).mean() / 3.92).round(2)


def main() -> None:
    """Run the simulation."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", metavar="DESIGN", help=", ".join([*LINEAR, *SMOOTH]))
    parser.add_argument("--se", default="band,nid,ker,iid", help="also boot, pairs and rank")
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2024)
    options = parser.parse_args()
    for name in options.designs or [*LINEAR, *SMOOTH]:
        rng, rows, methods = (
            np.random.default_rng(options.seed),
            options.rows,
            options.se.split(","),
        )
        with warnings.catch_warnings(action="ignore", category=gp.FitWarning):
            results = [
                smooth(name, rows, rng) if name in SMOOTH else linear(name, rows, methods, rng)
                for _ in range(options.samples)
            ]
        print(f"{name}, {rows:,} rows\n{summarise(pd.concat(results, ignore_index=True))}\n")


if __name__ == "__main__":
    main()
