"""The model, and all that can be done with it."""

import io
import os
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import ArrayLike

from sentally_model.adaptation.adapter import StreamAdapter
from sentally_model.aspects.definitions import Aspects
from sentally_model.aspects.sentiment import predict_aspects
from sentally_model.compiled import Array
from sentally_model.errors import BadExamples, BadModelFile
from sentally_model.explain.phrases import Explanation, explain
from sentally_model.explain.words import Word, look_up_word, most_informative
from sentally_model.hyperparameters import DEFAULTS, Hyperparameters
from sentally_model.labels import label_indexes
from sentally_model.recipe import Recipe
from sentally_model.results import Lessons, Predictions
from sentally_model.scoring.calibration import fit_calibration
from sentally_model.scoring.classifier import Classifier
from sentally_model.scoring.constants import Constants
from sentally_model.scoring.counts import Counts
from sentally_model.scoring.summary import StreamSummary
from sentally_model.storage.atomic import atomic_write
from sentally_model.storage.model_file import from_sections, to_sections
from sentally_model.storage.sections import read_sections, write_sections
from sentally_model.text.spellings import Spellings
from sentally_model.text.texts import AnyTexts, Texts, batch, block_of, shuffled
from sentally_model.text.word_lists import vocabulary_of
from sentally_model.training import online
from sentally_model.training.batch import BatchTrainer
from sentally_model.training.history import History

_ADAPTED_AT_ONCE = 2000


