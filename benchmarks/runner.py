"""Time us and R on the same rows in the same run, and check that the answers agree."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pandas as pd

RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
_TIMER = Path(__file__).with_name("timer.R")

# Each side gets its best of several runs, unless a single one is slow. timer.R does the same.
_RUNS, _ENOUGH_SECONDS = 5, 2.0


@dataclass(frozen=True)
class Case:
    """One job, as we do it and as each peer does.

    Attributes
    ----------
    ours
        Takes the data, and returns a deviance.
    peers
        By name, R code that does the same with a data frame ``d``, or a Python function.
    tolerance
        How far the deviances may differ. Smooths leave room, since their criteria differ.
    setup
        R code that runs first, and is not timed. Nor is a function that either side returns in
        place of its answer.
    """

    name: str
    data: pd.DataFrame
    ours: Callable[[pd.DataFrame], float | Callable[[], float]]
    peers: Mapping[str, str | Callable[[pd.DataFrame], float]] = field(default_factory=dict)
    tolerance: float = 0.1
    setup: str = ""


def outside(name: str) -> pd.DataFrame:
    """Read a data set from the folder that GAMLSS_REFERENCE_DATA names."""
    return pd.read_csv(Path(os.environ["GAMLSS_REFERENCE_DATA"], "data", "checks", f"{name}.csv"))


def best_time(job: Callable[[], float | Callable[[], float]]) -> tuple[float, float]:
    """Return the least time that a job takes, and its answer."""
    times: list[float] = []
    while len(times) < _RUNS and sum(times) < _ENOUGH_SECONDS:
        start = time.perf_counter()
        answer = job()
        times.append(time.perf_counter() - start)
    return min(times), answer() if callable(answer) else answer


def in_r(code: str, data: pd.DataFrame, setup: str = "") -> tuple[float, float]:
    """Return the least time that R code takes, and its answer, which is NaN if it fails."""
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(path := Path(folder, "data.csv"), index=False, float_format="%.17g")
        output = subprocess.check_output([RSCRIPT, _TIMER, path, code, setup], text=True)
    result = json.loads(output.splitlines()[-1])
    return result["seconds"], float("nan" if result["answer"] is None else result["answer"])


def compare(case: Case) -> list[dict[str, object]]:
    """Return a row of results for each peer. There is a ratio only where the answers agree."""
    case.ours(case.data)  # Loads the kernel.
    seconds, answer = best_time(lambda: case.ours(case.data))
    rows = []
    for peer, code in case.peers.items():
        if isinstance(code, str):
            their_seconds, theirs = in_r(code, case.data, case.setup)
        else:
            their_seconds, theirs = best_time(partial(code, case.data))
        agree = abs(answer - theirs) <= case.tolerance
        rows.append(
            {
                "job": case.name,
                "rows": len(case.data),
                "ours_s": seconds,
                "peer": peer,
                "peer_s": their_seconds,
                "deviance_gap": answer - theirs,
                "times_faster": their_seconds / seconds if agree else float("nan"),
            }
        )
    return rows
