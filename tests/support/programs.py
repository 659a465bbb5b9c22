"""Finds programs that are not Python packages, and the files in deploy/ that they read."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def program(*commands):
    """Returns the first of these commands that works, as a list. Without any, the test skips, or fails in CI."""
    for command in commands:
        if _works(command):
            return command.split()
    reason = f"needs {' or '.join(commands)}"
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


def _works(command):
    """Docker answers `--help` after a plugin that it lacks with its own help, so the help must name the subcommand."""
    name, *subcommands = command.split()
    if not shutil.which(name):
        return False
    done = subprocess.run([name, *subcommands, "--help"], capture_output=True, text=True)
    return done.returncode == 0 and (not subcommands or command in done.stdout + done.stderr)


def output_of(*command):
    done = subprocess.run(command, cwd=DEPLOY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def rules():
    groups = yaml.safe_load((DEPLOY / "prometheus" / "alerts.yaml").read_text())["groups"]
    return [rule for group in groups for rule in group["rules"]]
