"""Feeds corrupt fetches to the reader, and what survives to the writer.

Run with NUMBA_BOUNDSCHECK=1 and an empty NUMBA_CACHE_DIR: `python -m support.fuzz_batches [ROUNDS [SEED]]`.
"""

import random
import sys
from collections import Counter

import numpy as np
import pytest

from sentally import settings
from sentally.kafka.batches.encoder import encode
from sentally.kafka.batches.unpack import next_offsets
from sentally.messages.records import CORRUPT, NO_FAULT
from sentally.messages.review_reader import ReviewReader
from sentally.messages.spans import Spans, join
from support.batches import CODECS, PARTITION, batch, chunks_of, random_record, resealed

REVIEW = b'{"id": 18446744073709551617, "title": "\\ud83d", "text": "caf\xc3\xa9", "shop": [{"id": NaN}]}'
EXTREMES = (
    b"\xff" * 9 + b"\x01",
    b"\xfe" + b"\xff" * 8 + b"\x01",
    b"\x80" * 12,
    b"\x7f\xff\xff\xff",
    b"\x80\0\0\0",
    b"\1",
)


def corrupted(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(0, 3)):
        at = rng.randrange(min(len(data), rng.choice((90, len(data)))))
        patch = rng.choice((rng.randbytes(1), rng.choice(EXTREMES), b""))
        data[at : at + rng.choice((len(patch), len(patch), 1))] = patch
    return resealed(data) if rng.random() < 0.85 else bytes(data)


def random_fetch(rng):
    def record():
        return random_record(rng) if rng.random() < 0.5 else (None, REVIEW)

    batches = [batch(at, [record() for _ in range(3)], rng.choice(("none",) * 4 + CODECS)) for at in (0, 3, 6)]
    whole = b"".join(corrupted(rng, each) for each in batches)
    return whole[: rng.choice((len(whole), rng.randrange(len(whole))))]


def main(rounds=3000, seed=0):
    with pytest.raises(IndexError):  # the checks are on
        join(Spans(b"ab", np.array([0]), np.array([3])))
    rng, seen = random.Random(seed), Counter()
    reader = ReviewReader(settings.Settings(reviews={"pass_through": ["shop", "headers.h1"]}))
    for _ in range(rounds):
        position = rng.randrange(3)
        chunks = chunks_of(random_fetch(rng), position)
        assert next_offsets(chunks[-1])[PARTITION] >= position
        for chunk in chunks:
            seen.update(chunk.rows["fault"].tolist())
            assert (chunk.values.ends <= len(chunk.data)).all()
            reviews = reader.read(chunk)
            assert len(reviews.texts) + len(reviews.refusals) + reviews.skipped == len(chunk)
            written = encode(chunk.keys, join(chunk.values, b"!"), rng.randint(1, 5))
            assert sum(each.records for each in written) == len(chunk)
    assert min(seen[NO_FAULT], seen[CORRUPT]) > rounds / 2, seen


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
