"""Families by name."""

from .base import Family
from .names import suggest

_FAMILIES: dict[str, Family] = {}
_PLAIN_NAMES: dict[str, str] = {}


def _fold(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def register(new: Family, *plain_names: str) -> Family:
    """Make a family available by its name and its title, and by any other names given."""
    names = [_fold(name) for name in (new.name, new.title, *plain_names)]
    if taken := [name for name in names if name in _PLAIN_NAMES]:
        raise ValueError(f"The family name {taken[0]!r} is taken. Choose another.")
    _FAMILIES[new.name] = new
    _PLAIN_NAMES.update(dict.fromkeys(names, new.name))
    return new


def family(name: str | Family) -> Family:
    """Return a family, given R's abbreviation (``"BCT"``) or a plain name (``"gamma"``).

    Letter case, spaces and punctuation do not matter. A family is returned as it is.
    """
    if isinstance(name, Family):
        return name
    if not isinstance(name, str) or _fold(name) not in _PLAIN_NAMES:
        hint = suggest(str(name), [*_PLAIN_NAMES, *_FAMILIES], most=0)
        if not hint.startswith("Did"):
            hint = f"The families are {', '.join(_FAMILIES)}."
        raise ValueError(f"There is no family named {name!r}. {hint}")
    return _FAMILIES[_PLAIN_NAMES[_fold(name)]]


def registered() -> tuple[Family, ...]:
    """Return every registered family."""
    return tuple(_FAMILIES.values())
