"""A bounded sample of the newest reviews, as features and not as text, in which no review can crowd the others out."""

from collections import deque
from typing import NamedTuple

import numpy as np

from sentally_model.compiled import Array, kernel, step, u32, u64
from sentally_model.text.features import Features
from sentally_model.text.slots import checksum_of
from sentally_model.text.vocabulary import SCATTER

MAX_REVIEWS, MAX_FEATURES = 30_000, 17_000_000

# Near-copies are found by MinHash (Broder 1997): a band is a pair of a text's least hashes, and similar texts are
# likely to share one. One more key is a checksum of the vocabulary's words, for short texts that differ only in a
# number or a name, and the last is one of all the features, for exact copies.
_BANDS, _KEY_BITS, _FEW_FEATURES = 12, 21, 15
_NEAR_COPIES, _REVIEWS_PER_NEAR_COPY = 5, 1000
_HASH_FACTORS = np.random.RandomState(0).randint(2**32, size=2 * _BANDS, dtype=np.uint32) | np.uint32(1)
# Of a large flood, some copies share no band by chance. They still share many features with the copies that
# have just been refused. The more of the recent reviews those are, the smaller a share is enough to refuse one more,
# and in a full flood nothing is taken.
_FULL_FLOOD, _ECHO_REVIEWS, _ECHO_SLOTS = 0.85, 64, 1 << 20
# A sample that takes repeats takes a short text again once for so many other texts, and two at once at most.
_SHORT_FEATURES, _TEXTS_PER_REPEAT = 30, 12
_CHUNK_REVIEWS, _CHUNK_FEATURES = 250, 100_000


class Chunk(NamedTuple):
    features: Features
    sides: Array  # +1 or -1 where a rating tells, and else 0
    keys: Array


class _Memory(NamedTuple):
    """What the compiled loop keeps from one chunk to the next."""

    counters: Array  # of the held reviews, by key
    refused_at: Array  # by slot, when a near-copy last had it
    repeat_at: Array  # by checksum, when a short text may be taken again; empty if the sample takes no repeats
    clocks: Array  # the reviews offered, and the distinct ones taken
    refused_share: Array  # one moving average
    least: Array  # room for a text's least hashes


class StreamSample:
    """Holds each distinct text once, and near-copies of one up to a few in a thousand. The oldest leave first."""

    def __init__(self, first_hashed: int, max_reviews: int = MAX_REVIEWS, *, takes_repeats: bool = False) -> None:
        """`first_hashed` is the first slot that is not one of the vocabulary's.

        Praise repeats itself more than complaints do, so a sample for the class mix `takes_repeats` such as "Great!".
        """
        self._first_hashed = first_hashed
        self.chunks: deque[Chunk] = deque()
        self.added = 0
        """How many reviews it has ever taken."""
        self._max_reviews, self._reviews, self._features = max_reviews, 0, 0
        times = np.zeros(_ECHO_SLOTS, np.int64), np.zeros(takes_repeats << 16, np.int64)
        running = np.array([_ECHO_REVIEWS, 0]), np.zeros(1)
        self._memory = _Memory(np.zeros(2 << _KEY_BITS, np.uint16), *times, *running, np.empty_like(_HASH_FACTORS))

    def __len__(self) -> int:
        return self._reviews

    def add(self, features: Features, sides: Array) -> None:
        for first in range(0, len(sides), _CHUNK_REVIEWS):
            rows = slice(first, min(first + _CHUNK_REVIEWS, len(sides)))
            self._add_chunk(features.of(rows), sides[rows])
        while self._reviews > self._max_reviews or self._features > MAX_FEATURES:
            oldest = self.chunks.popleft()
            np.subtract.at(self._memory.counters, oldest.keys, 1)
            self._reviews -= len(oldest.sides)
            self._features -= len(oldest.features.slots)

    def _add_chunk(self, features: Features, sides: Array) -> None:
        keys, is_new = np.empty((len(sides), _BANDS + 2), np.uint32), np.empty(len(sides), np.bool_)
        most_alike = _NEAR_COPIES + self._reviews // _REVIEWS_PER_NEAR_COPY
        _admit(features, self._first_hashed, self._memory, most_alike, keys, is_new)
        chunk = Chunk(features.where(is_new), sides[is_new], keys[is_new])
        self.added += len(chunk.sides)
        self._reviews, self._features = self._reviews + len(chunk.sides), self._features + len(chunk.features.slots)
        if (
            self.chunks
            and len(self.chunks[-1].sides) < _CHUNK_REVIEWS
            and len(self.chunks[-1].features.slots) < _CHUNK_FEATURES
        ):
            last = self.chunks.pop()  # a slow stream would otherwise make a chunk of every review
            sides, keys = np.concatenate([last.sides, chunk.sides]), np.concatenate([last.keys, chunk.keys])
            chunk = Chunk(last.features.followed_by(chunk.features), sides, keys)
        if len(chunk.sides):
            self.chunks.append(chunk)


