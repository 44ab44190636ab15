import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gamlss_py as gp


@pytest.fixture(scope="module")
def cdc():
    return gp.datasets.cdc_bmi()


@pytest.fixture
def checks(reference):
    return reference / "data" / "checks"


@pytest.mark.parametrize(
    ("table", "survey", "columns", "theirs"),
    [
        ("bmianthro.txt", "scored_0_5", ("_cbmi", "_agedays", "gender"), "_zbmi"),
        ("bfawho2007.txt", "scored_5_19", ("cbmi", "agemons", "sex"), "zbfa"),
    ],
)
def test_whos_own_scores(checks, outside, table, survey, columns, theirs):
    rows = outside(f"who/{survey}").dropna(subset=theirs)
    names = dict(zip(("y", "age", "by"), columns, strict=True))
    who = gp.read_lms(checks / "who" / table, "who")
    covered = rows[columns[1]] <= who.curves["male"].ages[1]
    assert covered.sum() >= len(rows) - 4
    rows = rows[covered]
    scores = who.score(rows, **names)
    assert (scores["z"] - rows[theirs]).abs().max(skipna=False) <= 0.005
    assert list(scores["implausible"]) == list(rows[theirs].abs() > 5)


def test_ages_beyond_a_table_need_a_longer_one_or_extrapolation(checks, outside):
    late = outside("who/scored_0_5").query("_agedays > 1826")
    names, boys = {"y": "_cbmi", "age": "_agedays", "by": "gender"}, late.query("gender == 1")
    short = gp.read_lms(checks / "who/bmianthro.txt", "who")
    with pytest.warns(gp.PredictionWarning, match="4 of 4 rows.*0 to 1826"):
        short.zscores(late, **names)
    longer = gp.read_lms(checks / "who/bfa-boys-zscore.xlsx", "who", sex=1).zscores(boys, **names)
    np.testing.assert_allclose(longer, boys["_zbmi"], atol=0.005)
    np.testing.assert_allclose(short.zscores(boys, **names, extrapolate=True), longer, atol=0.002)


@pytest.mark.parametrize("name", ["bfa-boys-zscore.xlsx", "bfa-boys-5-19-zscore.csv"])
def test_whos_sd_lines_with_their_restricted_tails(checks, name):
    path = checks / "who" / name
    printed = pd.read_csv(path) if name.endswith("csv") else pd.read_excel(path, engine="openpyxl")
    table = gp.read_lms(path, "who").table(printed.iloc[:, 0], sd=range(-4, 5))
    np.testing.assert_allclose(table.iloc[:, 1:], printed.iloc[:, 4:], atol=0.0025)


def test_cdcs_own_scores(cdc, checks, outside):
    rows = outside("cdc/scored_children").dropna()
    for reference in (cdc, gp.read_lms(checks / "cdc/bmiagerev.csv", "cdc", y="bmi")):
        scores = reference.score(rows)
        assert (scores["z"] - rows["bmiz"]).abs().max(skipna=False) < 1e-4
        assert list(scores["implausible"]) == list(~rows["mod_bmiz"].between(-4, 8))
    plain = gp.read_lms(checks / "cdc/bmiagerev.csv", "lms").zscores(rows, y="bmi")
    assert (plain - rows["orig_bmiz"]).abs().max(skipna=False) < 1e-4


def test_cdcs_worked_examples_of_bmi(cdc):
    children = {"sex": ["F", "m"], "agemos": [114.5, 50.5], "bmi": [21.2, 22.6]}
    (girl, boy) = cdc.score(children).itertuples()
    assert (round(girl.z, 4), round(girl.centile, 1)) == (1.4215, 92.2)
    assert (round(boy.z, 2), round(boy.centile, 4)) == (2.83, 99.7683)
    assert cdc.centiles(children, [95])["P95"].round(4).tolist() == [22.3979, 17.8219]
    assert round(cdc.values_at({"sex": 2, "agemos": 184.5}, 1.5).iloc[0, 0], 1) == 27.2
    assert round(cdc.centiles({"sex": 1, "agemos": 92.5}, [98.7]).iloc[0, 0], 1) == 24.1


