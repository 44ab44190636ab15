import pickle

import numpy as np
import pandas as pd
import pytest
from awkward_regressions import highs_loss
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import gamlss_py as gp
from gamlss_py.quantile import penalised

LINEAR, SMOOTH = "bmi ~ age + sex", "bmi ~ pb(age) + sex"
NUMBERS = ["estimate", "std_error", "lower", "upper"]
both = pytest.mark.parametrize("formula", [LINEAR, SMOOTH])


def clustered(seed, clusters=60, size=25):
    """Simulated rows that share half of their noise, and their x, within clusters."""
    rng = np.random.default_rng(seed)
    site = np.arange(clusters).repeat(size)
    x, effect = rng.normal(size=(2, clusters))[:, site]
    z = rng.random(len(site))
    y = x + effect + rng.normal(size=len(site))
    return pd.DataFrame({"y": y, "x": x, "z": z, "site": site, "effect": effect})


def test_formula_reaches_the_optimum_of_linear_programming(kids):
    with pytest.warns(gp.FitWarning, match=r"Dropped from the model.*I\(2 ?\* ?age\)"):
        fit = gp.quantreg("bmi ~ age * sex + I(2 * age)", kids, [0.03, 0.5, 0.97])
    male, y = kids["sex"] == "Male", kids["bmi"].to_numpy()
    x = np.column_stack([np.ones(len(y)), kids["age"], male, male * kids["age"]])
    expected = [highs_loss(x, y, quantile) for quantile in fit.quantiles]
    assert_allclose(fit.loss, expected, rtol=1e-9)
    residuals = y - fit.coefficients()["estimate"].to_numpy().reshape(3, 4) @ x.T
    losses = gp.quantile.check_loss(residuals, fit.quantiles[:, None]).sum(axis=1)
    assert_allclose(losses, expected, rtol=1e-9)


def test_shapes_and_names(kids):
    fit = gp.quantreg(LINEAR, kids, [0.97, 0.9, 0.9])
    table = fit.coefficients()
    assert list(table) == ["quantile", "term", *NUMBERS[:2], "statistic", "p_value", *NUMBERS[2:]]
    assert list(table["quantile"]) == [0.9] * 3 + [0.97] * 3
    assert list(fit.loss.index) == list(fit.predict()) == [0.9, 0.97]
    assert list(fit.centiles(kids)) == ["P90", "P97"]
    assert_allclose(np.sqrt(np.diag(fit.covariance())), table["std_error"])
    assert_allclose(fit.contrast({"age": 2})["std_error"], 2 * table["std_error"][1::3])
    assert_allclose(fit.wald_tests()["p_value"], table.query("term != 'Intercept'")["p_value"])


@both
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_units_and_row_order_do_not_matter(kids, formula, unit):
    changed = kids.assign(bmi=kids["bmi"] * unit).sample(frac=1, random_state=0)
    fit, other = (gp.quantreg(formula, data, [0.5, 0.97]) for data in (kids, changed))
    assert_allclose(other.coefficients()[NUMBERS] / unit, fit.coefficients()[NUMBERS], atol=1e-4)
    assert_allclose(other.centiles(kids) / unit, fit.centiles(), rtol=1e-5)


def test_among_equal_optima_the_lower_is_chosen_in_any_order():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"y": rng.normal(size=600), "g": np.arange(600) % 3})
    lower = data.groupby("g")["y"].quantile(0.5, interpolation="lower")
    for seed in range(5):
        fit = gp.quantreg("y ~ C(g)", data.sample(frac=1, random_state=seed))
        assert_allclose(fit.centiles({"g": [0, 1, 2]})["P50"], lower)


@both
def test_frequency_table_equals_its_expansion(kids, formula):
    table = kids.groupby(["bmi", "age", "sex"]).size().rename("n").reset_index()
    fit, whole = gp.quantreg(formula, table, 0.9, freq_weights="n"), gp.quantreg(formula, kids, 0.9)
    assert_frame_equal(fit.coefficients(), whole.coefficients(), rtol=1e-5)
    assert_allclose([fit.loss, fit.edf, fit.r1], [whole.loss, whole.edf, whole.r1], rtol=1e-6)
    assert fit.nobs == len(kids)