@kernel
def _admit(features: Features, first_hashed: int, memory: _Memory, most_alike: int, keys: Array, is_new: Array) -> None:
    """Works out each text's keys and whether it is taken, and counts the keys of those that are."""
    for text in range(len(keys)):
        own = features.slots[features.bounds[text] : features.bounds[text + 1]]
        _find_keys(own, first_hashed, memory.least, keys[text])
        memory.clocks[0] += 1
        if _is_held(keys[text], memory.counters):
            is_new[text] = len(own) <= _SHORT_FEATURES and _may_repeat(keys[text, -1], memory)
        else:
            is_new[text] = len(own) > 0 and not _is_near_copy(own, keys[text, :-1], memory, most_alike)
            memory.clocks[1] += is_new[text]
        for key in keys[text]:
            memory.counters[key] += is_new[text]


@step
def _find_keys(slots: Array, first_hashed: int, least: Array, keys: Array) -> None:
    for at in range(len(least)):
        least[at] = 2**32 - 1
    for slot in slots[len(slots) // 3 :]:  # about the pairs and triples, since any two texts share many words
        for at in range(len(_HASH_FACTORS)):
            least[at] = min(least[at], u32(u32(u64(slot) * SCATTER >> u64(32)) * _HASH_FACTORS[at]))
    listed = u64(0)
    for at in range(len(slots) if len(slots) <= _FEW_FEATURES else 0):
        listed += checksum_of(slots[at : at + 1]) * u64(slots[at] < first_hashed)
    for band in range(_BANDS):
        keys[band] = _key(u64(least[2 * band]) << u64(32) | least[2 * band + 1])
    keys[-2], keys[-1] = _key(listed or checksum_of(slots)), _key(checksum_of(slots)) + u64(1 << _KEY_BITS)


@step
def _is_held(keys: Array, counters: Array) -> bool:
    is_held = True
    for key in keys:
        is_held &= counters[key] > 0
    return is_held


@step
def _is_near_copy(slots: Array, keys: Array, memory: _Memory, most_alike: int) -> bool:
    is_common, echoes, now = False, 0, memory.clocks[0]
    for key in keys:
        is_common |= memory.counters[key] >= most_alike
    for slot in slots:
        place = slot // 2 % _ECHO_SLOTS  # a word is the same under negation
        echoes += memory.refused_at[place] > now - _ECHO_REVIEWS
        memory.refused_at[place] = now if is_common else memory.refused_at[place]
    memory.refused_share[0] += (is_common - memory.refused_share[0]) / _ECHO_REVIEWS
    return bool(is_common or echoes >= (1 - (memory.refused_share[0] / _FULL_FLOOD) ** 2) * len(slots))


@step
def _may_repeat(key: int, memory: _Memory) -> bool:
    """This is a token bucket whose clock is the distinct texts, so a flood cannot run it on."""
    times, now = memory.repeat_at, memory.clocks[1]
    if not len(times) or times[key % len(times)] > now:
        return False
    times[key % len(times)] = max(times[key % len(times)], now - _TEXTS_PER_REPEAT) + _TEXTS_PER_REPEAT
    return True


@step
def _key(bits: int) -> int:
    return bits * SCATTER >> u64(64 - _KEY_BITS)  # type: ignore[no-any-return]
