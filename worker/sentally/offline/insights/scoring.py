"""Scores every review once, and keeps what the rest of the analysis needs of it."""

from collections.abc import Callable

import numpy as np

from sentally.offline.insights.phrase_index import PhraseIndex
from sentally.offline.insights.reviews import ReviewStore
from sentally_model import Aspects, Model, Predictions, Texts
from sentally_model.compiled import Array
from sentally_model.evaluation.parallel import map_ahead
from sentally_model.explain.complaints import PhraseFinder, complaint_thresholds

_ADAPTED_AT_ONCE = 2000
_MOST_ADAPTED = 200_000  # texts that repeat would never fill the sample
_NO_SIDE = 2


def adapt_to(model: Model, store: ReviewStore, rows: Array) -> None:
    """Adapts to a sample from all times, so that the recent reviews are scored as the others are."""
    shuffled = np.random.default_rng(0).permutation(rows)[:_MOST_ADAPTED]
    parts = (shuffled[first : first + _ADAPTED_AT_ONCE] for first in range(0, len(shuffled), _ADAPTED_AT_ONCE))
    model.adapt_batches((store.texts.take(part), None) for part in parts)


class Scores:
    """Holds a column for each finding, by the review's number. A review that was not scored has no label."""

    def __init__(self, store: ReviewStore, model: Model, aspects: Aspects) -> None:
        self.model, self.aspects, self.finder = model, aspects, PhraseFinder(model)
        self._store, self._sides = store, np.array([*model.recipe.sides, _NO_SIDE], np.int8)
        self.has_label, self.is_negative = np.zeros((2, len(store)), np.bool_)
        self.languages = np.zeros(len(store), np.uint8)
        self.thresholds = np.zeros(len(store), np.float32)
        """Each review's threshold for `PhraseFinder.find`."""
        self.mentioned, self.blamed = np.zeros((2, len(store)), np.uint64)
        """A bit for each aspect."""
        self._corrected = np.full(len(store), _NO_SIDE, np.int8)
        sides = dict(zip(model.recipe.labels, model.recipe.sides, strict=True))
        self._corrected[list(store.corrections)] = [sides.get(label, _NO_SIDE) for label in store.corrections.values()]

    @property
    def is_corrected(self) -> Array:
        return self._corrected != _NO_SIDE  # type: ignore[no-any-return]

    def fill(self, rows: Array, index: PhraseIndex, advance: Callable[[int], None]) -> None:
        for count, phrases in map_ahead(self._score, self._store.texts.blocks(rows)):
            index.add(*phrases)
            advance(count)

    def has_aspect(self, bits: Array, aspect: int) -> Array:
        return bits >> np.uint64(aspect) & np.uint64(1) != 0  # type: ignore[no-any-return]

    def _score(self, block: tuple[Array, Texts]) -> tuple[int, list[Array]]:
        rows, texts = block
        predicted, corrected = self.model.predict(texts, self.aspects), self._corrected[rows]
        sides = np.where(corrected == _NO_SIDE, self._sides[predicted.label_numbers], corrected)
        self.has_label[rows], self.is_negative[rows] = sides != _NO_SIDE, sides < 0
        self.languages[rows] = predicted.language_numbers
        self.thresholds[rows] = complaint_thresholds(sides, is_certain=self._note_aspects(rows, predicted, corrected))
        found = [(it.keys, rows[it.texts], it.is_in_complaint) for it in self.finder.find(texts, self.thresholds[rows])]
        return len(rows), list(map(np.concatenate, zip(*found, strict=True)))

    def _note_aspects(self, rows: Array, predicted: Predictions, corrected: Array) -> Array:
        """A label with which a person overruled the model applies to all of the review. Returns where there is one."""
        is_overruled = (corrected != _NO_SIDE) & (corrected != self._sides[predicted.label_numbers])
        if found := predicted.aspects:
            texts = np.arange(len(rows)).repeat(np.diff(found.bounds))
            sides = np.where(is_overruled[texts], corrected[texts], self._sides[found.sentiment.label_numbers])
            bits = np.uint64(1) << found.numbers.astype(np.uint64)
            np.bitwise_or.at(self.mentioned, rows[texts], bits * (sides != _NO_SIDE))
            np.bitwise_or.at(self.blamed, rows[texts], bits * (sides < 0))
        return is_overruled  # type: ignore[no-any-return]
