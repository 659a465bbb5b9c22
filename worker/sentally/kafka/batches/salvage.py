"""Finds where reading can go on in a partition whose file is damaged.

A broker checks no checksum when it reads. It finds an offset by hopping from batch to batch by their lengths, starting
at an entry of its index, of which there is one about every 4 kB. So one wrong length also hides the intact batches up
to the next entry: asked for those, the broker sends an error, nothing, or the start of its next file. They still come
along in a fetch that starts before the damage.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from sentally.kafka.batches.headers import Header, intact_batches, read_header
from sentally.kafka.batches.layout import CONTROL

WINDOW_BYTES = 4 << 20
ONE_BATCH = 1  # brokers send the first batch whole, however little is asked for

_POSSIBLE_HEADER = re.compile(rb"(?=\x00.{7}\x00.{7}\x02)", re.DOTALL)  # the top bytes of offset and length, and magic


@dataclass(frozen=True)
class Served:
    """Holds the broker's answer to a fetch."""

    data: bytes = b""
    aborted: Sequence[Any] = ()  # transactions, each with a `producer_id` and a `first_offset`
    end: int = 0  # no readable batch goes past this offset
    is_refused: bool = False  # whether the broker itself has found the file corrupt


@dataclass(frozen=True)
class Damage:
    """Says that the offsets from a reader's position up to `next_offset` cannot be read."""

    next_offset: int


class Partition(Protocol):
    def fetch(self, offset: int, max_bytes: int) -> Served: ...
    def is_on_local_disk(self, offset: int) -> bool: ...


@dataclass(frozen=True)
class _Found:
    served: Served  # from the first intact batch that has a wanted offset
    base_offset: int


def salvage(partition: Partition, position: int, offsets: range) -> Served | Damage | None:
    """Returns what to read at `position`, or how far the damage there reaches. `offsets` are the readable ones.

    Returns None if the broker sends nothing and shows no sign of damage, as when its remote storage is slow.
    """
    direct = partition.fetch(position, WINDOW_BYTES)
    found, is_damaged = _scan(direct, position)
    if found and found.base_offset <= position:
        return found.served
    behind, is_damaged_behind = _scan(_fetch_from_before(partition, position, offsets.start), position)
    is_damaged |= is_damaged_behind
    found = _earliest(found, behind)
    if found and not is_damaged and found.base_offset > position:
        hidden, _ = _scan(partition.fetch(found.base_offset - 1, ONE_BATCH), position)
        if not hidden or hidden.base_offset >= found.base_offset:
            return found.served  # compaction left this gap
        found, is_damaged = hidden, True
    found = _search_ahead(partition, position, found, offsets.stop)
    if found and found.base_offset <= position:
        return found.served
    if is_damaged or partition.is_on_local_disk(position):
        return Damage(found.base_offset if found else offsets.stop)
    return None


def _fetch_from_before(partition: Partition, position: int, first: int) -> Served:
    """Returns a fetch that starts with an intact batch shortly before the position, or else with the first offset."""
    offset, step = position, 1
    while offset > first:
        offset, step = max(position - step, first), 2 * step
        header = next(intact_batches(partition.fetch(offset, ONE_BATCH).data), None)
        if offset == first or (header and header.base_offset < position):
            return partition.fetch(offset, WINDOW_BYTES)
    return Served()


def _search_ahead(partition: Partition, position: int, found: _Found | None, end: int) -> _Found | None:
    """Returns the earliest batch that the broker serves. Steps start small, so as not to land in other damage."""
    low, step = position, 1
    while (high := found.base_offset if found else end) > low + 1:
        offset, step = min(low + step, (low + high) // 2), 2 * step
        nearer, _ = _scan(partition.fetch(offset, ONE_BATCH), position)
        found = _earliest(found, nearer)
        if not nearer or nearer.base_offset > offset:
            low = offset
    return found


def _earliest(*found: _Found | None) -> _Found | None:
    return min(filter(None, found), key=lambda it: it.base_offset, default=None)


def _scan(served: Served, position: int) -> tuple[_Found | None, bool]:
    """Returns the first intact batch that ends after the position, and whether damage lies just before it."""
    data, aborted, is_damaged = served.data, served.aborted, served.is_refused
    at, reached = 0, 0
    while unchecked := read_header(data, at):
        if _is_readable(unchecked, served, reached):
            if unchecked.next_offset > position:
                return _Found(replace(served, data=data[at:], aborted=aborted), unchecked.base_offset), is_damaged
            at, reached, is_damaged = unchecked.end, unchecked.next_offset, False
        else:
            is_cut = len(data) >= WINDOW_BYTES and unchecked.end > len(data)
            at = _next_readable(served, at + 1, reached)
            is_damaged |= at < len(data) or not is_cut
        if unchecked.attributes & CONTROL:  # a reader that starts later would not see this transaction end
            aborted = [it for it in aborted if it.producer_id != unchecked.producer_id or it.first_offset >= reached]
    return None, is_damaged


def _next_readable(served: Served, at: int, reached: int) -> int:
    headers = (read_header(served.data, match.start()) for match in _POSSIBLE_HEADER.finditer(served.data, at))
    return next((it.start for it in headers if it and _is_readable(it, served, reached)), len(served.data))


def _is_readable(header: Header, served: Served, reached: int) -> bool:
    return reached <= header.base_offset < header.next_offset <= served.end and header.is_intact(served.data)
