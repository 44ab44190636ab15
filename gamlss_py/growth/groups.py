"""Group labels as people type them."""

from collections.abc import Sequence

import numpy as np

from gamlss_py.distributions.names import suggest
from gamlss_py.errors import DataError
from gamlss_py.files.names import folded
from gamlss_py.formulas.labels import Labels, Level, as_number
from gamlss_py.formulas.table import Table
from gamlss_py.smoothers.rows import Floats

SEXES = {
    **dict.fromkeys(["1", "m", "male", "boy", "boys"], "male"),
    **dict.fromkeys(["2", "f", "female", "girl", "girls"], "female"),
}
"""The codes of WHO and CDC. Other data may well use 1 and 2 the other way round."""


def key(level: Level) -> str:
    """Return what is left of a label without its case and spacing. "1.0" is "1"."""
    number = as_number(level)
    return str(int(number)) if number.is_integer() else folded(str(level))


def merged(labels: Labels) -> Labels:
    """Join labels that differ only in case or spacing, under their commonest spelling."""
    counts = np.bincount(labels.codes + 1, minlength=len(labels.levels) + 1)[1:]
    spellings: dict[str, Level] = {}
    for position in np.argsort(-counts, kind="stable"):
        level = labels.levels[position]
        spellings.setdefault(key(level), " ".join(level.split()) if type(level) is str else level)
    levels = sorted(spellings.values(), key=lambda v: (np.nan_to_num(as_number(v)), key(v)))
    return Labels(_positions(labels, [key(level) for level in levels], {}), tuple(levels))


def matched(table: Table, by: str, groups: Sequence[Level], sexes: bool) -> Floats:
    """Number the rows by their group, with -1 for a blank. An unknown label is an error."""
    labels = table.labels(by)
    codes = _positions(labels, [key(group) for group in groups], SEXES if sexes else {})
    if (unseen := (codes < 0) & ~table.missing([by])).any():
        code = labels.codes[unseen.argmax()]
        remedy = suggest(str(labels.levels[code]), map(str, groups))
        if sexes and len(groups) == 2:
            remedy = "Code the sexes as 1/2, M/F or male/female."
        raise DataError(
            f"{by} is {labels.levels[code]!r} in {table.where(labels.codes == code)}, which is not "
            f"a group of this reference. {remedy}"
        )
    return codes


def _positions(labels: Labels, keys: Sequence[str], synonyms: dict[str, str]) -> Floats:
    places = {name: position for position, name in enumerate(keys)}
    own = (key(level) for level in labels.levels)
    return np.array([*(places.get(synonyms.get(name, name), -1) for name in own), -1])[labels.codes]
