"""Builds record batches with kafka-python's own builder, and reads them with ours."""

import struct

from crc32c import crc32c
from kafka import TopicPartition
from kafka.record.default_records import DefaultRecordBatchBuilder

from sentally.kafka.batches.fetch import plan_damage, plan_fetch
from sentally.kafka.batches.headers import read_header
from sentally.kafka.batches.unpack import unpack

CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
PARTITION = TopicPartition("reviews", 3)


def batch(base_offset, records, codec="none"):
    """Returns one encoded batch. `records` are (key, value) or (key, value, headers)."""
    builder = DefaultRecordBatchBuilder(2, CODECS.index(codec), False, -1, -1, -1, batch_size=1 << 30)
    for delta, (key, value, *headers) in enumerate(records):
        builder.append(delta, 1_700_000_000_000 + delta, key, value, headers[0] if headers else [])
    return struct.pack(">q", base_offset) + bytes(builder.build()[8:])


def resealed(data):
    """Returns the batch with a correct length and checksum, as if its producer had written the corruption."""
    data = bytearray(data)
    struct.pack_into(">i", data, 8, len(data) - 12)
    struct.pack_into(">I", data, 17, crc32c(data[21:]))
    return bytes(data)


def chunks_of(data, position=0):
    """Returns what is read of a fetch. A first batch that is not intact is reported as damage, as a consumer would."""
    first = read_header(data, 0)
    if first and not first.is_intact(data):
        return list(unpack([plan_damage(PARTITION, position, min(max(first.next_offset, position + 1), 1 << 62))]))
    return list(unpack([plan_fetch(PARTITION, position, data, [])]))


def plain(chunks):
    """Returns (partition, offset, timestamp, key, value) of each record."""
    return [
        (row["partition"], row["offset"], row["timestamp"], key if has_key else None, value if has_value else None)
        for chunk in chunks
        for row, key, has_key, value, has_value in zip(
            chunk.rows, chunk.keys.tolist(), chunk.has_key, chunk.values.tolist(), chunk.has_value, strict=True
        )
    ]


def random_record(rng):
    def some_bytes():
        size = rng.choice((0, 1, 5, 63, 64, 200, 200, 9000))
        return None if rng.random() < 0.15 else (rng.randbytes(7) * size)[:size]

    return some_bytes(), some_bytes(), [(f"h{n}", rng.randbytes(n)) for n in range(rng.choice((0, 0, 3)))]
