"""Feeds awkward bytes to every compiled loop. Run it with NUMBA_BOUNDSCHECK=1, and a number of rounds."""

import random
import sys

import numpy as np

from sentally_model import Aspects, Model, Recipe, Texts

PIECES = [
    *(bytes([byte]) for byte in b"<>&#;:=-'()/ \0nNtT3x.,\x80\xbf\xc0\xc3\xe0\xed\xf0\xf4\xff"),
    *map(str.encode, "é\u0301’👍🏽质ก\U000e0100\U0010ffff"),
    *(b" not ", b" but ", b" very ", b" good ", b" the ", b" easy to use ", b" rip off ", b"n't"),
    *(b"#Not", b"#goodfood", b"_", b"ooo", b"\n", b"</p>", b" cant ", b" enough ", b" das ist nicht ", b" and "),
    *map(str.encode, ["良くない", "电池", "ооо"]),
    *(b"<br", b"<a b=c>", b"&amp", b"&#x1F44D", b"&#9999999;"),
]
ASPECTS = Aspects(["dining"], {"battery": ["good", "电池", "x"]})
RECIPES = [Recipe(), Recipe(("negative", "neutral", "positive"), stop_words="builtin"), Recipe(preset="multinomial")]


def awkward_texts(rng):
    pieces = rng.choices(PIECES, k=rng.choice([0, 1, 2, 5, 50, 3000]))
    data = rng.choice(
        [b"".join(pieces), b"".join(pieces), rng.randbytes(len(pieces)), rng.choice(PIECES) * len(pieces)]
    )
    if rng.random() < 0.02:
        data *= 200
    ranges = [sorted(rng.choices(range(len(data) + 1), k=2)) for _ in range(rng.choice([0, 3, 20]))]
    return Texts(data, *zip((0, len(data)), *ranges, strict=True))


def exercise(model, texts, labels):
    empty = model.fingerprint()
    model.learn(texts, labels)
    missed = model.teach(texts, labels).missed
    assert np.isfinite(model.predict(texts).probabilities).all()
    assert len(model.explain(texts)) == len(texts)
    assert len(list(model.predict(texts, ASPECTS))) == len(list(model.predict(list(texts)[:8])) + list(texts)[8:])
    model.remove(texts, labels, missed)
    model.unlearn(texts, labels)
    assert model.fingerprint() == empty


def main(rounds):
    rng, models = random.Random(0), list(map(Model, RECIPES))
    for _ in range(rounds):
        model, texts = rng.choice(models), awkward_texts(rng)
        exercise(model, texts, rng.choices(model.recipe.labels, k=len(texts)))
    model = models[0]
    model.adapt([text for _ in range(100) for text in awkward_texts(rng)])
    model.predict([" ".join(map(str, range(15_000)))] * 60)  # enough for it to build its table of weights
    model.add(texts, ["positive"] * len(texts), [True] * len(texts))


if __name__ == "__main__":
    main(int(sys.argv[1]))
