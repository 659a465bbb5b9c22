"""Starts the demo's broker and worker process, in a folder that is removed afterwards."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from sentally.broker import HOST, LocalBroker, ManagedProcess, free_port
from sentally.errors import SentallyError
from sentally.kafka.admin import open_cluster
from sentally.kafka.topics import create_inputs, create_outputs
from sentally.settings import ENV_PREFIX, Settings

TIMEOUT_SECONDS = 300  # compiling on a slow machine takes minutes


class WorkerFailed(SentallyError):
    """The demo's worker ended by itself, or made no progress."""


@dataclass(frozen=True)
class DemoDeployment:
    settings: Settings
    broker: LocalBroker
    worker: ManagedProcess

    @property
    def metrics_url(self) -> str:
        return f"http://{HOST}:{self.settings.http.port}/metrics"

    def check(self) -> None:
        """Raises a SentallyError, with the end of its log, if the broker or the worker has ended."""
        self.broker.check()
        if not self.worker.running:
            raise WorkerFailed(f"The demo's worker stopped. The end of its log:\n{self.worker.log_tail()}")

    def labels_learned(self) -> int | None:
        """Returns how many labels the worker's model has, or None if it does not answer."""
        status = self._get("/status")
        return sum(orjson.loads(status)["labels"].values()) if status else None

    def is_ready(self) -> bool:
        return self._get("/readyz") is not None

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            self.check()
            if time.monotonic() > deadline:
                raise WorkerFailed(f"The demo's worker is stuck. The end of its log:\n{self.worker.log_tail()}")
            time.sleep(0.1)

    def _get(self, path: str) -> bytes | None:
        # Not urllib, which would send this to the user's HTTP proxy.
        with closing(HTTPConnection(HOST, self.settings.http.port, timeout=2)) as connection:
            try:
                connection.request("GET", path)
                response = connection.getresponse()
                return response.read() if response.status == 200 else None
            except (OSError, HTTPException):
                return None


@contextmanager
def open_deployment(labels: Sequence[str], log: Callable[[str], None]) -> Iterator[DemoDeployment]:
    """Blocks until the worker is ready. Uses free ports, and none of the user's settings."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="sentally-demo-")))
        log("Starting Kafka (the first run downloads it, about 45 MB)")
        broker = LocalBroker(folder / "kafka")
        stack.callback(broker.kill)  # nothing here is worth a clean shutdown
        broker.start()

        chosen = {
            "kafka": {"bootstrap_servers": broker.address},
            "http": {"port": str(free_port())},
            "audit": {"sample_share": "0", "uncertain_share": "0"},  # held-out reviews must reach no labeler
            "log": {"format": "text"},
        }
        settings = Settings.model_validate(chosen)
        with open_cluster(settings.kafka) as cluster:
            create_inputs(cluster, settings.topics, partitions=1)
            create_outputs(cluster, settings.topics)

        log("Starting the worker (the first run compiles its loops)")
        environment = _environment(chosen | {"model": {"labels": orjson.dumps(labels).decode()}})
        worker = ManagedProcess([sys.executable, "-m", "sentally", "run"], folder / "worker.log", environment)
        stack.callback(worker.kill)
        deployment = DemoDeployment(settings, broker, worker)
        deployment.wait_until(deployment.is_ready)
        yield deployment


def _environment(sections: dict[str, dict[str, str]]) -> dict[str, str]:
    """Returns our own environment, with these settings in place of the user's."""
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith(ENV_PREFIX)}
    for section, keys in sections.items():
        environment |= {f"{ENV_PREFIX}{section}__{key}".upper(): value for key, value in keys.items()}
    return environment