@both
def test_survey_weights_are_used_and_have_no_scale(kids, formula):
    kids["w"] = 1 + 3 * (kids["bmi"] > 22)
    fit = gp.quantreg(formula, kids, 0.75, survey_weights="w")
    inflated = gp.quantreg(formula, kids.assign(w=kids["w"] * 900.5), 0.75, survey_weights="w")
    assert_frame_equal(fit.coefficients(), inflated.coefficients(), rtol=1e-5)
    below = kids["bmi"] < fit.centiles()["P75"]
    assert np.average(below, weights=kids["w"]) == pytest.approx(0.75, abs=0.015)
    assert below.mean() > 0.8


@both
def test_offset_is_subtracted_and_added_back(kids, formula):
    kids["shift"] = np.arange(len(kids)) % 7
    moved = kids.assign(bmi=kids["bmi"] + kids["shift"])
    fit = gp.quantreg(f"{formula} + offset(shift)", moved, 0.9)
    plain = gp.quantreg(formula, kids, 0.9)
    assert_allclose(fit.centiles()["P90"] - kids["shift"], plain.centiles()["P90"], rtol=1e-6)


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + pb(z)"])
def test_cluster_robust_intervals_cover_and_plain_ones_do_not(formula):
    def covers(seed, **options):
        slope = gp.quantreg(formula, clustered(seed), 0.75, **options).coefficients().iloc[1]
        return slope["lower"] < 1 < slope["upper"]

    assert np.mean([covers(seed, cluster="site") for seed in range(100)]) >= 0.88
    assert np.mean([covers(seed) for seed in range(40)]) < 0.7


def test_cluster_bootstraps_agree_with_the_cluster_sandwich():
    fit = gp.quantreg("y ~ x + z", clustered(0, clusters=200, size=10), [0.3, 0.7], cluster="site")
    sandwich = fit.coefficients()["std_error"]
    assert_allclose(fit.coefficients(se="boot")["std_error"], sandwich, rtol=0.25)
    assert_allclose(gp.bootstrap(fit, replicates=150).intervals()["std_error"], sandwich, rtol=0.3)
    assert fit.equal_slopes()["residual_df"].tolist() == [199, 199, 198]


def test_bootstrap_of_smooth_centiles_agrees_with_their_intervals(kids):
    fit, new = gp.quantreg(SMOOTH, kids, 0.9), {"age": [5, 10, 15], "sex": "Male"}
    draws = gp.bootstrap(fit, lambda refit: refit.centiles(new), replicates=60)
    bands = fit.centile_intervals(new)
    assert draws.failed == 0
    assert_allclose(
        draws.intervals()["std_error"], (bands["upper"] - bands["lower"]) / 3.92, rtol=0.4
    )
    wider = fit.centile_intervals(new, simultaneous=True)
    assert (wider["upper"] > bands["upper"]).all()


@both
def test_equal_slopes_tells_a_stretch_from_a_shift(formula):
    rng = np.random.default_rng(1)
    age, sex, noise = rng.random(3000), rng.integers(2, size=3000), rng.gamma(3, size=3000)

    def p_value(bmi):
        fit = gp.quantreg(formula, {"bmi": bmi, "age": age, "sex": sex}, [0.1, 0.5, 0.9])
        return fit.equal_slopes().set_index("term").loc["sex", "p_value"]

    assert p_value(age + sex + noise) > 0.01
    assert p_value(age + (1 + sex) * noise) < 1e-6


def test_centiles_never_cross_nor_depend_on_the_request(kids):
    with pytest.warns(gp.FitWarning, match="Few observations"):
        fit = gp.quantreg("bmi ~ rcs(age, 6) + sex", kids[:300], np.arange(1, 50) / 50)
    grid = fit.grid("age", "sex")
    assert (np.diff(fit.predict(grid, rearrange=False)) < -1e-6).any()
    centiles = fit.centiles(grid)
    assert (np.diff(centiles) >= 0).all()
    assert_frame_equal(fit.centiles(grid[7:8], [96, 4]), centiles.loc[[7], ["P96", "P4"]])
    assert fit.centiles(grid, [95])["P95"].between(centiles["P94"], centiles["P96"]).all()


def test_zscores_recover_the_true_ones_and_invert_the_centiles():
    rng = np.random.default_rng(2)
    x, z = rng.random(20_000), rng.normal(size=20_000)
    data = pd.DataFrame({"x": x, "y": (1 + x) * stats.gamma(4).ppf(stats.norm.cdf(z))})
    fit = gp.quantreg("y ~ x", data, np.arange(1, 100) / 100)
    assert np.abs(fit.residuals() - z)[np.abs(z) < 2].max() < 0.1
    on_curve = data[:5].assign(y=fit.centiles(data[:5], [97.5])["P97.5"])
    assert_allclose(fit.zscores(on_curve), stats.norm.ppf(0.975))
    sweep = fit.zscores({"x": 0.5, "y": np.linspace(-50, 500, 3000)})
    assert np.isfinite(sweep).all()
    assert (np.diff(sweep) > 0).all()


