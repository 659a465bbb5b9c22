"""Runs a child process that cannot outlive its parent."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

LOG_TAIL_LINES = 12
JAVA_NOISE_PREFIXES = ("\t", "WARNING: ")  # stack frames, and notices of deprecation


class ManagedProcess:
    """Runs a command, with its output in a file, until it is stopped or this process ends in any way.

    The command shares a process group with a shell that waits on a pipe from us. The kernel closes that pipe even
    if we die of SIGKILL, and the shell then kills the group. Being outside the terminal's group, the command does
    not see Ctrl-C: its owner decides when it stops.
    """

    def __init__(self, command: Sequence[str], log: Path, env: Mapping[str, str] | None = None) -> None:
        """Starts the command in the folder of `log`, which it overwrites."""
        self.log = log
        with log.open("wb") as output:
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", "read _; kill -s KILL 0"],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                process_group=0,
            )
            self._child = subprocess.Popen(
                command,
                cwd=log.parent,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=self._guard.pid,
            )

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def wait(self) -> int:
        """Blocks until the command ends, and returns its exit status."""
        return self._child.wait()

    def stop(self, timeout: float) -> None:
        """Asks the command to end, and kills it after `timeout` seconds."""
        self._child.send_signal(signal.SIGTERM)
        try:
            self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            pass
        finally:
            self.kill()

    def kill(self) -> None:
        """Ends the command and its own children at once. Does nothing the second time."""
        if self._guard.returncode is None:
            os.killpg(self._guard.pid, signal.SIGKILL)
            self._guard.communicate()
        self._child.wait()

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def log_tail(self) -> str:
        """Returns the end of the output, for an error message."""
        lines = [
            line for line in self.output().splitlines() if line.strip() and not line.startswith(JAVA_NOISE_PREFIXES)
        ]
        return "\n".join(lines[-LOG_TAIL_LINES:])
