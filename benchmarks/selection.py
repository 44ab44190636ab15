"""Stepwise selection and the choice of a family, beside R's, on simulated children.

R's searches take minutes, so each is run once; see selection.R.
"""

import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

import gamlss_py as gp

from .runner import RSCRIPT, best_time

_FACTORS = "sex + smoking + tv + breastfed + meals + education"
_FAMILIES = "EXP GA IG IGAMMA LOGNO WEI WEI3 GG GB2 BCCG BCCGo BCT BCTo BCPE BCPEo"


def _stepwise(scope: str) -> Callable[[pd.DataFrame], float]:
    return lambda d: gp.stepwise(
        gp.gamlss("bmi ~ 1", d, "BCT"), scope, d, c=3, progress=False
    ).fit.gaic(3)


def _families(data: pd.DataFrame) -> float:
    formula = "bmi ~ sex + tv + meals + age + maternal_bmi + weight_gain"
    sigma = "sex + tv + breastfed + meals + maternal_bmi + weight_gain"
    table = gp.choose_family(formula, data, _FAMILIES.split(), c=3, progress=False, sigma=sigma)
    return table["gaic"].min()


JOBS = {
    "families": _families,
    "linear": _stepwise(f"{_FACTORS} + age + maternal_bmi + weight_gain"),
    "smooth": _stepwise(f"{_FACTORS} + pb(age) + pb(maternal_bmi) + pb(weight_gain)"),
}


def _in_r(job: str, data: pd.DataFrame) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(path := Path(folder, "data.csv"), index=False)
        script = Path(__file__).with_suffix(".R")
        output = subprocess.check_output([RSCRIPT, script, path, job], text=True)
    return json.loads(output.splitlines()[-1])


def selection() -> Iterator[dict[str, object]]:
    """chooseDist, and stepGAICAll.A without and with smooths. R needs about eight minutes."""
    data = gp.datasets.simulated_school_entry()
    for name, job in JOBS.items():
        job(data)  # Loads the kernels.
        seconds, gaic = best_time(lambda job=job: job(data))
        theirs = _in_r(name, data)
        yield {
            "job": name,
            "ours_s": seconds,
            "r_cpu_s": theirs["cpu"],
            "r_wall_s": theirs["wall"],
            "gaic_gap": gaic - theirs["gaic"],
            "times_faster": theirs["cpu"] / seconds if gaic <= theirs["gaic"] + 2 else float("nan"),
        }


GROUPS = {"selection": selection}
