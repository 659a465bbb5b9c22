"""Builds label records and feedback for tests that need no broker."""

from types import SimpleNamespace

import orjson

from sentally.labellog.records import LabelRecord, Source


def draft(review, label, text="some words", labeler="a", at=0, partition=0, offset=0, **more):
    more = {"source": Source.DIRECT} | more
    return LabelRecord(review, labeler, label, text if label else None, at, partition, offset, at, **more)


def consumer_record(value, offset=0, timestamp=1_700_000_000_000, headers=(), topic="feedback"):
    value = orjson.dumps(value) if isinstance(value, dict) else value
    return SimpleNamespace(topic=topic, partition=0, offset=offset, timestamp=timestamp, value=value, headers=headers)


def apply(replica, records):
    """Gives a replica the log's next records."""
    batch = [consumer_record(record.encode(), offset) for offset, record in enumerate(records, replica.position)]
    replica.apply(batch, replica.position + len(batch))
