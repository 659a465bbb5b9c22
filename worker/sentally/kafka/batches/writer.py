"""Sends columns of keys and values through a producer."""

from kafka import KafkaProducer

from sentally.kafka.batches.encoder import encode
from sentally.kafka.batches.hooks import BatchFuture, send_batches
from sentally.messages.spans import Spans


def send(
    producer: KafkaProducer, topic: str, keys: Spans, values: Spans, headers: Spans | None = None
) -> list[BatchFuture]:
    """Queues the records on an idempotent producer, and returns before the broker has them.

    The caller keeps each record within the topic's size limit, and waits for the results before it queues much more.
    """
    if not len(keys):
        return []
    return send_batches(producer, topic, encode(keys, values, len(producer.partitions_for(topic)), headers))
