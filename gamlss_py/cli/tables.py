"""What the commands share: reading the columns that they need, and guarding their input."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import pandas as pd

from gamlss_py.errors import DataError
from gamlss_py.files.sheet import Sheet
from gamlss_py.formulas.evaluation import FACTOR_MAKERS
from gamlss_py.formulas.expressions import Call, Node, columns_in, walk
from gamlss_py.formulas.labels import Labels, Level
from gamlss_py.formulas.terms import parse_terms, split_formula
from gamlss_py.growth import groups
from gamlss_py.results.fit import Fit

_FILE_OPTIONS = ("sheet", "encoding", "decimal")


def open_sheet(file: Path, columns: Iterable[str | None], options: dict[str, Any]) -> Sheet:
    """Read a file, taking the options that concern it out of `options`."""
    names = [name for name in dict.fromkeys(columns) if name]
    return Sheet.read(file, names, **{name: options.pop(name) for name in _FILE_OPTIONS})


def frame_of(
    sheet: Sheet,
    names: Iterable[str],
    numbers: Collection[Any],
    labels: Collection[Any],
    fitted: Mapping[str, Sequence[Level]] = MappingProxyType({}),
) -> pd.DataFrame:
    """Read columns as numbers or labels. One that is in neither list is what most cells are.

    Labels that differ only in case are spelt alike: as in `fitted`, or else as most rows have it.
    """

    def column(name: str) -> pd.Series:
        if name in numbers or (name not in (*labels, *fitted) and sheet.is_numeric(name)):
            return sheet.numbers(name)
        cells = sheet.labels(name)
        levels = fitted.get(name) or groups.merged(Labels.of(cells)).levels
        spellings, exact = {groups.key(level): level for level in levels}, set(levels)
        others = (cell for cell in cells.dropna().unique() if cell not in exact)
        return cells.replace({cell: spellings.get(groups.key(cell), cell) for cell in others})

    return pd.DataFrame({name: column(name) for name in dict.fromkeys(names)})


def text_levels(fits: Iterable[Fit]) -> dict[str, Sequence[Level]]:
    """Return the levels that some fits know, for each column of theirs that holds text."""
    found: dict[str, Sequence[Level]] = {}
    for fit in fits:
        for name, covariate in fit.covariates.items():
            if any(isinstance(value, str) for value in covariate.values):
                found[name] = (*found.get(name, ()), *covariate.values)
    return found


def formula_columns(formulas: Iterable[str | None]) -> tuple[list[str], list[str]]:
    """Return the columns that some formulas name, and those that they use as categories."""
    nodes: list[Node] = []
    for formula in filter(None, formulas):
        response, text = split_formula(formula)
        terms = parse_terms(text)
        linear = [variable for term in terms.linear for variable in term]
        nodes += [*([response] if response else []), *linear, *terms.smooths, *terms.offsets]
    calls = [part for node in nodes for part in walk(node) if isinstance(part, Call)]
    grouping = [call for call in calls if call.function in (*FACTOR_MAKERS, "re", "random")]
    return columns_in(*nodes), columns_in(*(n for call in grouping for n in call.arguments[:1]))


def protect(inputs: Sequence[Path], outputs: Iterable[Path | None]) -> None:
    """Refuse to write over a file that is being read, by whatever name or link."""
    for output in filter(None, outputs):
        if output.exists() and any(own.exists() and output.samefile(own) for own in inputs):
            raise DataError(f"Writing {output} would overwrite the input. Choose another place.")