def test_tied_response_gets_the_middle_of_its_centiles_and_a_note():
    y = np.repeat([0, 1, 2], [305, 390, 305])
    fit = gp.quantreg("y ~ 1", {"y": y}, np.arange(2, 99) / 100)
    scores = fit.zscores({"y": [-1, 0, 1, 2, 3]})
    assert scores[2] == pytest.approx(0, abs=1e-12)
    assert (np.diff(scores) > 0).all()
    assert "tie with the quantile" in fit.summary()


def test_rows_that_cannot_be_scored_are_nan_with_one_warning(kids):
    fit = gp.quantreg(SMOOTH, kids, np.arange(1, 10) / 10)
    new = pd.DataFrame({"age": [5, 60, np.nan], "sex": "Male", "bmi": 16}, index=list("abc"))
    for verb in (fit.predict, fit.centiles, fit.zscores):
        with pytest.warns(gp.PredictionWarning, match="2 of 3 rows") as caught:
            result = pd.DataFrame(verb(new))
        assert len(caught) == 1
        assert result.notna().all(axis=1).to_dict() == {"a": True, "b": False, "c": False}
    assert fit.centiles(new[:2], extrapolate=True).notna().all(axis=None)


@both
def test_fit_pickles_and_outlives_its_data(kids, formula):
    fit, new = gp.quantreg(formula, kids, 0.9), kids[:3].copy()
    expected = gp.quantreg(formula, kids.copy(), 0.9).centile_intervals(new)
    kids["bmi"] = kids["age"] = 0
    assert_frame_equal(pickle.loads(pickle.dumps(fit)).centile_intervals(new), expected)


def test_each_level_gets_its_own_curve_and_monotone_curves_rise():
    rng = np.random.default_rng(3)
    x, g = rng.random(4000), rng.choice(["flat", "wave"], 4000)
    data = pd.DataFrame(
        {"x": x, "g": g, "y": (g == "wave") * np.sin(9 * x) + rng.normal(0, 0.3, 4000)}
    )
    fit = gp.quantreg("y ~ g + pb(x, by=g)", data, 0.9)
    truth = (g == "wave") * np.sin(9 * x) + 0.3 * stats.norm.ppf(0.9)
    assert np.sqrt(np.mean((fit.centiles()["P90"] - truth) ** 2)) < 0.04
    flat, wave = fit.smooths().itertuples()
    assert flat.edf < 3 < wave.edf
    assert wave.p_value < 1e-10 < 0.01 < flat.p_value
    rising = gp.quantreg("y ~ pbm(x)", data.assign(y=data["y"] + 2 * x), [0.1, 0.9])
    assert np.diff(rising.centiles(rising.grid("x")), axis=0).min() > -1e-8


def test_a_curve_too_stiff_for_the_data_still_divides_the_rows():
    rng = np.random.default_rng(4)
    x = rng.random(3000)
    y = np.sin(5 * x) + rng.normal(0, 0.01, 3000)
    fit = gp.quantreg("y ~ pb(x, df=1)", {"x": x, "y": y}, [0.1, 0.5, 0.9])
    assert_allclose((y[:, None] < fit.predict(rearrange=False)).mean(), fit.quantiles, atol=0.03)


@pytest.mark.parametrize("clusters", [30, 120])
def test_random_effects_are_recovered(clusters):
    data = clustered(5, clusters).assign(y=lambda d: d["y"] - d["x"])
    fit = gp.quantreg("y ~ z + re(site)", data, 0.7)
    truth = data.groupby("site")["effect"].first()
    assert np.corrcoef(fit.random_effects()["estimate"], truth)[0, 1] > 0.93
    assert fit.smooths()["sd"][0] == pytest.approx(truth.std(), rel=0.15)


def test_nine_smooth_centiles_of_real_bmi_hold_their_shares_on_new_rows(outside):
    boys, quantiles = outside("dbbmi"), [0.03, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.97]
    fit, new = gp.quantreg("bmi ~ pb(age^(1/3))", boys[::2], quantiles), boys[1::2]
    shares = fit.centiles(new, extrapolate=True).gt(new["bmi"], axis=0).mean()
    assert_allclose(shares, quantiles, atol=0.02)


