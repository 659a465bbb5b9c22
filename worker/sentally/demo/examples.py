"""Splits the demo's reviews into a training set and a held-out set."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sentally.offline.files.labelled import LabelledFiles
from sentally.offline.files.rows import BadFile

SAMPLE = Path(__file__).with_name("reviews.jsonl")

MIN_REVIEWS = 10
MAX_REVIEWS = 10_000
MAX_CHARACTERS = 20_000
HELD_OUT_SHARE = 0.3
MAX_HELD_OUT = 500


class Example(NamedTuple):
    text: str
    label: str


@dataclass(frozen=True)
class Examples:
    labels: tuple[str, ...]
    to_teach: list[Example]
    held_out: list[Example]


def split(files: LabelledFiles) -> Examples:
    """Takes up to MAX_REVIEWS different texts, so that no held-out one is taught. Raises BadFile if too few."""
    distinct: dict[str, Example] = {}
    for texts, labels in files.examples():
        for text, label in zip(texts, labels, strict=True):
            cut = text[:MAX_CHARACTERS]
            distinct.setdefault(" ".join(cut.casefold().split()), Example(cut, label))
        if len(distinct) >= MAX_REVIEWS:
            break
    if len(distinct) < MIN_REVIEWS:
        raise BadFile(f"The demo needs at least {MIN_REVIEWS} different labelled reviews, and found {len(distinct)}.")
    examples = random.Random(0).sample(list(distinct.values()), min(len(distinct), MAX_REVIEWS))
    held_out = min(round(len(examples) * HELD_OUT_SHARE), MAX_HELD_OUT)
    return Examples(files.labels, examples[held_out:], examples[:held_out])
