"""Saved growth references, fitted and published."""

import pandas as pd

from gamlss_py.growth.fitted import FittedCurves, GrowthReference, Method
from gamlss_py.growth.lms import FLAGS, TAILS, LmsCurves, LmsReference
from gamlss_py.growth.reference import Reference

from .fits import read_gamlss, write_gamlss
from .values import Json, read_array, write_array

_TEXTS, _NUMBERS = ("step", "candidate"), ("edf", "gaic", "delta")


def _write_columns(reference: Reference) -> Json:
    return {"y": reference.y, "age": reference.age, "by": reference.by}


def write_growth(reference: GrowthReference) -> Json:
    """Write a fitted reference. Of the rows left out, only the counts go in."""
    method = reference.method
    return {
        **_write_columns(reference),
        "method": {
            "c": method.c,
            "fixed": list(method.fixed),
            "rising": method.rising,
            "screened": bool(method.screened),
            "left_out": [list(pair) for pair in method.left_out.items()],
        },
        "groups": [
            {
                "name": name,
                "power": curves.power,
                "choices": _write_choices(curves.choices),
                "fit": write_gamlss(curves.fit),
            }
            for name, curves in reference.curves.items()
        ],
    }


def read_growth(saved: Json) -> GrowthReference:
    """Undo `write_growth`."""
    curves = {
        group["name"]: FittedCurves(
            read_gamlss(group["fit"]), saved["age"], group["power"], _read_choices(group["choices"])
        )
        for group in saved["groups"]
    }
    own = saved["method"]
    left_out = dict(own["left_out"])
    method = Method(own["c"], tuple(own["fixed"]), own["rising"], own["screened"], left_out)
    return GrowthReference(saved["y"], saved["age"], saved["by"], curves, method)


def _write_choices(choices: pd.DataFrame) -> Json:
    texts = {name: list(choices[name]) for name in (*_TEXTS, "note")}
    return texts | {name: write_array(choices[name]) for name in _NUMBERS}


def _read_choices(saved: Json) -> pd.DataFrame:
    numbers = {name: read_array(saved[name]) for name in _NUMBERS}
    return pd.DataFrame(
        {**{name: saved[name] for name in _TEXTS}, **numbers, "note": saved["note"]}
    )


def write_lms(reference: LmsReference) -> Json:
    """Write a published table with its rules."""
    groups = [
        {
            "name": name,
            "tails": curves.tails,
            "flags": curves.flags,
            "ages": write_array(curves.knots),
            "lms": write_array(curves.lms),
            "sigma": None if curves.sigma is None else write_array(curves.sigma),
        }
        for name, curves in reference.curves.items()
    ]
    return {**_write_columns(reference), "age_unit": reference.age_unit, "groups": groups}


def read_lms(saved: Json) -> LmsReference:
    """Undo `write_lms`."""
    curves = {}
    for group in saved["groups"]:
        if group["tails"] not in TAILS or group["flags"] not in (None, *FLAGS):
            raise ValueError("its rule for the tails or the flags is unknown")
        ages = read_array(group["ages"])
        lms = read_array(group["lms"], 3, len(ages))
        sigma = read_array(group["sigma"], len(ages)) if group["tails"] == "cdc" else None
        curves[group["name"]] = LmsCurves(ages, lms, sigma, group["tails"], group["flags"])
    return LmsReference(saved["y"], saved["age"], saved["by"], curves, saved["age_unit"])
