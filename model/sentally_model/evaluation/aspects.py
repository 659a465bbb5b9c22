"""Precision, recall and F1 over (aspect, label) pairs."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from sentally_model.evaluation.measures import LabelMeasures
from sentally_model.results import AspectPredictions

Truth = Mapping[str, str | None]
"""A review's label for each aspect, or None for one that it does not mention. An absent aspect is not judged."""


class AspectMeasures:
    """A pair is right if the aspect is found and gets its true label. A wrong label costs precision and recall.

    >>> from sentally_model import Aspects, Model
    >>> found = Model().predict(["Great food, rude staff"], Aspects(["dining"])).aspects
    >>> measures = AspectMeasures(found.names)
    >>> measures.add([{"food": "positive", "service": "positive", "noise": None}], found)
    >>> measures.overall.f1, measures.per_aspect["food"].f1
    (0.5, 1.0)
    """

    def __init__(self, names: Sequence[str], ruled_out: Collection[str] = ()) -> None:
        """Where the model's best label is among `ruled_out`, its next best one counts."""
        self.names, self.ruled_out = tuple(names), frozenset(ruled_out)
        self.reviews = 0
        self._right, self._said, self._true = Counter[str](), Counter[str](), Counter[str]()

    def add(self, truths: Sequence[Truth], found: AspectPredictions) -> None:
        labels, sentiment = found.sentiment.names, found.sentiment
        best = (sentiment.probabilities - np.isin(labels, list(self.ruled_out))).argmax(axis=1)
        texts = np.arange(len(truths)).repeat(np.diff(found.bounds))
        for text, number, label in np.column_stack([texts, found.numbers, best])[sentiment.has_evidence].tolist():
            if (name := found.names[number]) in truths[text]:
                self._said[name] += 1
                self._right[name] += truths[text][name] == labels[label]
        self._true.update(name for truth in truths for name, label in truth.items() if label)
        self.reviews += len(truths)

    @property
    def overall(self) -> LabelMeasures:
        """Counts the pairs of all aspects together, which is micro-averaging."""
        return LabelMeasures.of(self._right.total(), self._said.total(), self._true.total())

    @property
    def per_aspect(self) -> dict[str, LabelMeasures]:
        return {name: LabelMeasures.of(self._right[name], self._said[name], self._true[name]) for name in self.names}
