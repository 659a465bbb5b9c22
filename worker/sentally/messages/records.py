"""Defines a record as the readers see it, its size limits, and the faults that make a batch unreadable."""

from collections.abc import Sequence
from typing import Protocol

MAX_RECORD_BYTES = 4 << 20
MAX_BATCH_BYTES = 32 << 20  # decompressed
MAX_BATCH_RECORDS = 500_000

NO_FAULT, CORRUPT, OVERSIZED = 0, 1, 2

# A consumer of single records gives one stand-in record for a batch that it cannot read, with this header.
FAULT_HEADER = "sentally-fault"
FAULT_NAMES = {CORRUPT: b"corrupt", OVERSIZED: b"oversized"}


class Record(Protocol):
    """Describes one record of a topic. kafka-python's `ConsumerRecord` fits this."""

    @property
    def topic(self) -> str: ...
    @property
    def partition(self) -> int: ...
    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int: ...
    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def headers(self) -> Sequence[tuple[str, bytes | None]]: ...


def fault_of(record: Record) -> int:
    """Returns why the batch that this record stands in for cannot be read, or NO_FAULT for an ordinary record."""
    if record.headers:
        for fault, name in FAULT_NAMES.items():
            if (FAULT_HEADER, name) in record.headers:
                return fault
    return NO_FAULT
