"""Measures learning: rates, start-up, the delay from feedback to predictions, labels by id, and memory."""

import itertools
import random
import shutil
import statistics
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import confluent_kafka
import orjson
from benchmarks.rows import Bench, Measure, Row, peak_megabytes
from tests.support.worker import Deployment, Worker, eventually

from sentally.broker import LocalBroker
from sentally.service.learner.index import FILES as INDEX_FILES

LABELS = 100_000
MILLION = 1_000_000
LABELS_PER_SECOND, DELAY_SECONDS = 50, 20


@contextmanager
def _deployment(bench: Bench) -> Iterator[Deployment]:
    folder = bench.folder / "learning"
    shutil.rmtree(folder, ignore_errors=True)
    with LocalBroker(folder / "broker") as broker, Deployment(broker.address, folder) as system:
        yield system
    shutil.rmtree(folder)


def _send(system: Deployment, topic: str, messages: Iterable[dict[str, Any]]) -> None:
    producer = confluent_kafka.Producer({"bootstrap.servers": system.settings.kafka.bootstrap_servers[0]})
    for number, message in enumerate(messages):
        producer.produce(topic, orjson.dumps(message))
        if number % 20_000 == 0:
            producer.flush()
    producer.flush()


def _numbered(examples: list[dict[str, str]], count: int, *fields: str) -> Iterator[dict[str, Any]]:
    examples = random.Random(0).sample(examples, len(examples))
    for number, example in zip(range(count), itertools.cycle(examples)):
        yield {"id": f"{number * 2654435761 % 2**32:08x}", **{field: example[field] for field in fields}}


def _seconds_until_ready(worker: Worker) -> float:
    began = time.monotonic()
    worker.start().ready(900)
    return time.monotonic() - began


def rates(bench: Bench) -> Iterator[Row]:
    """Times whole starts, and subtracts the time of a start with nothing to do."""
    rounds = []
    for _ in range(bench.rounds):
        with _deployment(bench) as system:
            worker = system.worker().ready()
            worker.stop()
            empty = _seconds_until_ready(worker)
            worker.stop()
            _send(system, system.topics.feedback, _numbered(bench.corpus("imdb-train"), LABELS, "text", "label"))
            learning = _seconds_until_ready(worker)  # a first start learns what was sent before it is ready
            assert sum(worker.status()["labels"].values()) == LABELS
            worker.stop()
            warm = _seconds_until_ready(worker)
            worker.stop()
            shutil.rmtree(worker.state_dir)
            rounds.append((learning - empty, _seconds_until_ready(worker) - empty, warm))
    learning, rebuilding, warm = map(statistics.median, zip(*rounds, strict=True))
    yield Row("Learner, long labels from Kafka into the model", LABELS / learning, "/s")
    yield Row("Rebuild from the label log, long labels", LABELS / rebuilding, "/s")
    yield Row(f"Warm start until ready, {LABELS:,} labels", warm, "s")


def delays(bench: Bench) -> Iterator[Row]:
    """Each replica scores a review every 10 ms. A label has arrived once both predict with a version that has it."""
    examples = bench.corpus("rt")
    with _deployment(bench) as system:
        _send(system, system.topics.feedback, _numbered(bench.corpus("imdb-train"), 25_000, "text", "label"))
        _send(system, system.topics.reviews, _numbered(examples, LABELS, "text"))
        system.cluster.create(system.topics.predictions, 2, {"message.timestamp.type": "LogAppendTime"})
        for worker in (system.worker(), system.worker()):
            worker.ready()
        system.drained(system.settings.kafka.group, system.topics.reviews)
        system.feedback({"id": "00000000", "label": "positive"})  # starts the index
        system.learned()
        for path, fields in (("with its text", ("text", "label")), ("by id", ("label",))):
            labels = list(_numbered(examples, LABELS_PER_SECOND * DELAY_SECONDS, *fields))
            turns = [_delay(system, [it | {"labeler": f"{path} {n}"} for it in labels]) for n in range(bench.rounds)]
            yield Row(
                f"Feedback {path} to predictions of both replicas, 99th percentile", statistics.median(turns), "ms"
            )


