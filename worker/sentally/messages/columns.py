"""Holds many records as columns, so that no Python object is made for each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sentally.messages.headers import NO_HEADERS, encode_headers
from sentally.messages.records import fault_of
from sentally.messages.spans import Spans
from sentally.messages.varints import NULL

CHUNK_RECORDS = 8192
CHUNK_BYTES = 4 << 20

Table = NDArray[Any]


# A null key or value has the size NULL. A row with a fault stands for its whole batch, up to `next_offset`.
# A record's headers follow its value.
_COLUMNS = "partition offset next_offset timestamp key_start key_size value_start value_size headers_size fault"
RECORD = np.dtype([(name, np.int64) for name in _COLUMNS.split()])


@dataclass(frozen=True)
class Records:
    """Holds records of one topic, in order within each partition. `rows` has the columns of `RECORD`."""

    topic: str
    data: bytes
    rows: Table
    fetch_ends: dict[int, int] = field(default_factory=dict)  # by partition; they may lie beyond the last records

    @classmethod
    def of(cls, records: Sequence[Any]) -> Records:
        """Builds the columns from one or more `Record`s, all of one topic."""
        triples = ((it.key, it.value, encode_headers(it.headers) if it.headers else NO_HEADERS) for it in records)
        parts = [part for triple in triples for part in triple]
        spans = Spans.of([part or b"" for part in parts])
        sizes = np.where([part is None for part in parts], NULL, spans.sizes)
        rows = np.zeros(len(records), RECORD)
        rows[["partition", "offset", "timestamp"]] = [(r.partition, r.offset, r.timestamp or 0) for r in records]
        rows["next_offset"], rows["fault"] = rows["offset"] + 1, list(map(fault_of, records))
        rows["key_start"], rows["value_start"] = spans.starts[::3], spans.starts[1::3]
        rows["key_size"], rows["value_size"], rows["headers_size"] = sizes[::3], sizes[1::3], sizes[2::3]
        return cls(records[0].topic, spans.data, rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | Table) -> Records:
        return Records(self.topic, self.data, self.rows[rows])

    @property
    def keys(self) -> Spans:
        """Returns the keys. A null key is empty here, and `has_key` tells the two apart."""
        return self._spans("key")

    @property
    def values(self) -> Spans:
        return self._spans("value")

    @property
    def headers(self) -> Spans:
        """Returns each record's headers as Kafka encodes them, for the functions of `messages.headers`."""
        starts = self.values.ends
        return Spans(self.data, starts, starts + self.rows["headers_size"])

    @property
    def has_headers(self) -> Table:
        return np.greater(self.rows["headers_size"], len(NO_HEADERS))  # type: ignore[no-any-return]

    @property
    def has_key(self) -> Table:
        return np.not_equal(self.rows["key_size"], NULL)  # type: ignore[no-any-return]

    @property
    def has_value(self) -> Table:
        return np.not_equal(self.rows["value_size"], NULL)  # type: ignore[no-any-return]

    def chunks(self, max_records: int = CHUNK_RECORDS) -> Iterator[Records]:
        """Splits into pieces of bounded size. A larger record gets a piece of its own."""
        totals = (self.rows["key_size"] + self.rows["value_size"] + self.rows["headers_size"] - 2 * NULL).cumsum()
        start, taken = 0, 0
        while start < len(self):
            fitting = int(totals.searchsorted(taken + CHUNK_BYTES, "right"))
            end = min(max(fitting, start + 1), start + max_records)
            yield self[start:end]
            start, taken = end, totals[end - 1]

    def _spans(self, part: str) -> Spans:
        starts = self.rows[f"{part}_start"].copy()
        return Spans(self.data, starts, starts + np.maximum(self.rows[f"{part}_size"], 0))
