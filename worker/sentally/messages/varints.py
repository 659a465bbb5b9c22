"""Reads the zigzag integers of Kafka's records, as steps of compiled loops."""

from sentally.messages.spans import Bytes
from sentally_model.compiled import i64, step, u64

NULL = -1  # the size of a key or value that is null


@step
def varint(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """Returns a zigzag integer and the position after it, which is past `end` if the integer does not end in time."""
    bits, shift = u64(0), u64(0)
    while at < end and shift < u64(64):
        byte = u64(data[u64(at)])
        bits |= (byte & u64(0x7F)) << shift
        at += 1
        if byte < u64(0x80):
            return i64(bits >> u64(1)) ^ -i64(bits & u64(1)), at
        shift += u64(7)
    return 0, end + 1


@step
def nullable_bytes(data: Bytes, at: int, end: int) -> tuple[int, int, int]:
    """Returns the start and size of a key or value, and the position after it, past `end` if it does not fit."""
    size, start = varint(data, at, end)
    return start, size, start + max(size, 0) if NULL <= size <= end - start else end + 1
