"""Keeps which reviews complain in which phrases, in a temporary file, so that long reviews take no more memory."""

import os
import tempfile
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sentally_model.compiled import Array

_PLACE = np.dtype([("key", "u8"), ("review", "i4")])
_BUCKET_STARTS = np.arange(1024, dtype=np.uint64) << np.uint64(54)
_PLACES_AT_ONCE = 200_000
_SLOT_BITS = 22


class Postings(NamedTuple):
    """Has a row for each phrase and review that has it, by phrase. A row's phrase is `keys[phrases[row]]`."""

    keys: Array
    phrases: Array
    reviews: Array


class PhraseIndex:
    """Call `close` to remove its file."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed by close()
        self._runs: list[Array] = []  # where each bucket of keys starts in a sorted run, in bytes
        self._elsewhere = np.zeros(1 << _SLOT_BITS, np.int32)

    def add(self, keys: Array, reviews: Array, is_in_complaint: Array) -> None:
        np.add.at(self._elsewhere, _slots(keys[~is_in_complaint]), np.int32(1))
        keys, reviews = keys[is_in_complaint], reviews[is_in_complaint]
        places, order = np.empty(len(keys), _PLACE), keys.argsort()
        places["key"], places["review"] = keys[order], reviews[order]
        bounds = np.append(keys[order].searchsorted(_BUCKET_STARTS), len(keys))
        self._runs.append(self._file.tell() + bounds * _PLACE.itemsize)
        self._file.write(places.data)

    def elsewhere(self, keys: Array) -> Array:
        """Returns about how often each phrase stands outside any complaint. Phrases share counters, by hash."""
        return np.maximum(self._elsewhere[_slots(keys)] - self._elsewhere.mean().round(), 0)  # type: ignore[no-any-return]

    def parts(self) -> Iterator[Postings]:
        """Yields all the postings, a few megabytes at a time. Each phrase is in one part."""
        for places in self._places():
            keys, phrases = np.unique(places["key"], return_inverse=True)
            pairs = np.sort(phrases << 32 | places["review"])
            pairs = pairs[np.diff(pairs, prepend=-1) != 0]
            yield Postings(keys, pairs >> 32, pairs & 0xFFFFFFFF)

    def reviews_of(self, keys: Collection[int]) -> dict[int, Array]:
        """Returns, in order, the reviews that complain in each of these phrases."""
        wanted, found = np.array(list(keys), np.uint64), dict[int, Array]()
        for places in self._places():
            some = np.sort(places[np.isin(places["key"], wanted)], order="key")
            keys_here, firsts = np.unique(some["key"], return_index=True)
            found |= dict(zip(keys_here.tolist(), map(np.unique, np.split(some["review"], firsts[1:])), strict=False))
        return found

    def close(self) -> None:
        self._file.close()

    def _places(self) -> Iterator[Array]:
        self._file.flush()
        filled = sum((run - run[0] for run in self._runs), np.zeros(len(_BUCKET_STARTS) + 1, np.int64))
        edges = np.flatnonzero(np.diff(filled // (_PLACES_AT_ONCE * _PLACE.itemsize))) + 1
        for first, end in pairwise(sorted({0, *edges.tolist(), len(_BUCKET_STARTS)})):
            pieces = (os.pread(self._file.fileno(), run[end] - run[first], run[first]) for run in self._runs)
            yield np.frombuffer(b"".join(pieces), _PLACE)


def _slots(keys: Array) -> Array:
    return (keys >> np.uint64(64 - _SLOT_BITS)).astype(np.intp)
