"""The model as a scikit-learn classifier of raw texts. It needs the extra `sentally[sklearn]`."""

from typing import Any, Self

import numpy as np

from sentally_model.compiled import Array
from sentally_model.errors import BadExamples
from sentally_model.labels import usual_polarity
from sentally_model.model import Model
from sentally_model.recipe import Negation, Preset, Recipe
from sentally_model.text.texts import Texts, batch

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets, unique_labels
    from sklearn.utils.validation import check_is_fitted, column_or_1d
except ImportError as error:
    raise ImportError(
        "SentimentClassifier needs scikit-learn: install Sentally with its extra, sentally[sklearn]"
    ) from error

_TEXTS_FOR_POLARITY, _STANDARD_ERRORS = 2000, 2.0


class SentimentClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes a list, an array, a series or a one-column frame of texts, and classes of any type.

    The parameters are those of `Recipe` and `Model.learn`. A class whose name does not tell its polarity, and that
    `polarity` leaves out, gets the one that the lexicon finds in its first examples. Unlike `Model.predict`, `predict`
    gives every text a class: without evidence, the commonest. `model_` is the fitted `Model`.

    >>> classifier = SentimentClassifier().fit(["it zonked out", "still purring"], [0, 1])
    >>> classifier.predict(["zonked again"]).tolist()
    [0]
    """

    classes_: Array
    model_: Model

    def __init__(
        self,
        preset: Preset = "default",
        *,
        polarity: dict[Any, int] | None = None,
        alpha: float | None = None,
        ngrams: int | None = None,
        negation: Negation | None = None,
        negation_window: int | None = None,
        lexicon: str | None = None,
        stop_words: str | None = None,
        min_count: int | None = None,
        fair_sample: bool = True,
    ) -> None:
        self.preset, self.polarity, self.alpha, self.ngrams = preset, polarity, alpha, ngrams
        self.negation, self.negation_window, self.lexicon = negation, negation_window, lexicon
        self.stop_words, self.min_count, self.fair_sample = stop_words, min_count, fair_sample

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        self.__dict__.pop("model_", None)
        return self.partial_fit(X, y)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:  # noqa: N803
        """The first call fixes the classes, so it needs `classes` unless `y` has them all."""
        texts, y = batch(X, may_be_missing=True), column_or_1d(y, warn=True)
        if y.dtype == object and len({isinstance(label, str) for label in y}) > 1:
            raise BadExamples("some labels are missing, or only some are strings")
        check_classification_targets(y)
        if len(texts) != len(y):
            raise BadExamples(f"there are {len(texts)} texts and {len(y)} labels")
        is_first = not hasattr(self, "model_")
        known = unique_labels(y if classes is None else classes) if is_first else self.classes_
        if len(unknown := np.setdiff1d(y, known)):
            raise BadExamples(
                f"{unknown.tolist()[0]!r} is not among the classes: name all in the first call's `classes`"
            )
        indexes = known.searchsorted(y)
        if is_first:
            self.model_, self.classes_ = Model(self._recipe(known, texts, indexes)), known
        self.model_.learn(texts, np.array(self.model_.recipe.labels)[indexes].tolist(), fair_sample=self.fair_sample)
        return self

    def predict_proba(self, X: Any) -> Array:  # noqa: N803
        check_is_fitted(self, "model_")
        return self.model_.predict(X).probabilities

    def predict(self, X: Any) -> Array:  # noqa: N803
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]  # type: ignore[no-any-return]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array, tags.input_tags.one_d_array = True, False, True
        return tags

    def _recipe(self, classes: Array, texts: list[str] | Texts, indexes: Array) -> Recipe:
        names, found = (
            [f"{number}: {each}" for number, each in enumerate(classes)],
            _polarities(texts, indexes, len(classes)),
        )
        given = self.polarity or {}
        polarities = [
            given.get(each, usual_polarity(str(each)) or own) for each, own in zip(classes.tolist(), found, strict=True)
        ]
        settings = {name: value for name, value in self.get_params().items() if name not in ("polarity", "fair_sample")}
        return Recipe(tuple(names), polarity=dict(zip(names, polarities, strict=True)), **settings)


def _polarities(texts: list[str] | Texts, indexes: Array, classes: int) -> list[int]:
    """Returns for each class the side that the lexicon clearly finds more often than not in its texts, or else 0."""
    rows = np.arange(0, len(texts), len(texts) // _TEXTS_FOR_POLARITY + 1)
    some = texts.take(rows) if isinstance(texts, Texts) else [texts[row] for row in rows]
    signs = np.sign(Model(spellings=False).predict(some).scores[:, 1])
    leads, rated = (np.bincount(indexes[rows], weights, classes) for weights in (signs, abs(signs)))
    return (np.sign(leads) * (abs(leads) > _STANDARD_ERRORS * np.sqrt(rated))).astype(int).tolist()  # type: ignore[no-any-return]
