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
