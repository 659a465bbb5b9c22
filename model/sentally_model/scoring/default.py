"""The default preset: Naive Bayes log-count ratios, a lexicon, and a second table that counts the model's misses.

The ratios follow Wang and Manning, "Baselines and Bigrams" (2012). Counting misses makes a perceptron with a margin,
whose updates can be taken back. `weights` has the formulas, and `balance` the constants in them.
"""

import math
import threading

import numpy as np

from sentally_model.compiled import Array, kernel, prefetch, step, u64
from sentally_model.recipe import Recipe
from sentally_model.scoring.balance import balance_of, measure_midpoints, shipped_curve, terms_of
from sentally_model.scoring.constants import Balance, Constants, Curve
from sentally_model.scoring.counts import LOOK_AHEAD, Counts, count_example
from sentally_model.scoring.preset import Method
from sentally_model.scoring.weights import factors, score, unpack, weigh, workspace
from sentally_model.text.features import Features
from sentally_model.text.slots import FIRST_NGRAM, SLOTS

MARGIN = 2.5
"""An example is a miss unless its label's score leads by this much."""

_MISS_LEAD = 1.03  # a label's misses stop counting while it has this many times those of every other label
_FEATURES_TO_PAY_FOR_A_TABLE = SLOTS // 2

# Teaching renews the constants once the examples have grown, or their mix has shifted, by these factors. The
# midpoints take a pass over all the counts, so they wait longer.
_GROWTH_TO_BALANCE, _SHIFT_TO_BALANCE = 1.1, 1.02
_GROWTH_TO_MEASURE, _SHIFT_TO_MEASURE = 2.0, 1.3
_MANY_EXAMPLES, _LATE_GROWTH_TO_MEASURE = 3000, 4.0


class Evidence(Method):
    """Weighs features from their counts. Once it has been asked for many, it keeps a table of all the weights.

    The table holds exactly what the formulas give. New constants void it, and changed counts update it.
    """

    def __init__(self, recipe: Recipe, counts: Counts) -> None:
        super().__init__(recipe, counts)
        self._balance: Balance = ()
        self._terms = np.empty(0)
        self._table: Array | None = None
        self._weighed = 0  # features, since there was a table
        self._lock = threading.Lock()
        self._measured_at = self._balanced_at = counts.by_label.copy()

    def measure(self) -> tuple[Balance, Curve]:
        self._measured_at = self.counts.by_label.copy()
        return self._rebalance(measure_midpoints(self.recipe, self.counts, self.vocabulary.valences))

    def change(self, features: Features, labels: Array, missed: Array, amount: int) -> bool:
        sound = self.counts.change(features, labels, missed, amount)
        if self._table is not None:
            _store(self._table, features.slots, self._weigh(features.slots))
        return sound

    def score(self, features: Features, balance: Balance, scores: Array, words: Array, known: Array) -> None:
        weights = self._weights(features.slots, balance)
        _score_texts(weights, *features, self._terms, self.vocabulary.first_word, scores, words, known)

    def teach(
        self, features: Features, labels: Array, constants: Constants, scores: Array, missed: Array
    ) -> tuple[int, Constants]:
        self._adopt(constants.balance)
        self._table, self._weighed, counts = None, 0, self.counts
        room = workspace(), np.empty((len(self._terms), len(features.slots)), np.int32)
        state = counts.table, counts.examples, self._balanced_at, self.vocabulary.valences, self._terms
        taught, is_stale = _teach(*state, *features, labels, *room, scores, missed)
        counts.mark(features.slots[: features.bounds[taught]])
        if not is_stale:
            return taught, constants
        growth = _GROWTH_TO_MEASURE if self._measured_at.sum() < _MANY_EXAMPLES else _LATE_GROWTH_TO_MEASURE
        if _has_moved(counts.by_label, self._measured_at, growth, _SHIFT_TO_MEASURE):
            return taught, Constants(*self.measure(), constants.fitted)
        return taught, Constants(*self._rebalance([side.midpoint for side in constants.balance]), constants.fitted)

    def contributions(self, features: Features, balance: Balance) -> Array:
        weights, parts = self._weights(features.slots, balance), np.zeros((len(features.slots), self.counts.labels))
        _share_out(weights, features.stress, features.bounds, self._terms, parts)
        return parts

    def _rebalance(self, midpoints: list[float]) -> tuple[Balance, Curve]:
        self._balanced_at = self.counts.by_label.copy()
        return balance_of(self.counts, midpoints), shipped_curve(self.counts)

    def _adopt(self, balance: Balance) -> None:
        if balance != self._balance:
            self._balance, self._terms, self._table, self._weighed = balance, terms_of(self.recipe, balance), None, 0

    def _weights(self, slots: Array, balance: Balance) -> Array:
        with self._lock:
            self._adopt(balance)
            self._weighed += len(slots)
            if self._table is None and self._weighed > _FEATURES_TO_PAY_FOR_A_TABLE:
                self._table = self._weigh_all()
        if self._table is None:
            return self._weigh(slots)
        weights = np.empty((len(balance), len(slots)), np.int32)
        _look_up(self._table, slots, weights)
        return weights

    def _weigh(self, slots: Array) -> Array:
        weights = np.empty((len(self._terms), len(slots)), np.int32)
        weigh(self.counts.table, self.vocabulary.valences, self._terms, slots, len(slots), workspace(), weights)
        return weights

    def _weigh_all(self) -> Array:
        table = np.zeros((SLOTS, len(self._terms)), np.int32)
        rated = np.flatnonzero(self.vocabulary.valences).astype(np.uint32)
        _store(table, rated, self._weigh(rated))
        for slots in self.counts.used_slots():
            _store(table, slots, self._weigh(slots))
        return table


