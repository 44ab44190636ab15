"""``gamlss-py fit`` and ``gamlss-py compare``."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

from gamlss_py.files.names import folded
from gamlss_py.files.writing import as_csv, write_whole
from gamlss_py.formulas.expressions import tokenise
from gamlss_py.model import gamlss
from gamlss_py.selection import choose_family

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
    file: Path, formula: str, families: str | None, out: Path | None, **options: Any
) -> None:
    """Print the families, best first. It is a failure if none can be ranked."""
    protect([file], [out])
    data = _read(file, formula, options)
    click.echo(f"Fitting {families or 'every family that suits'} to {len(data):,} rows", err=True)
    table = choose_family(formula, data, families.split(",") if families else None, **options)
    click.echo(table.drop(columns="note").to_string(float_format="{:.2f}".format, na_rep="-"))
    for name, note in table["note"][table["note"] != ""].items():
        click.echo(f"{name}: {note}")
    if out:
        write_whole(out, as_csv(table.reset_index()))
    if table["gaic"].isna().all():
        raise click.ClickException(f"No family could be ranked. {table['note'].iloc[0]}")


def _read(file: Path, formula: str, options: dict[str, Any]) -> pd.DataFrame:
    formulas = [formula, *(options[name] for name in _SHAPES)]
    if (trials := options["trials"]) and trials.isdecimal():
        options["trials"], trials = int(trials), None
    numbers = [trials, options["freq_weights"], options["survey_weights"]]
    labels = [options.get("strata"), options.get("cluster")]
    columns, factors = formula_columns(formulas)
    names = [name for name in (*columns, *numbers, *labels) if name]
    sheet = open_sheet(file, names, options)
    if any(token.text == "." for text in filter(None, formulas) for token in tokenise(text)):
        headers = (header.strip() for header in sheet.cells.columns)
        names += [h for h in headers if h and folded(h) not in map(folded, names)]
    return frame_of(sheet, names, numbers, [*labels, *factors])
