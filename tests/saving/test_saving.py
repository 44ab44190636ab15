import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from saving.write_samples import answers

import gamlss_py as gp
from gamlss_py.distributions import hurdle, log_of, truncated
from gamlss_py.distributions import registry as families
from gamlss_py.saving.document import checksum
from gamlss_py.smoothers import registry as smoothers

HERE = Path(__file__).parent
SAMPLES = [path for path in sorted(HERE.glob("version*/*.json")) if path.stem != "expected"]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(4)
    rows = pd.DataFrame({"x": rng.uniform(1, 9, 600), "w": rng.lognormal(0, 1.5, 600)})
    rows["g"], rows["site"] = rng.choice(["a", "b", "c"], 600), rng.integers(0, 60, 600)
    rows["n"], rows["weight"] = rng.integers(1, 6, 600), rng.uniform(1, 2, 600)
    rows["y"] = np.exp(np.sin(rows["x"]) / 4 + np.log(rows["w"]) / 9 + rng.normal(2, 0.2, 600))
    rows["k"] = rng.binomial(rows["n"], 0.4)
    return rows.assign(**{"odd  name": rng.normal(size=600)})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def reloaded(model, path):
    model.save(path)
    return gp.load(path)


FITS = {
    "splines": lambda d: gp.gamlss("y ~ pb(x) + pb(w) + g", d, "GA", sigma="ps(x)"),
    "by": lambda d: gp.gamlss("y ~ g + pb(x, by=g) + pbz(w) + cs(weight)", d),
    "shaped": lambda d: gp.gamlss("y ~ pbm(w) + pbc(x, period=6.3) + pb(x, by=n, df=2)", d),
    "surface": lambda d: gp.gamlss("y ~ te(x, w) + ridge(n, weight)", d),
    "random": lambda d: gp.gamlss("y ~ x + re(site) + re(site, x) + re(g)", d),
    "learnt": lambda d: gp.gamlss(
        "scale(y) ~ poly(x, 2) * g + bs(w, df=4) + ns(weight, df=2) + I(n - median(n))",
        d,
        sigma="rcs(x, 3) + poly(n, 2, raw=TRUE) + center(`odd  name`)",
    ),
    "dot": lambda d: gp.gamlss("y ~ . + I(x > 3) + relevel(g, ref='b'):w", d[["y", "x", "g", "w"]]),
    "survey": lambda d: gp.gamlss("y ~ pb(x)", d, survey_weights="weight", cluster="site"),
    "censored": lambda d: gp.gamlss("censored(y, left=6) ~ x", d, freq_weights="n", robust=True),
    "trials": lambda d: gp.gamlss("k ~ x", d, "BI", trials="n"),
    "cbind": lambda d: gp.gamlss("cbind(k, n - k) ~ 0 + g", d, "BI"),
    "boundary": lambda d: gp.gamlss("n ~ offset(log(weight))", d, "NBI"),
    "truncated": lambda d: gp.gamlss("y ~ x", d, truncated("NO", 1), links={"mu": "log"}),
    "built": lambda d: gp.gamlss("I(y * (k > 0)) ~ x", d, hurdle(log_of("LO"))),
    "lm": lambda d: gp.lm("y ~ x * g", d),
    "boxcox": lambda d: gp.lm("y ~ x", d, "boxcox"),
    "sqrt": lambda d: gp.lm("y ~ x", d, "sqrt", robust=True),
    "logistic": lambda d: gp.glm("(y > 7) ~ x", d, "binomial"),
    "binomial": lambda d: gp.glm("k ~ x", d, "binomial", "probit", trials="n"),
    "planes": lambda d: gp.quantreg("y ~ rcs(x, 4) + g", d, [0.1, 0.5], cluster="site"),
    "ranks": lambda d: gp.quantreg("y ~ x", d, [0.1, 0.5], se="rank"),
    "boot": lambda d: gp.quantreg("y ~ x", d, [0.1, 0.5], se="boot", replicates=20),
    "curves": lambda d: gp.quantreg("y ~ pb(x) + g", d, [0.1, 0.5]),
}


