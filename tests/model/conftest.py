import gzip
import json
import random

import pytest

PRAISE = ["great", "lovely", "zingy", "plush", "works well", "not bad"]
BLAME = ["awful", "flimsy", "gloopy", "wonky", "fell apart", "not good"]
FILLER = ["the", "kettle", "lid", "was", "and", "very", "but", "i", "it", ",", ".", "handle", "if", "box"]


@pytest.fixture(scope="session")
def reviews():
    """Makes seeded, noisy reviews: `reviews(count)` gives the texts and their labels."""

    def make(count, labels=("negative", "positive"), seed=0):
        rng = random.Random(seed)
        truths = [rng.choice(labels) for _ in range(count)]
        telling = {"negative": BLAME, "positive": PRAISE}
        pools = [FILLER * 2 + telling.get(truth, [truth]) * 3 + PRAISE[:3] + BLAME[:3] for truth in truths]
        return [" ".join(rng.choices(pool, k=rng.randint(1, 25))) for pool in pools], truths

    return make


@pytest.fixture(scope="session")
def columns(corpus):
    """Gives a public corpus's texts and labels by its name."""
    read = {}

    def load(name):
        if name not in read:
            with gzip.open(corpus(f"{name}.jsonl.gz")) as lines:
                rows = list(map(json.loads, lines))
            read[name] = [row["text"] for row in rows], [row["label"] for row in rows]
        return read[name]

    return load
