"""Encodes keys and values as the records of Kafka batches, one partition after another."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sentally.messages.headers import NO_HEADERS
from sentally.messages.partitioner import partitions_of
from sentally.messages.spans import Bytes, Integers, Spans, copy
from sentally_model.compiled import i64, kernel, step, u64

BATCH_BYTES = 512 << 10  # a batch is larger only if its single record is
MAX_FRAMING_BYTES = 22  # four varints of five bytes, the attributes and the timestamp

Column = tuple[Bytes, Integers, Integers]


class Encoded(NamedTuple):
    """Holds the records of one batch, without its header. They all carry the batch's timestamp."""

    partition: int
    records: int
    body: memoryview


def encode(keys: Spans, values: Spans, partitions: int, headers: Spans | None = None) -> Iterator[Encoded]:
    """Gives each record the partition of its key, and keeps their order within it."""
    headers = headers or Spans(NO_HEADERS, np.zeros(len(keys), np.int64), np.ones(len(keys), np.int64))
    targets = partitions_of(keys, partitions)
    order = targets.astype(np.min_scalar_type(partitions)).argsort(kind="stable")  # a radix sort, if they are small
    out = np.empty(
        keys.sizes.sum() + values.sizes.sum() + headers.sizes.sum() + MAX_FRAMING_BYTES * len(keys), np.uint8
    )
    batches = np.empty((len(keys), 4), np.int64)
    count = _write_batches(out, batches, keys.arrays, values.arrays, headers.arrays, targets, order)
    for partition, records, start, end in batches[:count].tolist():
        yield Encoded(partition, records, out.data[start:end])


@kernel
def _write_batches(
    out: Bytes, batches: Integers, keys: Column, values: Column, headers: Column, targets: Integers, order: Integers
) -> int:
    """Returns the number of batches. Each gets a row: its partition, its records, and its start and end in `out`."""
    (key_data, key_starts, key_ends), (value_data, value_starts, value_ends) = keys, values
    header_data, header_starts, header_ends = headers
    count, partition, records, start, at = 0, -1, i64(0), 0, i64(0)
    for row in order:
        key_size, value_size = key_ends[row] - key_starts[row], value_ends[row] - value_starts[row]
        payload = key_size + value_size + header_ends[row] - header_starts[row]
        if targets[row] != partition or at - start + payload > BATCH_BYTES:
            count, partition, records, start = count + 1, targets[row], 0, at
        size = 2 + _varint_size(records) + _varint_size(key_size) + _varint_size(value_size) + payload
        at = _write_varint(out, at, size)
        at = _write_varint(out, at, 0)  # attributes
        at = _write_varint(out, at, 0)  # timestamp delta
        at = _write_varint(out, at, records)  # offset delta
        at = copy(out, _write_varint(out, at, key_size), key_data, key_starts[row], key_ends[row])
        at = copy(out, _write_varint(out, at, value_size), value_data, value_starts[row], value_ends[row])
        at = copy(out, at, header_data, header_starts[row], header_ends[row])
        records += 1
        batch = batches[count - 1]
        batch[0], batch[1], batch[2], batch[3] = partition, records, start, at
    return count


@step
def _varint_size(number: int) -> int:
    return 1 + (number >= 1 << 6) + (number >= 1 << 13) + (number >= 1 << 20) + (number >= 1 << 27)


@step
def _write_varint(out: Bytes, at: int, number: int) -> int:
    """Writes a non-negative number in zigzag form, and returns the position after it."""
    bits = number << 1
    while bits >= 0x80:
        out[u64(at)] = bits & 0x7F | 0x80
        bits, at = bits >> 7, at + 1
    out[u64(at)] = bits
    return at + 1
