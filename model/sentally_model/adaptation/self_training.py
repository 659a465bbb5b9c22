"""Self-training (Nigam et al. 2000): the model labels a sample of reviews, and Naive Bayes counts those labels.

A review counts by how sure its label is, and a rating is sure. Every fit starts from the labelled counts and the
lexicon alone, so errors cannot build up from one summary to the next. Each review is judged by the ratios of all the
others, which shows how much the ratios really know: a small or noisy sample gets little weight.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sentally_model.adaptation.mix import Reviews, logit, offsets_for, positive_shares
from sentally_model.adaptation.sample import Chunk
from sentally_model.compiled import Array, f32, kernel, prefetch, step, u64
from sentally_model.hyperparameters import Hyperparameters
from sentally_model.scoring.calibration import softmax_regression
from sentally_model.scoring.counts import LOOK_AHEAD
from sentally_model.scoring.weights import MAX_STREAM_RATIO, STREAM_UNIT, log
from sentally_model.text.features import Features
from sentally_model.text.negation import PLAIN_EMPHASIS
from sentally_model.text.slots import FIRST_NGRAM, SLOTS
from sentally_model.text.vocabulary import NO_LANGUAGE

MAX_SLOTS = 250_000
"""Only the commonest features get a ratio, so that a summary fits in one Kafka record."""
MIN_REVIEWS_OF_A_FEATURE = 3
"""So a summary tells nothing of what only one or two reviews said."""

_OUTLIER_QUANTILE, _OUTLIER_FACTOR = 0.9, 4
_ROUNDS = (0.5, 1.0)  # the share of their full weight that the ratios get: the first round only improves the labels


class Fit(NamedTuple):
    slots: Array
    ratios: Array
    gain: float
    scale: float
    offsets: Array  # by language number


def self_train(
    chunks: Sequence[Chunk],
    everything: Reviews,
    is_usable: Array,
    languages: int,
    weight: float,
    hyper: Hyperparameters,
) -> Fit:
    """`everything` has a row for each review of the chunks. `weight` is the factor for the self-trained log odds."""
    counter, reviews = _FeatureCounter(chunks, hyper), everything.where(is_usable)
    lengths = np.concatenate([np.diff(chunk.features.bounds) for chunk in chunks])[is_usable]
    rated_gain, rated_offset = _fit_to_ratings(reviews, [reviews.log_odds, np.ones(len(lengths))], [1.0, 0.0], hyper)
    teacher = reviews._replace(log_odds=rated_gain * reviews.log_odds + rated_offset)
    shares, spread = positive_shares(teacher, languages, hyper.prior_examples)[1], teacher.log_odds.std()
    # A guess from an emoji or a borrowed word would make noise of a whole language that the model cannot read.
    is_foreign = (everything.languages == NO_LANGUAGE) & (everything.sides == 0)
    for share_of_weight in _ROUNDS:
        posteriors, amounts = teacher.posteriors(shares[reviews.languages]), np.zeros((len(is_usable), 2), np.float32)
        amounts[is_usable] = _balanced_amounts(posteriors, lengths, reviews.languages)
        amounts[is_foreign] = 0
        counts = counter.count(amounts)
        held_out = _without_outliers(counter.held_out_scores(counts, amounts)[is_usable])
        inputs, priors = [held_out, np.ones(len(held_out))], logit(shares[reviews.languages])
        slope = max(_logistic_regression(inputs, priors, posteriors, [0.0, 0.0], 1.0)[0], 0.0)
        # The two parts say much the same, so their sum is shrunk to the spread of the calibrated one.
        parts = [rated_gain * reviews.log_odds, slope * held_out, np.ones(len(held_out))]
        shrinkage = (spread + 1e-9) / ((parts[0] + weight * share_of_weight * parts[1]).std() + 1e-9)
        gain, scale, _ = _fit_to_ratings(reviews, parts, [shrinkage, shrinkage * weight * share_of_weight, 0.0], hyper)
        combined = reviews._replace(log_odds=gain * parts[0] + scale * parts[1])
        offsets = offsets_for(combined, shares, hyper.prior_examples)
        teacher = combined._replace(log_odds=combined.log_odds + offsets[reviews.languages])
    return Fit(*counter.ratios(counts), float(gain * rated_gain), float(scale * slope), offsets)


def _without_outliers(scores: Array) -> Array:
    """A few near-copies vouch for each other, and their extreme scores would decide the scale of all the others."""
    limit = _OUTLIER_FACTOR * np.quantile(abs(scores), _OUTLIER_QUANTILE)
    return scores.clip(-limit, limit)


def _balanced_amounts(posteriors: Array, lengths: Array, languages: Array) -> Array:
    """Returns what each review adds to the negative and the positive counts.

    Within each language the commoner side is scaled down to the rarer, so that no ratio holds a class mix.
    """
    amounts = np.column_stack([1 - 2 * posteriors, 2 * posteriors - 1]).clip(min=0)
    totals = np.column_stack([np.bincount(languages, column * lengths) for column in amounts.T]) + 1e-9
    return amounts * (totals.min(axis=1, keepdims=True) / totals)[languages]  # type: ignore[no-any-return]


def _fit_to_ratings(reviews: Reviews, inputs: list[Array], default: list[float], hyper: Hyperparameters) -> list[float]:
    """Returns the factors with which these inputs predict the ratings best, as far as the reviews have ratings.

    The others may come from another source, such as an app beside the shop, so for their share the default holds.
    """
    is_rated = reviews.sides != 0
    is_positive = reviews.sides[is_rated] > 0
    prior = logit((is_positive.sum() + 1) / (len(is_positive) + 2))
    rated = [column[is_rated] for column in inputs]
    fitted = _logistic_regression(rated, np.full(len(is_positive), prior), is_positive, default, hyper.prior_examples)
    return [usual + is_rated.mean() * (own - usual) for own, usual in zip(fitted, default, strict=True)]


def _logistic_regression(
    inputs: list[Array], offsets: Array, targets: Array, default: list[float], precision: float
) -> list[float]:
    if not len(targets):
        return default
    stacked = np.array([[np.zeros_like(column), column] for column in inputs])
    both = np.array([np.zeros_like(offsets), offsets]), np.array([1 - targets.astype(float), targets])
    return softmax_regression(stacked, *both, np.array(default), precision).tolist()  # type: ignore[no-any-return]


class _FeatureCounter:
    """Counts the commonest features of a sample. Row 0 of its tables takes all the others, and has no weight."""

    def __init__(self, chunks: Sequence[Chunk], hyper: Hyperparameters) -> None:
        self._chunks, self._alpha, self._smoothing = chunks, hyper.stream_alpha, hyper.smoothing
        self._rows = np.zeros(SLOTS, np.int32)
        for chunk in chunks:
            _count_reviews(chunk.features.slots, self._rows)
        slots = np.flatnonzero(self._rows >= MIN_REVIEWS_OF_A_FEATURE)
        self._slots = np.sort(slots[np.argsort(-self._rows[slots], kind="stable")[:MAX_SLOTS]])
        self._rows[:] = 0
        self._rows[self._slots] = np.arange(1, len(self._slots) + 1)
        self._factors = np.append(0, np.where(self._slots >= FIRST_NGRAM, hyper.ngram_weight, 1)).astype(np.float32)
        self._firsts = np.cumsum([0, *(len(chunk.sides) for chunk in chunks)]).tolist()

    def count(self, amounts: Array) -> Array:
        counts = np.zeros((len(self._factors), 2), np.float32)
        for chunk, first in zip(self._chunks, self._firsts, strict=False):
            _add_amounts(chunk.features, amounts[first:], self._rows, counts)
        return counts

    def held_out_scores(self, counts: Array, amounts: Array) -> Array:
        """Returns the stream score that each review would get from the counts of all the others."""
        scores, tables = np.zeros(len(amounts)), (self._rows, counts + np.float32(self._alpha), self._factors)
        for chunk, first in zip(self._chunks, self._firsts, strict=False):
            _score_held_out(chunk.features, amounts[first:], *tables, self._smoothing, scores[first:])
        return scores

    def ratios(self, counts: Array) -> tuple[Array, Array]:
        """Returns the slots whose ratio is not zero, and those ratios as the default preset takes them."""
        ratios = np.log((counts[:, 1] + self._alpha) / (counts[:, 0] + self._alpha)) * np.sqrt(self._factors)
        rounded = (ratios[1:] * STREAM_UNIT).round().clip(-MAX_STREAM_RATIO, MAX_STREAM_RATIO).astype(np.int8)
        return self._slots[rounded != 0].astype(np.uint32), rounded[rounded != 0]


@kernel
def _count_reviews(slots: Array, reviews: Array) -> None:
    for at in range(len(slots)):
        reviews[_slot_at(slots, at, reviews)] += 1


@kernel
def _add_amounts(features: Features, amounts: Array, rows: Array, counts: Array) -> None:
    for text in range(len(features.languages)):
        side = u64(amounts[text, 1] > 0)
        for at in range(features.bounds[text], features.bounds[text + 1]):
            counts[u64(rows[_slot_at(features.slots, at, rows)]), side] += amounts[text, side]


@kernel
def _score_held_out(
    features: Features, amounts: Array, rows: Array, smoothed: Array, factors: Array, smoothing: float, scores: Array
) -> None:
    for text in range(len(features.languages)):
        first, end, total = features.bounds[text], features.bounds[text + 1], f32(0)
        for at in range(first, end):
            row = u64(rows[_slot_at(features.slots, at, rows)])
            ratio = log((smoothed[row, 1] - amounts[text, 1]) / (smoothed[row, 0] - amounts[text, 0]))
            total += ratio * abs(ratio) * factors[row] * f32(features.emphasis[at])
        scores[text] = total / PLAIN_EMPHASIS / np.sqrt(end - first + smoothing)


@step
def _slot_at(slots: Array, at: int, table: Array) -> int:
    """Returns a slot, and prefetches a later one's row of the table."""
    prefetch(table, slots[u64(min(at + LOOK_AHEAD, len(slots) - 1))])
    return slots[u64(at)]  # type: ignore[no-any-return]
