"""Sets up a local broker, a label log with 25,000 labels, and one process at a time between two topics."""

import math
import random
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks import stream_peers
from benchmarks.rows import Bench
from benchmarks.stream_loads import Load
from kafka import OffsetSpec
from tests.support.worker import Deployment, Worker, eventually

from sentally.broker import LocalBroker, ManagedProcess
from sentally.kafka.clients import open_consumer
from sentally.settings import Topics

SENTALLY = "Sentally"
# Quix Streams needs older libraries than the other peers use, so it gets an environment of its own.
QUIX_PYTHON = ["uv", "run", "--no-project", "--isolated", "--with", "quixstreams,fasttext,vowpalwabbit", "python"]
PARTITIONS = 4
WARM_UP_MS = 200  # of each run's output, left out of its rate


@contextmanager
def open_rig(bench: Bench) -> Iterator["Rig"]:
    kept = {"log.retention.ms": -1, "log.segment.delete.delay.ms": 0, "auto.create.topics.enable": "false"}
    with (
        LocalBroker(bench.folder / "streaming-broker", properties=kept) as broker,
        Deployment(broker.address, bench.folder, create=False) as clients,
    ):
        yield Rig(bench, broker.address, clients)


class Rig:
    def __init__(self, bench: Bench, bootstrap: str, clients: Deployment) -> None:
        self.bench, self.bootstrap, self.clients = bench, bootstrap, clients
        self.feedback = Topics().feedback
        self._cluster = clients.cluster
        self._examples = bench.corpus("imdb-train")
        random.Random(0).shuffle(self._examples)
        if not self._cluster.describe(self.feedback):
            self._cluster.create(self.feedback, 1, {})
            clients.send(self.feedback, self._examples)  # a first start learns them before it scores

    def filled(self, load: Load) -> Load:
        if not self._cluster.describe(load.topic):
            self._cluster.create(load.topic, PARTITIONS, {})
            load.send(self.bench, self.bootstrap)
        assert self.size(load.topic) == load.count, f"{load.topic} is left from a run that was cut short"
        return load

    @contextmanager
    def topic(self) -> Iterator[str]:
        """Yields a new topic, whose records carry the time at which the broker got them."""
        name = f"run-{uuid.uuid4().hex}"
        self._cluster.create(name, PARTITIONS, {"message.timestamp.type": "LogAppendTime"})
        yield name
        self.clients.admin.delete_topics([name])

    @contextmanager
    def running(self, tool: str, reviews: str, predictions: str, /, **sections: Any) -> Iterator[ManagedProcess]:
        """Starts the tool, in a new group. Sentally has its default settings, but for `sections`."""
        if tool == SENTALLY:
            kafka = {"bootstrap_servers": self.bootstrap, "group": predictions}
            places = {"kafka": kafka, "topics": {"reviews": reviews, "predictions": predictions}}
            process = Worker(self.bench.folder / "streaming-worker", places).start(**sections).process
        else:
            arguments = [
                tool,
                str(self._peer_model(tool.removeprefix(stream_peers.QUIX))),
                self.bootstrap,
                reviews,
                predictions,
            ]
            arguments += [sections["schema_registry"]["url"]] if "schema_registry" in sections else []
            python = QUIX_PYTHON if tool.startswith(stream_peers.QUIX) else [sys.executable]
            process = ManagedProcess([*python, stream_peers.__file__, *arguments], self._log())
        try:
            yield process
        finally:
            process.stop(30)

    def wait_for(self, process: ManagedProcess, topic: str, records: int, seconds: float = math.inf) -> None:
        """Blocks until the topic has that many records, or the time is up."""
        deadline = time.monotonic() + seconds

        def arrived() -> bool:
            assert process.running, process.output()
            time.sleep(0.2)  # asking takes time from what is measured
            return self.size(topic) >= records or time.monotonic() > deadline

        eventually(arrived, 600)

    def rate(self, topic: str) -> float:
        """Returns records per second, by the broker's clock, so that no start-up counts."""
        partitions = list(self._cluster.require(topic).partitions)
        with open_consumer(self.clients.settings.kafka) as consumer:
            ends = consumer.end_offsets(partitions)
            first = min(at.timestamp for at in consumer.offsets_for_times(dict.fromkeys(partitions, 0)).values() if at)
            counted = consumer.offsets_for_times(dict.fromkeys(partitions, first + WARM_UP_MS))
        newest = self.clients.admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.MAX_TIMESTAMP))
        seconds = (max(at.timestamp for at in newest.values()) - first - WARM_UP_MS) / 1000
        return sum(ends[partition] - at.offset for partition, at in counted.items() if at) / seconds

    def size(self, topic: str) -> int:
        return sum(self._cluster.end_offsets(self._cluster.require(topic)).values())

    def _log(self) -> Path:
        return self.bench.folder / "streaming-peer.log"

    def _peer_model(self, tool: str) -> Path:
        model = self.bench.folder / f"streaming-{tool}.model"
        if tool != stream_peers.COPY and not model.exists():
            stream_peers.train(tool, model, self._examples)
        return model
