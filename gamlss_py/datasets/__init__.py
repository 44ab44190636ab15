"""Public data for examples."""

from importlib.resources import files

import pandas as pd

from .simulated import simulated_school_entry

__all__ = ["nhanes_children", "simulated_school_entry"]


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
