import os
from pathlib import Path

import pandas as pd
import pytest

import gamlss_py as gp


@pytest.fixture(scope="session")
def reference():
    """The folder of outside data, which cannot be shipped."""
    folder = os.environ.get("GAMLSS_REFERENCE_DATA")
    if not folder or not Path(folder, "data", "checks").is_dir():
        pytest.skip("GAMLSS_REFERENCE_DATA does not name a folder of reference data")
    return Path(folder)


@pytest.fixture(scope="session")
def outside(reference):
    """Read one of the outside data sets by name."""
    return lambda name: pd.read_csv(reference / "data" / "checks" / f"{name}.csv")


@pytest.fixture
def kids():
    return gp.datasets.nhanes_children()
