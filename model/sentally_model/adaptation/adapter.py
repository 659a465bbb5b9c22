"""From a stream of reviews to its summary."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

import numpy as np

from sentally_model.adaptation.mix import Reviews, positive_shares, since_last_change
from sentally_model.adaptation.sample import StreamSample
from sentally_model.adaptation.self_training import self_train
from sentally_model.adaptation.tilt import imbalances, tilts
from sentally_model.compiled import Array
from sentally_model.labels import label_indexes
from sentally_model.recipe import Recipe
from sentally_model.scoring.classifier import Classifier
from sentally_model.scoring.counts import Counts
from sentally_model.scoring.scores import LOG_ODDS, STREAM, empty_scores, raw_scores
from sentally_model.scoring.summary import ALL_LANGUAGES, StreamMix, StreamWeights, by_number, language_key
from sentally_model.text.texts import Texts

MIN_REVIEWS = 50
"""Fewer reviews with evidence or a rating say too little to adapt to."""

_NEWEST_REVIEWS = 4000
_MIX_DECIMALS = 3
_SLIGHT_IMBALANCE = 0.05  # its tilt is not worth two more passes over the sample

Reading = Callable[[], AbstractContextManager[Classifier]]


class StreamAdapter:
    """Samples reviews, and works out the two parts of a stream summary. It never changes the classifier.

    `reading` gives the classifier for one short step at a time, so that others may change it in between.
    """

    def __init__(self, reading: Reading, *, follows_changes: bool) -> None:
        """With `follows_changes`, reviews come in the order of time, and the mix is that of the newest."""
        self._reading, self._follows_changes = reading, follows_changes
        with reading() as classifier:
            self._recipe, self._featurizer, self._hyper = classifier.recipe, classifier.featurizer, classifier.hyper
            self._vocabulary = classifier.vocabulary
        self.sample = StreamSample(self._vocabulary.first_hashed)
        self._mix_sample = StreamSample(self._vocabulary.first_hashed, _NEWEST_REVIEWS, takes_repeats=True)

    def add(self, texts: list[str] | Texts, ratings: Sequence[str | None] | None = None) -> None:
        """`ratings` has a label or None for each text. Raises BadExamples."""
        sides = _sides(self._recipe, ratings, len(texts))
        for block in self._featurizer.blocks(texts):
            for sample in (self.sample, self._mix_sample):
                sample.add(block.features, sides[block.rows])

    def fit_weights(self) -> StreamWeights | None:
        """Returns self-trained weights that owe nothing to the present ones, or None if there are too few reviews."""
        if len(self.sample) < MIN_REVIEWS:
            return None
        scores, reviews, has_evidence = self._score(self.sample, self._reading)
        reviews = reviews._replace(log_odds=reviews.log_odds - self._tilts()[reviews.languages])
        has_evidence &= raw_scores(scores).any(axis=1)  # what only the last summary knows is not to be learned again
        if (is_usable := has_evidence | (reviews.sides != 0)).sum() < MIN_REVIEWS:
            return None
        with self._reading() as classifier:
            labels = int(classifier.counts.by_label.sum())
        hyper, codes = self._hyper, self._vocabulary.languages
        weight = hyper.stream_weight / (1 + labels / hyper.outweighing_labels)
        mix_error = hyper.mix_error / (1 + int(np.count_nonzero(reviews.sides)) / hyper.outweighing_labels)
        fit = self_train(self.sample.chunks, reviews, is_usable, len(codes), weight, hyper)
        offsets = {language_key(code): float(fit.offsets[codes.index(code)]) for code in codes}
        return StreamWeights(fit.slots, fit.ratios, fit.gain, fit.scale, offsets, mix_error, len(self.sample))

    def estimate_mix(self) -> StreamMix | None:
        """Returns the class mix under the present weights, or None if there are too few reviews."""
        if len(self._mix_sample) < MIN_REVIEWS:
            return None
        with self._reading() as classifier:
            weights = classifier.summary.weights
        (scores, reviews, has_evidence), tilt = self._score(self._mix_sample, self._reading), self._tilts()
        offsets = (by_number(weights.offsets, self._vocabulary) - weights.gain * tilt)[reviews.languages]
        log_odds = weights.gain * reviews.log_odds + weights.scale * scores[:, STREAM] + offsets
        reviews = reviews._replace(log_odds=log_odds).where(has_evidence | (reviews.sides != 0))
        if len(reviews.sides) < MIN_REVIEWS:
            return None
        reviews = since_last_change(reviews) if self._follows_changes else reviews
        overall, shares = positive_shares(reviews, len(tilt), self._hyper.prior_examples)
        by_language = self._by_language(shares, np.unique(reviews.languages))
        return StreamMix(
            {ALL_LANGUAGES: round(overall, _MIX_DECIMALS)} | by_language, self._by_language(tilt, np.flatnonzero(tilt))
        )

    def _by_language(self, values: Array, numbers: Array) -> dict[str, float]:
        codes = self._vocabulary.languages
        return {language_key(codes[number]): round(float(values[number]), _MIX_DECIMALS) for number in numbers}

    def _tilts(self) -> Array:
        with self._reading() as classifier:
            imbalance = imbalances(classifier)
        if abs(imbalance).max() <= _SLIGHT_IMBALANCE:
            return np.zeros_like(imbalance)
        _, reviews, _ = self._score(self._mix_sample, self._reading)
        _, by_lexicon, is_listed = self._score(self._mix_sample, lambda: nullcontext(self._untrained))
        if is_listed.sum() < MIN_REVIEWS:
            return np.zeros_like(imbalance)
        both = reviews.where(is_listed), by_lexicon.where(is_listed)
        return tilts(*both, imbalance, self._hyper.mix_error, self._hyper.prior_examples)

    @cached_property
    def _untrained(self) -> Classifier:
        classifier = Classifier(self._recipe, self._vocabulary, Counts.of(self._recipe), None, self._hyper)
        classifier.refresh()
        return classifier

    def _score(self, sample: StreamSample, reading: Reading) -> tuple[Array, Reviews, Array]:
        """Returns the scores, the log odds without any prior or summary, and which reviews have evidence."""
        scores, first = empty_scores(len(sample), len(self._recipe.labels)), 0
        for chunk in sample.chunks:
            with reading() as classifier:
                classifier.score(chunk.features, scores[first : first + len(chunk.sides)])
            first += len(chunk.sides)
        with reading() as classifier:
            predictions = classifier.predictions(classifier.finish(scores))
        codes = self._vocabulary.languages
        languages = np.array(list(map(codes.index, codes)))[predictions.language_numbers]  # all without a code are one
        sides = np.concatenate([chunk.sides for chunk in sample.chunks])
        return scores, Reviews(scores[:, LOG_ODDS], sides, languages), predictions.has_evidence


def _sides(recipe: Recipe, ratings: Sequence[str | None] | None, texts: int) -> Array:
    sides = np.zeros(texts, np.int8)
    if ratings is not None:
        indexes = label_indexes([rating for rating in ratings if rating is not None], recipe.labels)
        sides[np.array([rating is not None for rating in ratings], np.bool_)] = np.array(recipe.sides)[indexes]
    return sides
