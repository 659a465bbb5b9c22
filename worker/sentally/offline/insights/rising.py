"""Searches for rising phrases, aspects and negative shares, and describes each finding for a person."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from sentally.offline.insights.periods import Split
from sentally.offline.insights.phrase_index import Postings
from sentally.offline.insights.results import Example, Kind, Rise
from sentally.offline.insights.reviews import Grouping
from sentally.offline.insights.scoring import Scores
from sentally.offline.insights.search import MAX_RISES, Finding, RiseSearch
from sentally.offline.insights.wording import Quoter
from sentally_model.compiled import Array

NEGATIVE_REVIEWS = "negative reviews"

_SAME_SHARE = 0.75
_MAX_WORDINGS = 100  # copies of one long text share thousands of phrases


class Rises:
    """Call `test` for all the postings, and then `describe` with the reviews of `keys`."""

    def __init__(self, scores: Scores, groupings: Sequence[Grouping], split: Split) -> None:
        self._scores, self._groupings, self._split = scores, groupings, split
        self._phrases = RiseSearch(groupings, _strata(scores), split)
        self.test = self._phrases.test

    @property
    def keys(self) -> list[int]:
        return list(dict.fromkeys(candidate.key for candidate in self._phrases.candidates))

    def describe(self, reviews_of: Mapping[int, Array], quoter: Quoter) -> list[Rise]:
        """Returns the strongest first. An aspect or the negative share is there only if no phrase accounts for it."""
        is_explained = np.zeros(len(self._split.is_recent), np.bool_)
        phrases = islice(self._phrases.findings(reviews_of, is_explained), MAX_RISES)
        found = [(finding.log_p, self._by_phrase(finding, reviews_of, quoter)) for finding in phrases]
        found += islice(self._by_aspect_or_label(is_explained, quoter), MAX_RISES)
        return [rise for _, rise in sorted(found, key=lambda each: each[0])[:MAX_RISES]]

    def _by_phrase(self, finding: Finding, reviews_of: Mapping[int, Array], quoter: Quoter) -> Rise:
        """Of the rising phrases that nearly the same reviews have, shows the one that says most."""
        recent = self._recent(finding.reviews)
        is_own = np.zeros(len(self._split.is_recent), np.bool_)
        is_own[recent] = True
        shared_by_key = ((key, reviews_of[key][is_own[reviews_of[key]]]) for key in self.keys)
        alike = ((key, shared) for key, shared in shared_by_key if len(shared) >= _SAME_SHARE * len(recent))
        choices = []
        for key, shared in islice(alike, _MAX_WORDINGS):
            wording = quoter.wording(key, shared)
            rank = wording.place.blames, wording.place.has_topic, len(wording.place.words), len(shared)
            choices.append((rank, -len(reviews_of[key]), key, wording))
        *_, key, wording = max(choices)
        reviews = reviews_of[key][self._in_group(finding)[reviews_of[key]]]
        return self._rise(wording.text, "phrase", finding._replace(reviews=reviews), wording.examples)

    def _by_aspect_or_label(self, is_explained: Array, quoter: Quoter) -> Iterator[tuple[float, Rise]]:
        """These find a rise whose reviews have no phrase in common. The keys are the aspects' numbers, and one more."""
        scores, names = self._scores, [*self._scores.aspects.names, None]
        search = RiseSearch(self._groupings, np.zeros(len(is_explained), np.uint8), self._split)
        reviews_of = {}
        for key, name in enumerate(names):
            reviews = reviews_of[key] = np.flatnonzero(
                scores.has_aspect(scores.blamed, key) if name else scores.is_negative
            )
            search.test(Postings(np.array([key]), np.zeros(len(reviews), np.int64), reviews))
        for finding in search.findings(reviews_of, is_explained):
            name = names[finding.key]
            examples = quoter.examples(self._recent(finding.reviews), name)
            yield finding.log_p, self._rise(name or NEGATIVE_REVIEWS, "aspect" if name else "label", finding, examples)

    def _rise(self, phrase: str, kind: Kind, finding: Finding, examples: list[Example]) -> Rise:
        grouping, in_group = finding.grouping, self._in_group(finding)
        field, group = (grouping.field, grouping.names[finding.group]) if grouping else (None, None)
        (count, reviews), (before, reviews_before) = (
            (int(is_then[finding.reviews].sum()), int(np.count_nonzero(is_then & in_group)))
            for is_then in (self._split.is_recent, self._split.is_before)
        )
        return Rise(
            phrase, kind, field, group, count, reviews, before, reviews_before, math.exp(finding.log_p), examples
        )

    def _in_group(self, finding: Finding) -> Array:
        if finding.grouping:
            return finding.grouping.codes == finding.group  # type: ignore[no-any-return]
        return np.ones(len(self._split.is_recent), np.bool_)

    def _recent(self, reviews: Array) -> Array:
        return reviews[self._split.is_recent[reviews]]


def _strata(scores: Scores) -> Array:
    """Returns each review's language. One that is too short to have any is most likely in the commonest."""
    return np.where(
        scores.languages == 0, np.bincount(scores.languages, minlength=2)[1:].argmax() + 1, scores.languages
    )
