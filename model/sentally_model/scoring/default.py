"""The default preset: Naive Bayes log-count ratios, a lexicon, and a second table that counts the model's misses.

The ratios follow Wang and Manning, "Baselines and Bigrams" (2012). Counting misses makes a perceptron with a margin,
whose updates can be taken back. `weights` has the formulas, and `balance` the class weights in them.
"""

import math
import threading
from typing import NamedTuple

import numpy as np

from sentally_model.compiled import Array, kernel, prefetch, step, u64
from sentally_model.hyperparameters import Hyperparameters
from sentally_model.recipe import Recipe
from sentally_model.scoring.balance import class_weights, shipped_curve
from sentally_model.scoring.constants import Balance, Constants, Curve, scored_labels
from sentally_model.scoring.counts import LOOK_AHEAD, Counts, count_example
from sentally_model.scoring.preset import Preset
from sentally_model.scoring.scores import KNOWN, KNOWN_LISTED, LANGUAGE, LISTED, STREAM, WORDS, split_row
from sentally_model.scoring.weights import (
    UNIT,
    factors,
    length_damping,
    score,
    sum_held_out,
    terms_of,
    unpack,
    weigh,
    workspace,
)
from sentally_model.text.features import Features
from sentally_model.text.slots import FIRST_NGRAM, SLOTS
from sentally_model.text.vocabulary import Vocabulary

_FEATURES_TO_PAY_FOR_A_TABLE = SLOTS // 2

# Teaching renews the constants once the examples have grown, or their mix has shifted, by these factors. The
# midpoints take a pass over all the counts, so they wait longer.
_GROWTH_TO_BALANCE, _SHIFT_TO_BALANCE = 1.1, 1.02
_GROWTH_TO_MEASURE, _SHIFT_TO_MEASURE = 3.0, 1.3


class Weighing(NamedTuple):
    """The preset's state, as the compiled loops read it."""

    counts: Array
    examples: Array
    balanced_at: Array  # the examples of each label when the class weights were worked out
    valences: Array
    stream: Array  # the self-trained ratio of each slot, where the last stands for all further ones
    terms: Array
    first_word: int
    first_hashed: int


class DefaultPreset(Preset):
    """Weighs features from their counts. Once it has been asked for many, it keeps a table of all the weights.

    The table holds exactly what the formulas give. New constants void it, and changed counts update it.
    """

    is_calibrated = True

    def __init__(self, recipe: Recipe, vocabulary: Vocabulary, counts: Counts, hyper: Hyperparameters) -> None:
        super().__init__(recipe, vocabulary, counts, hyper)
        valences = vocabulary.slot_valences(hyper.negative_valence, hyper.negated_valence)
        state = counts.table, counts.examples, counts.by_label.copy(), valences, np.zeros(1, np.int8), np.empty(0)
        self._state = Weighing(*state, vocabulary.first_word, vocabulary.first_hashed)
        self._balance: Balance = ()
        self._table: Array | None = None
        self._weighed = 0  # features, since there was a table
        self._lock = threading.Lock()
        self._measured_at = counts.by_label.copy()

    def measure(self) -> tuple[Balance, Curve]:
        """The midpoint lies halfway between the mean ratios of the two sides' features, each without its own count.

        Taking it off every ratio is what keeps one-sided feedback from tilting the model.
        """
        self._measured_at = self.counts.by_label.copy()
        uncentred = class_weights(self.counts, [0.0] * scored_labels(self.recipe), self.hyper)
        terms, work = terms_of(self.recipe, uncentred, self.hyper), workspace()
        sums = np.zeros((len(terms), 4), np.int64)
        for slots in self.counts.used_slots():
            sum_held_out(self.counts.table, self._state.valences, terms, slots, work, sums)
        means = sums[:, ::2] / (sums[:, 1::2] + self.hyper.smoothing) / UNIT
        return self._rebalance(means.mean(axis=1).tolist())

    def change(self, features: Features, labels: Array, missed: Array, amount: int) -> bool:
        is_valid = self.counts.change(features, labels, missed, amount)
        self._update_table(features.slots)
        return is_valid

    def score(self, features: Features, balance: Balance, scores: Array) -> None:
        _score_texts(self._weights(features.slots, balance), features, self._state, scores)

    def teach(
        self, features: Features, labels: Array, constants: Constants, scores: Array, missed: Array
    ) -> tuple[int, Constants]:
        state = self.state_to_change(constants.balance)
        room = workspace(), np.empty((len(state.terms), len(features.slots)), np.int32)
        taught, is_stale = teach_texts(state, features, labels, *room, scores, missed)
        self.counts.mark(features.slots[: features.bounds[taught]])
        return taught, self.renew(constants) if is_stale else constants

    def state(self, balance: Balance) -> Weighing:
        if balance is not self._balance:
            with self._lock:
                self._adopt(balance)
        return self._state

    def state_to_change(self, balance: Balance) -> Weighing:
        """Drops the table of weights, so that the caller may change the counts."""
        self._table, self._weighed = None, 0
        return self.state(balance)

    def renew(self, constants: Constants) -> Constants:
        """Returns the constants that follow those which teaching has made stale."""
        if _has_moved(self.counts.by_label, self._measured_at, _GROWTH_TO_MEASURE, _SHIFT_TO_MEASURE):
            return Constants(*self.measure(), constants.fitted)
        return Constants(*self._rebalance([row.midpoint for row in constants.balance]), constants.fitted)

    def contributions(self, features: Features, balance: Balance) -> tuple[Array, Array]:
        parts, stream_parts = np.zeros((len(features.slots), self.counts.labels)), np.zeros(len(features.slots))
        _share_out(self._weights(features.slots, balance), features, self._state.terms, parts, stream_parts)
        return parts, stream_parts

    def known_share(self, slots: Array, balance: Balance) -> float:
        return np.count_nonzero(self._weights(slots, balance)[0] & 1) / len(slots)

    def set_stream_ratios(self, slots: Array, ratios: Array) -> None:
        replaced = np.flatnonzero(self._state.stream != 0).astype(np.uint32)
        self._state = self._state._replace(stream=np.zeros(SLOTS if len(slots) else 1, np.int8))
        self._state.stream[slots] = ratios
        self._update_table(np.concatenate([replaced, slots]))

    def _rebalance(self, midpoints: list[float]) -> tuple[Balance, Curve]:
        self._state.balanced_at[:] = self.counts.by_label
        balance = class_weights(self.counts, midpoints, self.hyper)
        return balance, shipped_curve(self.recipe, self.counts, balance, self.hyper)

    def _adopt(self, balance: Balance) -> None:
        if balance != self._balance:
            self._state = self._state._replace(terms=terms_of(self.recipe, balance, self.hyper))
            self._table, self._weighed = None, 0
        self._balance = balance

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
        weights = np.empty((len(self._state.terms), len(slots)), np.int32)
        weigh(
            self.counts.table,
            self._state.valences,
            self._state.stream,
            self._state.terms,
            slots,
            len(slots),
            workspace(),
            weights,
        )
        return weights

    def _weigh_all(self) -> Array:
        table = np.zeros((SLOTS, len(self._state.terms)), np.int32)
        for others in (self._state.valences, self._state.stream):
            slots = np.flatnonzero(others != 0).astype(np.uint32)
            _store(table, slots, self._weigh(slots))
        for slots in self.counts.used_slots():
            _store(table, slots, self._weigh(slots))
        return table

    def _update_table(self, slots: Array) -> None:
        if self._table is not None:
            _store(self._table, slots, self._weigh(slots))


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


