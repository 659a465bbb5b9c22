"""Plays the worker's upstream app and labeler. It knows only what comes back through Kafka and `/status`."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from sentally import clock
from sentally.demo.deployment import DemoDeployment
from sentally.demo.examples import Example, Examples
from sentally.kafka.clients import open_consumer, open_producer
from sentally.kafka.positions import poll
from sentally.kafka.transactions import wait_for_acks

PAUSE_SECONDS = 0.4
READING_SHARE = 0.25  # of the time; the rest is for the labels
ADAPTING_SECONDS = 15  # the longest wait for a class mix, which too few reviews or other labels never get


class CheckedPrediction(NamedTuple):
    label: str | None
    confidence: float
    is_correct: bool


@dataclass(frozen=True)
class Round:
    """Holds the predictions for all the held-out reviews, in their order, after `read` others and `learned` labels."""

    read: int
    learned: int
    predictions: list[CheckedPrediction]

    @property
    def accuracy(self) -> float:
        return sum(prediction.is_correct for prediction in self.predictions) / len(self.predictions)


class Traffic:
    def __init__(
        self, deployment: DemoDeployment, examples: Examples, producer: KafkaProducer, consumer: KafkaConsumer
    ) -> None:
        self._deployment, self._examples, self._producer, self._consumer = deployment, examples, producer, consumer
        self._topics, self._began = deployment.settings.topics, clock.now()
        self._read = self._learned = 0

    def rounds(self, seconds: float) -> Iterator[Round]:
        """Yields rounds forever. After the first, it sends the stream and then its labels, in about that time."""
        examples, deployment = self._examples, self._deployment
        yield self._score_held_out()
        self._send(self._topics.audit, examples.queued, lambda it: {"audit": True})
        for due in _paced(examples.stream, seconds * READING_SHARE):
            self._send_reviews(due)
            self._read += len(due)
            yield self._score_held_out()
        deadline = time.monotonic() + ADAPTING_SECONDS
        while time.monotonic() < deadline and not deployment.has_adapted():
            yield self._score_held_out()
        yield self._score_held_out()
        for due in _paced(examples.to_teach, seconds * (1 - READING_SHARE)):
            self._send(self._topics.feedback, due, lambda it: {"label": it.label, "labeler": "demo", "audit": False})
            deployment.wait_until(deployment.labels_learned)  # on a first run, the first label waits for the compiler
            yield self._score_held_out()
        while True:
            yield self._score_held_out()

    def _score_held_out(self) -> Round:
        """Pauses, sends every held-out review again, and waits for all their predictions."""
        time.sleep(PAUSE_SECONDS)
        self._learned = self._deployment.labels_learned() or self._learned
        asked = {example.id: example for example in self._examples.held_out}
        self._send_reviews(self._examples.held_out)
        predictions: dict[str, CheckedPrediction] = {}
        while len(predictions) < len(asked):
            self._deployment.check()
            for records in poll(self._consumer, 0.2).values():
                for prediction in (orjson.loads(record.value) for record in records):
                    if example := asked.get(prediction["id"]):
                        label = prediction["label"]
                        predictions[example.id] = CheckedPrediction(
                            label, prediction["confidence"], label == example.label
                        )
        return Round(self._read, self._learned, [predictions[id_] for id_ in asked])

    def _send_reviews(self, examples: list[Example]) -> None:
        self._send(self._topics.review_topics[0], examples, lambda it: {"product": it.product}, is_backdated=True)

    def _send(
        self,
        topic: str,
        examples: list[Example],
        fields: Callable[[Example], dict[str, Any]],
        is_backdated: bool = False,
    ) -> None:
        self._deployment.check()
        sent = []
        for example in examples:
            value = orjson.dumps({"id": example.id, "text": example.text} | fields(example))
            sent.append(
                self._producer.send(topic, value, timestamp_ms=self._began - example.age if is_backdated else None)
            )
        wait_for_acks(sent)


def _paced(examples: list[Example], seconds: float) -> Iterator[list[Example]]:
    """Yields those that have become due since the last time, so that all are spread evenly over that time."""
    started, done = time.monotonic(), 0
    while done < len(examples):
        due = math.ceil((time.monotonic() - started + PAUSE_SECONDS) / seconds * len(examples))
        yield examples[done:due]
        done = due


@contextmanager
def open_traffic(deployment: DemoDeployment, examples: Examples) -> Iterator[Traffic]:
    kafka = deployment.settings.kafka
    with open_producer(kafka, linger_ms=5) as producer, open_consumer(kafka) as consumer:
        predictions = TopicPartition(deployment.settings.topics.predictions, 0)
        consumer.assign([predictions])
        consumer.seek(predictions, 0)
        yield Traffic(deployment, examples, producer, consumer)
