"""Programs that are not Python packages, and the files in deploy/ that they read."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def program(*commands):
    """The first of these commands that is installed, as a list. Without any, the test skips, or fails in CI."""
    for command in map(str.split, commands):
        if shutil.which(command[0]) and subprocess.run([*command, "--help"], capture_output=True).returncode == 0:
            return command
    reason = f"needs {' or '.join(commands)}"
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


def output_of(*command):
    done = subprocess.run(command, cwd=DEPLOY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def rules():
    groups = yaml.safe_load((DEPLOY / "prometheus" / "alerts.yaml").read_text())["groups"]
    return [rule for group in groups for rule in group["rules"]]
