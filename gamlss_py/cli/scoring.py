"""``gamlss-py score``."""

import itertools
from pathlib import Path
from typing import Any

import click
import pandas as pd
import scipy.special as sc

from gamlss_py.datasets import cdc_bmi
from gamlss_py.errors import FormulaError
from gamlss_py.files.sheet import Sheet
from gamlss_py.files.writing import as_csv, write_whole
from gamlss_py.growth.fitted import GrowthReference
from gamlss_py.growth.lms import LmsReference
from gamlss_py.growth.published import read_lms
from gamlss_py.growth.reference import Reference
from gamlss_py.saving import load

from .tables import frame_of, open_sheet, protect, text_levels

_BUILT_IN = "cdc-bmi"


def run(reference: str, file: Path, out: Path | None, extrapolate: bool, **options: Any) -> None:
    """Write every row of the file, as it was typed, with its scores."""
    protect([file, Path(reference)], [out])
    model = _open(reference, options)
    scorer = _by_reference if isinstance(model, Reference) else _by_fit
    sheet, scores = scorer(model, file, extrapolate, options)
    # The file's own columns keep their names, even "z".
    endings = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
    ending = next(e for e in endings if not any(sheet.has(name + e) for name in scores.columns))
    if ending:
        click.echo(f"The file already has such columns, so the new ones end in {ending}.", err=True)
    if "implausible" in scores and (flagged := scores["implausible"].sum()):
        click.echo(f"Warning: {flagged:,} flagged as implausible. Check those rows.", err=True)
    content = as_csv(pd.concat([sheet.cells, scores.add_suffix(ending)], axis=1))
    if out:
        write_whole(out, content)
    else:
        click.echo(content, nl=False)


def _open(name: str, options: dict[str, Any]) -> Any:
    table = {key: options.pop(key) for key in ("tails", "flags", "sex")}
    is_saved = Path(name).suffix.lower() == ".json"
    if table["tails"] and not is_saved and name != _BUILT_IN:
        model = read_lms(name, **table)
    elif name != _BUILT_IN and not is_saved:
        raise FormulaError(
            f"{name} is neither a saved .json reference nor {_BUILT_IN}. If it is a published LMS "
            "table, say how it treats the tails: --tails who, --tails cdc or --tails lms."
        )
    elif any(table.values()):
        raise FormulaError(f"{name} has its own rules: drop --tails, --flags and --sex.")
    else:
        model = load(name) if is_saved else cdc_bmi()
    if not (unit := options.pop("age_unit")):
        return model
    if not isinstance(model, LmsReference) or model.age_unit is None:
        raise FormulaError(
            f"{name} does not say its unit of age. Drop --age-unit, and give ages in its own unit."
        )
    return model.with_age_in(unit)


def _by_reference(
    reference: Reference, file: Path, extrapolate: bool, options: dict[str, Any]
) -> tuple[Sheet, pd.DataFrame]:
    y, age, by = (options.pop(key) or getattr(reference, key) for key in ("y", "age", "by"))
    names = [name for name in (y, age, by, *reference.covariates) if name]
    sheet = open_sheet(file, names, options)
    fits = reference.fits.values() if isinstance(reference, GrowthReference) else ()
    data = frame_of(sheet, names, [y, age], [by], text_levels(fits))
    return sheet, reference.score(data, y=y, age=age, by=by, extrapolate=extrapolate)


def _by_fit(
    fit: Any, file: Path, extrapolate: bool, options: dict[str, Any]
) -> tuple[Sheet, pd.DataFrame]:
    if any(options.pop(key) for key in ("y", "age", "by")):
        raise FormulaError("A saved model reads the columns of its formula: drop --y, --age, --by.")
    names = [*fit.response.columns, *fit.covariates]
    sheet = open_sheet(file, names, options)
    z = fit.zscores(frame_of(sheet, names, (), (), text_levels([fit])), extrapolate=extrapolate)
    return sheet, pd.DataFrame({"z": z, "centile": 100 * sc.ndtr(z)})
