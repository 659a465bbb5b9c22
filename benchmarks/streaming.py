"""Measures one worker from Kafka to Kafka, beside its peers and beside itself under other loads."""

import math
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import orjson
from benchmarks.rows import Bench, Measure, Row, peak_megabytes
from benchmarks.stream_loads import Load, chinese, cyrillic, nested, titled
from benchmarks.stream_peers import COPY, FASTTEXT, QUIX, VOWPAL_WABBIT
from benchmarks.stream_rig import PARTITIONS, SENTALLY, Rig, open_rig
from confluent_kafka import Consumer, Producer, TopicPartition
from tests.support.registry import avro, mock_registry, record
from tests.support.worker import Deployment, eventually

from sentally.settings import Topics

SHORT = Load("short", "rt", 1_000_000)
LONG = Load("long", "imdb-test", 250_000)
ONE_BY_ONE = Load("one-by-one", "rt", 600_000, producer={"batch.num.messages": 1})
DINING = Load("dining", "dining-train", 1_000_000)  # short, and nearly all mention an aspect
HUGE = Load("huge", "rt", 10_000_000)

CODECS = {codec: {"producer": {"compression.type": codec}} for codec in ("gzip", "snappy", "lz4", "zstd")}
SHAPES = {
    "a title": {"shape": titled},
    "nested fields": {"shape": nested, "fields": {name: f"payload.after.{name}" for name in ("id", "text", "title")}},
    "Cyrillic letters": {"script": cyrillic},
    "Chinese characters": {"script": chinese},
}
TEN_ASPECTS = ["shop", "dining"]
PEER_SECONDS = 4  # long enough for a steady rate
LATENCY_RATE, LATENCY_SECONDS, LATENCY_WARM_UP_SECONDS = 1000, 8, 3


def against_peers(path: str, load: Load, bench: Bench) -> Iterator[Row]:
    names = {model: f"confluent-kafka + {model}" for model in (FASTTEXT, VOWPAL_WABBIT)}
    in_quix = {QUIX + model: f"Quix Streams + {model}" for model in names}
    with open_rig(bench) as rig:
        tools = (SENTALLY, *names, *in_quix, COPY)
        rates = bench.medians({tool: partial(_rate, rig, rig.filled(load), tool) for tool in tools})
    for peers in names, in_quix, {COPY: "a bare confluent-kafka copy loop"}:
        fastest = max(peers, key=rates.__getitem__)
        yield Row(f"Kafka to Kafka, {path}", rates[SENTALLY], "/s", (peers[fastest], rates[fastest]))


def with_aspects(load: Load, bench: Bench) -> Iterator[Row]:
    with open_rig(bench) as rig:
        run = partial(_rate, rig, rig.filled(load))
        peers = {tool: partial(run, tool) for tool in (FASTTEXT, VOWPAL_WABBIT)}
        rates = bench.medians({SENTALLY: partial(run, aspects={"builtin": TEN_ASPECTS}), **peers})
    fastest = max(peers, key=rates.__getitem__)
    peer = f"confluent-kafka + {fastest}, with none", rates[fastest]
    yield Row(f"Kafka to Kafka, {load.topic} reviews with ten aspects", rates[SENTALLY], "/s", peer)


def two_workers(bench: Bench) -> Iterator[Row]:
    """Two workers join a group on an empty topic, which is then filled."""
    with (
        open_rig(bench) as rig,
        TemporaryDirectory() as folder,
        Deployment(rig.bootstrap, Path(folder), partitions=6) as fleet,
    ):
        workers = [fleet.worker().ready() for _ in range(2)]
        eventually(
            lambda: all(
                len(worker.series("sentally_lag_records", topic=fleet.topics.reviews)) == 3 for worker in workers
            )
        )
        replace(SHORT, topic=fleet.topics.reviews).send(bench, rig.bootstrap)
        fleet.drained(fleet.settings.kafka.group, fleet.topics.reviews)
        scored = [worker.metric("sentally_reviews_total", outcome="scored") for worker in workers]
    yield Row("The busier of two workers' share of a million reviews", 100 * max(scored) / sum(scored), "%")


def avro_against_peer(plain: Load, bench: Bench) -> Iterator[Row]:
    with open_rig(bench) as rig, mock_registry() as registry:
        serialize = avro(registry, record("Review", id="string", text="string"))
        serialize({"id": "", "text": ""})  # registers the schema, which a topic from an earlier run needs too
        load = replace(plain, topic=f"{plain.topic}-avro", serialize=serialize, fields={"format": "avro"})
        run = partial(_rate, rig, rig.filled(load), schema_registry={"url": registry.url})
        rates = bench.medians({tool: partial(run, tool) for tool in (SENTALLY, FASTTEXT)})
    peer = f"confluent-kafka's deserializer + {FASTTEXT}", rates[FASTTEXT]
    yield Row(f"Kafka to Kafka, {plain.topic} reviews in Avro", rates[SENTALLY], "/s", peer)


def against_plain(plain: Load, variants: dict[str, dict[str, Any]], bench: Bench) -> Iterator[Row]:
    loads = {
        name: replace(plain, topic=f"{plain.topic}-{name.replace(' ', '-')}", **it) for name, it in variants.items()
    }
    with open_rig(bench) as rig:
        rates = bench.medians({name: partial(_rate, rig, rig.filled(it)) for name, it in {"": plain, **loads}.items()})
    for name in variants:
        yield Row(f"{plain.topic.title()} reviews with {name}", rates[name], "/s", ("plain", rates[""]))