def _delay(system: Deployment, labels: list[dict[str, Any]]) -> float:
    scored = [worker.metric("sentally_predictions_total") for worker in system.workers]
    names = system.topics.labels, system.topics.predictions
    starts = [system.cluster.end_offsets(system.cluster.require(name)) for name in names]
    producer = confluent_kafka.Producer(
        {"bootstrap.servers": system.settings.kafka.bootstrap_servers[0], "linger.ms": 0}
    )
    began, ticks_per_label = time.monotonic(), 200 // LABELS_PER_SECOND
    for tick in range(len(labels) * ticks_per_label + 400):
        time.sleep(max(began + tick / 200 - time.monotonic(), 0))
        producer.produce(
            system.topics.reviews, orjson.dumps({"id": f"probe {tick % 2}", "text": "fine"}), partition=tick % 2
        )
        if tick % ticks_per_label == 0 and tick // ticks_per_label < len(labels):
            producer.produce(system.topics.feedback, orjson.dumps(labels[tick // ticks_per_label]))
    producer.flush()
    assert all(it.metric("sentally_predictions_total") > n for it, n in zip(system.workers, scored, strict=True))
    log, predictions = (system.records(name, start) for name, start in zip(names, starts, strict=True))
    seen: dict[str, list[tuple[int, int]]] = {}
    for record in predictions:
        prediction = orjson.loads(record.value)
        seen.setdefault(prediction["id"], []).append((prediction["model_version"], record.timestamp))
    sent = [(record.offset, label["sent_at"]) for record in log if "id" in (label := orjson.loads(record.value))]
    assert len(sent) == len(labels)
    waits = [
        max(next(at for version, at in ours if version > offset) for ours in seen.values()) - sent_at
        for offset, sent_at in sent
    ]
    return statistics.quantiles(waits, n=100)[-1]


def cold_index(bench: Bench) -> Iterator[Row]:
    """Sends a label by id to a learner that has no index, and one with its text right behind it."""
    with _deployment(bench) as system:
        _send(system, system.topics.reviews, _numbered(bench.corpus("rt"), 2 * MILLION, "text"))
        worker = system.worker().ready()
        began = time.monotonic()
        system.drained(system.settings.kafka.group, system.topics.reviews, 300)
        scoring, rounds = time.monotonic() - began, []
        for number in range(bench.rounds):
            worker.stop()
            for file in worker.state_dir.glob(INDEX_FILES):
                file.unlink()
            worker.start().ready()
            system.learner()
            began = time.monotonic()
            system.feedback({"id": "00000000", "label": "positive"}, {"text": f"round {number}", "label": "negative"})
            eventually(lambda count=number + 1: worker.status()["labels"]["negative"] == count, 300)
            behind = time.monotonic() - began
            system.drained(system.topics.learner_group, system.topics.feedback, 300)
            rounds.append((time.monotonic() - began, behind))
        assert system.learned()["labels"]["positive"] == 1
    indexing, behind = map(statistics.median, zip(*rounds, strict=True))
    yield Row("First label by id, with two million short reviews to index", indexing, "s", ("scoring", scoring))
    yield Row("A label with its text, sent right behind that one", behind, "s")


def large_labels(bench: Bench) -> Iterator[Row]:
    text = " ".join(example["text"] for example in bench.corpus("rt"))
    for count, size in ((2000, 100_000), (200, 900_000)):
        with _deployment(bench) as system:
            worker = system.worker().ready()
            for number in range(count):
                system.review({"id": number, "text": text[number : number + size]})
            system.feedback(*({"id": number, "label": "positive"} for number in range(count)))
            assert system.learned(900)["labels"]["positive"] == count
            peak = peak_megabytes(worker.process.pid)
        yield Row(f"Peak memory, labels by id for {count:,} reviews of {size // 1000} kB", peak, "MB")


def million_labels(bench: Bench) -> Iterator[Row]:
    """Measures memory in one run, as it does not depend on the machine's load."""
    with _deployment(bench) as system:
        _send(system, system.topics.feedback, _numbered(bench.corpus("imdb-train"), MILLION, "text", "label"))
        worker = system.worker().ready(1800)
        system.review({"text": "the scorer has its tables too"})
        system.read(system.topics.predictions, 1)
        assert sum(worker.status()["labels"].values()) == MILLION
        peak = peak_megabytes(worker.process.pid)
        worker.stop()
        warm = _seconds_until_ready(worker)
    yield Row("Peak memory of the learner's replica, a million long labels", peak, "MB")
    yield Row("Warm start until ready, a million labels", warm, "s")


ROWS: dict[str, Measure] = {
    "learning-rates": rates,
    "learning-delay": delays,
    "learning-index": cold_index,
    "learning-large": large_labels,
    "learning-million": million_labels,
}
