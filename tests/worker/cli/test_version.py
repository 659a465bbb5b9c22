import tomllib

from support.commands import sentally
from support.programs import ROOT

VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def test_version_prints_the_projects_version():
    result = sentally("--version")
    assert (result.exit_code, result.stdout) == (0, f"sentally {VERSION}\n")