def with_labels(load: Load, bench: Bench) -> Iterator[Row]:
    with open_rig(bench) as rig:
        labels, run = bench.corpus("imdb-test"), partial(_rate, rig, rig.filled(load))
        rates = bench.medians({"plain": run, "labels": partial(run, labels=labels)})
    path = f"{load.topic.title()} reviews while 100 labels/s arrive"
    yield Row(path, rates["labels"], "/s", ("plain", rates["plain"]))


def exactly_once(bench: Bench) -> Iterator[Row]:
    with open_rig(bench) as rig:
        run = partial(_rate, rig, rig.filled(SHORT))
        rates = bench.medians({"plain": run, "once": partial(run, kafka={"delivery": "exactly-once"})})
    yield Row("Short reviews, exactly once", rates["once"], "/s", ("at least once", rates["plain"]))


def at_scale(bench: Bench) -> Iterator[Row]:
    peaks: list[float] = []
    with open_rig(bench) as rig:
        rates = bench.medians({it.topic: partial(_rate, rig, rig.filled(it), peaks=peaks) for it in (SHORT, HUGE)})
        _rate(rig, rig.filled(LONG), peaks=peaks)
    yield Row("Ten million short reviews", rates["huge"], "/s", ("one million", rates["short"]))
    yield Row("The worker's peak memory, over those and the long reviews", max(peaks), "MB")


def latency(bench: Bench) -> Iterator[Row]:
    with open_rig(bench) as rig:
        delays = bench.medians({tool: partial(_p99_latency, rig, tool) for tool in (SENTALLY, COPY)})
    path = "Review to prediction at 1,000/s, 99th percentile"
    yield Row(path, delays[SENTALLY], "ms", ("a bare confluent-kafka copy loop", delays[COPY]))


def _rate(
    rig: Rig,
    load: Load,
    tool: str = SENTALLY,
    labels: list[dict[str, str]] | None = None,
    peaks: list[float] | None = None,
    **sections: Any,
) -> float:
    with rig.topic() as predictions:
        with (
            rig.running(tool, load.topic, predictions, reviews=load.fields, **sections) as process,
            _labeling(rig, labels) if labels else nullcontext(),
        ):
            rig.wait_for(process, predictions, 1)
            learned = rig.size(Topics().labels) if labels else 0
            rig.wait_for(process, predictions, load.count, math.inf if tool == SENTALLY else PEER_SECONDS)
            assert not labels or rig.size(Topics().labels) > learned + 100, "too little was learned to count"
            if peaks is not None:
                peaks.append(peak_megabytes(process.pid))
        return rig.rate(predictions)


@contextmanager
def _labeling(rig: Rig, labels: list[dict[str, str]]) -> Iterator[None]:
    """Sends 100 long reviews a second as new labels, each on its own."""
    done, producer = threading.Event(), Producer({"bootstrap.servers": rig.bootstrap, "linger.ms": 0})

    def send() -> None:
        began = time.monotonic()
        for count, label in enumerate(cycle(labels)):
            if done.wait(began + count / 100 - time.monotonic()):
                return
            producer.produce(rig.feedback, orjson.dumps(label | {"id": uuid.uuid4().hex}))

    (sender := threading.Thread(target=send)).start()
    try:
        yield
    finally:
        done.set()
        sender.join()
        producer.flush()


def _p99_latency(rig: Rig, tool: str) -> float:
    """Returns the 99th percentile, in milliseconds, from producing a review to polling its answer.

    A review's id is the time at which it was sent.
    """
    texts, delays = cycle(row["text"] for row in rig.bench.corpus("rt")), []
    shared = {"bootstrap.servers": rig.bootstrap, "socket.nagle.disable": True}
    with rig.topic() as reviews, rig.topic() as answers, rig.running(tool, reviews, answers) as process:
        producer, consumer = Producer(shared | {"linger.ms": 0}), Consumer(shared | {"group.id": "unused"})
        producer.produce(reviews, b'{"id": "0", "text": "Is anyone there?"}')
        rig.wait_for(process, answers, 1)
        consumer.assign([TopicPartition(answers, partition, 0) for partition in range(PARTITIONS)])
        began, sent, total = time.monotonic(), 0, LATENCY_RATE * (LATENCY_WARM_UP_SECONDS + LATENCY_SECONDS)
        while len(delays) <= total:
            while sent < min(total, (time.monotonic() - began) * LATENCY_RATE):
                producer.produce(reviews, orjson.dumps({"id": str(time.monotonic()), "text": next(texts)}), str(sent))
                sent += 1
            if answer := consumer.poll(0.001):
                delays.append(time.monotonic() - float(orjson.loads(answer.value())["id"]))
            assert process.running, process.output()
        producer.flush()
        consumer.close()
    return float(np.percentile(delays[-LATENCY_RATE * LATENCY_SECONDS :], 99)) * 1000


ROWS: dict[str, Measure] = {
    "kafka-short": partial(against_peers, "short reviews", SHORT),
    "kafka-one-by-one": partial(against_peers, "short reviews in batches of one", ONE_BY_ONE),
    "kafka-long": partial(against_peers, "long reviews", LONG),
    **{f"kafka-avro-{load.topic}": partial(avro_against_peer, load) for load in (SHORT, LONG)},
    **{f"kafka-aspects-{load.topic}": partial(with_aspects, load) for load in (SHORT, DINING, LONG)},
    "kafka-two-workers": two_workers,
    "kafka-latency": latency,
    **{f"kafka-labels-{load.topic}": partial(with_labels, load) for load in (SHORT, LONG)},
    **{f"kafka-codecs-{load.topic}": partial(against_plain, load, CODECS) for load in (SHORT, LONG)},
    **{f"kafka-shapes-{load.topic}": partial(against_plain, load, SHAPES) for load in (SHORT, LONG)},
    "kafka-exactly-once": exactly_once,
    "kafka-scale": at_scale,
}
