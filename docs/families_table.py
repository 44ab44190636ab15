"""Rewrite the table in families.md from the registry: ``python docs/families_table.py``."""

import re
from pathlib import Path

from gamlss_py.distributions import Family, registered

PAGE = Path(__file__).with_name("families.md")


def _row(family: Family) -> str:
    support = "0, 1, ..., trials" if "trials" in family.known else str(family.support)
    parameters = "; ".join(f"`{p.name}` {p.meaning}" for p in family.parameters)
    links = ", ".join(p.link for p in family.parameters)
    return f"| `{family.name}` {family.title} | {support} | {parameters} | {links} | {family.use} |"


def updated(page: str) -> str:
    """Return the page with a row for every registered family under the table's heading."""
    rows = "".join(f"{_row(family)}\n" for family in registered())
    return re.sub(r"(\| Family \|.*\n.*\n)(?:\|.*\n)*", lambda found: found[1] + rows, page)


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text()))
