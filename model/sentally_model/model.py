"""The model, and all that can be done with it."""

import os
import threading
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sentally_model.compiled import Array
from sentally_model.errors import BadConstants, BadExamples, NotLearned, UnknownWord
from sentally_model.explain.phrases import Explanation, weightiest_phrases
from sentally_model.explain.words import Word, look_up_word, most_telling
from sentally_model.labels import fold_label
from sentally_model.recipe import Recipe
from sentally_model.results import Lessons, Predictions
from sentally_model.scoring import calibration
from sentally_model.scoring.constants import Constants, Curve
from sentally_model.scoring.counts import Counts
from sentally_model.scoring.default import Evidence
from sentally_model.scoring.history import History, keys_of
from sentally_model.scoring.preset import Method
from sentally_model.scoring.textbook import Textbook
from sentally_model.storage import model_file
from sentally_model.text.features import Block, Featurizer
from sentally_model.text.spellings import Spellings
from sentally_model.text.texts import AnyTexts, Texts, batch

_SHARE_WORTH_SETTLING = 0.002


class Model:
    """A sentiment model that learns in one pass and unlearns exactly. With no labels, it answers from its lexicon.

    >>> model = Model()
    >>> model.predict(["No complaints.", "Not good at all"]).labels
    ['positive', 'negative']
    >>> model.learn(["it zonked out", "still purring"], ["negative", "positive"])
    >>> model.predict(["zonked again"])[0].label
    'negative'

    Any number of threads may read a model (`predict`, `explain`, `save`, `copy`…), but not while one changes it.
    With `spellings=False` it keeps no piece of any text, and cannot list its `words`.
    """

    def __init__(
        self, recipe: Recipe | None = None, *, labels: Sequence[str] | None = None, spellings: bool = True
    ) -> None:
        recipe = recipe or Recipe()
        if labels is not None:
            recipe = replace(recipe, labels=labels)  # type: ignore[arg-type]
        kept = Spellings.with_room() if spellings else None
        self._start(recipe, Counts.of(recipe), History(len(recipe.labels)), kept)
        self._constants = Constants(*self._method.measure(), fitted=Curve.neutral(len(recipe.labels)))

    def _start(self, recipe: Recipe, counts: Counts, history: History, spellings: Spellings | None) -> None:
        self.recipe = recipe
        self._counts, self._history, self._spellings = counts, history, spellings
        self._featurizer = Featurizer(recipe)
        self._method: Method = (Evidence if recipe.preset == "default" else Textbook)(recipe, counts)
        self._unsettled = 0  # examples learned or unlearned since the constants were refreshed and calibrated
        self._owes_settling = False
        self._is_fair_sample = False
        self._settling = threading.Lock()

    # Reading

    def predict(self, texts: AnyTexts) -> Predictions:
        texts, constants = batch(texts), self.constants
        scores, cut = np.empty((len(texts), self._counts.labels)), np.empty(len(texts), np.bool_)
        words, known = np.empty((2, len(texts)), np.int32)

        def score(block: Block) -> None:
            rows = block.rows
            self._method.score(block.features, constants.balance, scores[rows], words[rows], known[rows])
            cut[rows] = block.texts.cut

        self._featurizer.visit_blocks(texts, score)
        probabilities = calibration.probabilities(scores, constants)
        return Predictions(self.recipe.labels, probabilities, scores, probabilities.argmax(axis=1), words, known, cut)

    def explain(self, texts: AnyTexts, top: int = 3) -> list[Explanation]:
        """For each text, up to `top` of its phrases that speak for the predicted label, and as many against."""
        texts, constants = batch(texts), self.constants
        ranks = np.argsort(-self.predict(texts).probabilities, axis=1, kind="stable")
        explanations = []
        for block, sheet in self._featurizer.traced_blocks(texts):
            parts = self._method.contributions(block.features, constants.balance) * constants.curve.slope
            rivals = np.repeat(ranks[block.rows, :2], np.diff(block.features.bounds), axis=0)
            weights = np.subtract(*np.take_along_axis(parts, rivals, axis=1).T)
            phrases = weightiest_phrases(block, sheet, weights, top)
            for best, sides in zip(ranks[block.rows, 0], phrases, strict=True):
                explanations.append(Explanation(self.recipe.labels[best], *sides))
        return explanations

    def words(self, top: int = 10) -> dict[str, list[Word]]:
        """The most telling words of each label."""
        if self._spellings is None:
            raise UnknownWord("this model keeps no spellings, so it can only tell about words that you name")
        return most_telling(self._method, self._spellings, top)

    def word(self, word: str) -> Word:
        """P(word), P(word | label) and P(label | word). Also takes "NOT_good", and a pair if pairs are counted."""
        return look_up_word(self._method, self._featurizer, word)

    @property
    def label_counts(self) -> dict[str, int]:
        return dict(zip(self.recipe.labels, self._counts.by_label.tolist(), strict=True))

    def fingerprint(self) -> str:
        """A checksum of the counts."""
        return self._counts.fingerprint()

    # Learning, for the library's user

    def learn(self, texts: AnyTexts, labels: Sequence[str], *, fair_sample: bool = False) -> None:
        """Learns the examples in a mixed order, the same every time, and calibrates the model on them.

        With `fair_sample`, each label is taken to be as common in the world as among the examples, however uneven.
        """
        texts, indexes = self._pair(texts, labels)
        order = np.random.RandomState(0).permutation(len(texts))
        texts = texts.take(order) if isinstance(texts, Texts) else list(map(texts.__getitem__, order.tolist()))
        indexes = indexes[order]
        for block in self._featurizer.blocks(texts, self._spellings):
            taught = indexes[block.rows]
            scores, missed = np.zeros((len(taught), self._counts.labels)), np.zeros(len(taught), np.bool_)
            if isinstance(self._method, Textbook):  # which has no use for scores, and is far quicker without
                self._method.change(block.features, taught, missed, +1)
            else:
                self._teach_block(block, taught, scores, missed)
            self._history.append(keys_of(block.features, taught), taught, missed, scores)
        self._is_fair_sample = fair_sample
        self._unsettle(len(texts))

    def unlearn(self, texts: AnyTexts, labels: Sequence[str]) -> None:
        """Takes back examples given to `learn`. If one of them was not, raises NotLearned and changes nothing."""
        texts, indexes = self._pair(texts, labels)
        keys = np.empty(len(texts), np.uint64)
        for block in self._featurizer.blocks(texts):
            keys[block.rows] = keys_of(block.features, indexes[block.rows])
        positions = self._history.find(keys)
        self._change(texts, indexes, self._history.records["missed"][positions], -1)
        self._history.forget(positions)
        self._unsettle(len(texts))

    # Learning, for replicas that have to agree

    def teach(self, texts: AnyTexts, labels: Sequence[str]) -> Lessons:
        """Tests and then learns one example after another. Refreshes the constants as the labels grow."""
        texts, indexes = self._pair(texts, labels)
        self._settle()
        scores, probabilities = np.empty((2, len(texts), self._counts.labels))
        missed = np.zeros(len(texts), np.bool_)
        for block in self._featurizer.blocks(texts, self._spellings):
            rows = block.rows
            self._teach_block(block, indexes[rows], scores[rows], missed[rows], probabilities[rows])
        return Lessons(probabilities.argmax(axis=1), probabilities, scores, missed)

    def add(self, texts: AnyTexts, labels: Sequence[str], missed: ArrayLike) -> None:
        """Counts examples that some model was taught, with the miss flags from its `Lessons`. Constants stay."""
        self._settle()
        self._change(*self._pair(texts, labels), np.array(missed, np.bool_), +1)

    def remove(self, texts: AnyTexts, labels: Sequence[str], missed: ArrayLike) -> None:
        """Undoes `add` or `teach`. If a count would fall below zero, raises NotLearned and changes nothing."""
        self._settle()
        self._change(*self._pair(texts, labels), np.array(missed, np.bool_), -1)

    @property
    def constants(self) -> Constants:
        self._settle()
        return self._constants

    @constants.setter
    def constants(self, constants: Constants) -> None:
        if not constants.fits(self.recipe):
            raise BadConstants("these constants belong to a model with other labels or another preset")
        self._constants, self._owes_settling = constants, False

    def refresh(self) -> None:
        """Brings the constants up to date with the counts. What `calibrate` found is kept."""
        self._constants = Constants(*self._method.measure(), fitted=self._constants.fitted)

    def calibrate(self, scores: ArrayLike, labels: Sequence[str]) -> None:
        """Fits the probabilities to a fair sample, scored before it was learned. An empty one restores the default."""
        rows = np.array(scores, np.float64).reshape(-1, self._counts.labels)
        if len(rows) != len(labels) or not np.isfinite(rows).all():
            raise BadExamples("calibration needs one row of finite scores for each label")
        self._constants = calibration.calibrated(self.constants, rows, self._indexes(labels), np.ones(len(rows)))

    # Keeping

    def copy(self) -> Self:
        constants = self.constants
        parts = deepcopy((self._counts, self._history, self._spellings))
        return self._of(model_file.State(self.recipe, constants, *parts))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replaces the file atomically, and returns once it is on disk. Raises BadModelFile if it cannot."""
        state = model_file.State(self.recipe, self.constants, self._counts, self._history, self._spellings)
        model_file.save(state, Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Raises BadModelFile, or NewerModelFile, with the reason."""
        return cls._of(model_file.load(Path(path)))

    @classmethod
    def _of(cls, state: model_file.State) -> Self:
        model = object.__new__(cls)
        model._start(state.recipe, state.counts, state.history, state.spellings)
        model._constants = state.constants
        return model

    def _pair(self, texts: AnyTexts, labels: Sequence[str]) -> tuple[list[str] | Texts, Array]:
        """Checks all the examples, before any of them changes the model."""
        texts = batch(texts)
        if len(texts) != len(labels) or isinstance(labels, str):
            raise BadExamples(f"every text needs one label, in a list: there are {len(texts)} texts")
        if not isinstance(texts, Texts) and not all(issubclass(kind, str) for kind in set(map(type, texts))):
            raise BadExamples("every text must be a string")
        return texts, self._indexes(labels)

    def _indexes(self, labels: Sequence[str]) -> Array:
        names, index = self.recipe.labels, {}
        for raw in set(labels):
            if not isinstance(raw, str) or (name := fold_label(raw, names)) is None:
                raise BadExamples(f"{raw!r:.60} is not one of the model's labels, {list(names)}")
            index[raw] = names.index(name)
        return np.fromiter(map(index.__getitem__, labels), np.int64, len(labels))

    def _teach_block(
        self, block: Block, labels: Array, scores: Array, missed: Array, probabilities: Array | None = None
    ) -> None:
        done = 0
        while done < len(labels):
            rest, before = block.features.of(done, len(labels)), self._constants
            taught, self._constants = self._method.teach(rest, labels[done:], before, scores[done:], missed[done:])
            if probabilities is not None:
                probabilities[done : done + taught] = calibration.probabilities(scores[done : done + taught], before)
            done += taught

    def _change(self, texts: list[str] | Texts, labels: Array, missed: Array, amount: int) -> None:
        if missed.shape != labels.shape:
            raise BadExamples("every text needs one miss flag")

        def count(amount: int, spellings: Spellings | None = None) -> bool:
            blocks = self._featurizer.blocks(texts, spellings)
            sound = [self._method.change(it.features, labels[it.rows], missed[it.rows], amount) for it in blocks]
            return all(sound)

        if not count(amount, self._spellings if amount > 0 else None):
            count(-amount)
            raise NotLearned("the model does not hold all of these examples, with these labels and miss flags")

    def _unsettle(self, examples: int) -> None:
        self._unsettled += examples
        is_worth_it = self._unsettled > _SHARE_WORTH_SETTLING * self._counts.by_label.sum()
        self._owes_settling |= bool(is_worth_it) and isinstance(self._method, Evidence)

    def _settle(self) -> None:
        """Does what `learn` and `unlearn` put off, so that many calls in a row pay for it once."""
        with self._settling:
            if self._owes_settling:
                self.refresh()
                scores, labels = self._history.recent()
                weights = np.ones(len(labels)) if self._is_fair_sample else calibration.tempered(labels)
                self._constants = calibration.calibrated(self._constants, scores, labels, weights)
                self._unsettled, self._owes_settling = 0, False
