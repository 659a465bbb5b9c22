"""The counts with all that it takes to score a text. The two ways of training change it, and it knows neither."""

import numpy as np

from sentally_model.compiled import Array
from sentally_model.errors import BadConstants
from sentally_model.hyperparameters import Hyperparameters
from sentally_model.recipe import Recipe
from sentally_model.results import Predictions
from sentally_model.scoring.constants import Calibration, Constants, scored_labels
from sentally_model.scoring.counts import Counts
from sentally_model.scoring.default import DefaultPreset
from sentally_model.scoring.preset import Preset
from sentally_model.scoring.probabilities import Link, apply_link, depends_on_collisions, link_of
from sentally_model.scoring.scores import IS_CUT, empty_scores
from sentally_model.scoring.single import SingleText
from sentally_model.scoring.summary import StreamSummary
from sentally_model.scoring.textbook import TextbookPreset
from sentally_model.text.features import Block, Features, Featurizer
from sentally_model.text.slots import FIRST_NGRAM
from sentally_model.text.spellings import Spellings
from sentally_model.text.texts import Texts
from sentally_model.text.vocabulary import Vocabulary

_FEW_TEXTS = 8
_PROBED_SLOTS = np.arange(FIRST_NGRAM - 4096, FIRST_NGRAM, 2, dtype=np.uint32)  # of hashed words, so a random sample


class Classifier:
    def __init__(
        self,
        recipe: Recipe,
        vocabulary: Vocabulary,
        counts: Counts,
        spellings: Spellings | None,
        hyper: Hyperparameters,
    ) -> None:
        self.recipe, self.vocabulary, self.counts = recipe, vocabulary, counts
        self.spellings, self.hyper = spellings, hyper
        self.featurizer = Featurizer(recipe, vocabulary, hyper)
        self.default = DefaultPreset(recipe, vocabulary, counts, hyper) if recipe.preset == "default" else None
        self.preset: Preset = self.default or TextbookPreset(recipe, vocabulary, counts, hyper)
        self.idle: list[SingleText] = []
        self._constants: Constants | None = None
        self._summary = StreamSummary()
        self._link: Link | None = None

    @property
    def constants(self) -> Constants:
        assert self._constants, "the constants are set, or `refresh` is called, before any use"
        return self._constants

    @constants.setter
    def constants(self, constants: Constants) -> None:
        if constants is not self._constants:
            if not constants.fits(self.recipe):
                raise BadConstants("these constants belong to a model with other labels or another preset")
            self._constants, self._link = constants, None

    @property
    def summary(self) -> StreamSummary:
        return self._summary

    @summary.setter
    def summary(self, summary: StreamSummary) -> None:
        if summary.weights is not self._summary.weights:
            self.preset.set_stream_ratios(summary.weights.slots, summary.weights.ratios)
        self._summary, self._link = summary, None

    @property
    def link(self) -> Link:
        if self._link is None:
            self._link = link_of(self.recipe, self.vocabulary, self.constants, self._summary)
        return self._link

    def refresh(self) -> None:
        """Brings the constants up to date with the counts, and keeps their calibration."""
        fitted = self._constants.fitted if self._constants else Calibration.none(self.counts.labels)
        self.constants = Constants(*self.preset.measure(), fitted)

    def predict(self, texts: list[str] | Texts) -> Predictions:
        scores = empty_scores(len(texts), self.counts.labels)
        if not (isinstance(texts, list) and len(texts) <= _FEW_TEXTS and self._predict_singly(texts, scores)):
            self.featurizer.visit_blocks(texts, lambda block: self.score_block(block, scores[block.rows]))
            self.finish(scores)
        return self.predictions(scores)

    def score(self, features: Features, scores: Array) -> None:
        self.preset.score(features, self.constants.balance, scores)

    def score_block(self, block: Block, scores: Array) -> None:
        self.score(block.features, scores)
        scores[:, IS_CUT] = block.texts.cut

    def finish(self, scores: Array) -> Array:
        """Fills in the probabilities and labels that follow from the scores, and returns the matrix."""
        collisions = (
            self.preset.known_share(_PROBED_SLOTS, self.constants.balance) if depends_on_collisions(scores) else 0.0
        )
        apply_link(scores, self.link, collisions)
        return scores

    def predictions(self, scores: Array) -> Predictions:
        return Predictions(self.recipe.labels, self.vocabulary.languages, scores)

    def take_single(self) -> SingleText:
        """Returns memory for one text at a time. The caller gives it back to `idle`."""
        try:
            return self.idle.pop()
        except IndexError:
            return SingleText(self.featurizer.extraction, self.spellings, scored_labels(self.recipe))

    def _predict_singly(self, texts: list[str], scores: Array) -> bool:
        if self.default is None:
            return False
        single, state, link = self.take_single(), self.default.state(self.constants.balance), self.link
        try:
            for row, text in enumerate(texts):  # noqa: SIM110 - a generator is slower
                if not single.predict(text, state, link, scores[row : row + 1]):
                    return False
            return True
        finally:
            self.idle.append(single)
