import pytest
from click.testing import CliRunner

from gamlss_py.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command in a scratch folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, code=0):
        result = CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke
