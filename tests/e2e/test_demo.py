import json
import os
import re
import subprocess
import sys

import pexpect
import psutil
import pytest

from support.worker import LOCAL_HTTP, eventually


@pytest.fixture
def environment(tmp_path):
    """Returns an environment with user settings that would break the demo if it read them."""
    theirs = {"SENTALLY_CONFIG": "missing.toml", "SENTALLY_TOPICS__REVIEWS": "theirs", "SENTALLY_NO__SUCH": "1"}
    return os.environ | theirs | {"TMPDIR": str(tmp_path), "TERM": "xterm"}


def test_accuracy_climbs_before_and_after_the_first_label_and_nothing_is_left(tmp_path, environment):
    command = [sys.executable, "-m", "sentally", "demo", "--seconds", "8"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, cwd=tmp_path, **options) as demo:
        url = next(line.split()[-1] for line in demo.stdout if line.startswith("The pages are at"))

        def get(path):
            with LOCAL_HTTP.open(f"{url}{path}") as response:
                return response.read()

        assert b"<title>Sentally" in get("/")
        eventually(lambda: json.loads(get("/v1/reviews?field=product&value=Kettle&language=de"))["reviews"])
        printed, errors = demo.stdout.read(), demo.stderr.read()

    assert (demo.returncode, errors) == (0, "")
    assert "\x1b" not in printed
    first, adapted, taught = map(float, re.findall(r"([\d.]+)%", printed.splitlines()[-1]))
    assert first + 1 < adapted <= taught
    assert first + 4 < taught
    assert list(tmp_path.iterdir()) == []


def test_closing_the_terminal_on_the_users_data_leaves_nothing(tmp_path, environment):
    data = tmp_path / "mine.csv"
    rows = [f"\x1b[5m[/] parcel {n} was {word},{word}" for n in range(10) for word in ("early", "late", "lost")]
    data.write_text("\n".join(["text,label", *rows]))
    command = ["-m", "sentally", "demo", "--data", data.name]
    screen = pexpect.spawn(sys.executable, command, env=environment, cwd=tmp_path, encoding="utf-8", timeout=240)
    try:
        screen.expect_exact("Accuracy on 9 reviews never taught")
        screen.expect_exact(r"\x1b[5m[/] parcel")
        processes = [psutil.Process(screen.pid), *psutil.Process(screen.pid).children(recursive=True)]
    finally:
        screen.ptyproc.fileobj.close()  # as a closed window does: the kernel sends SIGHUP, and writes fail

    assert len(processes) > 2
    assert psutil.wait_procs(processes, timeout=20)[1] == []
    assert list(tmp_path.iterdir()) == [data]
