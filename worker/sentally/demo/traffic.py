"""Plays the worker's upstream app and labeler. It knows only what comes back through Kafka and `/status`."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import orjson
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from sentally.demo.deployment import DemoDeployment
from sentally.demo.examples import Examples
from sentally.kafka.clients import open_consumer, open_producer
from sentally.kafka.positions import poll
from sentally.kafka.transactions import wait_for_acks


class CheckedPrediction(NamedTuple):
    label: str
    confidence: float
    is_correct: bool


@dataclass(frozen=True)
class Round:
    """Holds the worker's predictions for all the held-out reviews, in their order, after `learned` labels."""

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
        self._topics = deployment.settings.topics
        self._learned = 0
        self._rounds = 0
        self._taught = 0

    def rounds(self, teaching_seconds: float, pause_seconds: float = 0.4) -> Iterator[Round]:
        """Yields forever: first a round without labels, then more while labels are sent at an even pace."""
        without_labels = self._score_held_out()
        self._teach(1)  # the first label waits for the learner's election, and on a first run for the compiler
        self._deployment.wait_until(self._deployment.labels_learned)
        yield without_labels
        started = time.monotonic()
        while True:
            share = min((time.monotonic() - started + pause_seconds) / teaching_seconds, 1)
            self._teach(math.ceil(share * len(self._examples.to_teach)))
            time.sleep(pause_seconds)
            yield self._score_held_out()

    def _teach(self, until: int) -> None:
        due = self._examples.to_teach[self._taught : until]
        self._send(self._topics.feedback, [{"text": text, "label": label, "labeler": "demo"} for text, label in due])
        self._taught = until

    def _score_held_out(self) -> Round:
        """Sends every held-out review under a new id, and waits for all their predictions."""
        self._rounds += 1
        self._learned = self._deployment.labels_learned() or self._learned
        asked = {f"{self._rounds}-{number}": example for number, example in enumerate(self._examples.held_out)}
        self._send(self._topics.review_topics[0], [{"id": id_, "text": example.text} for id_, example in asked.items()])
        predictions: dict[str, CheckedPrediction] = {}
        while len(predictions) < len(asked):
            self._deployment.check()
            for records in poll(self._consumer, 0.2).values():
                for prediction in (orjson.loads(record.value) for record in records):
                    if example := asked.get(prediction["id"]):
                        label = prediction["label"]
                        predictions[prediction["id"]] = CheckedPrediction(
                            label, prediction["confidence"], label == example.label
                        )
        return Round(self._learned, [predictions[id_] for id_ in asked])

    def _send(self, topic: str, messages: list[dict[str, str]]) -> None:
        self._deployment.check()
        wait_for_acks([self._producer.send(topic, orjson.dumps(message)) for message in messages])


@contextmanager
def open_traffic(deployment: DemoDeployment, examples: Examples) -> Iterator[Traffic]:
    kafka = deployment.settings.kafka
    with open_producer(kafka, linger_ms=5) as producer, open_consumer(kafka) as consumer:
        predictions = TopicPartition(deployment.settings.topics.predictions, 0)
        consumer.assign([predictions])
        consumer.seek(predictions, 0)
        yield Traffic(deployment, examples, producer, consumer)
