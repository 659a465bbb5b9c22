import os
import subprocess
import sys
from pathlib import Path


def with_bounds_checks(*arguments):
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)


def test_awkward_bytes_stay_within_bounds():
    result = with_bounds_checks(Path(__file__).with_name("fuzz.py"), "150")
    assert result.returncode == 0, result.stderr


def test_bounds_checks_catch_a_read_past_the_buffer():
    code = "from sentally_model import *; texts = Texts(b'abc', [0], [3]); texts.ends += 1; Model().predict(texts)"
    assert "IndexError" in with_bounds_checks("-c", code).stderr
