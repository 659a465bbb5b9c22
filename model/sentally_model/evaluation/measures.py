"""Accuracy, precision, recall and calibration, gathered a batch at a time."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

BINS = 10
MISTAKES_KEPT = 20
_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class LabelMeasures:
    """A share of nothing counts as 0, as in scikit-learn."""

    precision: float
    recall: float
    f1: float
    examples: int

    @classmethod
    def of(cls, right: int, said: int, true: int) -> "LabelMeasures":
        return cls(_share(right, said), _share(right, true), _share(2 * right, said + true), int(true))


@dataclass(frozen=True)
class Bin:
    """The predictions whose confidence was from `low` up to `high`."""

    low: float
    high: float
    examples: int
    confidence: float
    accuracy: float


@dataclass(frozen=True, order=True)
class Mistake:
    confidence: float
    label: str
    predicted: str
    text: str


class Measures:
    """Compares predicted probabilities with true labels, in memory that does not grow.

    >>> measures = Measures(["negative", "positive"])
    >>> measures.add(["awful", "fine"], ["negative", "positive"], np.array([[0.9, 0.1], [0.7, 0.3]]))
    >>> measures.accuracy, round(measures.ece, 2), measures.mistakes[0].text
    (0.5, 0.4, 'fine')
    """

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = tuple(labels)
        self.confusion = np.zeros((len(labels), len(labels)), np.int64)
        """A row for each true label, and a column for each predicted one."""
        self.unlabelled = np.zeros(len(labels), np.int64)
        """By true label, the examples about which the model had no evidence. They count as wrong."""
        self.mistakes: list[Mistake] = []
        """The most confident ones, worst first."""
        self._places = {label: place for place, label in enumerate(labels)}
        self._bins = np.zeros((3, BINS))  # examples, sum of confidence, number right
        self._loss = 0.0

    def add(
        self,
        texts: Sequence[str],
        labels: Sequence[str],
        probabilities: NDArray[np.floating],
        has_evidence: NDArray[np.bool_] | None = None,
    ) -> None:
        """`probabilities` has a row for each text, in the order of `self.labels`."""
        rows, truth = np.arange(len(labels)), np.array([self._places[label] for label in labels], np.intp)
        self._loss -= np.log(np.maximum(probabilities[rows, truth], _LEAST_PROBABILITY), dtype=np.float64).sum()
        if has_evidence is not None:
            np.add.at(self.unlabelled, truth[~has_evidence], 1)
            rows, truth = rows[has_evidence], truth[has_evidence]
        predicted = probabilities.argmax(axis=1)[rows]
        confidence, right = probabilities[rows, predicted].astype(np.float64), predicted == truth
        np.add.at(self.confusion, (truth, predicted), 1)
        bins = np.minimum((confidence * BINS).astype(np.intp), BINS - 1)
        self._bins += [np.bincount(bins, weights, BINS) for weights in (None, confidence, right)]
        worst = np.flatnonzero(~right)[np.argsort(confidence[~right])[-MISTAKES_KEPT:]]
        found = [
            Mistake(float(confidence[at]), labels[rows[at]], self.labels[predicted[at]], texts[rows[at]])
            for at in worst
        ]
        self.mistakes = heapq.nlargest(MISTAKES_KEPT, {*self.mistakes, *found})

    @property
    def examples(self) -> int:
        return int(self._by_true_label.sum())

    @property
    def _by_true_label(self) -> NDArray[np.int64]:
        return self.confusion.sum(axis=1) + self.unlabelled  # type: ignore[no-any-return]

    @property
    def right(self) -> int:
        return int(self.confusion.trace())

    @property
    def accuracy(self) -> float:
        return _share(self.right, self.examples)

    @property
    def margin(self) -> float:
        """Half the width of the accuracy's 95% Wilson interval."""
        low, high = wilson_interval(self.right, max(1, self.examples))
        return (high - low) / 2

    @property
    def majority_label(self) -> str:
        return self.labels[int(self._by_true_label.argmax())]

    @property
    def majority_baseline(self) -> float:
        """The accuracy of always answering the commonest label."""
        return _share(self._by_true_label.max(), self.examples)

    @property
    def per_label(self) -> dict[str, LabelMeasures]:
        columns = self.labels, self.confusion.diagonal(), self.confusion.sum(axis=0), self._by_true_label
        return {label: LabelMeasures.of(*counts) for label, *counts in zip(*columns, strict=True)}

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the labels that occur or are predicted."""
        occurs = (self.confusion.sum(axis=0) + self._by_true_label) > 0
        return _share(sum(measures.f1 for measures in self.per_label.values()), occurs.sum())

    @property
    def log_loss(self) -> float:
        return _share(self._loss, self.examples)

    @property
    def ece(self) -> float:
        """Expected calibration error: the mean gap between confidence and accuracy, over ten bins of equal width."""
        return _share(np.abs(self._bins[1] - self._bins[2]).sum(), self._bins[0].sum())

    @property
    def calibration(self) -> list[Bin]:
        """The bins that hold any predictions."""
        return [
            Bin(at / BINS, (at + 1) / BINS, int(examples), _share(confidence, examples), _share(right, examples))
            for at, (examples, confidence, right) in enumerate(self._bins.T)
            if examples
        ]


def wilson_interval(count: int, among: int) -> tuple[float, float]:
    """Returns the 95% interval of a share.

    >>> [round(end, 3) for end in wilson_interval(15, 100)]
    [0.093, 0.233]
    """
    z = 1.96
    spread = z * math.sqrt(count * _share(among - count, among) + z**2 / 4)
    centre, total = count + z**2 / 2, among + z**2
    return max((centre - spread) / total, 0.0), min((centre + spread) / total, 1.0)


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else 0.0
