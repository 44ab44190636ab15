"""Public data for examples."""

from importlib.resources import as_file, files
from typing import TYPE_CHECKING

import pandas as pd

from .simulated import simulated_school_entry

if TYPE_CHECKING:
    from gamlss_py.growth.lms import LmsReference

__all__ = ["cdc_bmi", "nhanes_children", "simulated_school_entry"]


def nhanes_children() -> pd.DataFrame:
    """Return 2,830 children aged 2 to 19 from the US NHANES survey of 2017-2018.

    The data are CDC/NCHS's, and public domain; this extract comes from R. Poldrack's ``nhanes``
    package. It has no survey weights, so it makes an example and not a national reference.

    Returns
    -------
    DataFrame
        With ``sex``, ``bmi``, ``height_cm``, ``weight_kg``, household income, meal counts and
        more. ``age_years`` is in completed years, and ``age`` is the middle of that year.
    """
    with (files(__name__) / "nhanes_2017_2018_children.csv").open("rb") as file:
        children = pd.read_csv(file)
    children.insert(2, "age", children["age_years"] + 0.5)
    return children


def cdc_bmi() -> "LmsReference":
    """Return CDC's BMI-for-age reference for ages 24 to 240 months, as extended in 2022.

    It reads the columns ``bmi``, ``agemos`` and ``sex``. The table is CDC/NCHS's, and public
    domain; its values are as in the package ``rcpchgrowth``.
    """
    from gamlss_py.growth.published import read_lms

    with as_file(files(__name__) / "cdc_bmi_lms_sigma.csv") as path:
        return read_lms(path, tails="cdc", y="bmi")
