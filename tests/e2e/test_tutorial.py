"""Follows the tutorial, on ports of its own, and compares what each command prints with the page."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from sentally.broker import ManagedProcess, free_port
from support.programs import ROOT, program
from support.worker import environment, eventually


def steps_of(page):
    """Yields each command of the page's console blocks, with the output that follows it."""
    for block in re.findall(r"```console\n(.*?)```", page, re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, output = step.partition("\n")
            yield command, output


def pattern_of(output):
    """Figures and spacing may differ a little from run to run, and "…" stands for anything."""
    words = (re.sub(r"\d+", r"\\d+", re.escape(word)).replace("…", ".*") for word in output.split())
    return re.compile(r"\s*".join(words), re.DOTALL)


def test_every_command_prints_what_the_page_shows(tmp_path):
    program("curl")
    ports = {port: str(free_port()) for port in ("9092", "8000", "8080")}

    def on_own_ports(file):
        return re.sub("|".join(ports), lambda found: ports[found[0]], file.read_text())

    for file in (ROOT / "docs/tutorial").glob("*.*"):
        (tmp_path / file.name).write_text(on_own_ports(file))
    env = environment({}) | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "no_proxy": "*"}
    steps, printed = list(steps_of(on_own_ports(ROOT / "docs/tutorial.md"))), {}

    def prints(command, expected):
        done = subprocess.run(["bash", "-c", command], cwd=tmp_path, env=env, capture_output=True, text=True)
        if printed.get(command) != done.stdout + done.stderr:
            printed[command] = done.stdout + done.stderr
            print(f"$ {command}\n{printed[command]}")  # pytest shows it if the test fails
        return done.returncode == 0 and expected.search(done.stdout)

    with ExitStack() as running:
        for number, (command, output) in enumerate(steps):
            expected = pattern_of(output)
            if command.startswith("export "):
                env.update([command.removeprefix("export ").split("=")])
            elif command.endswith("&"):
                script = f"cd '{tmp_path}' && exec {command.removesuffix('&')}"
                process = ManagedProcess(["bash", "-c", script], tmp_path / f"{number}.out", env)
                running.callback(process.stop, 30)
                eventually(lambda it=process, wanted=expected: wanted.search(it.output()), what=command)
            else:  # a reader would wait, and try again
                eventually(lambda it=command, wanted=expected: prints(it, wanted), what=command)
    assert len(steps) > 10
    assert "lid leaks" in (tmp_path / "week.html").read_text()