class Model:
    """A sentiment model that learns in one pass and unlearns exactly. With no labels, it answers from its lexicon.

    >>> model = Model()
    >>> model.predict(["No complaints.", "Gefällt mir nicht", "zonked again"]).labels
    ['positive', 'negative', None]
    >>> model.learn(["it zonked out", "still purring"], ["negative", "positive"])
    >>> model.predict(["zonked again"])[0].label
    'negative'

    Any number of threads may read a model (`predict`, `explain`, `save`, `copy`…), but not while one changes it.
    With `spellings=False` it keeps no piece of any text, and cannot list its `words`.
    """

    def __init__(
        self,
        recipe: Recipe | None = None,
        *,
        labels: Sequence[str] | None = None,
        spellings: bool = True,
        hyperparameters: Hyperparameters = DEFAULTS,
    ) -> None:
        recipe = recipe or Recipe()
        if labels is not None:
            recipe = replace(recipe, labels=labels)  # type: ignore[arg-type]
        kept = Spellings.with_room() if spellings else None
        classifier = Classifier(recipe, vocabulary_of(recipe), Counts.of(recipe), kept, hyperparameters)
        classifier.refresh()
        self._assemble(classifier, History(len(recipe.labels)))

    def _assemble(self, classifier: Classifier, history: History) -> Self:
        self.recipe, self.classifier, self._trainer = classifier.recipe, classifier, BatchTrainer(classifier, history)
        return self

    # Reading

    def predict(self, texts: AnyTexts, aspects: Aspects | None = None) -> Predictions:
        """Scores the texts, and with `aspects` also what each says about those. A missing text gets no label."""
        texts = batch(texts, may_be_missing=True)
        if not aspects:
            return self.classifier.predict(texts)
        if not isinstance(aspects, Aspects):
            raise TypeError('aspects must be an Aspects, such as Aspects(builtin=("shop",))')
        return predict_aspects(self.classifier, texts, aspects)

    def explain(self, texts: AnyTexts, top: int = 3) -> list[Explanation]:
        """Returns for each text up to `top` of its phrases that speak for the predicted label, and as many against."""
        return explain(self.classifier, batch(texts, may_be_missing=True), top)

    def words(self, top: int = 10) -> dict[str, list[Word]]:
        """Returns the most informative words of each label, without stop words."""
        return most_informative(self.classifier, top)

    def word(self, word: str) -> Word:
        """Returns P(word), P(word | label) and P(label | word). Also takes "NOT_good", and a pair if pairs count."""
        return look_up_word(self.classifier, word)

    @property
    def label_counts(self) -> dict[str, int]:
        return dict(zip(self.recipe.labels, self.classifier.counts.by_label.tolist(), strict=True))

    def fingerprint(self) -> str:
        """Returns a checksum of the label counts. Adapting does not change it."""
        return self.classifier.counts.fingerprint()

    # Learning from a set of examples

    def learn(self, texts: AnyTexts, labels: Sequence[str], *, fair_sample: bool = True) -> None:
        """Learns the examples in a mixed order, the same every time, and calibrates the model on them.

        Each label is taken to be as common in the world as among the examples, unless `fair_sample` is False.
        """
        self.learn_batches([(texts, labels)], fair_sample=fair_sample)

    def learn_batches(self, batches: Iterable[tuple[AnyTexts, Sequence[str]]], *, fair_sample: bool = True) -> None:
        """Learns more examples than fit in memory, and calibrates once. The batches should be well mixed."""
        self._trainer.learn((self._examples(*each) for each in batches), fair_sample)

    def unlearn(self, texts: AnyTexts, labels: Sequence[str]) -> None:
        """Takes back examples given to `learn`. If one of them was not, raises NotLearned and changes nothing."""
        self._trainer.unlearn(*self._examples(texts, labels))

    # Learning from feedback, for replicas that have to agree

    def teach(self, texts: AnyTexts, labels: Sequence[str]) -> Lessons:
        """Tests and then learns one example after another. Refreshes the constants as the labels grow."""
        return online.teach(self.classifier, *self._examples(texts, labels))

    def add(self, texts: AnyTexts, labels: Sequence[str], missed: ArrayLike) -> None:
        """Counts examples that some model was taught, with the miss flags from its `Lessons`. Constants stay."""
        online.change(self.classifier, *self._examples(texts, labels), np.array(missed, np.bool_), +1)

    def remove(self, texts: AnyTexts, labels: Sequence[str], missed: ArrayLike) -> None:
        """Undoes `add` or `teach`. If a count would fall below zero, raises NotLearned and changes nothing."""
        online.change(self.classifier, *self._examples(texts, labels), np.array(missed, np.bool_), -1)

    @property
    def constants(self) -> Constants:
        return self.classifier.constants

    @constants.setter
    def constants(self, constants: Constants) -> None:
        self.classifier.constants = constants

    def refresh(self) -> None:
        """Brings the constants up to date with the counts. What `calibrate` found is kept."""
        self.classifier.refresh()

    def calibrate(self, scores: ArrayLike, labels: Sequence[str]) -> None:
        """Fits the probabilities to a fair sample, scored before it was learned. An empty one restores the default."""
        rows = np.array(scores, np.float64).reshape(-1, len(self.recipe.labels))
        if len(rows) != len(labels) or not np.isfinite(rows).all():
            raise BadExamples("calibration needs one row of finite scores for each label")
        prior_examples = self.classifier.hyper.prior_examples
        fitted = fit_calibration(self.constants.shipped, rows, self._indexes(labels), prior_examples)
        self.constants = replace(self.constants, fitted=fitted)

    # Learning from unlabelled reviews

    def adapt(self, texts: AnyTexts, ratings: Sequence[str | None] | None = None) -> None:
        """Learns the class mix and self-trained weights from reviews like those that it is going to score.

        That replaces what an earlier call found, and leaves the label counts alone. `ratings` has a label, or None,
        for each text, and stands in for the model's own guess. Fewer than 50 usable reviews change nothing.
        """
        texts, order = shuffled(batch(texts, may_be_missing=True))
        if ratings is not None:
            if len(ratings) != len(texts):
                raise BadExamples(f"every text needs one rating, or None: there are {len(texts)} texts")
            ratings = list(map(list(ratings).__getitem__, order.tolist()))
        parts = [slice(first, first + _ADAPTED_AT_ONCE) for first in range(0, len(texts), _ADAPTED_AT_ONCE)]
        self.adapt_batches((block_of(texts, rows), ratings and ratings[rows]) for rows in parts)

    def adapt_batches(self, batches: Iterable[tuple[AnyTexts, Sequence[str | None] | None]]) -> None:
        """Adapts to more reviews than fit in memory. It reads only until its sample is full, so mix the batches."""
        if not self.recipe.can_adapt:
            return
        adapter = StreamAdapter(lambda: nullcontext(self.classifier), follows_changes=False)
        for texts, ratings in batches:
            adapter.add(batch(texts, may_be_missing=True), ratings)
            if adapter.sample.added > len(adapter.sample):
                break
        self.refresh()  # a stale midpoint would pass for a class mix
        if weights := adapter.fit_weights():
            self.summary = StreamSummary(weights)
            self.summary = StreamSummary(weights, *adapter.estimate_mix() or ())

    @property
    def summary(self) -> StreamSummary:
        """What the model has learned from unlabelled reviews. Setting `StreamSummary()` takes it all back."""
        return self.classifier.summary

    @summary.setter
    def summary(self, summary: StreamSummary) -> None:
        self.classifier.summary = summary

    # Copying, saving and loading

    def copy(self) -> Self:
        old = self.classifier
        new = Classifier(old.recipe, old.vocabulary, old.counts.copy(), deepcopy(old.spellings), old.hyper)
        new.constants, new.summary = old.constants, old.summary
        return object.__new__(type(self))._assemble(new, deepcopy(self._trainer.history))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replaces the file atomically, and returns once it is on disk. Raises BadModelFile if it cannot."""
        try:
            with atomic_write(path) as file:
                write_sections(file, to_sections(self.classifier, self._trainer.history))
        except OSError as error:
            raise BadModelFile(f"cannot write the model to {path}: {error.strerror}") from error

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads a file of this release or an earlier one. Raises BadModelFile, or NewerModelFile, with the reason."""
        try:
            with Path(path).open("rb") as file:
                return object.__new__(cls)._read(file, str(path))
        except OSError as error:
            raise BadModelFile(f"cannot read the model {path}: {error.strerror}") from error

    def __getstate__(self) -> bytes:
        """A pickle holds the model's own file format, so it opens in later releases too."""
        write_sections(file := io.BytesIO(), to_sections(self.classifier, self._trainer.history))
        return file.getvalue()

    def __setstate__(self, state: bytes) -> None:
        self._read(io.BytesIO(state), "the pickled model")

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.copy()

    def _read(self, file: BinaryIO, name: str) -> Self:
        version, sections = read_sections(file, name)
        try:
            return self._assemble(*from_sections(version, sections))
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, StopIteration) as error:
            raise BadModelFile(f"{name} is damaged: {error!r}") from error

    def _examples(self, texts: AnyTexts, labels: Sequence[str]) -> tuple[list[str] | Texts, Array]:
        """Checks all the examples, before any of them changes the model."""
        texts = batch(texts)
        if len(texts) != len(labels) or isinstance(labels, str):
            raise BadExamples(f"every text needs one label, in a list: there are {len(texts)} texts")
        return texts, self._indexes(labels)

    def _indexes(self, labels: Sequence[str]) -> Array:
        return np.array(label_indexes(labels, self.recipe.labels), np.int64)
