"""Timings that are not of one fit beside another: whole processes, large data, and resampling."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import gamlss_py as gp

from .cases import curves, dutch_boys, growth
from .runner import RSCRIPT, best_time, in_r

Row = dict[str, object]

_OUR_SCRIPT = """
import sys, pandas, gamlss_py
boys = pandas.read_csv(sys.argv[1])
fit = gamlss_py.gamlss("bmi ~ pb(x)", boys, "BCT", sigma="pb(x)", nu="pb(x)", tau="pb(x)")
print(fit.deviance)
"""
_LARGE_SCRIPT = """
import os, resource, sys
if sys.argv[2] == "1":
    os.sched_setaffinity(0, [0])
import pandas
from benchmarks.scaling import best_time, curves, gp
boys = pandas.read_feather(sys.argv[1])
gp.gamlss("bmi ~ pb(x)", boys[:3000], "BCT")
before = int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize() / 2**20
seconds, _ = best_time(lambda: gp.gamlss("bmi ~ pb(x)", boys, "BCT", **curves("BCT")).deviance)
peak = [line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")]
print(seconds, int(peak[0]) / 1024, before)
"""


def _process(command: Sequence[object], **environment: str) -> tuple[float, list[float]]:
    start = time.perf_counter()
    output = subprocess.check_output(list(map(str, command)), env={**os.environ, **environment})
    return time.perf_counter() - start, [float(word) for word in output.split()]


def processes() -> Iterator[Row]:
    """The dbbmi BCT fit as a whole process, with an empty and then a filled kernel cache."""
    case = next(growth())
    with tempfile.TemporaryDirectory() as folder:
        case.data.to_csv(path := Path(folder, "boys.csv"), index=False)
        code = f"suppressMessages(library(gamlss)); d <- read.csv('{path}')"
        code += f"; cat({case.peers['gamlss']})"
        theirs, (their_deviance,) = _process([RSCRIPT, "-e", code])
        for cache in ("empty", "filled"):
            ours, (deviance,) = _process(
                [sys.executable, "-c", _OUR_SCRIPT, path], GAMLSS_CACHE_DIR=folder
            )
            gap = deviance - their_deviance
            yield {
                "cache": cache,
                "ours_s": ours,
                "Rscript_s": theirs,
                "deviance_gap": gap,
                "times_faster": theirs / ours,
            }


def simulated_boys(rows: int) -> pd.DataFrame:
    """Draw unrepeated ages, and a BMI from the BCT fit to the Dutch boys."""
    boys, rng = dutch_boys(), np.random.default_rng(rows)
    fit = gp.gamlss("bmi ~ pb(x)", boys, "BCT", **curves("BCT"))
    new = pd.DataFrame({"x": rng.uniform(boys["age"].min(), boys["age"].max(), rows) ** (1 / 3)})
    return new.assign(bmi=fit.distribution(new).rvs(random_state=rng))


def large() -> Iterator[Row]:
    """The same model on simulated rows, with the memory of the whole process (on Linux)."""
    with tempfile.TemporaryDirectory() as folder:
        for rows, cores in ((10**5, "all"), (10**6, "all"), (10**6, "1"), (10**7, "all")):
            simulated_boys(rows).to_feather(path := Path(folder, "boys.feather"))
            _, (seconds, peak, before) = _process(
                [sys.executable, "-c", _LARGE_SCRIPT, path, cores]
            )
            yield {
                "rows": f"{rows:,}",
                "cores": cores,
                "ours_s": seconds,
                "peak_MB": peak,
                "of_which_fit_MB": peak - before,
            }


def start_up() -> Iterator[Row]:
    """Whole processes, the best of five."""
    small = "import gamlss_py as gp; gp.gamlss('bmi ~ age', gp.datasets.nhanes_children(), '{}')"
    for name, ours, peer in (
        ("import gamlss_py", "import gamlss_py", "pandas"),
        ("the first use of gp.gamlss", "from gamlss_py import gamlss", "pandas"),
        ("gamlss-py --help", "from gamlss_py.cli import main; main(['--help'])", "pandas"),
        ("a first-ever GA fit", small.format("GA"), "jax"),
        ("a first-ever BCT fit", small.format("BCT"), "jax"),
    ):
        mine, theirs = (min(map(_fresh_process, [code] * 5)) for code in (ours, f"import {peer}"))
        yield {
            "job": name,
            "ours_s": mine,
            "peer": f"import {peer}",
            "peer_s": theirs,
            "times_as_long": mine / theirs,
        }


def _fresh_process(code: str) -> float:
    with tempfile.TemporaryDirectory() as cache:
        start, environment = time.perf_counter(), {**os.environ, "GAMLSS_CACHE_DIR": cache}
        subprocess.check_output([sys.executable, "-c", code], env=environment)
        return time.perf_counter() - start


def levels() -> Iterator[Row]:
    """A model of 100,000 simulated rows, without and with a random effect of 5,000 levels."""
    rng = np.random.default_rng(0)
    x, site = rng.uniform(size=100_000), rng.integers(5000, size=100_000)
    mu = np.exp(np.sin(5 * x) + rng.normal(0, 0.2, 5000)[site])
    for family, shape in (("NO", {}), ("GA", {}), ("BCTo", {"nu": 0.5, "tau": 8})):
        y = gp.distributions.family(family)(mu=mu, sigma=0.2 + 0.1 * x, **shape).rvs(
            random_state=rng
        )
        data = pd.DataFrame({"x": x, "site": site, "y": y})
        plain, mixed = (
            best_time(
                lambda f=formula, d=data, n=family: gp.gamlss(f, d, n, sigma="pb(x)").deviance
            )[0]
            for formula in ("y ~ pb(x)", "y ~ pb(x) + re(site)")
        )
        yield {"family": family, "without_s": plain, "with_s": mixed, "ratio": mixed / plain}


def bootstrap() -> Iterator[Row]:
    """200 refits of the dbbmi BCT model, beside one fit in R."""
    case = next(growth())
    fit = gp.gamlss("bmi ~ pb(x)", case.data, "BCT", **curves("BCT"))
    theirs, _ = in_r(case.peers["gamlss"], case.data)
    for jobs in (1, -1):
        seconds, failed = best_time(
            lambda n=jobs: gp.bootstrap(fit, replicates=200, n_jobs=n).failed
        )
        yield {"n_jobs": jobs, "ours_200_s": seconds, "failed": failed, "gamlss_one_s": theirs}


GROUPS = {group.__name__: group for group in (processes, start_up, large, levels, bootstrap)}
