"""Each mistake gets an error that names the cause and the remedy."""

import numpy as np
import pandas as pd
import pytest

import gamlss_py as gp


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("bmi ~ agee", {}, "no column 'agee'. Did you mean 'age'"),
        ("BMI ~ age", {}, "Did you mean 'bmi'"),
        ("bmi ~ age", {"family": "BTC"}, "Did you mean 'BCT'"),
        ("bmi ~ age", {"links": {"mu": "lgo"}}, "Did you mean 'log'"),
        ("bmi ~ age", {"links": "log"}, "links must be a dict"),
        ("bmi ~ age", {"nu": "age"}, "NO has mu, sigma"),
        ("bmi ~ age", {"simga": "age"}, "Did you mean 'sigma'"),
        ("bmi ~ age", {"weights": "age"}, "freq_weights count rows"),
        ("bmi ~ age", {"freq_weights": np.ones(3)}, "name of a column"),
        ("bmi ~ age", {"method": "cg"}, "'mixed' or 'rs'"),
        ("bmi ~ age", {"trials": 5}, "Only binomial families"),
        ("bmi ~ age", {"sigma": "height_cm ~ age"}, "its own response"),
        ("bmi ~ age", {"sigma": 1}, "must be text"),
        ("~ age", {}, "needs a response"),
        ("bmi ~", {}, "Cannot read the terms"),
        ("bmi ~ age +", {}, "Cannot read the terms"),
        ("bmi ~ age sex", {}, "Cannot read the terms"),
        ("bmi ~ pb(age", {}, "brackets"),
        ("bmi ~ age^2", {}, r"write I\(x\^2\)"),
        ("bmi ~ s(age)", {}, r"use pb\(\)"),
        ("bmi ~ age + (1 | sex)", {}, r"re\(group\)"),
        ("bmi ~ pb(age):sex", {}, "by=g"),
        ("bmi ~ log(pb(age))", {}, "term of its own"),
        ("bmi ~ pb(age, df=99)", {}, "at most"),
        ("bmi ~ pb(age, df=3, lambda=1)", {}, "twice"),
        ("bmi ~ pb(age, k=10)", {}, "inter="),
        ("bmi ~ pb(age, knots=10)", {}, "arguments of .* are wrong"),
        ("bmi ~ pb(age, inter=100000)", {}, "from 2 to 500"),
        ("bmi ~ poly(age, degree)", {}, "cannot see Python's variables|no column"),
        ("bmi ~ I(__import__('os'))", {}, "no function '__import__'"),
        ("bmi ~ I(age[0])", {}, "not allowed"),
        ("bmi ~ I(age.mean())", {}, "no function"),
        ("bmi ~ " + "age + " * 9000 + "sex", {}, "at most 20,000 characters"),
        ("bmi ~ " + "*".join(f"I(age^{k})" for k in range(30)), {}, "too many terms"),
        ("censored(bmi) ~ age", {}, "needs a limit"),
        ("censored(age_years, left=3) ~ 1", {"family": "PO"}, "continuous family"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_model(kids, formula, options, message):
    with pytest.raises(gp.FormulaError, match=message):
        gp.gamlss(formula, kids, **options)


def with_value(frame, column, value):
    changed = (
        frame.astype({column: object}) if isinstance(value, str) else frame.astype({column: float})
    )
    changed.loc[7, column] = value
    return changed


@pytest.mark.parametrize(
    ("formula", "options", "column", "value", "message"),
    [
        ("bmi ~ age", {"family": "BCT"}, "bmi", 0, "row 7 .first value 0.*ZAGA"),
        ("bmi ~ age", {"family": "GA"}, "bmi", -1, "row 7.*NO, TF or JSU"),
        (
            "household_size ~ age",
            {"family": "PO"},
            "household_size",
            2.5,
            "row 7 .first value 2.5.*GA",
        ),
        ("bmi ~ age", {}, "bmi", np.inf, "'bmi' is infinite in row 7"),
        ("bmi ~ pb(age)", {}, "age", -np.inf, "'age' is infinite in row 7"),
        ("bmi ~ log(age)", {}, "age", 0, r"log\(age\) is infinite or undefined in row 7"),
        ("bmi ~ offset(log(age))", {}, "age", -1, "undefined in row 7"),
        ("bmi ~ age", {}, "bmi", "n/a", "'bmi' must be numeric.*'n/a' in row 7"),
        ("bmi ~ age", {}, "age", "12,5", "'age' must be numeric.*'12,5' in row 7"),
        ("bmi ~ age", {"freq_weights": "seqn"}, "seqn", 0.5, "row 7.*survey_weights='seqn'"),
        ("bmi ~ age", {"survey_weights": "seqn"}, "seqn", -1, "negative in row 7"),
        (
            "age_years ~ 1",
            {"family": "BI", "trials": 20},
            "age_years",
            21,
            "0 to the trials.*row 7",
        ),
        (
            "age_years ~ 1",
            {"family": "BI", "trials": "seqn"},
            "seqn",
            0,
            "trials must be whole.*row 7",
        ),
        ("interval(age_years, age) ~ 1", {}, "age", 0, "above age in row 7"),
    ],
)
def test_a_bad_value(kids, formula, options, column, value, message):
    data = with_value(kids, column, value)
    before = data.copy()
    with pytest.raises(gp.DataError, match=message):
        gp.gamlss(formula, data, **options)
    pd.testing.assert_frame_equal(data, before)


@pytest.mark.parametrize(
    ("formula", "change", "message"),
    [
        ("bmi ~ age", lambda d: d.assign(bmi=20), "20 in every row"),
        ("bmi ~ age + height_cm + weight_kg", lambda d: d[:3], "coefficients but only 3 rows"),
        ("bmi ~ age", lambda d: d[:0], "no rows"),
        ("bmi ~ age", lambda d: d.assign(age=np.nan), "'age' is missing in 2,830"),
        ("bmi ~ sex", lambda d: d[d["sex"] == "Male"], "'Male' in every row"),
        ("bmi ~ re(seqn)", lambda d: d, "a level for every row"),
        ("bmi ~ factor(seqn)", lambda d: d, r"identifier.*re\(\)"),
        ("bmi ~ age", lambda d: d.assign(age=pd.Timestamp("2020-01-01")), "dates"),
        ("bmi ~ age", lambda d: pd.concat([d, d["age"]], axis=1), "several columns named 'age'"),
        ("bmi ~ age", lambda d: {"bmi": [1, 2, 3], "age": [1, 2]}, "one length"),
        ("bmi ~ age", lambda d: d.to_numpy(), "not a ndarray"),
        ("sex ~ age", lambda d: d, "must be numeric"),
        ("censored(bmi, left=100) ~ age", lambda d: d, "every row"),
    ],
)
def test_unusable_data(kids, formula, change, message):
    with pytest.raises(gp.DataError, match=message):
        gp.gamlss(formula, change(kids))
