import re

import pytest
from typer.main import get_command

from sentally.cli import app
from support.commands import sentally


def commands(command, path=()):
    yield path
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from commands(subcommand, (*path, name))


@pytest.mark.parametrize("path", list(commands(get_command(app))), ids=" ".join)
def test_no_help_shows_a_python_type(path):
    result = sentally(*path, "--help")
    assert result.exit_code == 0
    assert "--help" in result.stdout
    assert re.findall(r"<\w[^>]*>", result.stdout) == []
