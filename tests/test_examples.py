"""Each article's analysis runs, reaches its conclusion, and draws its page's charts."""

import re
import runpy
from pathlib import Path

import pytest

import gamlss_py as gp

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run(tmp_path, monkeypatch):
    def example(name):
        monkeypatch.chdir(tmp_path)
        variables = runpy.run_path(ROOT / "examples" / f"{name}.py")
        page = (ROOT / "docs" / f"example-{name.replace('_', '-')}.md").read_text(encoding="utf-8")
        assert {path.name for path in tmp_path.iterdir()} == set(
            re.findall(r"images/(\w+\.png)", page)
        )
        return variables

    return example


def test_bmi_risk_factors(run):
    found = run("bmi_risk_factors")
    order = list(gp.compare(found["models"], c=3).index)
    assert (*order[:2], order[-1]) == ("GAMLSS", "Box-Cox", "linear")
    assert found["held_out"].loc["check loss P97"].index[-1] == "linear"


def test_falls_counts(run):
    fit = run("falls_counts")["fit"]
    assert set(fit.index[fit["lr_p"] > 0.05]) == {"NB", "ZINB", "HNB"}


def test_skewed_activity(run):
    found = run("skewed_activity")
    assert found["table"].index[0] == "NB"
    assert gp.compare(found["amounts"]).index[0] == "gamma"


def test_non_normal_meals(run):
    found = run("non_normal_meals")
    assert list(found["table"]["boot"]) == pytest.approx(list(found["table"]["robust"]), rel=0.1)
    assert found["gamma"].aic < found["ols"].aic


def test_regression_assumptions(run):
    found = run("regression_assumptions")
    plain, mended = (found[name].residual_summary()["skewness"] for name in ("plain", "mended"))
    assert abs(mended) < abs(plain)
