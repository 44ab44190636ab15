"""`read_lms`: WHO's and CDC's tables, in the layouts that they are published in."""

from collections.abc import Mapping
from os import PathLike

import numpy as np
import pandas as pd

from gamlss_py.errors import DataError, FormulaError
from gamlss_py.files.names import folded
from gamlss_py.files.sheet import Sheet
from gamlss_py.files.writing import FilePath
from gamlss_py.formulas.labels import Level
from gamlss_py.formulas.table import Table

from . import groups
from .lms import DAYS, FLAGS, TAILS, LmsCurves, LmsReference, checked_unit, extended_spread
from .reference import ALL

_AGE_COLUMNS = {
    **dict.fromkeys(["day", "days", "agedays", "_agedays"], "days"),
    **dict.fromkeys(["week", "weeks"], "weeks"),
    **dict.fromkeys(["month", "months", "agemos", "agemons"], "months"),
    **dict.fromkeys(["year", "years"], "years"),
    **dict.fromkeys(["age", "length", "height"]),
}
_SEXES = ("male", "female")


def read_lms(
    source: FilePath | Mapping[str, FilePath],
    tails: str,
    *,
    sex: str | int | None = None,
    flags: str | None = None,
    age_unit: str | None = None,
    y: str = "y",
) -> LmsReference:
    """Read a published table of L, M and S by age, as text or as a workbook.

    Parameters
    ----------
    source
        The file, or one for each sex: ``{"male": "boys.xlsx", "female": "girls.xlsx"}``.
    tails
        ``"who"`` for WHO's restricted tails beyond 3 SD, which it applies to BMI and weight;
        ``"cdc"`` for CDC's extended BMI-for-age above the 95th centile; ``"lms"`` for neither.
    sex
        Whose table it is, if it has no column for that.
    flags
        The publisher's rule for implausible values, such as ``"who-weight"`` or ``"cdc-height"``.
        By default that for BMI under `tails` "who" and "cdc", and none under "lms".
    age_unit
        "days", "weeks", "months" or "years", if the header does not say. Ages to score must be in
        the table's unit; see `LmsReference.with_age_in`.
    y
        The name that the measurement has in the rows to score.

    Returns
    -------
    LmsReference
    """
    if tails not in TAILS:
        raise FormulaError(f"tails must be 'who', 'cdc' or 'lms', not {tails!r}.")
    if flags is not None and flags not in FLAGS:
        raise FormulaError(f"flags must be one of {', '.join(FLAGS)}, not {flags!r}.")
    flags = flags or (None if tails == "lms" else f"{tails}-bmi")
    files = {sex: source} if isinstance(source, str | PathLike) else dict(source)
    read = [_read(path, own_sex) for own_sex, path in files.items()]
    if len({folded(age) for _, age in read}) != 1:
        raise DataError("The tables must count age in the same way, under the same header.")
    age = read[0][1]
    unit = checked_unit(age_unit) if age_unit else _AGE_COLUMNS[folded(age)]
    rows = pd.concat([frame for frame, _ in read])
    curves: dict[Level, LmsCurves] = {
        str(name): _curves(own, str(name), tails, flags, unit)
        for name, own in rows.groupby("sex", sort=False)
    }
    return LmsReference(y, folded(age), None if ALL in curves else "sex", curves, unit)


def _read(path: FilePath, sex: str | int | None) -> tuple[pd.DataFrame, str]:
    """Return sex, age, L, M and S, and the header of the ages."""
    sheet = Sheet.read(path, ["L", "M", "S"])
    if sheet.has("tau"):
        raise DataError(
            f"{path} has a fourth parameter, tau, so L, M and S alone would give wrong centiles. "
            "Load the saved reference instead."
        )
    age = next((name for name in _AGE_COLUMNS if sheet.has(name)), None)
    if age is None:
        raise DataError(f"{path} has no column of ages. Head it Age, Day, Week, Month or Agemos.")
    rows = pd.DataFrame({name: sheet.numbers(name) for name in (age, "L", "M", "S")})
    if (bad := rows.isna().any(axis=1) | (rows[["M", "S"]] <= 0).any(axis=1)).any():
        raise DataError(
            f"In {path}, row {bad.idxmax()} lacks its age, L, M or S, or M or S is not positive."
        )
    return rows.rename(columns={age: "age"}).assign(sex=_sexes(sheet, path, sex)), age


def _sexes(sheet: Sheet, path: FilePath, sex: str | int | None) -> str | np.ndarray:
    if not sheet.has("sex"):
        if sex is not None and groups.key(sex) not in groups.SEXES:
            raise FormulaError(f"sex must be 1 or 2, M or F, or male or female, not {sex!r}.")
        return ALL if sex is None else groups.SEXES[groups.key(sex)]
    if sex is not None:
        raise FormulaError(f"{path} has its own column for sex. Give that file alone, without sex.")
    table = Table.read({"sex": sheet.labels("sex")}, ["sex"])
    if (blank := table.missing(["sex"])).any():
        raise DataError(f"In {path}, sex is missing in {table.where(blank)}. Fill it in.")
    return np.array(_SEXES)[groups.matched(table, "sex", _SEXES, sexes=True)]


def _curves(
    rows: pd.DataFrame, sex: str, tails: str, flags: str | None, unit: str | None
) -> LmsCurves:
    rows = rows.drop_duplicates().sort_values("age")
    ages, lms = rows["age"].to_numpy(), rows[["L", "M", "S"]].to_numpy().T
    if len(ages) < 3 or (np.diff(ages) == 0).any():
        raise DataError(
            f"The table for {sex} must have three or more ages, each once. If it holds several "
            "measurements or groups, give each its own file."
        )
    sigma = None
    if tails == "cdc":
        months = ages * DAYS[unit or "months"] / DAYS["months"]
        is_bmi = months[0] > 23 and 200 < months[-1] < 242 and 14 < lms[1].min() < lms[1].max() < 24
        if sex == ALL or not is_bmi:
            raise DataError(
                "tails='cdc' is CDC's extended BMI-for-age, for a table of BMI by sex from 24 to "
                "240 months, and this is not one. For CDC's other tables use tails='lms'."
            )
        sigma = extended_spread(sex, months)
    return LmsCurves(ages, lms, sigma, tails, flags)
