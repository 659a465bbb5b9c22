"""Reads and checks one batch at a time in plain Python, for readers that should not wait for compiled loops to load."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from crc32c import crc32c
from kafka.errors import CorruptRecordError
from kafka.record import MemoryRecords

from sentally.kafka.batches.layout import ATTRIBUTES, FORMAT_VERSION, HEADER_BYTES, LEADER_EPOCH, MAGIC

_FIELDS = struct.Struct(">qi4xbIhi16xq")


class Header(NamedTuple):
    """Holds what a batch says of itself. Its checksum covers neither its base offset nor its length."""

    start: int
    end: int
    base_offset: int
    next_offset: int
    magic: int
    checksum: int
    attributes: int
    producer_id: int

    def is_intact(self, data: bytes) -> bool:
        """Returns whether the batch is whole, and has the right checksum."""
        is_whole = self.magic == FORMAT_VERSION and self.start + HEADER_BYTES <= self.end <= len(data)
        return is_whole and crc32c(memoryview(data)[self.start + ATTRIBUTES : self.end]) == self.checksum


def read_header(data: bytes, at: int) -> Header | None:
    """Returns the header at this byte, unchecked, or None if the data ends first."""
    if not 0 <= at <= len(data) - HEADER_BYTES:
        return None
    base, length, magic, checksum, attributes, delta, producer_id = _FIELDS.unpack_from(data, at)
    return Header(at, at + LEADER_EPOCH + length, base, base + delta + 1, magic, checksum, attributes, producer_id)


def intact_batches(data: bytes, at: int = 0) -> Iterator[Header]:
    """Yields batches until one is cut, damaged or out of order.

    Compaction leaves gaps between offsets, and so does a damaged base offset. A batch after a gap is therefore taken
    only if the next one comes after it.
    """
    previous, header = None, read_header(data, at)
    while header and header.is_intact(data):
        following = read_header(data, header.end)
        if previous and header.base_offset != previous.next_offset:
            is_followed = following and header.next_offset <= following.base_offset
            if header.base_offset < previous.next_offset or not is_followed:
                return
        yield header
        previous, header = header, following


def is_legacy(data: bytes) -> bool:
    """Returns whether the data begins with an intact record in a format from before Kafka 0.11."""
    if len(data) > MAGIC and data[MAGIC] < FORMAT_VERSION:
        with suppress(CorruptRecordError):
            first: Any = MemoryRecords(data).next_batch()
            return bool(first and first.validate_crc())
    return False
