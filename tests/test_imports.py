"""Imports between the four source folders run one way only."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ALLOWED = {"distributions": set(), "smoothers": set(), "quantile": {"smoothers"}}


def imported(path):
    """Yield the absolute name of everything that a file imports."""
    package = ["gamlss_py", *path.relative_to(ROOT).parts[:-1]]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            module = node.module.split(".") if node.module else []
            yield from ([*base, *module, alias.name] for alias in node.names)


@pytest.mark.parametrize("folder", ALLOWED)
def test_import_direction(folder):
    names = [name for path in (ROOT / folder).rglob("*.py") for name in imported(path)]
    siblings = {name[1] if name[1:] else "" for name in names if name[0] == "gamlss_py"}
    assert siblings <= {folder, *ALLOWED[folder]}
    assert not {name[0] for name in names} & set(ALLOWED)
