"""Decides from the batches' headers what to read of one partition's fetch, and where the next fetch starts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from crc32c import crc32c
from kafka import TopicPartition

from sentally.kafka.batches.decoder import find_batches
from sentally.kafka.batches.layout import ATTRIBUTES, BATCH, CONTROL, FORMAT_VERSION, HEADER_BYTES, TRANSACTIONAL
from sentally.messages.columns import Table
from sentally.messages.records import CORRUPT
from sentally.messages.spans import Spans


@dataclass(frozen=True)
class Fetch:
    """Lists the batches in `data` that a `read_committed` reader should see."""

    partition: TopicPartition
    data: bytes
    batches: Table
    next_offset: int
    leader_epoch: int = -1


def plan_fetch(partition: TopicPartition, position: int, data: bytes, aborted: Sequence[tuple[int, int]]) -> Fetch:
    """Returns the batches to read from `position` on.

    `aborted` has the producer id and first offset of each aborted transaction, as the broker lists them.

    The plan ends before a batch that is not intact, so that this batch is the first of the next fetch.
    """
    found = find_batches(data)
    batches = found[: _count_intact(data, found)]
    if not len(batches):
        return Fetch(partition, b"", batches, position)
    batches["partition"] = partition.partition
    batches["first_wanted"] = np.maximum(batches["base_offset"], position)
    wanted = (batches["attributes"] & CONTROL == 0) & (batches["next_offset"] > position)
    if aborted:
        wanted &= ~np.fromiter(_in_aborted_transaction(batches, aborted), np.bool_)
    next_offset = max(int(batches["next_offset"][-1]), position)  # compaction may have taken a batch's last records
    kept = batches if wanted.all() else batches[wanted]
    return Fetch(partition, data, kept, next_offset, int(batches["leader_epoch"][-1]))


def _count_intact(data: bytes, batches: Table) -> int:
    """Applies the rules of `headers.intact_batches` to all the batches at once."""
    covered = Spans(data, batches["start"] - (HEADER_BYTES - ATTRIBUTES), batches["end"])
    checksums = np.fromiter(map(crc32c, covered.tolist()), np.int64, len(batches))
    intact = (checksums == batches["checksum"]) & (batches["magic"] == FORMAT_VERSION)
    if len(batches) > 1:
        gaps = batches["base_offset"][1:] - batches["next_offset"][:-1]
        if gaps.any():
            intact[1:] &= (gaps == 0) | ((gaps > 0) & np.append(gaps[1:] >= 0, False))
    return len(batches) if intact.all() else int(intact.argmin())


def _in_aborted_transaction(batches: Table, aborted: Sequence[tuple[int, int]]) -> Iterator[bool]:
    """Yields whether each batch was aborted.

    A transaction holds its producer's batches from its first offset up to the marker that ends it.
    """
    ahead, aborting = sorted(aborted, key=lambda transaction: -transaction[1]), set()
    for producer_id, next_offset, attributes in batches[["producer_id", "next_offset", "attributes"]].tolist():
        while ahead and ahead[-1][1] < next_offset:
            aborting.add(ahead.pop()[0])
        if attributes & CONTROL:
            aborting.discard(producer_id)
        yield bool(attributes & TRANSACTIONAL) and producer_id in aborting


def plan_damage(partition: TopicPartition, position: int, next_offset: int) -> Fetch:
    """Returns a plan that reports these offsets as one corrupt batch."""
    batch = np.zeros(1, BATCH)
    batch[["partition", "first_wanted", "next_offset", "fault"]] = (partition.partition, position, next_offset, CORRUPT)
    return Fetch(partition, b"", batch, next_offset)
