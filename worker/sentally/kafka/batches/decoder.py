"""Finds the batches in a fetch, and the records in the batches, with compiled loops.

No number read from the bytes is trusted before it has been checked against the bounds.
"""

from typing import Any

import numpy as np

from sentally.kafka.batches.layout import (
    ATTRIBUTES,
    BASE_OFFSET,
    BATCH,
    CHECKSUM,
    FIRST_TIMESTAMP,
    HEADER_BYTES,
    LAST_OFFSET_DELTA,
    LEADER_EPOCH,
    LENGTH,
    LOG_APPEND_TIME,
    MAGIC,
    MAX_TIMESTAMP,
    MIN_RECORD_BYTES,
    PRODUCER_ID,
    RECORD_COUNT,
)
from sentally.messages.columns import RECORD, Table
from sentally.messages.records import CORRUPT, MAX_BATCH_RECORDS, NO_FAULT, OVERSIZED
from sentally.messages.spans import Bytes, as_array
from sentally.messages.varints import NULL, nullable_bytes, varint
from sentally_model.compiled import i64, kernel, step, u64


def find_batches(data: bytes) -> Table:
    """Returns the headers of the whole batches at the start of `data`."""
    batches = np.zeros(_count_batches(as_array(data)), BATCH)
    _read_headers(as_array(data), batches)
    return batches


def find_records(data: bytes, batches: Table) -> Table:
    """Returns the wanted records of uncompressed batches. An unreadable batch gives one row with a fault."""
    rows = np.empty(_count_rows(batches), RECORD)
    return rows[: _read_batches(as_array(data), batches, rows)]


@step
def _integer(data: Bytes, at: int, size: int) -> int:
    """Returns a signed big-endian integer."""
    value: int = i64(np.int8(data[at]))
    for i in range(1, size):
        value = value << 8 | i64(data[u64(at + i)])
    return value


@step
def _batch_end(data: Bytes, at: int) -> int:
    """Returns where the batch at `at` ends, or 0 if there is no whole one: brokers cut a fetch at any byte."""
    if at + HEADER_BYTES > len(data):
        return 0
    end = at + LEADER_EPOCH + _integer(data, at + LENGTH, 4)
    return end if at + HEADER_BYTES <= end <= len(data) else 0


@kernel
def _count_batches(data: Bytes) -> int:
    count, at = 0, _batch_end(data, i64(0))
    while at:
        count, at = count + 1, _batch_end(data, at)
    return count


@kernel
def _read_headers(data: Bytes, batches: Table) -> None:
    at = i64(0)
    for batch in batches:
        batch.start = at + HEADER_BYTES
        batch.end = _batch_end(data, at)
        batch.base_offset = _integer(data, at + BASE_OFFSET, 8)
        batch.next_offset = batch.base_offset + _integer(data, at + LAST_OFFSET_DELTA, 4) + 1
        batch.leader_epoch = _integer(data, at + LEADER_EPOCH, 4)
        batch.magic = _integer(data, at + MAGIC, 1)
        batch.checksum = _integer(data, at + CHECKSUM, 4) & 0xFFFFFFFF
        batch.attributes = _integer(data, at + ATTRIBUTES, 2)
        batch.first_timestamp = _integer(data, at + FIRST_TIMESTAMP, 8)
        batch.max_timestamp = _integer(data, at + MAX_TIMESTAMP, 8)
        batch.producer_id = _integer(data, at + PRODUCER_ID, 8)
        batch.records = _integer(data, at + RECORD_COUNT, 4)
        at = batch.end


@kernel
def _count_rows(batches: Table) -> int:
    room = 0
    for batch in batches:
        _check_record_count(batch)
        room += 1 if batch.fault else max(batch.records, 1)
    return room


@kernel
def _read_batches(data: Bytes, batches: Table, rows: Table) -> int:
    filled: int = i64(0)
    for batch in batches:
        after = NULL if batch.fault else _read_batch(data, batch, rows, filled)
        if after == NULL:
            _write_fault_row(batch, rows[filled])
            after = filled + 1
        filled = after
    return filled


@step
def _check_record_count(batch: Any) -> None:
    if batch.fault:
        return
    if not 0 <= batch.records <= (batch.end - batch.start) // MIN_RECORD_BYTES:
        batch.fault = CORRUPT
    elif batch.records > MAX_BATCH_RECORDS:
        batch.fault = OVERSIZED


@step
def _read_batch(data: Bytes, batch: Any, rows: Table, filled: int) -> int:
    """Fills more rows, and returns how many are filled then, or NULL if the batch is malformed."""
    at = batch.start
    for _ in range(batch.records):
        row = rows[filled]
        at = _read_record(data, at, batch, row)
        if at == NULL:
            return NULL
        filled += row.offset >= batch.first_wanted
    return filled if at == batch.end else NULL


@step
def _read_record(data: Bytes, at: int, batch: Any, row: Any) -> int:
    """Fills the row, and returns where the record ends, or NULL if it is malformed. Headers are not checked."""
    start, size, end = nullable_bytes(data, at, batch.end)
    if size < 0 or end > batch.end:
        return NULL
    timestamp_delta, at = varint(data, start + 1, end)  # after one byte of attributes
    offset_delta, at = varint(data, at, end)
    row.key_start, row.key_size, at = nullable_bytes(data, at, end)
    row.value_start, row.value_size, at = nullable_bytes(data, at, end)
    row.headers_size = end - at
    row.partition = batch.partition
    row.offset = batch.base_offset + offset_delta
    row.next_offset = row.offset + 1
    appended = batch.attributes & LOG_APPEND_TIME
    row.timestamp = batch.max_timestamp if appended else batch.first_timestamp + timestamp_delta
    row.fault = NO_FAULT
    return end if at < end and batch.base_offset <= row.offset < batch.next_offset else NULL


@step
def _write_fault_row(batch: Any, row: Any) -> None:
    row.partition, row.offset, row.next_offset = batch.partition, batch.first_wanted, batch.next_offset
    row.timestamp = batch.max_timestamp
    row.key_start, row.key_size, row.value_start, row.value_size, row.headers_size = 0, NULL, 0, NULL, 0
    row.fault = batch.fault or CORRUPT
