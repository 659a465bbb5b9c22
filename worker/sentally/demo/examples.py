"""Splits the demo's reviews into those that are held out, taught, or left for whoever opens the pages."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import orjson

from sentally.offline.files.labelled import LabelledFiles
from sentally.offline.files.rows import BadFile
from sentally_model import Recipe

SAMPLE = Path(__file__).with_name("reviews.jsonl")

MIN_REVIEWS = 10
MAX_REVIEWS = 10_000
MAX_CHARACTERS = 20_000
HELD_OUT_SHARE, MAX_HELD_OUT = 0.3, 500
QUEUED_SHARE, MAX_QUEUED = 0.1, 100
OLDEST_AGE = 6 * 86_400_000  # within the broker's retention


class Example(NamedTuple):
    text: str
    label: str
    product: str | None = None
    id: str = ""
    age: int = 0  # in milliseconds


@dataclass(frozen=True)
class Examples:
    labels: tuple[str, ...]
    held_out: list[Example]
    to_teach: list[Example]
    queued: list[Example]

    @property
    def stream(self) -> list[Example]:
        """Returns the reviews that are sent once, without their labels."""
        return self.to_teach + self.queued

    @property
    def steps(self) -> int:
        """Returns the length of the learning curve: a step for each review of the stream, and then for each label."""
        return len(self.stream) + len(self.to_teach)


def split_sample() -> Examples:
    return _split((Example(**orjson.loads(line)) for line in SAMPLE.read_bytes().splitlines()), Recipe().labels)


def split_files(files: LabelledFiles) -> Examples:
    """Raises BadFile if there are too few reviews."""
    rows = (row for columns in files.examples() for row in zip(*columns, strict=True))
    return _split((Example(text[:MAX_CHARACTERS], label) for text, label in rows), files.labels)


def _split(examples: Iterable[Example], labels: Sequence[str]) -> Examples:
    """Takes up to MAX_REVIEWS different texts, so that no held-out one is taught, and dates them in their order."""
    distinct: dict[str, Example] = {}
    for example in examples:
        distinct.setdefault(" ".join(example.text.casefold().split()), example)
        if len(distinct) == MAX_REVIEWS:
            break
    if (count := len(distinct)) < MIN_REVIEWS:
        raise BadFile(f"The demo needs at least {MIN_REVIEWS} different labelled reviews, and found {count}.")
    dated = [
        example._replace(id=f"r{number}", age=OLDEST_AGE * (count - number) // count)
        for number, example in enumerate(distinct.values(), 1)
    ]
    random.Random(0).shuffle(dated)
    held_out, queued = min(round(count * HELD_OUT_SHARE), MAX_HELD_OUT), min(round(count * QUEUED_SHARE), MAX_QUEUED)
    return Examples(tuple(labels), dated[:held_out], dated[held_out:-queued], dated[-queued:])
