"""The manual's code blocks, the docstrings' examples and the example scripts all run."""

import doctest
import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from gamlss_py.distributions import registry as families
from gamlss_py.smoothers import registry as smoothers

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_and_its_links_exist(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    monkeypatch.chdir(tmp_path)
    for module, name in (
        (families, "_FAMILIES"),
        (families, "_PLAIN_NAMES"),
        (smoothers, "_SMOOTHERS"),
    ):
        monkeypatch.setattr(module, name, dict(getattr(module, name)))
    namespace = {"__name__": "__main__"}
    for block in re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        exec(compile(block, str(page), "exec"), namespace)


@pytest.mark.parametrize(
    "module",
    [
        "gamlss_py.model",
        "gamlss_py.classical.model",
        "gamlss_py.comparison.ranking",
        "gamlss_py.selection.steps",
        "gamlss_py.selection.families",
        "gamlss_py.distributions.distribution",
    ],
)
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted
    assert not failed


def test_the_bmi_example(tmp_path):
    script = ROOT / "examples" / "bmi_centiles.py"
    output = subprocess.check_output(
        [sys.executable, "-W", "error::UserWarning", script], cwd=tmp_path, text=True
    )
    assert re.search(r"Converged +yes", output)
    assert "P97" in output
    assert (tmp_path / "bmi_centiles.png").read_bytes().startswith(b"\x89PNG")
