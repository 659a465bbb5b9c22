"""Runs one Kafka node that is its own controller, with all its files in one folder."""

import base64
import fcntl
import json
import random
import socket
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from sentally.broker.java import java_command
from sentally.broker.process import ManagedProcess
from sentally.errors import SentallyError

HOST = "127.0.0.1"
# Below the range that systems hand to outgoing connections, one of which could take the port during a restart.
SPARE_PORTS = range(20_000, 32_000)
START_SECONDS = 120
STOP_SECONDS = 30

MARKER = "sentally-broker.lock"
SINGLE_NODE = {
    "node.id": 1,
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "listener.security.protocol.map": (
        "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL"
    ),
    "log.dirs": "data",
    "log.cleaner.dedupe.buffer.size": 32 << 20,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    # After a kill, the controller refuses the broker until its old session has run out.
    "broker.session.timeout.ms": 3000,
    "broker.heartbeat.interval.ms": 200,
}


class BrokerFailed(SentallyError):
    """The local broker could not start, or ended by itself."""


class LocalBroker:
    """Runs real Apache Kafka on loopback. As a context manager it starts and stops; it never outlives this process.

    `data_dir` must be new, empty or a local broker's own, and nothing in it is ever deleted. `properties` go into
    server.properties, over ours. `listeners` adds ports by protocol, as in `{"SASL_SSL": free_port()}`, and
    `format_args` go to the storage tool when the folder is first used, as in `["--add-scram", "…"]`. Nodes of
    one cluster share a `cluster_id`.
    """

    def __init__(
        self,
        data_dir: Path,
        port: int | None = None,
        properties: Mapping[str, object] | None = None,
        *,
        listeners: Mapping[str, int] | None = None,
        format_args: Sequence[str] = (),
        cluster_id: str | None = None,
    ) -> None:
        self.data_dir = Path(data_dir).absolute()
        self.port = port or free_port()
        self.properties = dict(properties or {})
        self.listeners = {"PLAINTEXT": self.port, **(listeners or {})}
        self._format_args = format_args
        self._cluster_id = cluster_id or base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        self._process: ManagedProcess | None = None
        self._held = ExitStack()

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Blocks until the broker takes requests. Raises `BrokerFailed`, with nothing left running, if it cannot."""
        for port in self.listeners.values():
            _check_port(port)
        with ExitStack() as held:
            self._lock_folder(held)
            self._write_properties()
            if not (self.data_dir / "data" / "meta.properties").exists():
                self._format(held)
            process = self._run(held, "kafka.Kafka", "server.properties")
            _await_start(process)
            self._process, self._held = process, held.pop_all()

    def stop(self) -> None:
        """Shuts down cleanly, and blocks until it is done. The data stays."""
        if self._process:
            self._process.stop(STOP_SECONDS)
        self.kill()

    def kill(self) -> None:
        """Ends the broker as a crash would. The data stays."""
        self._held.close()
        self._process = None

    def restart(self) -> None:
        """Stops the broker if it runs, and starts it on the same ports and data."""
        self.stop()
        self.start()

    def check(self) -> None:
        """Raises `BrokerFailed` if the broker was started and has ended by itself."""
        if self._process and not self._process.running:
            raise _failure("The local broker stopped", self._process)

    def _lock_folder(self, held: ExitStack) -> None:
        marker = self.data_dir / MARKER
        try:
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not marker.exists() and any(self.data_dir.iterdir()):
                raise BrokerFailed(f"{self.data_dir} holds files that are not a local broker's. Name a new folder.")
            fcntl.flock(held.enter_context(marker.open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BrokerFailed(f"Another local broker is using {self.data_dir}.") from None
        except OSError as error:
            raise BrokerFailed(f"Cannot keep the broker's data in {self.data_dir}: {error.strerror}.") from None

    def _write_properties(self) -> None:
        controller = f"{HOST}:{free_port()}"
        listeners = ",".join(f"{protocol}://{HOST}:{port}" for protocol, port in self.listeners.items())
        properties = {
            **SINGLE_NODE,
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "controller.quorum.voters": f"1@{controller}",
            **self.properties,
        }
        # Java's properties files read JSON's string escapes.
        lines = (f"{name}={json.dumps(str(value))[1:-1]}\n" for name, value in properties.items())
        (self.data_dir / "server.properties").write_text("".join(lines))

    def _format(self, held: ExitStack) -> None:
        arguments = ["format", f"--cluster-id={self._cluster_id}", "--config=server.properties", *self._format_args]
        tool = self._run(held, "kafka.tools.StorageTool", *arguments)
        if tool.wait():
            raise _failure("The local broker could not set up its storage", tool)
        tool.kill()

    def _run(self, held: ExitStack, *arguments: str) -> ManagedProcess:
        process = ManagedProcess([*java_command(), *arguments], self.data_dir / "broker.log")
        held.callback(process.kill)
        return process


def free_port() -> int:
    """Returns a loopback port that nobody listens on at this moment."""
    for port in random.SystemRandom().sample(SPARE_PORTS, 100):
        with suppress(BrokerFailed):
            _check_port(port)
            return port
    raise BrokerFailed(f"Found no free port on {HOST}.")


def _check_port(port: int) -> None:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError as error:
            raise BrokerFailed(f"Cannot listen on port {port}: {error.strerror}.") from None


def _await_start(process: ManagedProcess) -> None:
    deadline = time.monotonic() + START_SECONDS
    while "Kafka Server started" not in process.output():
        if not process.running:
            raise _failure("The local broker did not start", process)
        if time.monotonic() > deadline:
            raise _failure(f"The local broker did not start within {START_SECONDS} s", process)
        time.sleep(0.05)


def _failure(what: str, process: ManagedProcess) -> BrokerFailed:
    return BrokerFailed(f"{what}. The end of {process.log}:\n{process.log_tail()}")
