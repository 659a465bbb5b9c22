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
_CHUNK_REVIEWS, _CHUNK_FEATURES = 250, 100_000


class Chunk(NamedTuple):
    features: Features
    sides: Array  # +1 or -1 where a rating tells, and else 0
    keys: Array


class StreamSample:
    """Holds each distinct text once, and near-copies of one up to a few in a thousand. The oldest leave first."""

    def __init__(self, first_hashed: int, max_reviews: int = MAX_REVIEWS) -> None:
        """`first_hashed` is the first slot that is not one of the vocabulary's."""
        self._first_hashed = first_hashed
        self.chunks: deque[Chunk] = deque()
        self.added = 0
        """How many reviews it has ever taken."""
        self._max_reviews, self._reviews, self._features = max_reviews, 0, 0
        self._counters = np.zeros(2 << _KEY_BITS, np.uint8)

    def __len__(self) -> int:
        return self._reviews

    def add(self, features: Features, sides: Array) -> None:
        for first in range(0, len(sides), _CHUNK_REVIEWS):
            rows = slice(first, min(first + _CHUNK_REVIEWS, len(sides)))
            self._add_chunk(features.of(rows), sides[rows])
        while self._reviews > self._max_reviews or self._features > MAX_FEATURES:
            oldest = self.chunks.popleft()
            np.subtract.at(self._counters, oldest.keys, 1)
            self._reviews, self._features = (
                self._reviews - len(oldest.sides),
                self._features - len(oldest.features.slots),
            )

    def _add_chunk(self, features: Features, sides: Array) -> None:
        keys, is_new = np.empty((len(sides), _BANDS + 2), np.uint32), np.empty(len(sides), np.bool_)
        most_alike = _NEAR_COPIES + self._reviews // _REVIEWS_PER_NEAR_COPY
        _admit(features, self._first_hashed, np.empty_like(_HASH_FACTORS), self._counters, most_alike, keys, is_new)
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
def _admit(
    features: Features, first_hashed: int, least: Array, counters: Array, most_alike: int, keys: Array, is_new: Array
) -> None:
    """Works out each text's keys, and counts them unless one of them has been counted too often."""
    for text in range(len(keys)):
        own = features.slots[features.bounds[text] : features.bounds[text + 1]]
        for at in range(len(least)):
            least[at] = 2**32 - 1
        for slot in own[len(own) // 3 :]:  # pairs and triples, since any two texts share many words
            for at in range(len(_HASH_FACTORS)):
                least[at] = min(least[at], u32(u32(u64(slot) * SCATTER >> u64(32)) * _HASH_FACTORS[at]))
        listed = u64(0)
        for at in range(len(own) if len(own) <= _FEW_FEATURES else 0):
            listed += checksum_of(own[at : at + 1]) * u64(own[at] < first_hashed)
        for band in range(_BANDS):
            keys[text, band] = _key(u64(least[2 * band]) << u64(32) | least[2 * band + 1])
        keys[text, -2], keys[text, -1] = _key(listed or checksum_of(own)), _key(checksum_of(own)) + u64(1 << _KEY_BITS)
        is_new[text] = len(own) > 0 and counters[keys[text, -1]] == 0
        for key in keys[text, :-1]:
            is_new[text] &= counters[key] < most_alike
        for key in keys[text]:
            counters[key] += is_new[text]


@step
def _key(bits: int) -> int:
    return bits * SCATTER >> u64(64 - _KEY_BITS)  # type: ignore[no-any-return]