def test_cdcs_worked_example_of_weight(tmp_path):
    line = "-0.1600954,9.476500305,0.11218624"
    (path := tmp_path / "weight.csv").write_text(f"Month,L,M,S\n8,{line}\n9,{line}\n10,{line}\n")
    table = gp.read_lms(path, "lms")
    (boy,) = table.score({"month": 9, "y": 9.7}).itertuples()
    # CDC prints 0.207, which is this cut off and not rounded.
    assert (int(1000 * boy.z), round(boy.centile)) == (207, 58)
    assert boy.implausible is pd.NA
    assert round(table.values_at({"month": 9}, -1.645).iloc[0, 0], 2) == 7.90


def test_every_code_for_sex_and_every_unit_of_age(cdc):
    codes = [1, 1.0, "1", "M", "m", " Male", "MALE", 2, "f", "Female"]
    z = cdc.zscores({"sex": pd.Series(codes, dtype=object), "agemos": 120, "bmi": 20})
    assert z[:7].nunique() == z[7:].nunique() == 1
    assert z[0] > z[7]
    in_years = cdc.with_age_in("years").zscores({"sex": "M", "age": 10, "bmi": 30})
    assert in_years[0] == pytest.approx(cdc.zscores({"sex": "M", "agemos": 120, "bmi": 30})[0])
    with pytest.raises(gp.DataError, match=r"sex is 0 in row 0.*1/2, M/F"):
        cdc.zscores({"sex": 0, "agemos": 120, "bmi": 20})


def test_far_values_are_finite_rising_and_flagged(cdc):
    scores = cdc.score({"sex": 1, "agemos": 120, "bmi": [1.7, 17, 40, 170, 1700]})
    assert (np.diff(scores["z"]) > 0).all()
    assert np.isfinite(scores["z"]).all()
    assert list(scores["implausible"]) == [True, False, False, True, True]
    value = cdc.values_at({"sex": 1, "agemos": 120}, 4).iloc[0, 0]
    centile = cdc.score({"sex": 1, "agemos": 120, "bmi": value})["centile"][0]
    assert centile == pytest.approx(100 * stats.norm.cdf(4))


def test_a_table_of_one_sex_never_scores_the_other(tmp_path):
    for name, median in (("boys", 10), ("girls", 9)):
        rows = "".join(f"{day},1,{median},0.1\n" for day in range(3))
        (tmp_path / f"{name}.csv").write_text(f"Day,L,M,S\n{rows}")
    girl = {"sex": "F", "day": 1, "y": 9}
    with pytest.raises(gp.FormulaError, match="no groups"):
        gp.read_lms(tmp_path / "boys.csv", "who").zscores(girl, by="sex")
    with pytest.raises(gp.DataError, match="not a group"):
        gp.read_lms(tmp_path / "boys.csv", "who", sex="male").zscores(girl)
    both = gp.read_lms({1: tmp_path / "boys.csv", "F": tmp_path / "girls.csv"}, "who")
    assert both.zscores(girl)[0] == 0


@pytest.mark.parametrize(
    ("text", "tails", "message"),
    [
        ("age,L,M,S,tau\n1,1,1,1,5\n", "lms", "fourth parameter"),
        ("x,L,M,S\n1,1,1,1\n", "lms", "no column of ages"),
        ("age,L,M,S\n1,1,1,1\n2,1,,1\n", "lms", "row 3 lacks"),
        ("age,L,M,S\n1,1,1,1\n2,1,1,1\n2,1,2,1\n", "lms", "each once"),
        ("sex,age,L,M,S\n1,1,1,1,1\n1,2,1,1,1\n1,3,1,2,1\n", "cdc", "extended BMI"),
        ("age,L,M,S\n1,1,1,1\n", "WHO2007", "tails must be"),
    ],
)
def test_a_table_that_would_mislead_is_refused(tmp_path, text, tails, message):
    (path := tmp_path / "table.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        gp.read_lms(path, tails)
