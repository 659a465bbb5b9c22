"""Chooses the commonest complaints."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from sentally.offline.insights.phrase_index import PhraseIndex, Postings
from sentally.offline.insights.wording import Quoter, Wording
from sentally_model.aspects.definitions import BUILT_IN, Aspects
from sentally_model.compiled import Array
from sentally_model.explain.complaints import has_several_words

_MIN_REVIEWS = 2
_MIN_SHARE_IN_COMPLAINTS = 0.6
_PHRASES, _SINGLE_WORDS = 800, 50  # how many of the commonest get a closer look
_SAME_SHARE, _SAMPLE = 0.5, 120
_MAX_USES_OF_A_WORD = 3
_ANY_ASPECT = Aspects(list(BUILT_IN))


class Common(NamedTuple):
    wording: Wording
    reviews: Array
    is_specific: bool
    """Whether it says what is wrong, as "lid cracked" and "fell apart" do, and "never again" does not."""


class CommonSearch:
    """Call `count` for all the postings, and then `complaints`."""

    def __init__(self, index: PhraseIndex, is_reported: Array) -> None:
        self._index, self._is_reported = index, is_reported
        self._keys, self._counts = np.zeros(0, np.uint64), np.zeros(0, np.int64)

    def count(self, postings: Postings) -> None:
        """Keeps the commonest of the phrases that mostly stand in complaints, as "last week" does not."""
        in_all = np.bincount(postings.phrases, minlength=len(postings.keys))
        counts = np.bincount(postings.phrases[self._is_reported[postings.reviews]], minlength=len(postings.keys))
        is_typical = in_all >= _MIN_SHARE_IN_COMPLAINTS * (in_all + self._index.elsewhere(postings.keys))
        is_wanted = is_typical & (counts >= _MIN_REVIEWS)
        keys, counts = np.append(self._keys, postings.keys[is_wanted]), np.append(self._counts, counts[is_wanted])
        order = np.lexsort((keys, -counts))
        is_phrase = has_several_words(keys[order])
        kept = np.append(order[is_phrase][:_PHRASES], order[~is_phrase][:_SINGLE_WORDS])
        self._keys, self._counts = keys[kept], counts[kept]

    @property
    def keys(self) -> list[int]:
        return self._keys.tolist()

    def complaints(self, reviews_of: Mapping[int, Array], quoter: Quoter) -> list[Common]:
        """Returns the complaints by their counts: first those that say what is wrong, and then the vaguer ones."""
        by_text: dict[str, tuple[Wording, Array]] = {}
        for key in self.keys:
            reviews = reviews_of[key][self._is_reported[reviews_of[key]]]
            wording = quoter.wording(key, reviews)
            first, others = by_text.get(wording.text, (wording, reviews))  # the same words may be split in two ways
            by_text[wording.text] = first, np.union1d(others, reviews)
        named = quoter.scores.model.predict(list(by_text), _ANY_ASPECT)
        found = [
            Common(wording, reviews, wording.place.blames and (wording.place.has_topic or bool(predicted.aspects)))
            for (wording, reviews), predicted in zip(by_text.values(), named, strict=True)
        ]
        found.sort(key=_rank, reverse=True)
        return _distinct(found, len(self._is_reported))


def varied(complaints: Iterable[Common], count: int) -> list[Common]:
    """Returns the first complaints, but with any one word only a few times: "bad food" says what "awful food" does."""
    chosen, uses = list[Common](), Counter[str]()
    for each in complaints:
        if len(chosen) < count and all(uses[word] < _MAX_USES_OF_A_WORD for word in each.wording.place.words):
            chosen.append(each)
            uses.update(each.wording.place.words)
    return sorted(chosen, key=lambda each: -len(each.reviews))


def _rank(complaint: Common) -> tuple[bool, float, int]:
    """A single word counts half, so that "slow service" comes before "slow"."""
    text = complaint.wording.text
    is_single = len(complaint.wording.place.words) == 1 and " " not in text
    return complaint.is_specific, len(complaint.reviews) / (1 + is_single), len(text)


def _distinct(ranked: list[Common], reviews: int) -> list[Common]:
    """Drops each phrase that mostly stands in the reviews of one before it, to judge by a sample of its own."""
    samples = np.array([each.reviews[np.arange(_SAMPLE) * len(each.reviews) // _SAMPLE] for each in ranked])
    kept, is_dropped = [], np.zeros(len(ranked), np.bool_)
    for at, each in enumerate(ranked):
        if not is_dropped[at]:
            has_it = np.zeros(reviews, np.bool_)
            has_it[each.reviews] = True
            is_dropped[at:] |= has_it[samples[at:]].mean(axis=1) > _SAME_SHARE
            kept.append(each)
    return kept
