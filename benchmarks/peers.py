"""Wraps other tools for the same job, each set up as its documentation suggests for short texts, with word pairs.

Each imports its library when it is made, so that Sentally's column can be measured without them.
"""

import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from benchmarks.peer_text import VOWPAL_WABBIT_OPTIONS, words


class Peer:
    """`learn` takes examples in order, and `predict` gives a row of probabilities for each text."""

    name: ClassVar[str]
    learns: ClassVar[bool] = True
    online: ClassVar[bool] = True
    """Whether `learn` adds to what it knows, and not replaces it."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = list(labels)

    def learn(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        raise NotImplementedError

    def predict(self, texts: Sequence[str]) -> np.ndarray:
        raise NotImplementedError

    def _in_order(self, answers: Sequence[dict[str, float]]) -> np.ndarray:
        return np.array([[answer.get(label, 0.0) for label in self.labels] for answer in answers])


class ScikitBayes(Peer):
    """Runs multinomial Naive Bayes on the presence of words and pairs. It refits, which equals `partial_fit`."""

    name = "scikit-learn NB"
    online = False

    def learn(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        self._only = {labels[0]: 1.0} if len(set(labels)) == 1 else None
        if not self._only:
            self._pipeline = self._make().fit(texts, labels)

    def predict(self, texts: Sequence[str]) -> np.ndarray:
        if self._only:
            return self._in_order([self._only] * len(texts))
        rows = self._pipeline.predict_proba(texts)
        return self._in_order([dict(zip(self._pipeline.classes_, row, strict=True)) for row in rows])

    def _make(self) -> Any:
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.naive_bayes import MultinomialNB
        from sklearn.pipeline import make_pipeline

        return make_pipeline(CountVectorizer(ngram_range=(1, 2), binary=True), MultinomialNB())


class ScikitLogistic(ScikitBayes):
    """Runs logistic regression on TF-IDF, the usual strong baseline, which needs all its examples at once."""

    name = "scikit-learn LR"

    def _make(self) -> Any:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline

        features = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
        return make_pipeline(features, LogisticRegression(C=30, class_weight="balanced", max_iter=300))


class River(Peer):
    name = "River"

    def __init__(self, labels: Sequence[str]) -> None:
        from river import feature_extraction, naive_bayes

        super().__init__(labels)
        self._model = feature_extraction.BagOfWords(ngram_range=(1, 2)) | naive_bayes.MultinomialNB()

    def learn(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        for text, label in zip(texts, labels, strict=True):
            self._model.learn_one(text, label)

    def predict(self, texts: Sequence[str]) -> np.ndarray:
        return self._in_order([self._model.predict_proba_one(text) for text in texts])


class VowpalWabbit(Peer):
    name = "Vowpal Wabbit"

    def __init__(self, labels: Sequence[str]) -> None:
        from vowpalwabbit import Workspace

        super().__init__(labels)
        two = len(labels) == 2
        output = "--link logistic" if two else f"--oaa {len(labels)} --probabilities"
        self._workspace = Workspace(f"{VOWPAL_WABBIT_OPTIONS} {output}")
        self._codes = dict(zip(labels, (-1, 1) if two else range(1, len(labels) + 1), strict=True))

    def learn(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        for text, label in zip(texts, labels, strict=True):
            self._workspace.learn(f"{self._codes[label]} | {words(text)}")

    def predict(self, texts: Sequence[str]) -> np.ndarray:
        answers = np.array([self._workspace.predict(f"| {words(text)}") for text in texts])
        return np.column_stack([1 - answers, answers]) if answers.ndim == 1 else answers


class FastText(Peer):
    name = "fastText"
    online = False

    def learn(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        import fasttext

        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "train.txt"
            lines = (f"__label__{label} {words(text)}\n" for text, label in zip(texts, labels, strict=True))
            path.write_text("".join(lines), encoding="utf-8")
            self._model = fasttext.train_supervised(
                str(path), wordNgrams=2, epoch=25, lr=0.5, dim=10, thread=1, verbose=0
            )

    def predict(self, texts: Sequence[str]) -> np.ndarray:
        names, shares = self._model.predict([words(text) for text in texts], k=-1)
        answers = [
            {name.removeprefix("__label__"): min(share, 1.0) for name, share in zip(*pair, strict=True)}
            for pair in zip(names, shares, strict=True)
        ]
        return self._in_order(answers)


class Vader(Peer):
    """Applies rules and a lexicon, and learns nothing. Its score from -1 to 1 stands in for a probability."""

    name = "VADER"
    learns = False

    def predict(self, texts: Sequence[str]) -> np.ndarray:
        scores = [_vader_score(text) for text in texts]
        answers = [{"negative": (1 - score) / 2, "positive": (1 + score) / 2} for score in scores]
        if "neutral" in self.labels:  # its authors' threshold
            answers = [
                {"neutral": 1.0} if abs(score) < 0.05 else answer for score, answer in zip(scores, answers, strict=True)
            ]
        return self._in_order(answers)


@cache
def _vader() -> Any:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer()


@cache
def _vader_score(text: str) -> float:
    return float(_vader().polarity_scores(text)["compound"])


PEERS: tuple[type[Peer], ...] = (ScikitBayes, ScikitLogistic, River, VowpalWabbit, FastText, Vader)
