"""From a stream of reviews to its summary."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import numpy as np

from sentally_model.adaptation.mix import Reviews, positive_shares, since_last_change
from sentally_model.adaptation.sample import StreamSample
from sentally_model.adaptation.self_training import self_train
from sentally_model.compiled import Array
from sentally_model.labels import label_indexes
from sentally_model.recipe import Recipe
from sentally_model.scoring.classifier import Classifier
from sentally_model.scoring.scores import (
    LOG_ODDS,
    STREAM,
    empty_scores,
    raw_scores,
)
from sentally_model.scoring.summary import ALL_LANGUAGES, StreamWeights, language_key
from sentally_model.text.texts import Texts

MIN_REVIEWS = 50
"""Fewer reviews with evidence or a rating say too little to adapt to."""

_NEWEST_REVIEWS = 4000
_MIX_DECIMALS = 3


class StreamAdapter:
    """Samples reviews, and works out the two parts of a stream summary. It never changes the classifier.

    `reading` gives the classifier for one short step at a time, so that others may change it in between.
    """

    def __init__(self, reading: Callable[[], AbstractContextManager[Classifier]], *, follows_changes: bool) -> None:
        """With `follows_changes`, reviews come in the order of time, and the mix is that of the newest."""
        self._reading, self._follows_changes = reading, follows_changes
        with reading() as classifier:
            self._recipe, self._featurizer, self._hyper = classifier.recipe, classifier.featurizer, classifier.hyper
            self._vocabulary = classifier.vocabulary
        self.sample = StreamSample(self._vocabulary.first_hashed)
        # A sample of its own takes a common text such as "Great!" again, once the last one is no longer new.
        self._mix_sample = (
            StreamSample(self._vocabulary.first_hashed, _NEWEST_REVIEWS) if follows_changes else self.sample
        )

    def add(self, texts: list[str] | Texts, ratings: Sequence[str | None] | None = None) -> None:
        """`ratings` has a label or None for each text. Raises BadExamples."""
        sides = _sides(self._recipe, ratings, len(texts))
        for block in self._featurizer.blocks(texts):
            for sample in {self.sample, self._mix_sample}:
                sample.add(block.features, sides[block.rows])

    def fit_weights(self) -> StreamWeights | None:
        """Returns self-trained weights that owe nothing to the present ones, or None if there are too few reviews."""
        if len(self.sample) < MIN_REVIEWS:
            return None
        scores, reviews, has_evidence = self._score(self.sample)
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

    def estimate_mix(self) -> dict[str, float] | None:
        """Returns the positive share by language under the present weights, or None if there are too few reviews."""
        if len(self._mix_sample) < MIN_REVIEWS:
            return None
        with self._reading() as classifier:
            weights = classifier.summary.weights
        scores, reviews, has_evidence = self._score(self._mix_sample)
        offsets = weights.offsets_by_number(self._vocabulary)[reviews.languages]
        reviews = reviews._replace(
            log_odds=weights.gain * reviews.log_odds + weights.scale * scores[:, STREAM] + offsets
        )
        reviews = reviews.where(has_evidence | (reviews.sides != 0))
        if len(reviews.sides) < MIN_REVIEWS:
            return None
        reviews, codes = since_last_change(reviews) if self._follows_changes else reviews, self._vocabulary.languages
        overall, shares = positive_shares(reviews, len(codes), self._hyper.prior_examples)
        present = {language_key(codes[number]): float(shares[number]) for number in np.unique(reviews.languages)}
        return {key: round(share, _MIX_DECIMALS) for key, share in ({ALL_LANGUAGES: overall} | present).items()}

    def _score(self, sample: StreamSample) -> tuple[Array, Reviews, Array]:
        """Returns the scores, the log odds without any prior or summary, and which reviews have evidence."""
        scores, first = empty_scores(len(sample), len(self._recipe.labels)), 0
        for chunk in sample.chunks:
            with self._reading() as classifier:
                classifier.score(chunk.features, scores[first : first + len(chunk.sides)])
            first += len(chunk.sides)
        with self._reading() as classifier:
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
