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

from sentally_model import calibration, storage
from sentally_model.compiled import Array
from sentally_model.constants import Constants
from sentally_model.counts import Counts
from sentally_model.errors import BadConstants, BadExamples, NotLearned, UnknownWord
from sentally_model.evidence import Evidence
from sentally_model.explanations import Explanation, weightiest_phrases
from sentally_model.features import Block, Features, Featurizer
from sentally_model.history import History, keys_of
from sentally_model.labels import fold_label
from sentally_model.method import Method
from sentally_model.recipe import Recipe
from sentally_model.results import Lessons, Predictions
from sentally_model.textbook import Textbook
from sentally_model.texts import AnyTexts, Texts, batch
from sentally_model.words import Spellings, Word, look_up_word, most_telling

_GROWTH_BETWEEN_REFRESHES = 0.25
_CALIBRATION_WINDOW = 10_000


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
        self._start(recipe, Counts.of(recipe), History(len(recipe.labels)), Spellings() if spellings else None)

    def _start(self, recipe: Recipe, counts: Counts, history: History, spellings: Spellings | None) -> None:
        self.recipe = recipe
        self._counts, self._history, self._spellings = counts, history, spellings
        self._featurizer = Featurizer(recipe)
        self._method: Method = (Evidence if recipe.preset == "default" else Textbook)(recipe, counts)
        self._constants = Constants(*self._method.measure(), gain=1.0, biases=(0.0,) * counts.labels)
        self._measured_at = counts.by_label.copy()
        self._unsettled = False
        self._settling = threading.Lock()

    # Reading

    def predict(self, texts: AnyTexts) -> Predictions:
        texts, constants = batch(texts), self.constants
        scores, cut = np.empty((len(texts), self._counts.labels)), np.empty(len(texts), np.bool_)
        words, known = np.empty((2, len(texts)), np.int32)
        for block in self._featurizer.blocks(texts):
            rows = block.rows
            self._method.score(block.features, constants.balance, scores[rows], words[rows], known[rows])
            cut[rows] = block.texts.cut
        probabilities = calibration.probabilities(scores, constants)
        return Predictions(self.recipe.labels, probabilities, scores, probabilities.argmax(axis=1), words, known, cut)

    def explain(self, texts: AnyTexts, top: int = 3) -> list[Explanation]:
        """For each text, up to `top` of its phrases that speak for the predicted label, and as many against."""
        texts, constants = batch(texts), self.constants
        ranks = np.argsort(-self.predict(texts).probabilities, axis=1, kind="stable")
        explanations = []
        for block in self._featurizer.blocks(texts):
            slots, bounds = block.features
            for text, (best, second) in enumerate(ranks[block.rows, :2].tolist()):
                parts = self._method.contributions(slots[bounds[text] : bounds[text + 1]], constants.balance)
                weights = (parts[:, best] - parts[:, second]) * (constants.slope * constants.gain)
                explanations.append(
                    Explanation(self.recipe.labels[best], *weightiest_phrases(block, text, weights, top))
                )
        return explanations

    def words(self, top: int = 10) -> dict[str, list[Word]]:
        """The most telling words of each label."""
        if self._spellings is None:
            raise UnknownWord("this model keeps no spellings, so it can only tell about words that you name")
        return most_telling(self._method, self._spellings, top)

    def word(self, word: str) -> Word:
        """P(word), P(word | label) and P(label | word). Also takes "NOT_good", and pairs and triples if counted."""
        return look_up_word(self._method, self._featurizer, word)

    @property
    def label_counts(self) -> dict[str, int]:
        return dict(zip(self.recipe.labels, self._counts.by_label.tolist(), strict=True))

    def fingerprint(self) -> str:
        """A checksum of the counts."""
        return self._counts.fingerprint()

    # Learning, for the library's user

    def learn(self, texts: AnyTexts, labels: Sequence[str]) -> None:
        """Learns the examples in a mixed order, the same every time, and calibrates the model on them."""
        texts, indexes = self._pair(texts, labels)
        order = np.random.RandomState(0).permutation(len(texts))
        texts = texts.take(order) if isinstance(texts, Texts) else list(map(texts.__getitem__, order.tolist()))
        indexes, self._unsettled = indexes[order], False
        for block in self._featurizer.blocks(texts):
            taught = indexes[block.rows]
            scores, missed = np.zeros((len(taught), self._counts.labels)), np.zeros(len(taught), np.bool_)
            if isinstance(self._method, Textbook):  # which has no use for scores, and is far quicker without
                self._change_block(block, taught, missed, +1)
            else:
                self._teach_block(block, taught, scores, missed)
            self._history.append(keys_of(block.features, taught), taught, missed, scores)
        self._unsettled = True

    def unlearn(self, texts: AnyTexts, labels: Sequence[str]) -> None:
        """Takes back examples given to `learn`. If one of them was not, raises NotLearned and changes nothing."""
        texts, indexes = self._pair(texts, labels)
        keys = np.empty(len(texts), np.uint64)
        for block in self._featurizer.blocks(texts):
            keys[block.rows] = keys_of(block.features, indexes[block.rows])
        positions = self._history.find(keys)
        self._change(texts, indexes, self._history.records["missed"][positions], -1)
        self._history.forget(positions)
        self._unsettled = True

    # Learning, for replicas that have to agree

    def teach(self, texts: AnyTexts, labels: Sequence[str]) -> Lessons:
        """Tests and then learns one example after another. Refreshes the constants as the labels grow."""
        texts, indexes = self._pair(texts, labels)
        self._settle()
        scores, probabilities = np.empty((2, len(texts), self._counts.labels))
        missed = np.zeros(len(texts), np.bool_)
        for block in self._featurizer.blocks(texts):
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
        if constants.shape != self._constants.shape:
            raise BadConstants("these constants belong to a model with other labels or another preset")
        self._constants, self._unsettled = constants, False

    def refresh(self) -> None:
        """Brings the constants up to date with the counts. What `calibrate` found is kept."""
        balance, slope = self._method.measure()
        self._constants = replace(self._constants, balance=balance, slope=slope)
        self._measured_at = self._counts.by_label.copy()

    def calibrate(self, scores: ArrayLike, labels: Sequence[str]) -> None:
        """Fits the probabilities to a fair sample, scored before it was learned. None restores the shipped curve."""
        rows = np.array(scores, np.float64).reshape(-1, self._counts.labels)
        if len(rows) != len(labels) or not np.isfinite(rows).all():
            raise BadExamples("calibration needs one row of finite scores for each label")
        self._constants = calibration.calibrated(self.constants, rows, self._indexes(labels), np.ones(len(rows)))

    # Keeping

    def copy(self) -> Self:
        constants = self.constants
        parts = self._counts.copy(), deepcopy(self._history), deepcopy(self._spellings)
        return self._of(storage.State(self.recipe, constants, *parts))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replaces the file atomically, and returns once it is on disk. Raises BadModelFile if it cannot."""
        state = storage.State(self.recipe, self.constants, self._counts, self._history, self._spellings)
        storage.save(state, Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Raises BadModelFile, or NewerModelFile, with the reason."""
        return cls._of(storage.load(Path(path)))

    @classmethod
    def _of(cls, state: storage.State) -> Self:
        model = object.__new__(cls)
        model._start(state.recipe, state.counts, state.history, state.spellings)
        model.constants = state.constants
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
        if self._spellings:
            self._spellings.note(block)
        done = 0
        while done < len(labels):
            rest = Features(block.features.slots, block.features.bounds[done:])
            due = self._measured_at + 1 + (self._measured_at * _GROWTH_BETWEEN_REFRESHES).astype(np.int64)
            taught = self._method.teach(rest, labels[done:], self._constants.balance, due, scores[done:], missed[done:])
            if probabilities is not None:
                probabilities[done : done + taught] = calibration.probabilities(
                    scores[done : done + taught], self._constants
                )
            done += taught
            if (self._counts.by_label >= due).any():
                self.refresh()

    def _change(self, texts: list[str] | Texts, labels: Array, missed: Array, amount: int) -> None:
        if missed.shape != labels.shape:
            raise BadExamples("every text needs one miss flag")
        blocks = self._featurizer.blocks(texts)
        if not all([self._change_block(block, labels[block.rows], missed[block.rows], amount) for block in blocks]):  # noqa: C419
            for block in self._featurizer.blocks(texts):
                self._change_block(block, labels[block.rows], missed[block.rows], -amount)
            raise NotLearned("the model does not hold all of these examples, with these labels and miss flags")

    def _change_block(self, block: Block, labels: Array, missed: Array, amount: int) -> bool:
        if self._spellings and amount > 0:
            self._spellings.note(block)
        return self._method.change(block.features, labels, missed, amount)

    def _settle(self) -> None:
        """Does what `learn` and `unlearn` put off, so that many calls in a row pay for it once."""
        with self._settling:
            if self._unsettled:
                self.refresh()
                if isinstance(self._method, Evidence):
                    records = self._history.records
                    newest = records[max(len(records) // 2, len(records) - _CALIBRATION_WINDOW) :]
                    labels = newest["label"]
                    weights = len(labels) / self._counts.labels / np.bincount(labels)[labels]
                    self._constants = calibration.calibrated(
                        self._constants, newest["scores"].astype(float), labels, weights
                    )
                self._unsettled = False
