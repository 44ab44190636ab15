"""Growth references beside R's lms() and z.scores(), and against known curves."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import gamlss_py as gp
from gamlss_py.growth.screening import gross_errors

from .runner import best_time, in_r, outside

Row = dict[str, object]

_LIBRARY = "suppressMessages(library(gamlss)); pdf(NULL)"
_LMS = "capture.output(m <- lms(bmi, age, data = d, k = 3, {}))"
_CHILDREN = 1_000_000


def _beside(ours: tuple[float, float], theirs: tuple[float, float], agree: bool) -> Row:
    return {
        "ours_s": ours[0],
        "r_s": theirs[0],
        "ours": f"{ours[1]:.4f}",
        "r": f"{theirs[1]:.4f}",
        "times_faster": theirs[0] / ours[0] if agree else np.nan,
    }


def automatic() -> Iterator[Row]:
    """The whole search on 7,294 Dutch boys. The answer is GAIC(3), without the power."""
    boys = outside("dbbmi")

    def job() -> float:
        return gp.growth_reference(boys, "bmi", "age").models()["gaic"].item()

    job()  # Loads the kernels.
    ours = best_time(job)
    theirs = in_r(_LMS.format("trans.x = TRUE") + "; GAIC(m, k = 3)", boys, _LIBRARY)
    yield _beside(ours, theirs, ours[1] <= theirs[1] + 2)


def scoring() -> Iterator[Row]:
    """Z-scores from a saved BCTo reference, of resampled boys. The answer is the mean of |z|."""
    boys = outside("dbbmi")
    with tempfile.TemporaryDirectory() as folder:
        gp.growth_reference(boys, "bmi", "age", family="BCTo", power=0.4).save(f"{folder}/r.json")
        reference = gp.load(f"{folder}/r.json")
    for verb in (reference.zscores, reference.score):
        seconds, _ = best_time(lambda verb=verb: len(verb({"age": 10.5, "bmi": 17.0})))
        yield {"job": f"{verb.__name__}, one child", "ours_s": seconds}
    # Both sides repeat the rows, and move each age a little so that no two are equal.
    many = boys.iloc[np.arange(_CHILDREN) % len(boys)].reset_index(drop=True)
    many["age"] += (10 - many["age"]) * np.arange(_CHILDREN) * 1e-12
    fit = _LMS.format("families = 'BCTo', fix.power = 0.4, trans.x = TRUE")
    setup = (
        f"{_LIBRARY}; {fit}; "
        f"i <- seq_len({_CHILDREN}) - 1; y <- d$bmi[i %% nrow(d) + 1]; "
        "x <- d$age[i %% nrow(d) + 1]; x <- x + (10 - x) * i * 1e-12"
    )
    ours = best_time(lambda: reference.zscores(many).abs().mean())
    theirs = in_r("mean(abs(z.scores(m, y, x)))", boys, setup)
    agree = abs(ours[1] - theirs[1]) < 0.002
    yield {"job": f"zscores, {_CHILDREN:,} rows", **_beside(ours, theirs, agree)}


def recovery() -> Iterator[Row]:
    """Mean and greatest error in percent, in samples of 10,000 from WHO's BMI for ages 0 to 5."""
    path = Path(os.environ["GAMLSS_REFERENCE_DATA"], "data", "checks", "who", "bmianthro.txt")
    who, days = gp.read_lms(path, "lms"), np.arange(1827)
    for seed, sex in enumerate(["male", "female"] * 5):
        rng, table = np.random.default_rng(seed), who.parameters(days).query(f"sex == '{sex}'")
        drawn = table.sample(10_000, replace=True, random_state=rng)
        z = rng.normal(size=len(drawn))
        drawn["bmi"] = drawn["M"] * (1 + drawn["L"] * drawn["S"] * z) ** (1 / drawn["L"])
        fitted = gp.growth_reference(drawn, "bmi", "age")
        found = fitted.centiles(table, [3, 50, 97], extrapolate=True)
        errors = 100 * (found / who.centiles(table, [3, 50, 97]) - 1).abs()
        yield {
            "sex": sex,
            "family": fitted.fits["all"].family.name,
            **errors.mean(),
            "greatest": errors.max().max(),
            "after_day_30": errors[30:].max().max(),
            "peak_days_off": found["P50"].argmax() - table["M"].argmax(),
        }


def screen() -> Iterator[Row]:
    """NHANES children, of whom 2% get a slipped decimal point: 50 samples of each size."""
    kids, rng = gp.datasets.nhanes_children(), np.random.default_rng(0)
    for column in ("bmi", "weight_kg", "height_cm"):
        for size in (50, 200, 2000):
            caught = real = 0
            for _ in range(50):
                rows, spoilt = kids.sample(size, random_state=rng), size // 50
                y = rows[column].to_numpy().copy()
                y[:spoilt] *= rng.choice([0.1, 10], spoilt)
                errors = gross_errors(y, rows["age"].to_numpy())
                caught, real = caught + errors[:spoilt].sum(), real + errors[spoilt:].sum()
            yield {"column": column, "rows": size, "slips": size, "caught": caught, "real": real}


GROUPS = {
    "growth-search": automatic,
    "growth-scoring": scoring,
    "growth-recovery": recovery,
    "growth-screen": screen,
}