@pytest.mark.parametrize("name", FITS)
def test_a_loaded_fit_is_identical(name, data, path):
    fit = FITS[name](data)
    loaded, new = reloaded(fit, path), data[:40]
    verbs = [
        lambda m: m.predict(new),
        lambda m: m.centile_intervals(new, [10, 50]),
        lambda m: m.centile_intervals(new, [10], simultaneous=True),
        lambda m: m.coefficients(),
        lambda m: m.wald_tests(),
        lambda m: m.random_effects(),
        lambda m: m.grid(m.main_covariate()),
    ]
    if isinstance(fit, gp.GamlssFit):
        verbs += [lambda m: m.zscores(new).to_frame(), lambda m: m.parameter_intervals(new)]
    for verb in verbs:
        pd.testing.assert_frame_equal(verb(loaded), verb(fit), check_exact=True)
    assert type(loaded) is type(fit)
    assert loaded.summary() == fit.summary()
    loaded.save(again := path.with_name("again.json"))
    assert json.loads(again.read_text()) == json.loads(path.read_text())


def test_a_quasi_poisson_fit(data, path):
    fit = gp.glm("k ~ x", data, "quasipoisson")
    loaded = reloaded(fit, path)
    pd.testing.assert_frame_equal(loaded.mean_intervals(data), fit.mean_intervals(data))
    assert loaded.summary() == fit.summary()


def test_a_loaded_reference_is_identical(kids, path):
    kids.loc[3, "bmi"] = np.nan
    reference = gp.growth_reference(kids, "bmi", "age", by="sex", family="BCT")
    loaded = pickle.loads(pickle.dumps(reloaded(reference, path)))
    for verb in (lambda r: r.table(level=0.95), lambda r: r.score(kids[4:]), lambda r: r.choices()):
        pd.testing.assert_frame_equal(verb(loaded), verb(reference), check_exact=True)
    assert loaded.methods() == reference.methods()
    assert loaded.left_out is None


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_files_of_every_version_still_open(sample):
    expected = json.loads(sample.with_name("expected.json").read_text())["answers"][sample.stem]
    found = answers(gp.load(sample))
    assert list(found) == list(expected)
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=1e-8)


def test_scoring_needs_neither_jax_nor_matplotlib():
    code = (
        "import sys, gamlss_py as gp\n"
        "gp.load(sys.argv[1]).score({'age': 9, 'bmi': 17})\n"
        "print({'jax', 'matplotlib', 'statsmodels'} & set(sys.modules))"
    )
    sample = HERE / "version1" / "growth_reference.json"
    assert subprocess.check_output([sys.executable, "-c", code, sample], text=True) == "set()\n"


def leaves(node):
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from leaves(child)
    else:
        yield node


@pytest.mark.parametrize(
    "fitter",
    [
        lambda d: gp.gamlss("y ~ pb(x, inter=8)", d, survey_weights="weight", cluster="id"),
        lambda d: gp.quantreg("y ~ x", d, [0.2, 0.5], cluster="id"),
        lambda d: gp.lm("y ~ x", d),
    ],
)
def test_a_file_holds_no_row_and_does_not_grow(fitter, data, path):
    sizes = []
    for rows in (data[:150], data):
        rows = rows.assign(id=[f"child{k}" for k in rows.index]).set_index("id", drop=False)
        fitter(rows).save(path)
        saved = list(leaves(json.loads(path.read_text())))
        assert "child" not in path.read_text()
        assert not set(saved) & {*rows["y"], *rows["weight"]}
        assert set(saved) & set(rows["x"]) == {rows["x"].min(), rows["x"].max()}
        sizes.append(len(saved))
    assert sizes[0] == sizes[1]


def test_a_failed_fit_stays_failed_and_names_no_row(path):
    rows = pd.DataFrame(
        {"y": [1, 2, 4, 3, 9.0], "g": list("aaaab")}, [f"child{k}" for k in "12345"]
    )
    with pytest.warns(gp.ConvergenceWarning, match="child5"):
        fit = gp.gamlss("y ~ g", rows, sigma="g")
    loaded = reloaded(fit, path)
    assert not loaded.converged
    assert "not converged" in loaded.summary()
    assert "child" not in path.read_text()


def test_verbs_that_need_the_rows_say_so(data, path):
    fit, quantiles = (reloaded(FITS[name](data), path) for name in ("splines", "planes"))
    for verb in (
        *(fit.predict, fit.residuals, fit.worms, fit.plot_residuals, fit.profile_intervals),
        *(quantiles.equal_slopes, lambda: quantiles.coefficients(se="iid")),
        *(lambda: gp.bootstrap(fit), lambda: gp.compare([fit, fit])),
    ):
        with pytest.raises(gp.DataError, match="saved model holds none"):
            verb()
    assert len(fit.plot_centiles("x", [10, 90], level=0.9).axes[0].lines) == 2


