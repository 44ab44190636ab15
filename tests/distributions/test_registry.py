"""Families by name."""

import pickle

import pytest

from gamlss_py.distributions import family, register, registered, registry


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("gamma", "GA"),
        ("NB", "NBI"),
        ("ZINB", "ZINBI"),
        ("hurdle_nb", "ZANBI"),
        ("bct", "BCT"),
        ("Negative Binomial", "NBI"),
        ("lognormal", "LOGNO"),
    ],
)
def test_plain_names(given, name):
    assert family(given).name == name


def test_every_family_is_found_and_pickles():
    for each in registered():
        assert family(each.name) is family(each.title) is family(each) is each
        assert repr(pickle.loads(pickle.dumps(each))) == repr(each)


@pytest.mark.parametrize(
    ("given", "message"),
    [("BTC", "Did you mean 'BCT'"), ("poison", "'poisson'"), (None, "no family"), ("?", "are NO,")],
)
def test_an_unknown_name_gets_help(given, message):
    with pytest.raises(ValueError, match=message):
        family(given)


def test_registering_adds_a_name_and_never_replaces_one(monkeypatch):
    for table in ("_FAMILIES", "_PLAIN_NAMES"):
        monkeypatch.setattr(registry, table, dict(getattr(registry, table)))
    new = register(family("NO").named("BELL", "bell curve", ""), "hump")
    assert family("hump") is registered()[-1] is new
    with pytest.raises(ValueError, match="taken"):
        register(new.named("no", "another", ""))
