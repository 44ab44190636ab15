"""Time quantile regression beside R's quantreg and qgam, on the same rows and one thread.

Run ``python -m benchmarks.quantile_speed [CASE ...]`` from the root of the repository. The smooth
cases need dbbmi, which GAMLSS_REFERENCE_DATA locates.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import gamlss_py as gp

NINE = np.array([0.03, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.97])


class Case(NamedTuple):
    """A task, the ways that R offers to do it, and how often each side is timed."""

    task: str
    rows: int
    methods: tuple[str, ...]
    repeats: int
    formula: str = "y ~ ."


# R's methods are left out at sizes where they take ten times as long as its best, or more.
CASES = {
    "solver-5k": Case("solver", 5_000, ("br", "fn", "pfn"), 51),
    "solver-100k": Case("solver", 100_000, ("fn", "pfn"), 15),
    "solver-1m": Case("solver", 1_000_000, ("pfn",), 5),
    "formula-100k": Case("formula", 100_000, ("pfn",), 9),
    "dense-5k": Case("dense", 5_000, ("pfnb", "qfnb", "ppro"), 5),
    "dense-100k": Case("dense", 100_000, ("pfnb", "ppro"), 1),
    "bootstrap-5k": Case("bootstrap", 5_000, ("pxy", "pwxy", "mcmb"), 5),
    "bootstrap-100k": Case("bootstrap", 100_000, ("pxy", "pwxy"), 1),
    "smooth-age": Case("smooth", 0, ("bmi ~ s(age, k = 20)",), 1, "bmi ~ pb(age)"),
    "smooth-root": Case("smooth", 0, ("bmi ~ s(root, k = 20)",), 1, "bmi ~ pb(root)"),
}


def simulated(rows: int, seed: int) -> pd.DataFrame:
    """Return 7 numbers and 4 factors, for 15 coefficients, with heavy and uneven errors."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({f"x{j}": rng.normal(size=rows) for j in range(7)})
    y = data.sum(axis=1)
    for j, shares in enumerate([[0.5, 0.5], [0.92, 0.08], [0.5, 0.3, 0.2], [0.4, 0.3, 0.2, 0.1]]):
        codes = rng.choice(len(shares), rows, p=shares)
        data[f"g{j}"], y = np.array(list("abcd"))[codes], y + codes
    data["y"] = y + (1 + 0.25 * codes) * rng.standard_t(3, rows)
    return data


def boys() -> pd.DataFrame:
    """Return dbbmi, with every fifth row held out."""
    data = pd.read_csv(Path(os.environ["GAMLSS_REFERENCE_DATA"], "data", "checks", "dbbmi.csv"))
    return data.assign(root=data["age"] ** (1 / 3), held_out=(data.index % 5 == 4).astype(int))


def ours(case: Case, data: pd.DataFrame) -> tuple[Callable[[], Any], Callable[[Any], Any]]:
    """Return what is timed, and how its answer is read afterwards."""
    if case.task == "smooth":
        old, new = data[data["held_out"] == 0], data[data["held_out"] == 1]

        def held_out_loss(fit: gp.QuantileFit) -> float:
            residuals = new[["bmi"]].to_numpy() - fit.predict(new, extrapolate=True).to_numpy()
            return gp.quantile.check_loss(residuals, NINE).sum()

        return lambda: gp.quantreg(case.formula, old, NINE), held_out_loss
    if case.task == "formula":
        factors = data.astype(dict.fromkeys(data.select_dtypes(exclude="number"), "category"))

        def fit_and_summarise() -> gp.QuantileFit:
            fit = gp.quantreg(case.formula, factors, 0.9)
            fit.summary()
            return fit

        return fit_and_summarise, lambda fit: fit.loss
    dummies = pd.get_dummies(data.drop(columns="y"), drop_first=True).to_numpy(float)
    x, y = np.column_stack([np.ones(len(data)), dummies]), data["y"].to_numpy()
    if case.task == "bootstrap":
        return (
            lambda: gp.quantile.bootstrap(gp.quantile.solve(x, y, 0.9), replicates=200),
            lambda draws: np.exp(np.log(draws.covariance(0, 0).diagonal()).mean() / 2),
        )
    quantiles = np.arange(1, 100) / 100 if case.task == "dense" else 0.9
    return lambda: gp.quantile.solve(x, y, quantiles), lambda fit: fit.loss


def in_r(case: Case, data: pd.DataFrame, rscript: str) -> dict[str, dict[str, Any]]:
    """Return the median seconds and the answer of each of R's methods."""
    script = Path(__file__).with_suffix(".R")
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(path := Path(folder, "data.csv"), index=False)
        command = [rscript, str(script), case.task, str(path), str(case.repeats), *case.methods]
        return json.loads(subprocess.check_output(command, env=one_thread))


def agrees(task: str, ratios: np.ndarray) -> bool:
    """Tell whether our answers, over R's, show that both sides did the same job."""
    if task == "bootstrap":
        return bool(np.abs(ratios - 1).max() < 0.15)
    if task == "smooth":
        return bool(ratios.max() <= 1.01)
    return bool(ratios.min() >= 1 - 1e-6 and ratios.max() <= 1 + 1e-9)


def report(name: str, rscript: str, seed: int) -> None:
    """Time one case, and print a line for each of R's methods."""
    case = CASES[name]
    data = boys() if case.task == "smooth" else simulated(case.rows, seed).round(6)
    run, answer = ours(case, data)
    times, result = [], run()
    for _ in range(max(case.repeats, 3)):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    seconds = np.median(times)
    for method, theirs in in_r(case, data, rscript).items():
        ratios = np.ravel(answer(result)) / np.ravel(theirs["answer"])
        verdict = f"{theirs['seconds'] / seconds:.1f}x" if agrees(case.task, ratios) else "DIFFERS"
        print(
            f"{name:15} ours {seconds:8.4f} s   R {theirs['seconds']:8.4f} s  {verdict:>7}   "
            f"answer / R's - 1: {ratios[np.abs(ratios - 1).argmax()] - 1:+.1e}   {method}"
        )


def main() -> None:
    """Run the cases named, or all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with threadpool_limits(1):
        for name in options.cases or CASES:
            report(name, options.rscript, options.seed)


if __name__ == "__main__":
    main()