@kernel
def _store(table: Array, slots: Array, weights: Array) -> None:
    for column in range(len(weights)):
        for at in range(len(slots)):
            table[slots[at], column] = weights[column, at]


@kernel
def _look_up(table: Array, slots: Array, weights: Array) -> None:
    for column in range(len(weights)):
        for at in range(len(slots)):
            prefetch(table, slots[u64(min(at + 4 * LOOK_AHEAD, len(slots) - 1))])
            weights[column, at] = table[slots[at], column]


@step
def _score_text(weights: Array, first: int, stress: Array, terms: Array, scores: Array) -> None:
    scores[0] = 0
    for column in range(len(terms)):
        scores[len(scores) - len(terms) + column] = score(weights[column, first:], stress, terms[column])


@kernel
def _score_texts(
    weights: Array, slots: Array, stress: Array, bounds: Array, terms: Array, first_word: int,
    scores: Array, words: Array, known: Array,
) -> None:  # fmt: skip
    for text in range(len(scores)):
        first, end = bounds[text], bounds[text + 1]
        _score_text(weights, first, stress[first:end], terms, scores[text])
        words[text], known[text] = _count_words(slots[first:end], weights[0, first:end], first_word)


@step
def _count_words(slots: Array, weights: Array, first_word: int) -> tuple[int, int]:
    words = known = 0
    for at in range(len(slots)):
        is_word = (slots[at] >= first_word) & (slots[at] < FIRST_NGRAM)
        words += is_word
        known += is_word & weights[at]
    return words, known


@kernel
def _share_out(weights: Array, stress: Array, bounds: Array, terms: Array, parts: Array) -> None:
    """Splits each text's score among its features."""
    for text in range(len(bounds) - 1):
        own = range(bounds[text], bounds[text + 1])
        for column in range(len(terms)):
            squares = 0
            for at in own:
                squares += (unpack(weights[column, at])[0] * stress[at]) ** 2
            ratio_factor, correction_factor = factors(squares, bounds[text + 1] - bounds[text], terms[column])
            for at in own:
                ratio, correction = unpack(weights[column, at])
                parts[at, column - len(terms)] = stress[at] * (ratio * ratio_factor + correction * correction_factor)


@kernel
def _teach(
    table: Array, examples: Array, balanced_at: Array, valences: Array, terms: Array,
    slots: Array, stress: Array, bounds: Array, labels: Array, work: Array, weights: Array,
    scores: Array, missed: Array,
) -> tuple[int, bool]:  # fmt: skip
    """Returns how many were taught, and whether the constants have gone stale."""
    by_label, misses = examples[: len(balanced_at)], examples[len(balanced_at) :]
    for text in range(len(labels)):
        first, end, label = bounds[text], bounds[text + 1], labels[text]
        weigh(table, valences, terms, slots[first:], end - first, work, weights)
        _score_text(weights, 0, stress[first:end], terms, scores[text])
        missed[text] = _is_miss(scores[text], label, misses)
        count_example(table, examples, slots[first:], end - first, label, missed[text], 1)
        if _has_moved(by_label, balanced_at, _GROWTH_TO_BALANCE, _SHIFT_TO_BALANCE):
            return text + 1, True
    return len(labels), False


@kernel
def _has_moved(examples: Array, before: Array, growth: float, shift: float) -> bool:
    least, most = math.inf, 0.0
    for label in range(len(examples)):
        factor = (examples[label] + 1) / (before[label] + 1)
        least, most = min(least, factor), max(most, factor)
    return most > growth or least < 1 / growth or most > shift * least


@step
def _is_miss(scores: Array, label: int, misses: Array) -> bool:
    """Misses are kept even among the labels, or a run of complaints would push every common word their way."""
    is_close = may_count = False
    for other in range(len(scores)):
        if other != label:
            is_close |= scores[label] - scores[other] < MARGIN
            may_count |= misses[label] <= _MISS_LEAD * misses[other] + 1
    return is_close and may_count
