"""The default preset."""

import math

import numpy as np

from sentally_model.compiled import Array, kernel, step
from sentally_model.counts import count_example
from sentally_model.features import FIRST_PHRASE, FIRST_WORD, Features
from sentally_model.method import Balance, Method


class Evidence(Method):
    def _terms(self, balance: Balance) -> Array:
        polarities = np.array(self.recipe.polarities, float)
        leaning = (polarities - (polarities.sum() - polarities) / (len(polarities) - 1)).clip(-1, 1)[-len(balance) :]
        options = self.recipe.options
        alpha = max(options.alpha, 1e-3)
        return np.array([[*row, lean, alpha, options.min_count] for row, lean in zip(balance, leaning, strict=True)])

    def measure(self) -> tuple[Balance, float]:
        examples = self.counts.by_label + 1.0
        own = examples[1:] if len(examples) == 2 else examples
        rest = examples.sum() - own
        terms = self._terms(tuple((min(1, r / o), min(1, o / r), 0.0) for o, r in zip(own, rest, strict=True)))
        sums = np.zeros((len(terms), 4))
        for slots in self.counts.used_slots():
            _sum_held_out(self.counts.table, self.valences, terms, slots, sums)
        terms[:, 2] = (sums[:, 0] / (sums[:, 1] + 100) + sums[:, 2] / (sums[:, 3] + 100)) / 2
        return tuple(map(tuple, terms[:, :3].tolist())), 1.0

    def change(self, features: Features, labels: Array, missed: Array, amount: int) -> bool:
        return self.counts.change(features, labels, missed, amount)

    def score(self, features: Features, balance: Balance, scores: Array, words: Array, known: Array) -> None:
        _score(self.counts.table, self.valences, self._terms(balance), *features, scores, words, known)

    def teach(
        self, features: Features, labels: Array, balance: Balance, due: Array, scores: Array, missed: Array
    ) -> int:
        counts, terms = self.counts, self._terms(balance)
        return _teach(
            counts.table, counts.used, counts.examples, self.valences, terms, *features, labels, due, scores, missed
        )

    def contributions(self, slots: Array, balance: Balance) -> Array:
        scores, words = np.zeros((len(slots), self.counts.labels)), np.zeros(len(slots), np.int32)
        self.score(Features(slots, np.arange(len(slots) + 1)), balance, scores, words, words)
        return scores


@step
def _weight(own: float, rest: float, valence: float, slot: int, terms: Array) -> float:
    if own + rest < terms[5]:
        own = rest = 0.0
    prior = 3 * valence * terms[3]
    ratio = math.log((own * terms[0] + terms[4] + max(prior, 0)) / (rest * terms[1] + terms[4] + max(-prior, 0)))
    return ratio * abs(ratio) * (0.8 if slot >= FIRST_PHRASE else 1.0)


@step
def _sides(table: Array, slot: int, first: int, label: int) -> tuple[float, float]:
    total = 0.0
    for column in range(first, first + table.shape[1] // 2):
        total += table[slot, column]
    return float(table[slot, first + label]), total - table[slot, first + label]


@kernel
def _sum_held_out(table: Array, valences: Array, terms: Array, slots: Array, sums: Array) -> None:
    for column in range(len(terms)):
        for slot in slots:
            own, rest = _sides(table, slot, 0, table.shape[1] // 2 - len(terms) + column)
            valence = valences[min(slot, len(valences) - 1)]
            if own and own + rest > 1:
                sums[column, 0] += own * _weight(own - 1, rest, valence, slot, terms[column])
                sums[column, 1] += own
            if rest and own + rest > 1:
                sums[column, 2] += rest * _weight(own, rest - 1, valence, slot, terms[column])
                sums[column, 3] += rest


@step
def _score_one(table: Array, valences: Array, terms: Array, slots: Array, scores: Array) -> tuple[int, int]:
    labels = len(scores)
    words = known = 0
    for column in range(len(terms)):
        label = labels - len(terms) + column
        total = squares = misses = 0.0
        words = known = 0
        for slot in slots:
            own, rest = _sides(table, slot, 0, label)
            valence = valences[min(slot, len(valences) - 1)]
            weight = _weight(own, rest, valence, slot, terms[column]) - (terms[column, 2] if own + rest else 0.0)
            total, squares = total + weight, squares + weight * weight
            words += FIRST_WORD <= slot < FIRST_PHRASE
            known += FIRST_WORD <= slot < FIRST_PHRASE and (own + rest > 0 or valence != 0)
            own, rest = _sides(table, slot, labels, label)
            misses += (own - rest) / math.sqrt(own + rest + 2)
        scores[0] = 0 if column == 0 else scores[0]
        scores[label] = total / math.sqrt(squares + 4) + 0.7 * misses / math.sqrt(len(slots) + 10)
    return words, known


@kernel
def _score(
    table: Array, valences: Array, terms: Array, slots: Array, bounds: Array, scores: Array, words: Array, known: Array
) -> None:
    for text in range(len(scores)):
        words[text], known[text] = _score_one(
            table, valences, terms, slots[bounds[text] : bounds[text + 1]], scores[text]
        )


@kernel
def _teach(
    table: Array, used: Array, examples: Array, valences: Array, terms: Array,
    slots: Array, bounds: Array, labels: Array, due: Array, scores: Array, missed: Array,
) -> int:  # fmt: skip
    for text in range(len(labels)):
        own, label = slots[bounds[text] : bounds[text + 1]], labels[text]
        _score_one(table, valences, terms, own, scores[text])
        rival, rival_misses = -math.inf, 0
        for other in range(len(due)):
            if other != label:
                rival = max(rival, scores[text, other])
                rival_misses += examples[len(due) + other]
        missed[text] = scores[text, label] - rival < 2 and examples[len(due) + label] <= 1.2 * rival_misses + 1
        count_example(table, used, examples, own, label, missed[text], 1)
        if examples[label] >= due[label]:
            return text + 1
    return len(labels)
