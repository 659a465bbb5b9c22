"""Records as columns, a chunk at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from kafka import TopicPartition

from sentally.kafka.batches.compression import decompressed
from sentally.kafka.batches.fetch import Fetch
from sentally.kafka.batches.layout import BATCH, NULL, RECORD, Table
from sentally.kafka.batches.walker import find_records
from sentally.messages.spans import Spans

CHUNK_RECORDS = 8192
CHUNK_BYTES = 4 << 20


@dataclass(frozen=True)
class Records:
    """Records of one topic, in order within each partition. `rows` has the columns of `layout.RECORD`."""

    topic: str
    data: bytes
    rows: Table
    passed: dict[TopicPartition, int] = field(default_factory=dict)  # offsets reached beyond the last records

    @classmethod
    def of(cls, records: Sequence[Any]) -> Records:
        """From one or more of kafka-python's own records, all of one topic."""
        parts = [part for record in records for part in (record.key, record.value)]
        spans = Spans.of([part or b"" for part in parts])
        sizes = np.where([part is None for part in parts], NULL, spans.sizes)
        rows = np.zeros(len(records), RECORD)
        rows[["partition", "offset", "timestamp"]] = [(r.partition, r.offset, r.timestamp or 0) for r in records]
        rows["next_offset"] = rows["offset"] + 1
        rows["key_start"], rows["value_start"] = spans.starts[::2], spans.starts[1::2]
        rows["key_size"], rows["value_size"] = sizes[::2], sizes[1::2]
        return cls(records[0].topic, spans.data, rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | Table) -> Records:
        return Records(self.topic, self.data, self.rows[rows])

    @property
    def keys(self) -> Spans:
        """A null key is empty here: `has_key` tells them apart."""
        return self._spans("key")

    @property
    def values(self) -> Spans:
        return self._spans("value")

    @property
    def has_key(self) -> Table:
        return np.not_equal(self.rows["key_size"], NULL)  # type: ignore[no-any-return]

    @property
    def has_value(self) -> Table:
        return np.not_equal(self.rows["value_size"], NULL)  # type: ignore[no-any-return]

    @property
    def reached(self) -> dict[TopicPartition, int]:
        """The offsets to commit, once these records and all before them have been handled."""
        partitions = self.rows["partition"]
        last = self.rows[np.flatnonzero(np.diff(partitions, append=-1))][["partition", "next_offset"]].tolist()
        return {TopicPartition(self.topic, partition): offset for partition, offset in last} | self.passed

    def chunks(self, max_records: int = CHUNK_RECORDS) -> Iterator[Records]:
        """Splits into pieces of bounded size. A larger record gets a piece of its own."""
        totals = (self.rows["key_size"] + self.rows["value_size"] - 2 * NULL).cumsum()
        start, taken = 0, 0
        while start < len(self):
            fitting = int(totals.searchsorted(taken + CHUNK_BYTES, "right"))
            end = min(max(fitting, start + 1), start + max_records)
            yield self[start:end]
            start, taken = end, totals[end - 1]

    def _spans(self, part: str) -> Spans:
        starts = self.rows[f"{part}_start"].copy()
        return Spans(self.data, starts, starts + np.maximum(self.rows[f"{part}_size"], 0))


def unpack(fetches: Sequence[Fetch], max_records: int = CHUNK_RECORDS) -> Iterator[Records]:
    """The records of one or more fetches from one topic. The last chunk, which may be empty, reaches their ends."""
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
    yield replace(last, passed={fetch.partition: fetch.next_offset for fetch in fetches})


def _merged(fetches: Sequence[Fetch]) -> tuple[bytes, Table]:
    """Many partitions with a few records each are then scored in one go."""
    batches = np.frombuffer(bytearray().join(fetch.batches.data for fetch in fetches), BATCH)
    whole = Spans.of([fetch.data for fetch in fetches])
    shifts = whole.starts.repeat([len(fetch.batches) for fetch in fetches])
    batches["start"] += shifts
    batches["end"] += shifts
    return whole.data, batches
