"""Starts the demo's broker, worker and server, in a folder that is removed afterwards."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from sentally.broker import HOST, LocalBroker, ManagedProcess, free_port
from sentally.demo.examples import Examples
from sentally.errors import SentallyError
from sentally.kafka.admin import open_cluster
from sentally.kafka.topics import create_inputs, create_outputs
from sentally.settings import ENV_PREFIX, Settings

TIMEOUT_SECONDS = 300  # compiling on a slow machine takes minutes


class WorkerFailed(SentallyError):
    """The demo's worker or server ended by itself, or made no progress."""


@dataclass(frozen=True)
class DemoDeployment:
    settings: Settings
    broker: LocalBroker
    processes: dict[str, ManagedProcess]

    @property
    def pages_url(self) -> str:
        return f"http://{HOST}:{self.settings.serve.port}"

    @property
    def metrics_url(self) -> str:
        return f"http://{HOST}:{self.settings.http.port}/metrics"

    def check(self) -> None:
        """Raises a SentallyError, with the end of its log, if one of the processes has ended."""
        self.broker.check()
        for name, process in self.processes.items():
            if not process.running:
                raise WorkerFailed(f"The demo's {name} stopped. The end of its log:\n{process.log_tail()}")

    def labels_learned(self) -> int:
        """Returns how many labels the worker's model has, or 0 if it does not answer."""
        return sum(self._status().get("labels", {}).values())

    def has_adapted(self) -> bool:
        return bool(self._status().get("positive_share"))

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            self.check()
            if time.monotonic() > deadline:
                logs = "\n".join(process.log_tail() for process in self.processes.values())
                raise WorkerFailed(f"The demo is stuck. The end of its logs:\n{logs}")
            time.sleep(0.1)

    def _status(self) -> dict[str, Any]:
        status: dict[str, Any] = orjson.loads(_get(self.settings.http.port, "/status") or b"{}")
        return status


@contextmanager
def open_deployment(examples: Examples, log: Callable[[str], None]) -> Iterator[DemoDeployment]:
    """Blocks until the worker and the server are ready. Uses free ports, and none of the user's settings."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="sentally-demo-")))
        log("Starting Kafka (the first run downloads it, about 45 MB)")
        broker = LocalBroker(folder / "kafka")
        stack.callback(broker.kill)  # nothing here is worth a clean shutdown
        broker.start()

        chosen = {
            "kafka": {"bootstrap_servers": broker.address},
            "http": {"port": str(free_port())},
            "serve": {"port": str(free_port())},
            "reviews": {"pass_through": "product"} if examples.held_out[0].product else {},
            "audit": {"sample_share": "0", "uncertain_share": "0"},  # held-out reviews must reach no labeler
            "log": {"format": "text"},
        }
        settings = Settings.model_validate(chosen)
        with open_cluster(settings.kafka) as cluster:
            create_inputs(cluster, settings.topics, partitions=1)
            create_outputs(cluster, settings.topics)

        environment = _environment(chosen | {"model": {"labels": orjson.dumps(examples.labels).decode()}})
        deployment = DemoDeployment(settings, broker, {})

        def start(name: str, command: str, port: int) -> None:
            process = ManagedProcess([sys.executable, "-m", "sentally", command], folder / f"{name}.log", environment)
            stack.callback(process.kill)
            deployment.processes[name] = process
            deployment.wait_until(lambda: _get(port, "/readyz") is not None)

        log("Starting the worker (the first run compiles its loops)")
        start("worker", "run", settings.http.port)
        log("Starting the pages")
        start("server", "serve", settings.serve.port)
        yield deployment


def _get(port: int, path: str) -> bytes | None:
    # Not urllib, which would send this to the user's HTTP proxy.
    with closing(HTTPConnection(HOST, port, timeout=2)) as connection:
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.read() if response.status == 200 else None
        except (OSError, HTTPException):
            return None


def _environment(sections: dict[str, dict[str, str]]) -> dict[str, str]:
    """Returns our own environment, with these settings in place of the user's."""
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith(ENV_PREFIX)}
    for section, keys in sections.items():
        environment |= {f"{ENV_PREFIX}{section}__{key}".upper(): value for key, value in keys.items()}
    return environment
