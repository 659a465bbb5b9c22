"""Turns a phrase's key back into words, and quotes reviews that have it."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sentally.offline.insights.results import Example
from sentally.offline.insights.reviews import ReviewStore
from sentally.offline.insights.scoring import Scores
from sentally_model import Texts
from sentally_model.compiled import Array
from sentally_model.explain.complaints import Place

EXAMPLES = 3

_SAMPLED_REVIEWS = 12
_VERBATIM_VOTES = 12  # "slow service" reads better than what is left of "the service was slow"
_PASSAGE_CHARACTERS = 240


class Wording(NamedTuple):
    """Holds a phrase as most of its reviews write it."""

    text: str
    place: Place
    examples: list[Example]


@dataclass(frozen=True)
class Quoter:
    store: ReviewStore
    scores: Scores
    times: Array

    def wording(self, key: int, reviews: Array) -> Wording:
        """Takes reviews that complain in the phrase."""
        sample = _spread(reviews)
        texts = self.store.texts.take(sample)
        places = self.scores.finder.places(key, Texts.of(texts), self.scores.thresholds[sample])
        votes = Counter[str]()
        for place in places.values():
            votes[place.wording] += _VERBATIM_VOTES if place.is_verbatim else 1
        text = max(votes, key=votes.__getitem__)
        typical = next(place for place in places.values() if place.wording == text)
        spans = {row: place.span for row, place in places.items()}
        return Wording(text, typical, self._examples(sample, texts, spans))

    def examples(self, reviews: Array, aspect: str | None) -> list[Example]:
        """Quotes reviews where they speak of an aspect, or else from their start."""
        sample = _spread(reviews)
        texts = self.store.texts.take(sample)
        found = (each.aspects or {} for each in self.scores.model.predict(texts, self.scores.aspects))
        spans = {row: each[aspect].spans[0] if aspect in each else (0, 0) for row, each in enumerate(found)}
        return self._examples(sample, texts, spans)

    def _examples(self, sample: Array, texts: list[str], spans: dict[int, tuple[int, int]]) -> list[Example]:
        """Prefers negative reviews that can be quoted whole, and then the newest. No text is quoted twice."""

        def rank(row: int) -> tuple[bool, bool, int]:
            return self.scores.is_negative[sample[row]], len(texts[row]) <= _PASSAGE_CHARACTERS, self.times[sample[row]]

        ids, chosen = self.store.ids.take(sample), dict[str, Example]()
        for row in sorted(spans, key=rank, reverse=True):
            time = int(self.times[sample[row]]) or None
            chosen.setdefault(texts[row], Example(ids[row] or None, time, texts[row], spans[row]))
        return [example.shortened(_PASSAGE_CHARACTERS) for example in list(chosen.values())[:EXAMPLES]]


def _spread(reviews: Array) -> Array:
    return reviews[np.linspace(0, len(reviews) - 1, min(len(reviews), _SAMPLED_REVIEWS)).astype(np.intp)]
