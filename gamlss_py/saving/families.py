"""Families: by their registered name, or by how they were built from one that has such a name."""

from collections.abc import Callable
from typing import Any

from gamlss_py import distributions
from gamlss_py.distributions import Family
from gamlss_py.distributions.families.transformed import LogitOf, LogOf
from gamlss_py.distributions.families.truncated import Truncated, ZeroTruncated
from gamlss_py.distributions.families.zeros import Hurdle, ZeroInflated
from gamlss_py.errors import DataError, FormulaError

from .values import Json, write_number

_BUILDERS: dict[str, tuple[tuple[type, ...], Callable[..., Family]]] = {
    "truncated": ((Truncated, ZeroTruncated), distributions.truncated),
    "log_of": ((LogOf,), distributions.log_of),
    "logit_of": ((LogitOf,), distributions.logit_of),
    "zero_inflated": ((ZeroInflated,), distributions.zero_inflated),
    "hurdle": ((Hurdle,), distributions.hurdle),
}


def write_family(family: Any) -> Json:
    """Write a family with all of its links, so that a later default cannot change it."""
    saved: Json = {"name": family.name, "links": {p.name: p.link for p in family.parameters}}
    identity = type(family), family.name, family.title
    if any(
        (type(known), known.name, known.title) == identity for known in distributions.registered()
    ):
        return saved
    for name, (kinds, _) in _BUILDERS.items():
        if type(family) in kinds:
            ends = (family.support.lower, family.support.upper) if name == "truncated" else ()
            return saved | {
                "title": family.title,
                "built_by": name,
                "base": write_family(family.base),
                "bounds": [write_number(end) for end in ends],
            }
    raise FormulaError(
        f"The family {family.name} cannot be saved, because a saved model holds no code. Register "
        "it with gamlss_py.distributions.register, both before saving and before loading."
    )


def read_family(saved: Json) -> Family:
    """Undo `write_family`."""
    known = {family.name: family for family in distributions.registered()}
    if "built_by" in saved:
        build = _BUILDERS[saved["built_by"]][1]
        family = build(read_family(saved["base"]), *map(float, saved["bounds"]))
        family = family.named(saved["name"], saved["title"], "")
    elif saved["name"] in known:
        family = known[saved["name"]]
    else:
        raise DataError(
            f"The model uses the family {saved['name']!r}, which is not built in. Register it "
            "with gamlss_py.distributions.register before loading."
        )
    return family.with_links(saved["links"])
