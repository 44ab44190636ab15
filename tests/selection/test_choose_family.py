"""`choose_family` tries what suits the response, and ranks only what is sound."""

import numpy as np
import pandas as pd
import pytest

import gamlss_py as gp
from gamlss_py.formulas.response import Outcome
from gamlss_py.selection.families import suited_to


@pytest.mark.parametrize(
    ("y", "known", "among", "not_among"),
    [
        ([-1.5, 2], {}, "NO JSU", "GA PO"),
        ([0.5, 2], {}, "NO GA BCT", "BE ZAGA"),
        ([0, 2.5], {}, "ZAGA ZAIG", "NO GA"),
        ([0.2, 0.7], {}, "BE GA", "BEINF"),
        ([0, 0.7], {}, "BEINF0 ZAGA", "BEINF BE"),
        ([0, 3], {}, "PO ZINBI ZANBI", "NO BI LG ZAGA"),
        ([1, 3], {}, "PO LG", "ZIP ZAP ZIP2 NO"),
        (range(150, 190), {}, "PO NO BCT", "ZIP"),
        ([0, 3], {"trials": np.full(2, 4.0)}, "BI BB ZIBI", "PO"),
    ],
)
def test_the_families_that_suit(y, known, among, not_among):
    names = {family.name for family in suited_to(Outcome(np.array(y, float), known=known))}
    assert names >= set(among.split())
    assert not names & set(not_among.split())


def test_each_row_is_that_familys_own_fit_on_the_same_rows(rng):
    data = pd.DataFrame({"x": rng.uniform(size=500), "z": rng.uniform(size=500)})
    data["y"] = rng.gamma(3, np.exp(data["x"]))
    data.loc[:9, "z"] = np.nan
    table = gp.choose_family("y ~ x", data, ["NO", "gamma", "EXP", "PO", "BI"], c=3, sigma="z")
    assert list(table.index[:3]) == ["GA", "NO", "EXP"]
    assert table.loc["GA", "gaic"] == pytest.approx(
        gp.gamlss("y ~ x", data, "GA", sigma="z").gaic(3)
    )
    assert table.loc["EXP", "gaic"] == pytest.approx(gp.gamlss("y ~ x", data[10:], "EXP").gaic(3))
    assert table["gaic"][3:].isna().all()
    assert "PO needs a response in" in table.loc["PO", "note"]


def test_a_degenerate_fit_does_not_win(rng):
    data = pd.DataFrame({"y": [*rng.gamma(3, size=100), 2, 2, 2], "g": ["a"] * 100 + ["b"] * 3})
    table = gp.choose_family("y ~ g", data, ["NO", "GA", "EXP"], sigma="g")
    assert list(table["gaic"].dropna().index) == ["EXP"]
    assert table["note"][1:].str.startswith("no GAIC").all()


@pytest.mark.parametrize("response", ["sex", "(bmi > 20)", "as.numeric(bmi > 20)"])
def test_yes_or_no_has_one_family(kids, response):
    assert list(gp.choose_family(f"{response} ~ age", kids).index) == ["BI"]


def test_bad_options_are_refused(kids):
    with pytest.raises(gp.FormulaError, match="sigma"):
        gp.choose_family("bmi ~ age", kids, sigam="age")
    with pytest.raises(gp.FormulaError, match="no family named"):
        gp.choose_family("bmi ~ age", kids, ["BCTT"])
