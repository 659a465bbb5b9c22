"""Implements Kafka's default partitioner, for a column of keys."""

import numpy as np

from sentally.messages.spans import Bytes, Integers, Spans
from sentally_model.compiled import i64, kernel, step, u64

_SEED, _MULTIPLIER, _LOW_32_BITS = 0x9747B28C, 0x5BD1E995, 0xFFFFFFFF


def murmur2(keys: Spans) -> Integers:
    """Returns each key's MurmurHash2, with Kafka's seed, from 0 up to 2³²."""
    hashes = np.empty(len(keys), np.int64)
    _hash_all(*keys.arrays, hashes)
    return hashes


def partitions_of(keys: Spans, partitions: int) -> Integers:
    """Returns the partition to which Java's producer, and kafka-python's, would send each key."""
    return (murmur2(keys) & 0x7FFFFFFF) % partitions


@kernel
def _hash_all(data: Bytes, starts: Integers, ends: Integers, hashes: Integers) -> None:
    for row in range(len(starts)):
        hashes[row] = _hash(data, starts[row], ends[row])


@step
def _hash(data: Bytes, at: int, end: int) -> int:
    state = _SEED ^ (end - at)
    while end - at >= 4:
        word = _multiply(_little_endian(data, at, 4))
        state = _multiply(state) ^ _multiply(word ^ word >> 24)
        at += 4
    if at < end:
        state = _multiply(state ^ _little_endian(data, at, end - at))
    state = _multiply(state ^ state >> 13)
    return state ^ state >> 15


@step
def _multiply(word: int) -> int:
    return word * _MULTIPLIER & _LOW_32_BITS


@step
def _little_endian(data: Bytes, at: int, size: int) -> int:
    word = 0
    for i in range(size):
        word |= i64(data[u64(at + i)]) << 8 * i
    return word
