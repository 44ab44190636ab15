"""Write a saved sample of each kind, with what it predicts: ``python write_samples.py FOLDER``.

Run it once for each new version of the format. The folders of older versions never change.
"""

import json
import sys
from pathlib import Path

import gamlss_py as gp

NEW = {
    "age": [4.2, 15.0],
    "agemos": [50.4, 180.0],
    "sex": ["Female", "Male"],
    "height_cm": [104.0, 170.0],
    "household_size": [3, 5],
    "bmi": [18.1, 31.0],
}


def answers(model):
    found = {"centiles": model.centiles(NEW, [10, 90]).to_numpy().tolist()}
    if not isinstance(model, gp.QuantileFit):
        found["z"] = model.zscores(NEW).tolist()
    if not isinstance(model, gp.LmsReference):
        found["upper"] = model.centile_intervals(NEW, [90])["upper"].tolist()
    return found


def samples():
    kids = gp.datasets.nhanes_children()
    smooths = "pb(age, inter=4) + cs(height_cm, inter=4, df=1) + re(household_size)"
    learnt = "poly(age, 2) + scale(height_cm):sex + ns(household_size, df=2)"
    return {
        "gamlss": gp.gamlss(f"bmi ~ {smooths} + sex", kids, "BCCG", sigma="rcs(age, 3)"),
        "surface": gp.gamlss("bmi ~ te(age, height_cm, inter=2) + ridge(household_size)", kids),
        "quantile": gp.quantreg("bmi ~ pb(age, by=sex, inter=3) + sex", kids, [0.1, 0.9]),
        "lm": gp.lm(f"bmi ~ {learnt}", kids, transform="boxcox"),
        "glm": gp.glm("bmi ~ age + sex", kids, "gamma", "inverse"),
        "growth_reference": gp.growth_reference(kids, "bmi", "age", family="LOGNO"),
        "lms_table": gp.datasets.cdc_bmi(),
    }


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir()
    models = samples()
    for name, model in models.items():
        model.save(folder / f"{name}.json")
    expected = {"new": NEW, "answers": {name: answers(model) for name, model in models.items()}}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