def test_few_observations_beyond_the_quantile_warn(kids):
    with pytest.warns(gp.FitWarning, match=r"Few observations lie beyond the quantile 0\.999 "):
        gp.quantreg(LINEAR, kids, [0.5, 0.999])
    kids["twin"] = np.arange(len(kids)) % 50 == 0
    with pytest.warns(gp.FitWarning, match=r"with twin = .* the quantile 0\.97 \(as few as 1\.7"):
        fit = gp.quantreg("bmi ~ age + twin", kids, [0.5, 0.97])
    assert "Few observations" in fit.summary()


def test_unconverged_fit_says_so_everywhere(kids, monkeypatch):
    monkeypatch.setattr(penalised, "_MOST_STEPS", 1)
    with pytest.warns(gp.ConvergenceWarning, match="has not converged"):
        fit = gp.quantreg(SMOOTH, kids, [0.5, 0.9])
    assert not fit.converged
    assert "NOT CONVERGED" in repr(fit)
    assert "WARNING" in fit.summary()
    assert fit.coefficients()["std_error"].isna().all()
    assert fit.equal_slopes()["p_value"].isna().all()
    assert "not converged" in fit.plot_coefficients().get_suptitle()


@both
def test_summary_as_text_and_html(kids, formula):
    kids.loc[:4, "age"] = np.nan
    summary = gp.quantreg(formula, kids, np.arange(1, 20) / 20).summary()
    for text in (summary, summary._repr_html_()):
        assert "2,825 (5 more dropped" in text
        assert "Quantile 0.95" in text
        assert "9 of 19 quantiles" in text


def test_coefficient_chart_draws_the_estimates_and_least_squares(kids):
    fit = gp.quantreg("bmi ~ age", kids, np.arange(1, 10) / 10)
    (panel,) = fit.plot_coefficients("age").axes
    estimates, mean = panel.lines[:2]
    assert_allclose(estimates.get_ydata(), fit.coefficients()["estimate"][1::2])
    assert_allclose(mean.get_ydata(), np.polyfit(kids["age"], kids["bmi"], 1)[0])
    assert len(panel.collections) == 1


def test_centile_chart_lies_over_another_and_shares_its_labels(kids):
    figure = gp.quantreg(LINEAR, kids, [0.5, 0.9]).plot_centiles(by="sex", level=0.95)
    fit = gp.quantreg(SMOOTH, kids, [0.9, 0.97])
    assert fit.plot_centiles(by="sex", ax=figure.axes, points=False, color="red") is figure
    assert [text.get_text() for text in figure.axes[0].texts] == ["P50", "P90", "P97"]
    assert [line.get_color() for line in figure.axes[1].lines].count("red") == 2


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"quantiles": 90}, gp.FormulaError, r"did you mean 0\.9\?"),
        ({"quantiles": [0.5, 1.0]}, gp.FormulaError, "strictly between 0 and 1"),
        ({"tau": 0.9}, gp.FormulaError, "Write quantiles="),
        ({"weights": "age"}, gp.FormulaError, "freq_weights count rows"),
        ({"freq_weights": "age"}, gp.DataError, "survey_weights='age'"),
        ({"se": "kernel"}, gp.FormulaError, "ker"),
        ({"se": "boot", "replicates": 1}, gp.FormulaError, "from 2 up"),
        ({"se": "nid", "formula": SMOOTH}, gp.FormulaError, "without penalised terms"),
        ({"se": "rank", "cluster": "age"}, gp.FormulaError, "independent rows"),
        ({"formula": "bmi ~ agee"}, ValueError, "age"),
        ({"formula": "I(0 * bmi) ~ age"}, gp.DataError, "in every row"),
        ({"formula": "log(bmi - 15) ~ age"}, gp.DataError, "rows"),
        ({"formula": "interval(bmi, bmi + 1) ~ age"}, gp.FormulaError, "censor"),
    ],
)
def test_bad_input_is_refused(kids, change, error, message):
    with pytest.raises(error, match=message):
        gp.quantreg(**{"formula": LINEAR, "data": kids, **change})


def test_questions_that_the_fit_cannot_answer_are_refused(kids):
    fit = gp.quantreg(LINEAR, kids, 0.9)
    for ask, message in [
        (lambda: fit.centiles(kids, [97]), r"Fit again with 0\.97"),
        (lambda: fit.zscores(kids), "close together"),
        (fit.equal_slopes, "two or more quantiles"),
        (lambda: fit.plot_coefficients("agee"), "age"),
        (lambda: gp.bootstrap(fit, kind="parametric"), "no distribution"),
    ]:
        with pytest.raises(gp.FormulaError, match=message):
            ask()
