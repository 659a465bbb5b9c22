"""The rows of the accuracy table: which examples are taught, in what order, and which are tested."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sentally.offline.files.labelled import read_labelled
from sentally.offline.files.rows import FileOptions

Pairs = list[tuple[str, str]]
NEGATIVE, POSITIVE = "negative", "positive"


@cache
def mixed(path: Path) -> Pairs:
    """A file's texts and labels, in the order in which the commands take them."""
    with read_labelled([path], FileOptions()) as files:
        return [pair for texts, labels in files.examples() for pair in zip(texts, labels, strict=True)]


@dataclass(frozen=True)
class Case:
    """Cross-validation on `train` if there are `folds`; else `pick` chooses what is taught before the `test` file."""

    key: str
    title: str
    train: str
    test: str = ""
    folds: int = 0
    pick: Callable[[Pairs], Pairs] = list
    corrections_only: bool = False
    as_feedback: bool = False
    """Whether Sentally learns as a worker does: in the given order, and with no calibration step."""


def _only(label: str, pairs: Pairs) -> Pairs:
    return [pair for pair in pairs if pair[1] == label]


def _ninth_of_the_negatives(pairs: Pairs) -> Pairs:
    kept = set(_only(NEGATIVE, pairs)[::9])
    return [pair for pair in pairs if pair[1] == POSITIVE or pair in kept]


def thinned(pairs: Pairs, negative_share: float) -> Pairs:
    """Returns as many of the positive and negative pairs as can have that mix, shuffled."""
    positives, negatives = _only(POSITIVE, pairs), _only(NEGATIVE, pairs)
    size = int(min(len(positives) / (1 - negative_share), len(negatives) / negative_share))
    kept = positives[: round(size * (1 - negative_share))] + negatives[: round(size * negative_share)]
    return random.Random(0).sample(kept, len(kept))


_IMDB = "imdb-train.jsonl.gz", "imdb-test.jsonl.gz"

CASES = (
    Case("imdb", "IMDB", *_IMDB),
    Case("feedback", "IMDB, sent as feedback", *_IMDB, as_feedback=True),
    Case("rt", "Rotten Tomatoes, 10 folds", "rt.jsonl.gz", folds=10),
    Case("cr", "Customer reviews, 10 folds", "cr.jsonl.gz", folds=10),
    Case("sst2", "SST-2", "sst2-train.jsonl.gz", "sst2-test.jsonl.gz"),
    Case("uci-imdb", "UCI IMDB, 5 folds", "uci/imdb_labelled.txt", folds=5),
    Case("uci-yelp", "UCI Yelp, 5 folds", "uci/yelp_labelled.txt", folds=5),
    Case("uci-amazon", "UCI Amazon, 5 folds", "uci/amazon_cells_labelled.txt", folds=5),
    Case("sst3", "SST-3, three labels", "sst3-train.jsonl.gz", "sst3-test.jsonl.gz"),
    Case("none", "IMDB, no labels", *_IMDB, pick=lambda pairs: []),
    Case("100", "IMDB, the first 100 labels", *_IMDB, pick=lambda pairs: pairs[:100]),
    Case("1000", "IMDB, the first 1,000 labels", *_IMDB, pick=lambda pairs: pairs[:1000]),
    Case(
        "flood",
        "IMDB, 2,000 labels and then 8,000 negative ones",
        *_IMDB,
        pick=lambda pairs: pairs[:2000] + _only(NEGATIVE, pairs[2000:])[:8000],
        as_feedback=True,
    ),
    Case(
        "skew",
        "IMDB, all positives and a ninth of the negatives",
        *_IMDB,
        pick=_ninth_of_the_negatives,
        as_feedback=True,
    ),
    Case(
        "one-sided",
        "IMDB, 20 negative labels only",
        *_IMDB,
        pick=lambda pairs: _only(NEGATIVE, pairs)[:20],
        as_feedback=True,
    ),
    Case("corrections", "IMDB, taught only its own mistakes", *_IMDB, corrections_only=True, as_feedback=True),
)
