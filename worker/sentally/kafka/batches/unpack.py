"""Unpacks fetches into columns of records, a chunk at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from kafka import TopicPartition

from sentally.kafka.batches.compression import decompressed
from sentally.kafka.batches.decoder import find_records
from sentally.kafka.batches.fetch import Fetch
from sentally.kafka.batches.layout import BATCH
from sentally.messages.columns import CHUNK_RECORDS, RECORD, Records, Table
from sentally.messages.spans import Spans


def unpack(fetches: Sequence[Fetch], max_records: int = CHUNK_RECORDS) -> Iterator[Records]:
    """Yields the records of one or more fetches from one topic. The last chunk, perhaps empty, carries their ends."""
    topic = fetches[0].partition.topic
    chunks = (
        chunk
        for data, batches in decompressed(*_merged(fetches))
        for chunk in Records(topic, data, find_records(data, batches)).chunks(max_records)
    )
    last = next(chunks, Records(topic, b"", np.zeros(0, RECORD)))
    for chunk in chunks:
        yield last
        last = chunk
    yield replace(last, fetch_ends={fetch.partition.partition: fetch.next_offset for fetch in fetches})


def next_offsets(records: Records) -> dict[TopicPartition, int]:
    """Returns the offsets to commit once these records, and all before them, have been handled."""
    is_last = np.diff(records.rows["partition"], append=-1) != 0
    offsets = dict(records.rows[is_last][["partition", "next_offset"]].tolist()) | records.fetch_ends
    return {TopicPartition(records.topic, partition): offset for partition, offset in offsets.items()}


def _merged(fetches: Sequence[Fetch]) -> tuple[bytes, Table]:
    """Joins fetches into one buffer, so that many partitions with a few records each are scored together."""
    batches = np.frombuffer(bytearray().join(fetch.batches.data for fetch in fetches), BATCH)
    whole = Spans.of([fetch.data for fetch in fetches])
    shifts = whole.starts.repeat([len(fetch.batches) for fetch in fetches])
    batches["start"] += shifts
    batches["end"] += shifts
    return whole.data, batches
