"""Naive Bayes as the books have it, in plain numpy. See Manning et al., Introduction to Information Retrieval, ch. 13.

    score(label) = log P(label) + Σ log P(feature | label)

With `c` the feature's count under the label and `alpha` the smoothing, `P(feature | label)` is

    multinomial, binary   (c + alpha) / (all the label's counts + alpha · features in the vocabulary)
    bernoulli, presence   (c + alpha) / (the label's examples + 2·alpha)

The sum runs over the text's features that are in the vocabulary, that is, counted at least `min_count` times.
`bernoulli` also adds `log (1 - P)` for each one that is absent.
"""

import numpy as np

from sentally_model.compiled import Array
from sentally_model.hyperparameters import Hyperparameters
from sentally_model.recipe import Recipe
from sentally_model.scoring.constants import Balance, Constants, Curve
from sentally_model.scoring.counts import Counts
from sentally_model.scoring.preset import Preset
from sentally_model.scoring.scores import LANGUAGE, RAW, WORDS, raw_scores
from sentally_model.text.features import Features
from sentally_model.text.slots import FIRST_NGRAM
from sentally_model.text.vocabulary import Vocabulary

_LEAST_ALPHA = 1e-10  # stands in for none, so that one impossible word is outweighed only by another
_IMPOSSIBLE = 1e-300


class TextbookPreset(Preset):
    is_calibrated = False

    def __init__(self, recipe: Recipe, vocabulary: Vocabulary, counts: Counts, hyper: Hyperparameters) -> None:
        super().__init__(recipe, vocabulary, counts, hyper)
        self._slot_valences = vocabulary.slot_valences()
        self._alpha = max(recipe.options.alpha, _LEAST_ALPHA)
        self._vocabulary_size = 0
        self._totals = np.zeros(counts.labels, np.int64)
        self._features_by_count = np.zeros((counts.labels, 1), np.int64)
        for slots in counts.used_slots():
            self._tally(slots, +1)

    def measure(self) -> tuple[Balance, Curve]:
        return (), Curve(1.0, (0.0,) * self.counts.labels)

    def change(self, features: Features, labels: Array, missed: Array, amount: int) -> bool:
        touched = np.unique(features.slots)
        self._tally(touched, -1)
        is_valid = self.counts.change(features, labels, missed, amount)
        self._tally(touched, +1)
        return is_valid

    def score(self, features: Features, balance: Balance, scores: Array) -> None:
        count = len(scores)
        slots, texts = features.slots, np.repeat(np.arange(count), np.diff(features.bounds))
        for label, weights in enumerate(self._log_likelihoods(features).T):
            scores[:, RAW + label] = np.bincount(texts, weights, count)
        raw_scores(scores)[:] += self._score_of_no_features()
        scores[:, LANGUAGE] = features.languages
        is_word, is_known = (slots >= self.vocabulary.first_word) & (slots < FIRST_NGRAM), self._is_known(slots)
        is_listed = is_word & (slots < self.vocabulary.first_hashed)
        for column, counted in enumerate([is_word, is_word & is_known, is_listed, is_listed & is_known], WORDS):
            scores[:, column] = np.bincount(texts, counted, count)

    def teach(
        self, features: Features, labels: Array, constants: Constants, scores: Array, missed: Array
    ) -> tuple[int, Constants]:
        for row in (slice(text, text + 1) for text in range(len(labels))):
            self.score(features.of(row), (), scores[row])
            self.change(features.of(row), labels[row], missed[row], +1)
        return len(labels), constants

    def learn(
        self, features: Features, labels: Array, constants: Constants, scores: Array, missed: Array
    ) -> tuple[int, Constants]:
        self.change(features, labels, missed, +1)
        return len(labels), constants

    def contributions(self, features: Features, balance: Balance) -> tuple[Array, Array]:
        return self._log_likelihoods(features), np.zeros(len(features.slots))

    def known_share(self, slots: Array, balance: Balance) -> float:
        return float(self._is_known(slots).mean())

    def _is_known(self, slots: Array) -> Array:
        return self._in_vocabulary(self.counts.table[slots]) | (self._valences(slots) != 0)  # type: ignore[no-any-return]

    def _log_likelihoods(self, features: Features) -> Array:
        rows, examples = self.counts.table[features.slots], self.counts.by_label
        outcomes: Array
        if self.recipe.preset == "bernoulli":
            outcomes = np.maximum(examples - rows, 0) + self._alpha  # present replaces absent
        elif self.recipe.preset == "presence":
            outcomes = examples + 2 * self._alpha
        else:
            outcomes = self._totals + self._alpha * max(self._vocabulary_size, 1)
        learned = np.log((rows + self._alpha) / outcomes) * self._in_vocabulary(rows)[:, None]
        return learned + np.outer(self._valences(features.slots), self.recipe.polarities) / 4  # type: ignore[no-any-return]

    def _score_of_no_features(self) -> Array:
        examples = self.counts.by_label
        score = np.log(examples / examples.sum() + _IMPOSSIBLE) if examples.any() else np.zeros(len(examples))
        if self.recipe.preset == "bernoulli":
            for label, features in enumerate(self._features_by_count):
                counts = np.flatnonzero(features)
                absent = (np.maximum(examples[label] - counts, 0) + self._alpha) / (examples[label] + 2 * self._alpha)
                score[label] += (features[counts] * np.log(absent)).sum()
        return score

    def _in_vocabulary(self, rows: Array) -> Array:
        return sum(rows.T) >= self.recipe.options.min_count  # type: ignore[return-value]

    def _valences(self, slots: Array) -> Array:
        return self._slot_valences.take(slots, mode="clip")

    def _tally(self, slots: Array, sign: int) -> None:
        """Takes distinct slots into the totals over the vocabulary, or out of them."""
        rows = self.counts.table[slots].clip(min=0)
        rows = rows[self._in_vocabulary(rows)]
        self._vocabulary_size += sign * len(rows)
        self._totals += sign * rows.sum(axis=0)
        if self.recipe.preset == "bernoulli":
            if rows.max(initial=0) >= self._features_by_count.shape[1]:
                self._features_by_count = np.pad(self._features_by_count, [(0, 0), (0, rows.max())])
            np.add.at(self._features_by_count, (np.arange(self.counts.labels), rows), sign)