def test_a_loaded_model_adapts_to_a_new_site(data, path):
    fit, site = gp.gamlss("y ~ x + re(site)", data), data[:30].assign(site=99)
    expected = fit.adapt(site).centile_intervals(site)
    found = reloaded(reloaded(fit, path).adapt(site), path).centile_intervals(site)
    pd.testing.assert_frame_equal(found, expected)


def edited(document, change):
    change(document["model"])
    return json.dumps({**document, "sha256": checksum(document["model"])})


def run_code(model):
    model["formulas"][0][1] = "y ~ __import__('pathlib').Path('ran').touch()"


def call_unknown(model):
    call = {"function": "eval", "arguments": [{"value": "1"}], "options": [], "text": "x"}
    model["design"]["variables"][0]["expression"] = call


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda d: json.dumps(d)[:-200], "not complete JSON"),
        (lambda d: "", "not complete JSON"),
        (lambda d: "[" * 100_000, "not complete JSON"),
        (lambda d: "[1]", "not a model saved by"),
        (lambda d: json.dumps({**d, "version": 2}), "newer release"),
        (lambda d: json.dumps({**d, "kind": "forest"}), "newer release"),
        (lambda d: json.dumps({**d, "version": "1"}), "damaged"),
        (lambda d: json.dumps(d).replace('"rows": 600', '"rows": 601'), "checksum"),
        (lambda d: edited(d, lambda model: model.pop("design")), "lacks 'design'"),
        (lambda d: edited(d, lambda m: m["estimate"]["coefficients"]["values"].pop()), "damaged"),
        (lambda d: edited(d, run_code), "damaged or was edited"),
        (lambda d: edited(d, call_unknown), "no function 'eval'"),
    ],
)
def test_a_spoilt_file_is_refused(spoil, message, data, path, monkeypatch):
    monkeypatch.chdir(path.parent)
    gp.gamlss("y ~ x", data).save(path)
    path.write_text(spoil(json.loads(path.read_text())))
    with pytest.raises(gp.DataError, match=message):
        gp.load(path)
    assert list(path.parent.iterdir()) == [path]


def test_a_failed_write_leaves_the_old_file(data, path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    fit = gp.lm("y ~ x", data)
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match=r"No space.*model\.json"):
        fit.save(path)
    assert [(own, own.read_text()) for own in path.parent.iterdir()] == [(path, "old")]


def test_an_own_family_must_be_registered(data, path, monkeypatch):
    own = gp.distributions.family("NO").named("MINE", "my normal", "")
    fit = gp.gamlss("y ~ x", data, own)
    with pytest.raises(gp.FormulaError, match="MINE cannot be saved"):
        fit.save(path)
    with monkeypatch.context() as patch:
        for name in ("_FAMILIES", "_PLAIN_NAMES"):
            patch.setattr(families, name, dict(getattr(families, name)))
        gp.distributions.register(own)
        assert reloaded(fit, path).zscores(data).equals(fit.zscores(data))
    with pytest.raises(gp.DataError, match="'MINE', which is not built in"):
        gp.load(path)


def test_an_own_smoother_must_say_what_to_save(data, path, monkeypatch):
    class Waves(gp.smoothers.Basis):
        size = 3

        def __init__(self, x, *, weights=None):
            self.top = float(np.max(x))

        def rows(self, x):
            return np.cos(np.outer(np.pi * x / self.top, [1, 2, 3]))

        def penalties(self):
            return [np.eye(3)]

    monkeypatch.setitem(smoothers._SMOOTHERS, "waves", Waves)
    fit = gp.gamlss("y ~ waves(x)", data)
    with pytest.raises(gp.FormulaError, match="to_saved"):
        fit.save(path)
    Waves.to_saved = lambda self: {"top": self.top}
    Waves.from_saved = classmethod(lambda cls, state: cls(state["top"]))
    assert reloaded(fit, path).predict(data).equals(fit.predict(data))
    monkeypatch.delitem(smoothers._SMOOTHERS, "waves")
    with pytest.raises(gp.DataError, match="'waves', which is not built in"):
        gp.load(path)
