import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.impute import SimpleImputer
from sklearn.linear_model import QuantileRegressor as TheirQuantileRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import gamlss_py as gp
from gamlss_py.estimators import GamlssRegressor, QuantileRegressor


@pytest.mark.filterwarnings("ignore::gamlss_py.FitWarning")
@pytest.mark.parametrize("kind", [GamlssRegressor, QuantileRegressor])
def test_scikit_learns_own_checks(kind):
    results = check_estimator(kind(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45


def test_a_grid_search_finds_the_skewness(kids):
    model = GamlssRegressor("pb(age) + sex", sigma="pb(age)", statistic="median")
    search = GridSearchCV(
        model, {"family": ["NO", "BCCG"]}, scoring=GamlssRegressor.log_score, cv=3
    )
    search.fit(kids[["age", "sex"]], kids["bmi"])
    direct = gp.gamlss("bmi ~ pb(age) + sex", kids, "BCCG", sigma="pb(age)")
    assert search.best_params_ == {"family": "BCCG"}
    assert_allclose(search.predict(kids[["age", "sex"]]), direct.centiles(kids, [50])["P50"])


def test_a_pipeline_matches_scikit_learns_quantile_regression(kids):
    X, y = kids[["height_cm", "income_poverty_ratio"]][:400], kids["bmi"][:400]
    ours = make_pipeline(SimpleImputer(), QuantileRegressor(quantile=0.9)).fit(X, y)
    theirs = make_pipeline(SimpleImputer(), TheirQuantileRegressor(quantile=0.9, alpha=0)).fit(X, y)
    assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-7)


def test_missing_values_are_refused_rather_than_dropped(kids):
    with pytest.raises(gp.DataError, match="Impute"):
        GamlssRegressor().fit(kids[["income_poverty_ratio"]], kids["bmi"])


def test_a_feature_may_be_called_y(kids):
    X = kids[["age"]].rename(columns={"age": "y"})
    slope = np.polyfit(kids["age"], kids["bmi"], 1)[0]
    assert GamlssRegressor().fit(X, kids["bmi"]).fit_.coefficients()["estimate"][
        1
    ] == pytest.approx(slope)
