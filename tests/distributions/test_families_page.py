"""The docs' table of families."""

import runpy
from pathlib import Path

from gamlss_py.distributions import registered


def test_the_table_is_up_to_date():
    script = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "families_table.py"))
    page = script["PAGE"].read_text()
    assert page == script["updated"](page), "Run python docs/families_table.py"
    assert all(f"| `{family.name}` " in page for family in registered())