@kernel
def _score_texts(weights: Array, features: Features, state: Weighing, scores: Array) -> None:
    for text in range(len(scores)):
        score_text(weights, features.bounds[text], features, text, state, scores[text])


@step
def score_text(weights: Array, start: int, features: Features, text: int, state: Weighing, row: Array) -> None:
    """Scores one text, whose weights begin at `start`."""
    first, end, terms = features.bounds[text], features.bounds[text + 1], state.terms
    raw, row[LANGUAGE] = split_row(row)[0], features.languages[text]
    for column in range(len(terms)):
        raw[column - len(terms)], row[STREAM] = score(
            weights[column, start:], features.emphasis[first:end], terms[column]
        )
    _count_words(features.slots[first:end], weights[0, start:], state, row)


@step
def _count_words(slots: Array, weights: Array, state: Weighing, row: Array) -> None:
    words = known = listed = known_listed = 0
    for at in range(len(slots)):
        is_word = (slots[at] >= state.first_word) & (slots[at] < FIRST_NGRAM)
        is_listed = is_word & (slots[at] < state.first_hashed)
        words, known = words + is_word, known + (is_word & weights[at])
        listed, known_listed = listed + is_listed, known_listed + (is_listed & weights[at])
    row[WORDS], row[KNOWN], row[LISTED], row[KNOWN_LISTED] = words, known, listed, known_listed


@kernel
def _share_out(weights: Array, features: Features, terms: Array, parts: Array, stream_parts: Array) -> None:
    """Splits each text's scores among its features."""
    emphasis, bounds = features.emphasis, features.bounds
    for text in range(len(bounds) - 1):
        own = range(bounds[text], bounds[text + 1])
        for column in range(len(terms)):
            squares = 0
            for at in own:
                squares += (unpack(weights[column, at])[0] * emphasis[at]) ** 2
            by_ratio, by_correction, by_stream = factors(squares, bounds[text + 1] - bounds[text], terms[column])
            for at in own:
                ratio, correction, stream = unpack(weights[column, at])
                parts[at, column - len(terms)] = emphasis[at] * (ratio * by_ratio + correction * by_correction)
                stream_parts[at] = emphasis[at] * stream * by_stream


@kernel
def teach_texts(
    state: Weighing, features: Features, labels: Array, work: Array, weights: Array, scores: Array, missed: Array
) -> tuple[int, bool]:
    """Returns how many were taught, and whether the constants have gone stale."""
    counts, examples, balanced_at, valences, stream, terms, _, _ = state
    by_label, misses = examples[: len(balanced_at)], examples[len(balanced_at) :]
    for text in range(len(labels)):
        first, end, label = features.bounds[text], features.bounds[text + 1], labels[text]
        weigh(counts, valences, stream, terms, features.slots[first:], end - first, work, weights)
        score_text(weights, 0, features, text, state, scores[text])
        missed[text] = _is_miss(split_row(scores[text])[0], label, misses, end - first, terms[0])
        count_example(counts, examples, features.slots[first:], end - first, label, missed[text], 1)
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
def _is_miss(scores: Array, label: int, misses: Array, features: int, terms: Array) -> bool:
    """Misses are kept even among the labels, or a run of complaints would push every common word their way."""
    is_close = may_count = False
    for other in range(len(scores)):
        if other != label:
            is_close |= scores[label] - scores[other] < terms["margin"] * length_damping(features, terms)
            may_count |= misses[label] <= terms["miss_lead"] * misses[other] + 1
    return is_close and may_count
