"""Checks the import contracts in pyproject.toml with import-linter."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from support.programs import ROOT

CONTRACTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
VIOLATIONS = {
    "The model never imports the worker": ("sentally_model/errors.py", "sentally.clock"),
    "Each layer imports only from those below it": ("sentally/labellog/records.py", "sentally.messages.records"),
    "No package has an import cycle": ("sentally/service/supervision.py", "sentally.service.worker"),
    "Messages, the label log and files know no Kafka client": ("sentally/messages/feedback.py", "kafka"),
    "Admin, messages and the label log know no terminal": ("sentally/admin/stats.py", "sentally.terminal"),
}


def lint_imports(**variables):
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    environment = os.environ | {"COLUMNS": "200", "NO_COLOR": "1"} | variables
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


def test_the_code_keeps_every_contract():
    done = lint_imports()
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_contract_fails_on_an_import_that_it_forbids(tmp_path):
    for package in (ROOT / "model" / "sentally_model", ROOT / "worker" / "sentally"):
        shutil.copytree(package, tmp_path / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in (contract["name"] for contract in CONTRACTS):
        file, forbidden = VIOLATIONS[name]
        source = (tmp_path / file).read_bytes()
        (tmp_path / file).write_bytes(source + f"import {forbidden}\n".encode())
        report = lint_imports(PYTHONPATH=str(tmp_path)).stdout
        assert name in re.findall(r"^(.*) BROKEN$", report, re.MULTILINE), report
        (tmp_path / file).write_bytes(source)
