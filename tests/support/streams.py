"""Makes streams of reviews with a known class mix."""

import random

WORDS = {
    "en": ("the this it was and with my for", "great lovely sturdy", "awful flimsy broken"),
    "de": ("das ist und mit der für mein", "toll prima stabil", "schlecht kaputt mangelhaft"),
}
SLANG = {"positive": "zingy", "negative": "gloopy"}


def shop_stream(count, negative, language="en", seed=0):
    """Most reviews have one rated word, and half also have slang that no lexicon knows."""
    rng, (filler, praise, blame) = random.Random(seed), map(str.split, WORDS[language])
    labels = ["negative" if rng.random() < negative else "positive" for _ in range(count)]
    texts = []
    for label in labels:
        words = [*rng.choices(filler, k=5), *(f"item{rng.randrange(3000)}" for _ in range(3))]
        words += [rng.choice(praise if label == "positive" else blame)] * (rng.random() < 0.9)
        words += [SLANG[label]] * (rng.random() < 0.5)
        texts.append(" ".join(rng.sample(words, len(words))))
    return texts, labels


def thinned(texts, labels, negative):
    rows = list(zip(texts, labels, strict=True))
    random.Random(0).shuffle(rows)
    positives, negatives = ([row for row in rows if row[1] == label] for label in ("positive", "negative"))
    size = int(min(len(positives) / (1 - negative), len(negatives) / negative))
    rows = negatives[: round(size * negative)] + positives[: round(size * (1 - negative))]
    return map(list, zip(*random.Random(0).sample(rows, len(rows)), strict=True))
