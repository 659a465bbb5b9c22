"""Runs the peers from Kafka to Kafka: confluent-kafka or Quix Streams around fastText or Vowpal Wabbit, or a copy loop.

python stream_peers.py TOOL MODEL BOOTSTRAP REVIEWS PREDICTIONS [SCHEMA_REGISTRY]

With a registry's URL, the reviews are Avro and go through confluent-kafka's own deserializer.

They are set up for speed: batch calls, word pairs, and no more cleaning of the text than their input formats need.
They keep the same promise of delivery as Sentally, but validate nothing, draw no audit sample and keep no metrics.
"""

import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import orjson
from confluent_kafka import Consumer, Producer

FASTTEXT, VOWPAL_WABBIT, COPY = "fastText", "Vowpal Wabbit", "copy"
QUIX = "Quix-"  # before the name of a model
COMMIT_SECONDS = 1

Predict = Callable[[list[str]], Sequence[float]]


def train(tool: str, model: Path, rows: list[dict[str, str]]) -> None:
    if tool == FASTTEXT:
        import fasttext

        examples = model.with_suffix(".txt")
        examples.write_text("".join(f"__label__{row['label']} {as_line(row['text'])}\n" for row in rows), "utf-8")
        fasttext.train_supervised(str(examples), wordNgrams=2, dim=10, lr=0.5, verbose=0).save_model(str(model))
    else:
        from vowpalwabbit import Workspace

        options = "--quiet -b 22 --ngram 2 --loss_function logistic --link logistic"
        workspace = Workspace(arg_list=[*options.split(), "-f", str(model)])
        for row in rows:
            workspace.learn(f"{1 if row['label'] == 'positive' else -1} {as_example(row['text'])}")
        workspace.finish()


def as_line(text: str) -> str:
    return text.lower().replace("\n", " ")


def as_example(text: str) -> str:
    return "| " + as_line(text).replace(":", " ").replace("|", " ")


def _load(tool: str, model: str) -> Predict:
    """Gives the probability that each text is positive."""
    if tool == FASTTEXT:
        import fasttext

        loaded = fasttext.load_model(model)

        def predict(texts: list[str]) -> list[float]:
            answers = zip(*loaded.predict(list(map(as_line, texts))), strict=True)
            return [float(p[0]) if label[0] == "__label__positive" else 1 - float(p[0]) for label, p in answers]

        return predict
    from vowpalwabbit import Workspace

    workspace = Workspace(arg_list=["--quiet", "-t", "-i", model])
    return lambda texts: [workspace.predict(as_example(text)) for text in texts]


def _clients(bootstrap: str, reviews: str, group: str, linger_ms: int) -> tuple[Consumer, Producer]:
    reading = {"auto.offset.reset": "earliest", "enable.auto.commit": False, "fetch.queue.backoff.ms": 5}
    writing = {"enable.idempotence": True, "linger.ms": linger_ms, "queue.buffering.max.messages": 0}
    shared = {"bootstrap.servers": bootstrap, "socket.nagle.disable": True}
    consumer = Consumer(shared | reading | {"group.id": group})
    consumer.subscribe([reviews])
    return consumer, Producer(shared | writing)


def _avro_deserializer(registry: str, topic: str) -> Callable[[bytes], Any]:
    from confluent_kafka.schema_registry import SchemaRegistryClient
    from confluent_kafka.schema_registry.avro import AvroDeserializer
    from confluent_kafka.serialization import MessageField, SerializationContext

    client = SchemaRegistryClient({"url": registry})
    deserializer = AvroDeserializer(client, conf={"subject.name.strategy.type": "TOPIC"})
    return partial(deserializer, ctx=SerializationContext(topic, MessageField.VALUE))


def _prediction(review: dict[str, Any], positive: float) -> dict[str, Any]:
    return {
        "id": review["id"],
        "label": "positive" if positive > 0.5 else "negative",
        "confidence": max(positive, 1 - positive),
        "probabilities": {"negative": 1 - positive, "positive": positive},
    }


def score_in_quix(predict: Predict, bootstrap: str, reviews: str, predictions: str) -> None:
    """Quix Streams hands a function one record at a time."""
    from quixstreams import Application

    options = {"auto_offset_reset": "earliest", "commit_interval": COMMIT_SECONDS, "auto_create_topics": False}
    app = Application(bootstrap, consumer_group=predictions, use_changelog_topics=False, loglevel="WARNING", **options)
    answers = app.dataframe(app.topic(reviews)).apply(lambda review: _prediction(review, predict([review["text"]])[0]))
    answers.to_topic(app.topic(predictions))
    app.run()


def score(predict: Predict, bootstrap: str, reviews: str, predictions: str, registry: str | None = None) -> None:
    decode = _avro_deserializer(registry, reviews) if registry else orjson.loads
    consumer, producer = _clients(bootstrap, reviews, predictions, linger_ms=5)
    committed_at = time.monotonic()
    while True:
        if not (batch := [decode(message.value()) for message in consumer.consume(2000, 0.05)]):
            continue
        for review, positive in zip(batch, predict([review["text"] for review in batch]), strict=True):
            producer.produce(predictions, orjson.dumps(_prediction(review, positive)), review["id"])
        producer.poll(0)
        if time.monotonic() > committed_at + COMMIT_SECONDS:
            producer.flush()
            consumer.commit()
            committed_at = time.monotonic()


def copy(bootstrap: str, reviews: str, predictions: str) -> None:
    """Copies records unchanged, which is the least delay that a Python program can add, and the least work."""
    consumer, producer = _clients(bootstrap, reviews, predictions, linger_ms=0)
    while True:
        if first := consumer.poll(1):
            for message in (first, *consumer.consume(2000, 0)):
                producer.produce(predictions, message.value(), message.key())
        producer.poll(0)


if __name__ == "__main__":
    tool, model, *places = sys.argv[1:]
    if tool == COPY:
        copy(*places)
    else:
        (score_in_quix if tool.startswith(QUIX) else score)(_load(tool.removeprefix(QUIX), model), *places)
