"""Simulate how often nominal 95% intervals cover the truth.

Run ``python -m benchmarks.coverage`` from the root of the repository.
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd

import gamlss_py as gp

Covered = dict[str, float]


def _covers(table: pd.DataFrame, truth: float | np.ndarray) -> pd.Series:
    return (table["lower"] <= truth) & (truth <= table["upper"])


def line_beside_smooth(rng: np.random.Generator, rows: int, noise: float) -> Covered:
    """Cover the slope of z, which follows the same wave in x as the smooth does."""
    x = rng.uniform(size=rows)
    wave = np.sin(2 * np.pi * x)
    z = rng.normal(wave, 0.3)
    fit = gp.gamlss("y ~ z + pb(x)", {"x": x, "z": z, "y": rng.normal(z + wave, noise)})
    return {f"z beside pb(x), n = {rows}, noise SD {noise}": _covers(fit.coefficients(), 1)[1]}


def intercept_beside_groups(rng: np.random.Generator, groups: int, size: int) -> Covered:
    """Cover the intercept and sigma, where the groups and the noise both have an SD of 1."""
    group = np.repeat(np.arange(groups), size)
    fit = gp.gamlss(
        "y ~ re(group)", {"group": group, "y": rng.normal(rng.normal(size=groups)[group])}
    )
    mu, sigma = _covers(fit.coefficients(), 0)
    setting = f"beside re(group), {groups} groups of {size}"
    return {f"intercept {setting}": mu, f"sigma {setting}": sigma}


def _bmi(age: np.ndarray) -> gp.distributions.Distribution:
    """Return a BCT much like children's BMI, with its dip at about five years."""
    median = 14.3 + 4 * np.exp(-age / 2.5) + 8 / (1 + np.exp(-(age - 13) / 3))
    sigma = 0.08 + 0.06 / (1 + np.exp(-(age - 7) / 1.8))
    return gp.distributions.family("BCT")(mu=median, sigma=sigma, nu=-0.8 - np.sin(age / 7), tau=10)


def growth_curve(rng: np.random.Generator, rows: int) -> Covered:
    """Cover P3 and P97 at 50 ages: at each by itself, and at all of them together."""
    age, grid = rng.uniform(2, 19, rows), {"age": np.linspace(2.2, 18.8, 50)}
    data = {"age": age, "bmi": _bmi(age).rvs(random_state=rng)}
    fit = gp.gamlss("bmi ~ pb(age)", data, "BCT", sigma="pb(age)", nu="pb(age)")
    covered = {}
    for centile in (3, 97):
        truth = _bmi(grid["age"]).ppf(centile / 100)
        single, band = (
            fit.centile_intervals(grid, [centile], simultaneous=s, extrapolate=True)
            for s in (False, True)
        )
        covered[f"P{centile} averaged over age, n = {rows}"] = _covers(single, truth).mean()
        covered[f"P{centile} simultaneous band, n = {rows}"] = _covers(band, truth).all()
    return covered


SETTINGS = (
    partial(line_beside_smooth, rows=500, noise=0.5),
    partial(line_beside_smooth, rows=300, noise=1.0),
    partial(intercept_beside_groups, groups=10, size=20),
    partial(intercept_beside_groups, groups=200, size=3),
    partial(growth_curve, rows=1000),
    partial(growth_curve, rows=5000),
)


def main() -> None:
    """Run the simulation."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=1000)
    replicates = parser.parse_args().replicates
    warnings.simplefilter("ignore", gp.FitWarning)
    warnings.simplefilter("error", gp.ConvergenceWarning)
    for number, setting in enumerate(SETTINGS):
        results = [setting(np.random.default_rng([number, seed])) for seed in range(replicates)]
        for name, share in pd.DataFrame(results).mean().items():
            print(f"{share:6.1%}  {name}", flush=True)


if __name__ == "__main__":
    main()
