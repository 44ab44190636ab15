"""A fit from Parquet through Dask, against the fit in memory: ``python -m benchmarks.partitioned``.

The four-smooth BCT model is fitted to simulated rows by two workers capped at 2 GB each, and then
again while one of them is killed. GAMLSS_REFERENCE_DATA names the folder of outside data.
"""

import argparse
import tempfile
import threading
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster

import gamlss_py as gp
from gamlss_py.results.gamlss_fit import GamlssFit

from .cases import curves
from .scaling import Row, simulated_boys

_ROWS_A_FILE = 500_000
_CENTILES = [0.4, 3, 10, 50, 90, 97, 99.6]


def _timed_fit(data: object) -> tuple[GamlssFit, float]:
    start = time.perf_counter()
    fit = gp.gamlss("bmi ~ pb(x)", data, "BCT", **curves("BCT"))
    return fit, time.perf_counter() - start


def _in_memory(rows: int, folder: str) -> tuple[pd.DataFrame, pd.DataFrame, Row]:
    """Write the rows as Parquet; return a grid, the centiles on it, and the fit's figures."""
    boys = simulated_boys(rows)
    for start in range(0, rows, _ROWS_A_FILE):
        boys[start : start + _ROWS_A_FILE].to_parquet(Path(folder, f"{start:012}.parquet"))
    fit, seconds = _timed_fit(boys)
    grid = fit.grid("x", points=1000)
    return grid, fit.centiles(grid, _CENTILES), _figures("in memory", fit, seconds)


def _figures(name: str, fit: GamlssFit, seconds: float) -> Row:
    counts = {"converged": fit.converged, "rows": fit.nobs, "passes": fit.estimate.passes}
    return {"fit": name, **counts, "edf": round(fit.edf, 4), "seconds": round(seconds, 1)}


def _peak_megabytes() -> float:
    """Return this process's own peak. On Linux, getrusage would start from its parent's."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def _on_cluster(client: Client, folder: str, kill_after: float | None) -> tuple[GamlssFit, Row]:
    workers = [nanny.pid for nanny in client.cluster.workers.values()]
    killer = threading.Timer(kill_after or 0, psutil.Process(workers[0]).kill)
    if kill_after:
        killer.start()
    fit, seconds = _timed_fit(dd.read_parquet(folder))
    killer.cancel()
    row = _figures("Dask, a worker killed" if kill_after else "Dask", fit, seconds)
    row["workers_lost"] = sum(not psutil.pid_exists(pid) for pid in workers)
    row["worker_peak_MB"] = round(max(client.run(_peak_megabytes).values()))
    return fit, row


def _two_workers() -> LocalCluster:
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit="2GB",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


def main() -> None:
    """Print each fit's figures, with the largest relative gap between the centiles."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    with tempfile.TemporaryDirectory() as folder:
        grid, expected, row = _in_memory(parser.parse_args().rows, folder)
        print(row, flush=True)
        kill_after = None
        with _two_workers() as local, Client(local) as client:
            for _ in range(2):
                fit, row = _on_cluster(client, folder, kill_after)
                gaps = np.abs(fit.centiles(grid, _CENTILES) / expected - 1).to_numpy()
                print({**row, "centile_gap": float(f"{gaps.max():.2g}")}, flush=True)
                kill_after = row["seconds"] / 2


if __name__ == "__main__":
    main()
