"""``gamlss-py fit`` and ``gamlss-py compare``."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

from gamlss_py.comparison.ranking import compare, penalties
from gamlss_py.errors import DataError
from gamlss_py.files.names import folded
from gamlss_py.files.writing import as_csv, write_whole
from gamlss_py.formulas.expressions import tokenise
from gamlss_py.model import checked_family, gamlss

from .tables import formula_columns, frame_of, open_sheet, protect

_SHAPES = ("sigma", "nu", "tau")


def run_fit(
    file: Path, formula: str, link: dict[str, str], save: Path | None, **options: Any
) -> None:
    """Print a model's summary. One that has not converged is a failure, and is not saved."""
    protect([file], [save])
    data = _read(file, formula, options)
    click.echo(f"Fitting {options['family']} to {len(data):,} rows", err=True)
    fit = gamlss(formula, data, links=link, **options)
    click.echo(fit.summary())
    if not fit.converged:
        raise click.ClickException(
            "The fit has not converged" + (", and was not saved." if save else ".")
        )
    if save:
        fit.save(save)


def run_compare(
    file: Path, formula: str, families: str, c: float, out: Path | None, **options: Any
) -> None:
    """Print the families, best first."""
    protect([file], [out])
    penalties(c)
    chosen = [checked_family(name, None) for name in families.split(",") if name.strip()]
    data = _read(file, formula, options)
    shapes = {name: options.pop(name) for name in _SHAPES}
    # Every family must see the same rows, whichever of the terms it uses.
    data = data.dropna(subset=formula_columns(shapes.values())[0])
    fits, failures = {}, {}
    for family in chosen:
        click.echo(f"Fitting {family.name} to {len(data):,} rows", err=True)
        own = {name: terms for name, terms in shapes.items() if name in family.parameter_names}
        try:
            fits[family.name] = gamlss(formula, data, family, **own, **options)
        except DataError as error:
            failures[family.name] = str(error)
    if not fits:
        raise DataError(next(iter(failures.values()), "Name some families, such as PO,NBI."))
    table = compare(fits, c)
    table = table.reindex([*table.index, *failures])
    table["note"] = table["note"].fillna(pd.Series(failures, dtype=object))
    click.echo(table.drop(columns="note").to_string(float_format="{:.2f}".format, na_rep="-"))
    for name, note in table["note"][table["note"] != ""].items():
        click.echo(f"{name}: {note}")
    if out:
        write_whole(out, as_csv(table.reset_index()))


def _read(file: Path, formula: str, options: dict[str, Any]) -> pd.DataFrame:
    formulas = [formula, *(options[name] for name in _SHAPES)]
    if (trials := options["trials"]) and trials.isdecimal():
        options["trials"], trials = int(trials), None
    numbers = [trials, options["freq_weights"], options["survey_weights"]]
    labels = [options["strata"], options["cluster"]]
    columns, factors = formula_columns(formulas)
    names = [name for name in (*columns, *numbers, *labels) if name]
    sheet = open_sheet(file, names, options)
    if any(token.text == "." for text in filter(None, formulas) for token in tokenise(text)):
        headers = (header.strip() for header in sheet.cells.columns)
        names += [h for h in headers if h and folded(h) not in map(folded, names)]
    return frame_of(sheet, names, numbers, [*labels, *factors])
